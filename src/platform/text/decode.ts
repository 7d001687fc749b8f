import { isUtf8 } from "node:buffer";
import { HarborError } from "../../../schemas/envelope.ts";
import { readBytes } from "./streams.ts";

/** Whether `text` encodes back to `bytes`, in which case any U+FFFD in it is the file's own content. */
function isLossless(text: string, bytes: Buffer): boolean {
  if (isUtf8(bytes)) return true;
  const utf16 = Buffer.from(`\ufeff${text}`, "utf16le");
  return bytes.equals(utf16) || bytes.equals(utf16.swap16());
}

/** Decodes UTF-8, or UTF-16 with a byte-order mark. Throws `invalid_file`, naming `source`, on invalid bytes. */
export async function decodeFile(bytes: Buffer, source: string): Promise<string> {
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  const text = legacyHookDecode(bytes);
  const replacementIndex = text.indexOf("\ufffd");
  if (replacementIndex < 0 || isLossless(text, bytes)) return text;
  const lineNumber = text.slice(0, replacementIndex).split("\n").length;
  throw new HarborError(
    "invalid_file",
    `${source} line ${lineNumber} is not UTF-8 text`,
    "Save it as UTF-8.",
  );
}

/** Reads `stream` and decodes it with `decodeFile`. Throws `too_large` once it exceeds `maxBytes`. */
export async function readText(
  stream: AsyncIterable<Uint8Array>,
  source: string,
  maxBytes: number,
): Promise<string> {
  return decodeFile(await readBytes(stream, maxBytes, () => createTooLargeError(source, maxBytes)), source);
}

export function createTooLargeError(source: string, maxBytes: number): HarborError {
  const limit = maxBytes < 1 << 20 ? `${maxBytes >> 10} KiB` : `${maxBytes >> 20} MiB`;
  return new HarborError("too_large", `${source} must be at most ${limit}`);
}
