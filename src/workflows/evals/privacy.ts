import { stripVTControlCharacters } from "node:util";
import { createStrictScrubber, isSecretName, type Scrubber } from "../../platform/redaction/index.ts";
import type { Log } from "../../storage/log/index.ts";
import { decryptCredential, readCredentials } from "../../tools/vault/index.ts";

/** Shorter values would match ordinary text. */
const MIN_SECRET_LENGTH = 8;

/** Returns a function that redacts vault secrets, environment secrets and `extraSecrets`. Throws if decryption fails. */
export async function createEvalScrubber(
  log: Log,
  extraSecrets: Record<string, string> = {},
): Promise<Scrubber> {
  const secrets = Object.entries(process.env).filter(([name]) => isSecretName(name));
  for (const credential of await readCredentials(log))
    secrets.push([credential.name, await decryptCredential(credential, log)]);
  const matchableSecrets = [...secrets, ...Object.entries(extraSecrets)].flatMap(([name, value = ""]) =>
    value.length >= MIN_SECRET_LENGTH ? [[name, value]] : [],
  );
  const scrub = createStrictScrubber(Object.fromEntries(matchableSecrets));
  // ANSI colour codes, such as grep's, separate a secret from its label and hide its word boundary.
  return (text) => scrub(stripVTControlCharacters(text));
}

/** Keeps the start and the end, where the outcome is. Redact `text` first, or part of a secret may remain. */
export function truncateMiddle(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const half = Math.floor(maxLength / 2) - 20;
  // Copy through a Buffer, because a string slice would retain all of `text` in memory.
  return Buffer.from(
    `${text.slice(0, half)}\n[${text.length - 2 * half} characters cut]\n${text.slice(-half)}`,
  ).toString();
}
