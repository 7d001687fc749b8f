import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { StoredEvent } from "../../../schemas/event.ts";
import {
  createDirectory,
  createTemporaryPath,
  fsyncDirectory,
  getErrorCode,
  ignoreMissingFile,
  listDirectory,
  removePath,
  writeFileAtomically,
  writeFileDurably,
} from "../../platform/filesystem/index.ts";
import { type Account, assertAccountUnchanged } from "./account.ts";
import type { Catalog, Segment } from "./catalog.ts";
import { encryptBytes, KEY_BYTES } from "./encryption.ts";
import { encryptEntry } from "./entry.ts";
import {
  createSegmentName,
  describeLogFile,
  type LogFile,
  RETIRED_SUFFIX,
  type SegmentName,
} from "./names.ts";
import { getAccountKeySlot, listKeyFiles, type Reader } from "./reader.ts";
import type { SegmentCodec } from "./segment-codec.ts";

export interface SegmentSize {
  entries: number;
  bytes: number;
}

export interface Commit {
  segment: Segment;
  file: LogFile;
  events: StoredEvent[];
}

interface OpenSegment {
  segment: Segment;
  key: Uint8Array;
  /** The key files that existed when `key` was read. */
  copies: LogFile[];
}

/** Two copies, so that one corrupt file cannot make a whole segment unreadable. */
export const KEY_COPIES = ["a", "b"];
/** Error codes for renaming onto a non-empty directory. Windows reports EPERM. */
const TARGET_EXISTS_CODES = new Set(["ENOTEMPTY", "EEXIST", "EPERM"]);
const MAX_ATTEMPTS = 50;

function getRemainingCapacity(segment: Segment, limit: SegmentSize): SegmentSize {
  const capacity = { ...limit };
  for (const file of segment.files.values()) {
    capacity.entries -= file.entries;
    capacity.bytes -= file.bytes;
  }
  return capacity;
}

export function isSegmentOpen(segment: Segment, limit: SegmentSize): boolean {
  if (segment.retired || segment.damaged.size > 0 || segment.files.size === 0) return false;
  const capacity = getRemainingCapacity(segment, limit);
  return capacity.entries > 0 && capacity.bytes > 0;
}

/** Adds chunks to this device's newest segment. Lock-free: every step is one atomic rename. */
export class Writer {
  readonly #catalog: Catalog;
  readonly #reader: Reader;
  readonly #account: Account;
  readonly #codec: SegmentCodec;
  readonly #limit: SegmentSize;
  readonly #openSegments = new Map<string, OpenSegment>();

  constructor(catalog: Catalog, reader: Reader, account: Account, codec: SegmentCodec, limit: SegmentSize) {
    this.#catalog = catalog;
    this.#reader = reader;
    this.#account = account;
    this.#codec = codec;
    this.#limit = limit;
  }

  /**
   * Commits a prefix of `events` as one chunk: as many as fit in the segment, but at least
   * `minEventCount`. They are durable on return.
   */
  commit(
    stream: string,
    events: readonly StoredEvent[],
    minEventCount = 1,
    encodings?: ReadonlyMap<StoredEvent, Uint8Array>,
  ): Commit {
    for (let attempt = 1; ; attempt++) {
      this.#catalog.refresh();
      const openSegment = this.#getOpenSegment(stream);
      const { segment, key } = openSegment;
      const capacity = getRemainingCapacity(segment, this.#limit);
      const entries: [string, Uint8Array][] = [];
      for (const event of events) {
        if (entries.length >= minEventCount && (entries.length >= capacity.entries || capacity.bytes <= 0))
          break;
        const entry = encryptEntry(key, segment.id, event, encodings?.get(event));
        entries.push([event.id, entry]);
        capacity.bytes -= entry.length;
      }
      const content = this.#codec.encodeChange(entries);
      const file = describeLogFile("chunk", entries[0]?.[0] ?? "", entries.length, content);
      try {
        if (this.#writeChunk(openSegment, file, content))
          return { segment, file, events: events.slice(0, entries.length) };
      } catch (error) {
        if (getErrorCode(error) !== "ENOENT" || attempt >= MAX_ATTEMPTS) throw error;
      }
      // The segment was retired or deleted. If a purge copied the chunk, readers deduplicate its events by id.
      this.#openSegments.delete(stream);
      this.#catalog.rescanSegment(segment);
    }
  }

  /** Stores a chunk from another replica. Returns false if a purge retired the segment. */
  storeRemoteChunk(segment: Segment, key: Uint8Array, file: LogFile, content: Uint8Array): boolean {
    const isStored =
      ignoreMissingFile(() => this.#writeChunk(this.#prepareSegment(segment, key), file, content)) ?? false;
    if (!isStored) this.#catalog.rescanSegment(segment);
    return isStored;
  }

  /** Makes every process continue `stream` in a new segment with a new key. */
  closeSegment(stream: string): void {
    const segment = this.#findNewestSegment(stream);
    if (!segment || !isSegmentOpen(segment, this.#limit)) return;
    this.#catalog.journal.append(this.createSegment(this.#getNextSegmentName(stream, segment)));
  }

  /** Replaces the remaining key files of `segment` with new copies of `key`. */
  restoreKey(segment: Segment, key: Uint8Array): void {
    const oldKeyFiles = listDirectory(segment.directory).filter((name) => /\.key(\.damaged)?$/.test(name));
    for (const [name, content] of this.#encodeKeyFiles(segment, key))
      writeFileAtomically(segment.directory, name, content);
    for (const name of oldKeyFiles) removePath(path.join(segment.directory, name));
    this.#catalog.journal.append(segment);
    this.#catalog.rescanSegment(segment);
  }

  /** Fsyncs and journals every chunk whose writer was killed before journaling it. */
  recoverUnjournaledChunks(stream: string): void {
    const segment = this.#findNewestSegment(stream);
    if (!segment || segment.retired) return;
    const journalTail = this.#catalog.journal.readTail();
    const unjournaledChunks = [...segment.files.values()].filter(
      ({ kind, name }) => kind === "chunk" && !journalTail.includes(name),
    );
    if (unjournaledChunks.length > 0) fsyncDirectory(segment.directory);
    for (const file of unjournaledChunks) this.#catalog.journal.append(segment, file);
  }

  #writeChunk({ segment, copies }: OpenSegment, file: LogFile, content: Uint8Array): boolean {
    const directory = path.join(this.#catalog.directory, segment.id);
    try {
      writeFileAtomically(directory, file.name, content);
      if (fs.existsSync(directory + RETIRED_SUFFIX)) {
        removePath(directory);
        return false;
      }
      // Without its key on disk the chunk would be acknowledged and unreadable.
      if (!copies.some((copy) => fs.existsSync(path.join(directory, copy.name)))) {
        removePath(path.join(directory, file.name));
        return false;
      }
      this.#catalog.journal.append(segment, file);
    } catch (error) {
      removePath(path.join(directory, file.name));
      throw error;
    }
    this.#catalog.addFile(segment, file);
    return true;
  }

  #getOpenSegment(stream: string): OpenSegment {
    const current = this.#openSegments.get(stream);
    const isCurrent =
      current && !this.#catalog.getSegment(this.#getNextSegmentName(stream, current.segment).id);
    if (isCurrent && isSegmentOpen(current.segment, this.#limit)) return current;
    for (let segment = this.#findNewestSegment(stream); ;) {
      const key = segment && isSegmentOpen(segment, this.#limit) && this.#reader.getSegmentKey(segment);
      if (segment && key && isSegmentOpen(segment, this.#limit)) {
        const openSegment = this.#prepareSegment(segment, key);
        this.#openSegments.set(stream, openSegment);
        return openSegment;
      }
      segment = this.createSegment(this.#getNextSegmentName(stream, segment));
    }
  }

  /** Fsyncs the ancestor directories, which the segment's creator may not have done yet. Chunk durability depends on them. */
  #prepareSegment(segment: Segment, key: Uint8Array): OpenSegment {
    const { directory } = this.#catalog;
    for (const ancestor of [path.dirname(segment.directory), directory, path.dirname(directory)])
      fsyncDirectory(ancestor);
    return { segment, key, copies: listKeyFiles(segment) };
  }

  #getNextSegmentName(stream: string, segment: Segment | undefined): SegmentName {
    return createSegmentName(stream, this.#account.device, (segment?.number ?? 0) + 1);
  }

  #findNewestSegment(stream: string): Segment | undefined {
    let newest: Segment | undefined;
    for (const segment of this.#catalog.listSegments()) {
      const isLocal = segment.stream === stream && segment.device === this.#account.device;
      if (isLocal && segment.number > (newest?.number ?? 0)) newest = segment;
    }
    return newest;
  }

  #encodeKeyFiles({ id }: SegmentName, key: Uint8Array): [name: string, content: Uint8Array][] {
    const content = this.#codec.encodeChange([
      [getAccountKeySlot(this.#account), encryptBytes(this.#account.key, id, key)],
    ]);
    return KEY_COPIES.map((copy) => [describeLogFile("key", copy, 0, content).name, content]);
  }

  /** If several processes create a segment concurrently, one succeeds and the others use its key. */
  createSegment(name: SegmentName, key: Uint8Array = randomBytes(KEY_BYTES)): Segment {
    assertAccountUnchanged(path.dirname(this.#catalog.directory), this.#account);
    const directory = path.join(this.#catalog.directory, name.id);
    const stagingDirectory = createTemporaryPath(path.dirname(directory));
    try {
      createDirectory(stagingDirectory);
      for (const [file, content] of this.#encodeKeyFiles(name, key))
        writeFileDurably(path.join(stagingDirectory, file), content);
      fsyncDirectory(stagingDirectory);
      fs.renameSync(stagingDirectory, directory);
    } catch (error) {
      removePath(stagingDirectory);
      const lostRace =
        TARGET_EXISTS_CODES.has(getErrorCode(error) ?? "") &&
        (fs.existsSync(directory) || fs.existsSync(directory + RETIRED_SUFFIX));
      if (!lostRace) throw error;
    }
    return this.#catalog.rescanSegment(name);
  }
}
