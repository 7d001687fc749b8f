/** A document on disk: for each chunk, its length, a CRC-32, the hash in its position, and its bytes. */
import fs from "node:fs";
import { crc32 } from "node:zlib";
import { ignoreMissingFile, PRIVATE_FILE_MODE } from "../../src/platform/filesystem/index.ts";
import type { Chunk } from "./store.ts";

const FRAME_HEADER_BYTES = 16;

export const getSizeOnDisk = (chunks: Chunk[]): number =>
  chunks.reduce((sum, { bytes }) => sum + FRAME_HEADER_BYTES + bytes.length, 0);

/** Reads up to the first truncated or corrupt chunk. Devices detect the missing chunks and upload them again. */
export function readChunks(file: string): Chunk[] {
  const content = ignoreMissingFile(() => fs.readFileSync(file)) ?? Buffer.alloc(0);
  const chunks: Chunk[] = [];
  for (let offset = 0; offset + FRAME_HEADER_BYTES <= content.length;) {
    const end = offset + FRAME_HEADER_BYTES + content.readUInt32LE(offset);
    if (end > content.length || crc32(content.subarray(offset + 8, end)) !== content.readUInt32LE(offset + 4))
      break;
    chunks.push({
      bytes: content.subarray(offset + FRAME_HEADER_BYTES, end),
      position: `${chunks.length + 1}:${content.toString("hex", offset + 8, offset + FRAME_HEADER_BYTES)}`,
    });
    offset = end;
  }
  return chunks;
}

/** Truncates `file` to `end`, discarding any partial write from a crash, and appends `chunks`. */
export function appendChunks(file: string, end: number, chunks: Chunk[]): void {
  const framed = chunks.flatMap(({ bytes, position }) => {
    const frame = Buffer.alloc(FRAME_HEADER_BYTES);
    frame.write(position.slice(-16), 8, "hex");
    frame.writeUInt32LE(bytes.length, 0);
    frame.writeUInt32LE(crc32(bytes, crc32(frame.subarray(8))), 4);
    return [frame, bytes];
  });
  if (fs.existsSync(file)) fs.truncateSync(file, end);
  fs.appendFileSync(file, Buffer.concat(framed), { mode: PRIVATE_FILE_MODE, flush: true });
}
