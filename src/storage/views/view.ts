import type { SqlJsStatic } from "sql.js";
import type { Fold, Projection } from "../../../projections/projection.ts";
import { compareEvents, type LogPosition, type StoredEvent } from "../../../schemas/event.ts";
import { isPurge } from "../../../schemas/index.ts";
import { ENTITY_PURGED } from "../../../schemas/purge.ts";
import type { Batch, Log, Segment, Selection } from "../log/index.ts";
import { CHECKPOINT_TABLES, Checkpoint } from "./checkpoint.ts";
import type { PagedFile } from "./paged-file.ts";
import type { AppliedCounts, Snapshot } from "./snapshot.ts";
import { Sqlite } from "./sqlite.ts";
import { applyTombstones, TOMBSTONE_TABLES } from "./tombstones.ts";

export interface ViewSource {
  /** The initial state. Without it the view starts empty. */
  from?: { snapshot: Snapshot; pages: PagedFile };
  /** Selects the events of a historical view. */
  includesEvent?: (event: StoredEvent) => boolean;
}

/** For a view that stores text, a purge precedes every log position, so purged text is also absent from historical views. */
export const getLogPosition = (event: StoredEvent, { streams }: Projection): LogPosition =>
  streams !== "all" && isPurge(event) ? { ...event, stamp: 0 } : event;

/** The database of one projection, and its checkpoint in the log. */
export class View<Reader = unknown> {
  readonly projection: Projection<Reader>;
  readonly #log: Log;
  readonly source: ViewSource;
  readonly db: Sqlite;
  readonly fold: Fold<Reader>;
  readonly checkpoint: Checkpoint;
  /** Includes the events in the snapshot. */
  readonly appliedCounts: AppliedCounts;
  /** True if the view has read any file, even a pack of known events, since it was restored or saved. */
  hasUnsavedFiles = false;
  /** True if applying an event failed midway, which leaves the contents invalid. */
  #isInconsistent = false;
  #revision = -1;

  /** @internal */
  constructor(projection: Projection<Reader>, log: Log, engine: SqlJsStatic, source: ViewSource = {}) {
    this.projection = projection;
    this.#log = log;
    this.source = source;
    this.db = new Sqlite(engine, source.from?.pages);
    if (!source.from) this.db.executeScript(CHECKPOINT_TABLES + TOMBSTONE_TABLES + projection.tables);
    const { events = 0, forgets = 0, purges = 0 } = source.from?.snapshot ?? {};
    this.appliedCounts = { events, forgets, purges };
    this.checkpoint = new Checkpoint(this.db);
    this.fold = applyTombstones(projection.open(this.db), this.db);
  }

  get reader(): Reader {
    return this.fold.reader;
  }

  get isBroken(): boolean {
    return this.#isInconsistent || this.source.from?.pages.damaged === true;
  }

  /** Returns false if the snapshot belongs to another log, or references files that were deleted from this one. */
  matchesLog(): boolean {
    return [...this.checkpoint.segments].every(([id, { files }]) => {
      const segment = this.#log.catalog.getSegment(id);
      if (!segment || segment.retired) return segment !== undefined;
      if (segment.files.size === 0) return false;
      const wasRepacked = [...segment.files.values()].some(
        ({ kind, name }) => kind === "pack" && !files.has(name),
      );
      return wasRepacked || segment.damaged.size > 0 || [...files].every((file) => segment.files.has(file));
    });
  }

  /**
   * Advances `views` to the current catalog revision, without checking for newer writes.
   * A segment that several views have not read is decoded once.
   */
  static async catchUp(log: Log, views: readonly View[], onSegment?: () => void): Promise<void> {
    const { catalog } = log;
    // A read can detect moved files, which changes the catalog and requires another iteration.
    while (views.some((view) => view.#revision < catalog.revision)) {
      const { revision } = catalog;
      for (const segment of catalog.listSegments()) {
        if (!views.some((view) => view.#hasUnreadFiles(segment))) continue;
        const readBatch = await log.loadSegmentReader();
        let fullBatch: Batch | undefined;
        for (const view of views.filter((view) => view.#hasUnreadFiles(segment))) {
          view.#applySegment(segment, (selection) => {
            if (selection.skip) return readBatch(segment, selection);
            fullBatch ??= readBatch(segment, selection);
            return fullBatch;
          });
        }
        onSegment?.();
      }
      for (const view of views) view.#revision = Math.max(view.#revision, revision);
    }
    for (const view of views) view.#finishBatch();
  }

  /** Returns the ids of the segments with applied events at or before `stamp` (`earlier`) and at or after it (`later`). */
  partitionSegments(stamp: number): Record<"earlier" | "later", string[]> {
    const segments = [...this.checkpoint.segments];
    return {
      earlier: segments.filter(([, { first }]) => first !== null && first <= stamp).map(([id]) => id),
      later: segments.filter(([, { last }]) => last !== null && last >= stamp).map(([id]) => id),
    };
  }

  /** Marks as read the segments in which `other` applied no event at or before `stamp`. */
  skipLaterSegments(other: View, stamp: number): void {
    const earlierSegmentIds = new Set(other.partitionSegments(stamp).earlier);
    for (const [id, { files }] of other.checkpoint.segments)
      if (!earlierSegmentIds.has(id)) this.checkpoint.getSegmentCheckpoint(id).files = new Set(files);
  }

  /**
   * Catches up, then retracts every event after `position`. Returns false if some of those events
   * are no longer readable, which leaves the view invalid.
   */
  async rewind(position: LogPosition): Promise<boolean> {
    const readBatch = await this.#log.loadSegmentReader();
    this.#log.catalog.refresh();
    await View.catchUp(this.#log, [this]);
    const segments = this.partitionSegments(position.stamp).later.flatMap(
      (id) => this.#log.catalog.getSegment(id) ?? [],
    );
    // An empty segment was retired, and its events are in another.
    for (const segment of segments.filter(({ files }) => files.size > 0)) {
      const { events } = readBatch(segment);
      if (segment.files.size === 0 || segment.damaged.size > 0) return false;
      for (const event of events)
        if (
          compareEvents(getLogPosition(event, this.projection), position) > 0 &&
          this.checkpoint.removeEvent(event.id)
        )
          this.fold.retract?.(event);
    }
    this.#finishBatch();
    return true;
  }

  /** Throws now if any page of the snapshot is damaged. */
  verifySnapshot(): void {
    this.source.from?.pages.verify();
  }

  exportImage(): Uint8Array {
    this.#finishBatch();
    this.fold.flush?.();
    this.hasUnsavedFiles = false;
    this.checkpoint.flush((id, file) => this.#log.catalog.getSegment(id)?.files.has(file) ?? false);
    const image = this.db.export();
    // Recomputing the checksums would hide the corruption.
    if (this.isBroken) throw new Error(`The ${this.projection.name} view is damaged`);
    return image;
  }

  close(): void {
    this.db.close();
    this.source.from?.pages.close();
  }

  #finishBatch(): void {
    if (this.#isInconsistent) return;
    this.#isInconsistent = true;
    this.fold.finishBatch?.();
    this.#isInconsistent = false;
  }

  #hasUnreadFiles(segment: Segment): boolean {
    const { streams } = this.projection;
    if (segment.revision <= this.#revision) return false;
    if (streams !== "all" && !streams.includes(segment.stream)) return false;
    return this.#log.listUnreadFiles(segment, this.checkpoint.segments.get(segment.id)?.files).length > 0;
  }

  #acceptsType(type: string): boolean {
    const { streams, events } = this.projection;
    if (streams === "all" || Object.hasOwn(events, type)) return true;
    return type === ENTITY_PURGED && this.fold.erase !== undefined;
  }

  #applySegment(segment: Segment, readBatch: (selection: Selection) => Batch): void {
    const segmentCheckpoint = this.checkpoint.getSegmentCheckpoint(segment.id);
    // A pack duplicates the entries of the chunks that it replaced.
    const skip =
      segmentCheckpoint.files.size > 0
        ? (id: string) => this.checkpoint.findFirstSegmentKey(id) === segmentCheckpoint.key
        : undefined;
    const { events, files } = readBatch({ consumed: segmentCheckpoint.files, skip });
    if (this.#isInconsistent) throw new Error(`The ${this.projection.name} view failed during another call`);
    this.#isInconsistent = true;
    // The fold is order-independent, and write order is the fastest.
    for (const event of events.toSorted(compareEvents)) {
      if (!this.#acceptsType(event.type)) continue;
      if (
        this.source.includesEvent?.(event) === false ||
        !this.checkpoint.recordEvent(getLogPosition(event, this.projection), segmentCheckpoint)
      )
        continue;
      this.#log.clock.observeStamp(event.stamp);
      this.fold.apply(event, segment.stream);
      this.appliedCounts.events++;
      if (event.type === this.projection.forgetting?.type) this.appliedCounts.forgets++;
      else if (isPurge(event)) this.appliedCounts.purges++;
    }
    this.#isInconsistent = false;
    for (const file of segmentCheckpoint.files)
      if (!segment.files.has(file)) segmentCheckpoint.files.delete(file);
    for (const file of files) segmentCheckpoint.files.add(file);
    this.hasUnsavedFiles ||= files.length > 0;
  }
}
