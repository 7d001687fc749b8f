/** File and directory names under `log/`. A file name includes the size and checksum, to detect corruption. */
import { crc32 } from "node:zlib";

export const RETIRED_SUFFIX = ".retired";
export const DAMAGED_SUFFIX = ".damaged";

export type FileKind = "key" | "chunk" | "pack";

export interface LogFile {
  name: string;
  /** For a chunk, the id of its first event. */
  label: string;
  entries: number;
  bytes: number;
  crc: number;
  kind: string;
}

const FILE_NAME_PATTERN = /^([0-9a-z_]+)\.(\d+)\.(\d+)\.([0-9a-f]{1,8})\.(key|chunk|pack)$/;
const SEGMENT_ID_PATTERN = /^([0-9a-z_]+)\/([0-9a-z_]+)-(\d+)$/;

export function describeLogFile(
  kind: FileKind,
  label: string,
  entries: number,
  content: Uint8Array,
): LogFile {
  const crc = crc32(content);
  const name = `${label}.${entries}.${content.length}.${crc.toString(16)}.${kind}`;
  return { name, label, entries, bytes: content.length, crc, kind };
}

export function parseFileName(name: string): LogFile | undefined {
  const [, label, entries, bytes, crc, kind] = FILE_NAME_PATTERN.exec(name) ?? [];
  if (!label || !crc || !kind) return undefined;
  const numbers = { entries: Number(entries), bytes: Number(bytes), crc: Number.parseInt(crc, 16) };
  return { name, label, kind, ...numbers };
}

export const isFileIntact = (file: LogFile, content: Uint8Array): boolean =>
  content.length === file.bytes && crc32(content) === file.crc;

export interface SegmentName {
  /** Also the segment's path under `log/`. */
  id: string;
  stream: string;
  device: string;
  number: number;
}

export function createSegmentName(stream: string, device: string, number: number): SegmentName {
  return { id: `${stream}/${device}-${String(number).padStart(6, "0")}`, stream, device, number };
}

export function parseSegmentId(id: string): SegmentName | undefined {
  const [, stream, device, number] = SEGMENT_ID_PATTERN.exec(id) ?? [];
  return stream && device ? { id, stream, device, number: Number(number) } : undefined;
}
