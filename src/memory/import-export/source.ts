import fs from "node:fs";
import { HarborError } from "../../../schemas/envelope.ts";
import { createTooLargeError, readText } from "../../platform/text/index.ts";

/** Slightly below the maximum string length in Node. */
export const MAX_FILE_BYTES = 500 << 20;

export interface Line {
  /** The file and line, for messages. */
  location: string;
  value: unknown;
}

export function readFile(file: string): Promise<string> {
  if (fs.statSync(file).size > MAX_FILE_BYTES) throw createTooLargeError(file, MAX_FILE_BYTES);
  return readText(fs.createReadStream(file, { highWaterMark: 1 << 20 }), file, MAX_FILE_BYTES);
}

export function createImportError(location: string, problem: string, hint = ""): HarborError {
  return new HarborError("invalid_file", `${location}: ${problem}`, `${hint} Nothing was imported.`.trim());
}

/** Prefixes a `HarborError` with `location`. Returns any other error unchanged. */
export function addErrorLocation(location: string, error: unknown): unknown {
  return error instanceof HarborError ? createImportError(location, error.message, error.hint) : error;
}

export function* parseJsonLines(text: string, source: string): Generator<Line> {
  let lineNumber = 0;
  for (const [, content = ""] of text.matchAll(/([^\r\n]*)(?:\r*\n|\r|$)/g)) {
    const location = `${source} line ${++lineNumber}`;
    const line = content.trim();
    if (!line) continue;
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      const arrayHint = line.startsWith("[") ? ' To convert a JSON array, use jq -c ".[]".' : "";
      throw createImportError(
        location,
        "is not valid JSON",
        `Each line must contain one complete JSON object.${arrayHint}`,
      );
    }
    yield { location, value };
  }
}

export const isMarkdown = (file: string): boolean => /\.(?:md|markdown|mdc|mdx)$/i.test(file);
