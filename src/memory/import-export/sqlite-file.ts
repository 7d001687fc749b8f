/** Reads another program's SQLite database without locking or modifying it. */
import fs from "node:fs";
import type { Database } from "sql.js";
import { ignoreMissingFile } from "../../platform/filesystem/index.ts";
import { createTooLargeError } from "../../platform/text/index.ts";
import { loadSqlite } from "../../storage/views/index.ts";
import { MAX_FILE_BYTES } from "./source.ts";

const MAGIC = "SQLite format 3\0";
const WAL_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;

export function isSqlite(file: string): boolean {
  const start = Buffer.alloc(MAGIC.length);
  const fd = fs.openSync(file, "r");
  fs.readSync(fd, start);
  fs.closeSync(fd);
  return start.toString("latin1") === MAGIC;
}

/**
 * Applies the write-ahead log to `image`, because sql.js cannot read uncheckpointed commits. Frames are
 * valid while their salts and running checksum match, and are applied up to the last commit frame.
 */
function applyWriteAheadLog(image: Buffer, log: Buffer | undefined): Buffer {
  if (!log || log.length < WAL_HEADER_BYTES) return image;
  const pageBytes = log.readUInt32BE(8);
  const readWord = (offset: number) =>
    log.readUInt32BE(0) & 1 ? log.readUInt32BE(offset) : log.readUInt32LE(offset);
  let [a, b] = [log.readUInt32BE(24), log.readUInt32BE(28)];
  const frames: number[] = [];
  let committed = { frames: 0, pages: 0 };
  for (
    let offset = WAL_HEADER_BYTES;
    offset + FRAME_HEADER_BYTES + pageBytes <= log.length;
    offset += FRAME_HEADER_BYTES + pageBytes
  ) {
    for (
      let next = offset;
      next < offset + FRAME_HEADER_BYTES + pageBytes;
      next += next === offset ? FRAME_HEADER_BYTES : 8
    ) {
      a = (a + readWord(next) + b) >>> 0;
      b = (b + readWord(next + 4) + a) >>> 0;
    }
    const hasSalts = log.compare(log, 16, 24, offset + 8, offset + 16) === 0;
    if (!hasSalts || a !== log.readUInt32BE(offset + 16) || b !== log.readUInt32BE(offset + 20)) break;
    frames.push(offset);
    if (log.readUInt32BE(offset + 4) > 0)
      committed = { frames: frames.length, pages: log.readUInt32BE(offset + 4) };
  }
  if (committed.pages === 0) return image;
  const mergedImage = Buffer.concat(
    [image],
    Math.min(committed.pages * pageBytes, image.length + log.length),
  );
  for (const offset of frames.slice(0, committed.frames))
    log.copy(
      mergedImage,
      (log.readUInt32BE(offset) - 1) * pageBytes,
      offset + FRAME_HEADER_BYTES,
      offset + FRAME_HEADER_BYTES + pageBytes,
    );
  return mergedImage;
}

function readDatabaseFile(file: string): Buffer {
  if (fs.statSync(file).size > MAX_FILE_BYTES) throw createTooLargeError(file, MAX_FILE_BYTES);
  return fs.readFileSync(file);
}

/** The caller must close the returned database. */
export async function openSqliteFile(file: string): Promise<Database> {
  const image = applyWriteAheadLog(
    readDatabaseFile(file),
    ignoreMissingFile(() => readDatabaseFile(`${file}-wal`)),
  );
  // Header bytes 18 and 19 select the journal mode. Setting them to 1 disables WAL mode.
  return new (await loadSqlite()).Database(image.length > 20 ? image.fill(1, 18, 20) : image);
}
