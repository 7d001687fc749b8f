/** Secrets whose values are known. It uses substring search, so a write compiles no pattern for them. */
import type { RedactionResult } from "./formats.ts";

export interface KnownSecret {
  name: string;
  value: string;
}

/** A shorter value occurs in ordinary text by chance. */
const MIN_SUBSTRING_LENGTH = 8;

/** Lists `value` and the password of a `user:password` value: verbatim, URL-encoded, JSON-escaped and in base64. */
function listEncodings(value: string): string[] {
  const password = /^(?:\w+:\/\/)?[^:\s/]+:(?!\/\/)([^@\s]{8,})/.exec(value)?.[1];
  const encodings = (password ? [value, password] : [value]).flatMap((text) => [
    text,
    encodeURIComponent(text.toWellFormed()),
    JSON.stringify(text).slice(1, -1),
    Buffer.from(text).toString("base64"),
  ]);
  return [...new Set(encodings)];
}

export class KnownSecrets {
  /** Longest first, so that a value that contains another is replaced whole. */
  readonly #encodedSecrets: KnownSecret[];

  constructor(secrets: KnownSecret[]) {
    this.#encodedSecrets = secrets
      // A short word such as "admin" is indistinguishable from prose.
      .filter(({ value }) => value.length >= MIN_SUBSTRING_LENGTH || !/^[A-Za-z]*$/.test(value))
      .flatMap(({ name, value }) => listEncodings(value).map((encoded) => ({ name, value: encoded })))
      .sort((a, b) => b.value.length - a.value.length);
  }

  redact(original: string): RedactionResult {
    const redactedKinds: string[] = [];
    let text = original;
    for (const { name, value } of this.#encodedSecrets) {
      text = text.replaceAll(value, (match, index: number, source: string) => {
        const neighbors = (source[index - 1] ?? "") + (source[index + match.length] ?? "");
        if (match.length < MIN_SUBSTRING_LENGTH && /[A-Za-z\d]/.test(neighbors)) return match;
        redactedKinds.push(name);
        return `[REDACTED:${name}]`;
      });
    }
    return { text, redactedKinds };
  }
}
