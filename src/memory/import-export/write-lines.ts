import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import {
  createTemporaryPath,
  PRIVATE_FILE_MODE,
  removePath,
  renameFile,
} from "../../platform/filesystem/index.ts";

async function* batchLines(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let block = "";
  for await (const line of lines) {
    block += `${line}\n`;
    if (block.length < 1 << 16) continue;
    yield block;
    block = "";
  }
  yield block;
}

/** Writes a file atomically, so a failed export cannot corrupt an earlier one. */
export async function writeLines(
  lines: AsyncIterable<string> | Iterable<string>,
  target: string | NodeJS.WritableStream,
): Promise<void> {
  if (typeof target !== "string") return pipeline(batchLines(lines), target, { end: false });
  const directory = path.dirname(target);
  // Windows refuses to create a drive's root, even recursively.
  if (!fs.existsSync(directory)) fs.mkdirSync(directory, { recursive: true });
  const temporaryFile = createTemporaryPath(directory);
  try {
    await pipeline(
      batchLines(lines),
      fs.createWriteStream(temporaryFile, { mode: PRIVATE_FILE_MODE, flush: true }),
    );
    renameFile(temporaryFile, target);
  } finally {
    removePath(temporaryFile);
  }
}
