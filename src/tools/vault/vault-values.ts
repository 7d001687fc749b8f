/**
 * Supplies the vault's values to a redactor. They are decrypted into memory; no hash of them is stored,
 * because a hash would allow offline guessing from a copy of the home.
 */
import { CREDENTIALS } from "../../../schemas/vault.ts";
import type { KnownSecret } from "../../platform/redaction/index.ts";
import type { Log } from "../../storage/log/index.ts";
import { type Credential, readCredentials } from "./credentials.ts";
import { decryptCredential, needsKeychain } from "./keys.ts";

/** The nonce and the authentication tag of AES-GCM. */
const ENCRYPTION_OVERHEAD_BYTES = 28;
const TOKEN_PATTERNS = [/\S+/g, /[^\s"'`]+/g, /[\w+/.~-]+=*/g, /[\w+/.~-]+/g, /[\w-]+/g, /(?<=[=:])\S+/g];

/** Returns the byte lengths of the tokens in `text`, except plain words. */
function getTokenLengths(text: string): Set<number> {
  const lengths = new Set<number>();
  for (const pattern of TOKEN_PATTERNS) {
    for (const [token] of text.matchAll(pattern)) {
      const trimmed = token.replace(/^[([<]|[.,;:!?)\]>]{1,3}$/g, "");
      if (/^\p{Lu}?[\p{Ll}\p{Lo}]{0,15}$/u.test(trimmed)) continue;
      lengths.add(Buffer.byteLength(token)).add(Buffer.byteLength(trimmed));
    }
  }
  return lengths;
}

/** Changes whenever the credentials stream does, and is empty if there is none. */
function getVaultRevision({ catalog }: Log): string {
  catalog.refresh();
  return [...catalog.listSegments()]
    .filter(({ stream }) => stream === CREDENTIALS)
    .flatMap(({ directory, files }) => [...files.keys()].map((name) => `${directory}/${name}`))
    .join("\n");
}

/** One process's cache, so that each credential is read and decrypted once. */
export class VaultValues {
  readonly #log: Log;
  #revision = "";
  #credentials: Credential[] = [];
  /** By credential id. Failures are cached too, so that a locked keychain is not queried on every write. */
  readonly #values = new Map<string, Promise<string | undefined>>();

  constructor(log: Log) {
    this.#log = log;
  }

  async load(input: unknown, warnings: Set<string>): Promise<KnownSecret[]> {
    const log = this.#log;
    const revision = getVaultRevision(log);
    if (revision === "") return [];
    if (revision !== this.#revision) {
      this.#credentials = await readCredentials(log);
      this.#revision = revision;
    }
    const secrets: KnownSecret[] = [];
    let tokenLengths: Set<number> | undefined;
    let hasKeychainFailed = false;
    for (const credential of this.#credentials) {
      const { id, name, sealed } = credential;
      // A corrupt vault.json must not fail the write; decryption then fails too.
      const usesKeychain = !this.#values.has(id) && (await needsKeychain(credential, log).catch(() => false));
      if (usesKeychain && input !== undefined) {
        // The ciphertext already discloses the value's length.
        tokenLengths ??= getTokenLengths(listStrings(input).join("\n"));
        if (!tokenLengths.has(Buffer.byteLength(sealed, "base64") - ENCRYPTION_OVERHEAD_BYTES)) continue;
      }
      if (!this.#values.has(id) && !(usesKeychain && hasKeychainFailed))
        this.#values.set(
          id,
          decryptCredential(credential, log).catch(() => undefined),
        );
      const value = await this.#values.get(id);
      if (value !== undefined) secrets.push({ name, value });
      else if (usesKeychain) {
        hasKeychainFailed = true;
        this.#values.set(id, Promise.resolve(undefined));
        warnings.add(`The keychain is unavailable, so the text was not checked for the credential ${name}.`);
      }
    }
    return secrets;
  }
}

function listStrings(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(listStrings) : [];
}
