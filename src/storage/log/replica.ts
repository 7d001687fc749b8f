/** The log's interface for sync: reads segments for upload, and validates received chunks. */
import path from "node:path";
import type { StoredEvent } from "../../../schemas/event.ts";
import { removePath } from "../../platform/filesystem/index.ts";
import type { Catalog, Segment } from "./catalog.ts";
import { decryptEntry } from "./entry.ts";
import { DAMAGED_SUFFIX, describeLogFile, parseFileName, type SegmentName } from "./names.ts";
import { listDataFiles, type Reader } from "./reader.ts";
import type { SegmentCodec } from "./segment-codec.ts";
import { type Commit, KEY_COPIES, type Writer } from "./writer.ts";

export type AcceptResult =
  | { kind: "rejected" }
  /** `file` is absent if the segment already had every event. */
  | { kind: "stored"; events: StoredEvent[]; added: StoredEvent[]; file?: string }
  /** The chunks are authentic, but the local segment is retired or has a different key. */
  | { kind: "displaced"; events: StoredEvent[] };

export class Replica {
  readonly #catalog: Catalog;
  readonly #reader: Reader;
  readonly #writer: Writer;
  readonly #codec: SegmentCodec;
  readonly #onCommit: (commit: Commit) => void;

  constructor(
    catalog: Catalog,
    reader: Reader,
    writer: Writer,
    codec: SegmentCodec,
    onCommit: (commit: Commit) => void,
  ) {
    this.#catalog = catalog;
    this.#reader = reader;
    this.#writer = writer;
    this.#codec = codec;
    this.#onCommit = onCommit;
  }

  getSegmentKey(segment: Segment): Uint8Array | undefined {
    return this.#reader.getSegmentKey(segment);
  }

  /** Returns the intact data files by name, except `excludedNames`. */
  readDataFiles(segment: Segment, excludedNames: readonly string[] = []): Map<string, Buffer> {
    const exclusions = new Set(excludedNames);
    return this.#reader.readFiles(segment, () =>
      listDataFiles(segment).filter(({ name }) => !exclusions.has(name)),
    );
  }

  listEventIds(files: Iterable<Uint8Array>): string[] {
    return this.#codec.decodeEntries([...files]).map(([id]) => id);
  }

  listCommits(files: Iterable<Uint8Array>): Uint8Array[] {
    return this.#codec.decodeCommits([...files]);
  }

  /**
   * Encryption protects values, not Automerge operations: a remote change can delete entries or make
   * a document unloadable. So `chunks` are loaded into temporary documents, alone and with the segment,
   * and are stored only if they exclusively add entries that authenticate.
   */
  acceptChunks(name: SegmentName, key: Uint8Array, chunks: Uint8Array[]): AcceptResult {
    const additions = this.#codec.decodeAdditions(chunks);
    const decryptedEvents = additions?.map(([id, entry]) => decryptEntry(key, name.id, id, entry));
    if (!decryptedEvents?.every((event) => event !== undefined)) return { kind: "rejected" };
    const events = [...new Map(decryptedEvents.map((event) => [event.id, event])).values()];
    const knownSegment = this.#catalog.getSegment(name.id);
    const segment =
      knownSegment && (knownSegment.retired || knownSegment.files.size + knownSegment.damaged.size > 0)
        ? knownSegment
        : this.#writer.createSegment(name, key);
    const localKey = segment.retired ? undefined : this.getSegmentKey(segment);
    if (!localKey || Buffer.compare(localKey, key) !== 0) return { kind: "displaced", events };

    const files = [...this.readDataFiles(segment).values()];
    const merged = files.length > 0 ? this.#codec.decodeAdditions([...files, ...chunks]) : [];
    if (!merged) return { kind: "rejected" };
    const localIds = new Set(files.length > 0 ? this.listEventIds(files) : []);
    const added = events.filter(({ id }) => !localIds.has(id));
    if (!added[0]) return { kind: "stored", events, added };
    const content = Buffer.concat(chunks);
    const file = describeLogFile("chunk", added[0].id, events.length, content);
    if (!this.#writer.storeRemoteChunk(segment, key, file, content)) return { kind: "displaced", events };
    this.#onCommit({ segment, file, events });
    return { kind: "stored", events, added, file: file.name };
  }

  restoreKey(segment: Segment, key: Uint8Array): void {
    const copies = this.#reader.readKeyCopies(segment);
    const isSameKey = copies.every((copy) => Buffer.compare(copy, key) === 0);
    if (copies.length < KEY_COPIES.length && isSameKey && !segment.retired)
      this.#writer.restoreKey(segment, key);
  }

  /** Deletes the quarantined files of `segment` once `entryCount` reaches `expectedCount`. */
  removeRepairedFiles(segment: Segment, entryCount: number, expectedCount: number): void {
    if (entryCount < expectedCount) return;
    for (const name of segment.damaged.keys())
      if (name.endsWith(DAMAGED_SUFFIX)) removePath(path.join(segment.directory, name));
    this.#catalog.journal.append(segment);
    this.#catalog.rescanSegment(segment);
  }

  /** Returns the quarantined files of `segment`. */
  listQuarantinedFiles(segment: Segment) {
    return [...segment.damaged.keys()].flatMap(
      (name) => parseFileName(name.slice(0, -DAMAGED_SUFFIX.length)) ?? [],
    );
  }

  /** Closes every open segment, so that no new event is encrypted with a key known to a previous account. */
  closeSegments(): void {
    this.#catalog.refresh();
    for (const stream of new Set([...this.#catalog.listSegments()].map((segment) => segment.stream)))
      this.#writer.closeSegment(stream);
  }
}
