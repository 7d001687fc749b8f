/**
 * Aggressive redaction for text that was not written to be stored, such as a transcript. Unlike the
 * redaction of notes, it also removes suspected credentials and email addresses.
 */
import { redactBlockScalars } from "./block-scalars.ts";
import { redactFormats } from "./formats.ts";
import { redactCredentials } from "./redactor.ts";
import { createScrubber, type Scrubber } from "./scrubber.ts";

const SECRET_WORD =
  "(?:authorization|cookie|token|(?:api|access|private|secret)[ _-]?key|secret|passw(?:or)?d|passphrase|credentials?)";
const QUOTE = String.raw`\\{0,3}["']`;
const VALUE = String.raw`(?!(?:${QUOTE})?\[REDACTED)(?:${QUOTE}[^"'\n]{1,4000}["']|\S+)`;

/** Where a pattern has a group, that is the context to keep. */
const SUSPECT_PATTERNS: [kind: string, pattern: RegExp][] = [
  ["private-key", /-----BEGIN [A-Z ]{0,24}PRIVATE KEY[\s\S]*/g],
  ["header", /((?:authorization|cookie): {0,3})(?! |\[REDACTED)[^\n"']+/gi],
  [
    "secret",
    new RegExp(`(${SECRET_WORD}(?:${QUOTE})?[ \\t]{0,8}(?::=|=>|[=:](?!=))[ \\t]{0,8})${VALUE}`, "gi"),
  ],
  [
    "secret",
    new RegExp(
      `([A-Z\\d]_(?:KEY|KEY_BASE|PASS|PWD|PAT)(?:${QUOTE})?[ \\t]{0,8}[=:](?!=)[ \\t]{0,8})${VALUE}`,
      "g",
    ),
  ],
  ["secret", new RegExp(`(<[\\w-]{0,30}${SECRET_WORD}>)(?!\\[REDACTED)[^<\\n]{1,4000}(?=</)`, "gi")],
  ["secret", /(\bcurl\b[^\n]{0,400}? (?:-u|--user)[ =]?["']?[^\s:]{1,100}:)(?!\[REDACTED)[^\s"']+/g],
  ["secret", new RegExp(`(--[\\w-]{0,30}${SECRET_WORD} +)(?!-)${VALUE}`, "gi")],
  ["secret", new RegExp(`(${SECRET_WORD} (?:is|was) )(?=\\S{0,80}\\d)${VALUE}`, "gi")],
  ["email", /(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\b/gi],
];

/** Identifiers change character class about once per word, and random keys at most characters. */
function isLikelyRandom(word: string): boolean {
  const runCount = word.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g)?.length ?? 0;
  return /[a-z]/.test(word) && /[A-Z]/.test(word) && /\d/.test(word) && runCount > word.length / 3;
}

const SECRET_NAME = new RegExp(`(?:${SECRET_WORD}|_key(?:_base)?)$`, "i");

/** Whether a variable or field called `name` is likely to contain a credential. */
export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** `knownSecrets` maps names to values, which are matched in any common encoding. */
export function createStrictScrubber(knownSecrets: Record<string, string>): Scrubber {
  const scrub = createScrubber(knownSecrets);
  return (original) => {
    const withoutSuspects = SUSPECT_PATTERNS.reduce(
      (text, [kind, pattern]) =>
        text.replace(
          pattern,
          (_, context) => `${typeof context === "string" ? context : ""}[REDACTED:${kind}]`,
        ),
      // `SUSPECT_PATTERNS` would replace the `|` that identifies a block scalar.
      redactBlockScalars(redactFormats(scrub(original)).text).text,
    );
    return redactCredentials(withoutSuspects).text.replace(/[\w+-]{24,}/g, (word) =>
      isLikelyRandom(word) ? "[REDACTED:random]" : word,
    );
  };
}
