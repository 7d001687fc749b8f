import path from "node:path";
import { HarborError } from "../../../schemas/envelope.ts";
import type { StoredEvent } from "../../../schemas/event.ts";
import { createRandomId, listDirectory, removeStaleTempFiles } from "../../platform/filesystem/index.ts";
import { type Account, createAccount, readAccount } from "./account.ts";
import { Catalog, type Damage, type Segment } from "./catalog.ts";
import { Clock } from "./clock.ts";
import { CommitQueue } from "./commit-queue.ts";
import { validateEvents } from "./entry.ts";
import { LossDetector } from "./loss-detector.ts";
import { packSegment } from "./packer.ts";
import { type Batch, listDataFiles, Reader, type Selection } from "./reader.ts";
import { Replica } from "./replica.ts";
import { deleteSegmentFiles, markSegmentRetired } from "./retire.ts";
import { loadSegmentCodec, type SegmentCodec } from "./segment-codec.ts";
import { type Commit, isSegmentOpen, type SegmentSize, Writer } from "./writer.ts";

export interface LogOptions {
  now?: () => number;
  /** The size at which a segment closes. */
  segmentSize?: SegmentSize;
}

export interface EventFields {
  type: string;
  v: number;
  author?: string | undefined;
  session?: string | undefined;
  data: unknown;
  /** The stamp of the latest event that this one depends on. */
  after?: number | undefined;
}

interface LogComponents {
  codec: SegmentCodec;
  reader: Reader;
  writer: Writer;
}

const SEGMENT_SIZE = { entries: 1000, bytes: 1 << 20 };
/** An open segment is packed when its file count exceeds this fraction of its entry limit. */
const UNPACKED_FILE_RATIO = 0.25;

/** The append-only log of one home, shared with any number of other processes. */
export class Log {
  readonly home: string;
  readonly clock: Clock;
  readonly catalog: Catalog;
  readonly lossDetector: LossDetector;
  /** The number of commits by this process. */
  commitCount = 0;
  readonly #segmentSize: SegmentSize;
  #account: Account | undefined;
  #components: LogComponents | undefined;
  #lastCommit: Commit | undefined;
  #queue: CommitQueue | undefined;

  constructor(home: string, { now = Date.now, segmentSize = SEGMENT_SIZE }: LogOptions = {}) {
    this.home = home;
    this.clock = new Clock(now);
    this.catalog = new Catalog(home);
    this.lossDetector = new LossDetector(home, this.catalog);
    this.#segmentSize = segmentSize;
  }

  /** Undefined until the first write to the home. */
  get account(): Account | undefined {
    this.#account ??= readAccount(this.home);
    return this.#account;
  }

  /** Assigns an id, a stamp and the device to `draft`. Creates the home if it does not exist. */
  createEvent({ after, ...draft }: EventFields): StoredEvent {
    const { device } = this.requireAccount();
    return { id: `evt_${createRandomId()}`, stamp: this.clock.createStamp(after), device, ...draft };
  }

  /** Appends `events` atomically, and resolves once they are durable. */
  async append(stream: string, events: readonly StoredEvent[]): Promise<void> {
    if (events.length === 0) return;
    validateEvents(stream, events);
    const { writer } = await this.loadComponents();
    this.#queue ??= new CommitQueue((name, batch) => {
      this.#lastCommit = writer.commit(name, [...batch.keys()], batch.size, batch);
      this.commitCount++;
    });
    await this.#queue.add(stream, events);
  }

  /** Fsyncs and journals chunks of `stream` whose writer was killed before journaling them. Call before acknowledging a duplicate write. */
  async recoverUnjournaledChunks(stream: string): Promise<void> {
    if (this.account) (await this.loadComponents()).writer.recoverUnjournaledChunks(stream);
  }

  /** Appends `events` in commits of at most one segment, and yields the event count of each commit. */
  async *appendInBulk(stream: string, events: readonly StoredEvent[]): AsyncGenerator<number> {
    validateEvents(stream, events);
    const { writer } = await this.loadComponents();
    for (let committedCount = 0; committedCount < events.length;) {
      this.#lastCommit = writer.commit(
        stream,
        events.slice(committedCount, committedCount + this.#segmentSize.entries),
      );
      this.commitCount++;
      committedCount += this.#lastCommit.events.length;
      yield this.#lastCommit.events.length;
    }
  }

  async readSegment(segment: Segment, selection?: Selection): Promise<Batch> {
    return (await this.loadSegmentReader())(segment, selection);
  }

  /** Returns a synchronous read function, so that no other call runs between a read and the use of its result. */
  async loadSegmentReader(): Promise<(segment: Segment, selection?: Selection) => Batch> {
    const { reader } = await this.loadComponents();
    return (segment, selection) =>
      this.#readLastCommit(segment, selection) ?? reader.readSegment(segment, selection);
  }

  listUnreadFiles(segment: Segment, consumed?: ReadonlySet<string>): string[] {
    const unreadFiles: string[] = [];
    for (const file of segment.files.values()) {
      if (file.kind !== "key" && !consumed?.has(file.name)) unreadFiles.push(file.name);
    }
    return unreadFiles;
  }

  listDamage(): Damage[] {
    return this.catalog.listDamage();
  }

  /** Returns the segments that have enough data files to need packing. */
  listUnpackedSegments(): Segment[] {
    return [...this.catalog.listSegments()].filter((segment) => {
      if (segment.retired || segment.files.size < 3) return false;
      const isGrowing = segment.device === this.account?.device && isSegmentOpen(segment, this.#segmentSize);
      const readableFiles = listDataFiles(segment).filter((file) => !segment.damaged.has(file.name));
      return readableFiles.length > (isGrowing ? this.#segmentSize.entries * UNPACKED_FILE_RATIO : 1);
    });
  }

  async pack(): Promise<void> {
    this.catalog.refresh();
    for (const segment of this.listUnpackedSegments()) {
      const { reader, codec } = await this.loadComponents();
      packSegment(segment, this.catalog, reader, codec);
    }
  }

  /** Compacts an oversized journal, unless a loss is suspected: its entries identify the missing commits. */
  compactJournal(): void {
    if (!this.catalog.journal.isOversized()) return;
    this.lossDetector.checkEntryCounts(true);
    if (this.lossDetector.isSuspected) return;
    this.catalog.journal.compact(
      ({ segment, chunk }) => this.catalog.getSegment(segment.id)?.files.has(chunk?.name ?? "") ?? false,
    );
  }

  /** Removes temporary files of killed writers. If `force` is true, also those of running writers, which then retry. */
  removeTempFiles(force = false): void {
    const segmentDirectories = [...this.catalog.listSegments()].map((segment) => segment.directory);
    for (const directory of segmentDirectories) removeStaleTempFiles(directory, force);
    for (const stream of listDirectory(this.catalog.directory))
      removeStaleTempFiles(path.join(this.catalog.directory, stream));
  }

  /** Discards the cached file index and last commit, so that later reads use the disk. */
  rescan(): void {
    this.#lastCommit = undefined;
    this.catalog.rescan();
  }

  /** Returns the retired segments that still have files because a purge was interrupted. */
  listPartiallyRetiredSegments(): Segment[] {
    return [...this.catalog.listSegments()].filter(
      (segment) => segment.retired && listDirectory(segment.directory).length > 0,
    );
  }

  /** Copies the events that pass `shouldRetain` to a newer segment of `targetStream`, then deletes the files of `segment`. Idempotent. */
  async retire(
    segment: Segment,
    shouldRetain: (event: StoredEvent) => boolean,
    targetStream = segment.stream,
  ): Promise<void> {
    const { reader } = await this.loadComponents();
    markSegmentRetired(segment, this.catalog);
    this.catalog.refresh();
    const retainedEvents = reader.readSegment(segment).events.filter(shouldRetain);
    if (segment.damaged.size > 0) {
      throw new HarborError(
        "damaged",
        `The purge is unfinished: deleting ${segment.directory} would also delete the events in its damaged files`,
        'Run "harbor doctor", repair or delete the files that it names, and purge again.',
      );
    }
    await Array.fromAsync(this.appendInBulk(targetStream, retainedEvents));
    deleteSegmentFiles(segment, this.catalog);
  }

  /** Returns the log's interface for sync. */
  async createReplica(): Promise<Replica> {
    const { reader, writer, codec } = await this.loadComponents();
    return new Replica(this.catalog, reader, writer, codec, (commit) => {
      this.#lastCommit = commit;
    });
  }

  async loadComponents(): Promise<LogComponents> {
    if (this.#components) return this.#components;
    const account = this.requireAccount();
    const codec = await loadSegmentCodec();
    const reader = new Reader(this.catalog, account, codec);
    this.#components ??= {
      codec,
      reader,
      writer: new Writer(this.catalog, reader, account, codec, this.#segmentSize),
    };
    return this.#components;
  }

  /** Creates the home if it does not exist. */
  requireAccount(): Account {
    this.#account = this.account ?? createAccount(this.home);
    return this.#account;
  }

  /** Returns the events of the last commit if it is the only unread file, which avoids decoding it. */
  #readLastCommit(segment: Segment, selection?: Selection): Batch | undefined {
    const lastCommit = this.#lastCommit;
    if (lastCommit?.segment !== segment || !selection?.consumed) return undefined;
    const unreadFiles = this.listUnreadFiles(segment, selection.consumed);
    return unreadFiles.length === 1 && unreadFiles[0] === lastCommit.file.name
      ? { events: lastCommit.events, files: unreadFiles }
      : undefined;
  }
}
