import { rewriteText } from "../json/index.ts";

/** A longer secret is matched in chunks, which keeps each pattern small. */
const MAX_CHUNK_LENGTH = 200;
const ENTITIES: Record<string, string> = { "&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos" };
const SHORT_ESCAPES: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t" };

const escapeLiteral = (text: string): string =>
  text.replace(/[^\w]/g, (unit) => `\\u${formatHex(unit.charCodeAt(0), 4)}`);
const formatHex = (code: number, digits: number): string => code.toString(16).padStart(digits, "0");
const buildHexPattern = (digits: string): string =>
  digits.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);

/** Returns a pattern for `character` and its escapes in JSON (including nested JSON), URLs and HTML. */
function buildCharacterPattern(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const forms = [
    escapeLiteral(character),
    character.replace(/./gs, (unit) => `\\\\{1,8}u${buildHexPattern(formatHex(unit.charCodeAt(0), 4))}`),
    [...Buffer.from(character)].map((byte) => `%(?:25)?${buildHexPattern(formatHex(byte, 2))}`).join(""),
  ];
  if (/\W/.test(character)) {
    forms.push(`\\\\{1,8}${SHORT_ESCAPES[character] ?? escapeLiteral(character)}`);
    forms.push(`&(?:#0*${code}|#x0*${buildHexPattern(formatHex(code, 1))}|${ENTITIES[character] ?? "#"});`);
  }
  if (character === " ") forms.push("\\+");
  return `(?:${forms.join("|")})`;
}

/** For each of the three byte alignments, the base64 substring of `secret` that adjacent bytes do not affect. */
function listBase64Substrings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return [0, 1, 2].flatMap((paddingLength) => {
    const padded = Buffer.concat([Buffer.alloc(paddingLength), bytes]);
    const [start, end] = [Math.ceil((paddingLength * 8) / 6), Math.floor((padded.length * 8) / 6)];
    return [padded.toString("base64"), padded.toString("base64url")].map((text) => text.slice(start, end));
  });
}

function buildChunkPatterns(text: string): string[] {
  const characters = [...text];
  const size = Math.ceil(characters.length / Math.ceil(characters.length / MAX_CHUNK_LENGTH));
  return Array.from({ length: Math.ceil(characters.length / size) }, (_, index) =>
    characters
      .slice(index * size, (index + 1) * size)
      .map(buildCharacterPattern)
      .join(""),
  );
}

function buildSecretPattern(secret: string): RegExp {
  const password = /^(?:\w+:\/\/)?[^:\s]+:([^@\s]{8,})/.exec(secret)?.[1] ?? [];
  const encoded = [...listBase64Substrings(secret), Buffer.from(secret).toString("hex")];
  const forms = new Set([secret, password, encoded.filter(({ length }) => length >= 8)].flat());
  return new RegExp([...forms].flatMap(buildChunkPatterns).join("|"), "g");
}

export type Scrubber = (text: string) => string;

/** Returns a function that replaces each value of `secrets`, in any common encoding, with `[REDACTED:<name>]`. */
export function createScrubber(secrets: Record<string, string>): Scrubber {
  const patterns = Object.entries(secrets).map(([name, secret]) => ({
    name,
    pattern: buildSecretPattern(secret),
  }));
  const replaceSecrets = (text: string) =>
    patterns.reduce((result, { name, pattern }) => result.replace(pattern, `[REDACTED:${name}]`), text);
  return (text) => rewriteText(text, replaceSecrets);
}
