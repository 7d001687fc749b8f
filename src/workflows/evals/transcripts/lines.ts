import type { Hash } from "node:crypto";
import fs from "node:fs";
import { splitLines } from "../../../platform/text/index.ts";
import { tryParseJson } from "../json.ts";

/** Longer lines contain images or dumps, and parsing one takes several times its size in memory. */
const MAX_LINE_BYTES = 4 << 20;

async function* readAndHash(file: string, hash: Hash): AsyncGenerator<Buffer> {
  for await (const chunk of fs.createReadStream(file)) {
    hash.update(chunk);
    yield chunk;
  }
}

/** Yields the value of each non-blank line, or undefined for a line that is malformed or too long. */
export async function* readJsonLines(file: string, hash: Hash): AsyncGenerator<unknown> {
  for await (const line of splitLines(readAndHash(file, hash), MAX_LINE_BYTES)) {
    const text = line?.trim();
    if (text === undefined) yield undefined;
    else if (text) yield tryParseJson(text);
  }
}
