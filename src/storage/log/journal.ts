import fs from "node:fs";
import path from "node:path";
import { ignoreMissingFile, PRIVATE_FILE_MODE, replaceFile } from "../../platform/filesystem/index.ts";
import { type LogFile, parseFileName, parseSegmentId, type SegmentName } from "./names.ts";

/** Records a new `chunk` or, without one, that the directory of `segment` must be listed again. */
export interface JournalEntry {
  segment: SegmentName;
  chunk?: LogFile | undefined;
}

const RESCAN_MARKER = "*";
const NEWLINE = 10;
const TAIL_BYTES = 256 << 10;
const RECENT_BYTES = 16 << 10;
const MAX_BYTES = 1 << 20;
/** How many of the latest entries survive a compaction unconditionally. They cover `RECENT_BYTES`. */
const RETAINED_ENTRY_COUNT = 1000;
/** Not a valid entry, so a process that reads it lists the log again. */
const COMPACTION_HEADER = "compacted\n";
const OVERLAP_BYTES = 256;

function parseLine(line: string): JournalEntry | undefined {
  const [id = "", name = ""] = line.split(" ");
  const segment = parseSegmentId(id);
  const chunk = parseFileName(name);
  return segment && (chunk || name === RESCAN_MARKER) ? { segment, chunk } : undefined;
}

/** The leading newline terminates a partial line left by a full disk or a power failure. */
const formatLine = ({ segment, chunk }: JournalEntry): string =>
  `\n${segment.id} ${chunk?.name ?? RESCAN_MARKER}\n`;

const getFileFingerprint = (stat?: fs.Stats) => (stat ? `${stat.ino} ${stat.size} ${stat.mtimeMs}` : "");

const splitLines = (bytes: Buffer) => bytes.toString("latin1").split("\n").filter(Boolean);

/**
 * Notifies running processes of log changes, at the cost of one `stat` if there are none. It is a hint
 * and is never fsynced: a starting process lists the directories instead.
 */
export class Journal {
  readonly #file: string;
  #fingerprint = "";
  #offset = 0;
  /** The bytes before `#offset`. They detect a recreated journal, which can have the same inode and size. */
  #overlap: Buffer = Buffer.alloc(0);

  constructor(home: string) {
    this.#file = path.join(home, "journal");
  }

  append(segment: SegmentName, chunk?: LogFile): void {
    fs.appendFileSync(this.#file, formatLine({ segment, chunk }), { mode: PRIVATE_FILE_MODE });
  }

  isOversized(): boolean {
    return (fs.statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES;
  }

  /**
   * Drops old entries of packed chunks. Each segment keeps its first chunk, which reveals a deleted segment.
   * A concurrently appended entry may be dropped, which is safe: every reader of a replaced journal lists the log again.
   */
  compact(isOnDisk: (journalEntry: JournalEntry) => boolean): void {
    const journalEntries = this.readAllEntries();
    const recent = journalEntries.splice(-RETAINED_ENTRY_COUNT);
    const summaries = [...Map.groupBy(journalEntries, ({ segment }) => segment.id).values()].flatMap(
      (group) => {
        const packed = group.find((journalEntry) => journalEntry.chunk && !isOnDisk(journalEntry));
        return [...(packed ? [packed, { segment: packed.segment }] : []), ...group.filter(isOnDisk)];
      },
    );
    const text = COMPACTION_HEADER + [...summaries, ...recent].map(formatLine).join("");
    replaceFile(path.dirname(this.#file), path.basename(this.#file), Buffer.from(text, "latin1"));
  }

  skipToEnd(): void {
    const stat = fs.statSync(this.#file, { throwIfNoEntry: false });
    const size = stat?.size ?? 0;
    const start = Math.max(0, size - OVERLAP_BYTES);
    this.#overlap = this.#readRange(start, size);
    this.#offset = start + this.#overlap.length;
    this.#fingerprint = getFileFingerprint(stat);
  }

  /** Returns the entries appended since the last call, or undefined if the journal was replaced or is corrupt. */
  readNewEntries(): JournalEntry[] | undefined {
    const stat = fs.statSync(this.#file, { throwIfNoEntry: false });
    const fingerprint = getFileFingerprint(stat);
    if (fingerprint === this.#fingerprint) return [];
    const isReplaced = this.#fingerprint !== "" && !this.#fingerprint.startsWith(`${stat?.ino} `);
    if (!stat || isReplaced || stat.size < this.#offset) return undefined;
    const overlapLength = this.#overlap.length;
    const bytes = this.#readRange(this.#offset - overlapLength, stat.size);
    if (!bytes.subarray(0, overlapLength).equals(this.#overlap)) return undefined;
    const end = Math.max(overlapLength, bytes.lastIndexOf(NEWLINE) + 1);
    this.#offset += end - overlapLength;
    this.#overlap = bytes.subarray(Math.max(0, end - OVERLAP_BYTES), end);
    this.#fingerprint = fingerprint;
    const journalEntries = splitLines(bytes.subarray(overlapLength, end)).map(parseLine);
    return journalEntries.every((journalEntry) => journalEntry !== undefined) ? journalEntries : undefined;
  }

  /** Returns the last `TAIL_BYTES`, a few thousand lines, as text. */
  readTail(): string {
    const size = fs.statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
    return this.#readRange(Math.max(0, size - TAIL_BYTES), size).toString("latin1");
  }

  /** Returns the entries in the last `RECENT_BYTES`, about 200. */
  readRecentEntries(): JournalEntry[] {
    const size = fs.statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
    const start = Math.max(0, size - RECENT_BYTES);
    // The first line can be truncated and still parse, with a wrong stream name.
    const lines = splitLines(this.#readRange(start, size)).slice(start > 0 ? 1 : 0);
    return lines.flatMap((line) => parseLine(line) ?? []);
  }

  /** Returns every entry that parses. */
  readAllEntries(): JournalEntry[] {
    const bytes = ignoreMissingFile(() => fs.readFileSync(this.#file));
    return bytes ? splitLines(bytes).flatMap((line) => parseLine(line) ?? []) : [];
  }

  #readRange(start: number, end: number): Buffer {
    const fd = end > start ? ignoreMissingFile(() => fs.openSync(this.#file, "r")) : undefined;
    if (fd === undefined) return Buffer.alloc(0);
    try {
      const buffer = Buffer.allocUnsafe(end - start);
      return buffer.subarray(0, fs.readSync(fd, buffer, 0, buffer.length, start));
    } finally {
      fs.closeSync(fd);
    }
  }
}
