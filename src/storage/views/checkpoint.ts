import type { Db } from "../../../projections/projection.ts";
import type { LogPosition } from "../../../schemas/event.ts";

export const CHECKPOINT_TABLES = `
  CREATE TABLE log_segments (key INTEGER PRIMARY KEY, id TEXT NOT NULL, files TEXT NOT NULL, first INTEGER, last INTEGER);
  CREATE TABLE log_events (event TEXT PRIMARY KEY, segment INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE log_copies (event TEXT, segment INTEGER, PRIMARY KEY (event, segment)) WITHOUT ROWID;
`;

export interface SegmentCheckpoint {
  key: number;
  files: Set<string>;
  /** The minimum and maximum stamps of the segment's events that the view applied, or null if there are none. */
  first: number | null;
  last: number | null;
}

/** Tracks which log files a view has read, and which segments contain each applied event. */
export class Checkpoint {
  readonly #db: Db;
  readonly segments = new Map<string, SegmentCheckpoint>();

  readonly #idByKey: string[] = [];

  constructor(db: Db) {
    this.#db = db;
    for (const { key, id, files, first, last } of db.iterate<
      Omit<SegmentCheckpoint, "files"> & { id: string; files: string }
    >("SELECT * FROM log_segments")) {
      this.segments.set(id, { key, files: new Set(files.split(" ").filter(Boolean)), first, last });
      this.#idByKey[key] = id;
    }
  }

  getSegmentCheckpoint(segmentId: string): SegmentCheckpoint {
    const segmentCheckpoint = this.segments.get(segmentId) ?? {
      key: this.segments.size,
      files: new Set(),
      first: null,
      last: null,
    };
    this.segments.set(segmentId, segmentCheckpoint);
    this.#idByKey[segmentCheckpoint.key] = segmentId;
    return segmentCheckpoint;
  }

  /** Returns the key of the first segment in which the event was read. */
  findFirstSegmentKey(eventId: string): number | undefined {
    return this.#db.getValue<number>("SELECT segment FROM log_events WHERE event = ?", eventId);
  }

  /** Returns true if the event is new. Records a duplicate in another segment, so that a purge finds it. */
  recordEvent({ id: eventId, stamp }: LogPosition, segment: SegmentCheckpoint): boolean {
    segment.first = Math.min(segment.first ?? stamp, stamp);
    segment.last = Math.max(segment.last ?? stamp, stamp);
    if (this.#db.run("INSERT OR IGNORE INTO log_events VALUES (?, ?)", eventId, segment.key)) return true;
    this.#db.run("INSERT OR IGNORE INTO log_copies VALUES (?, ?)", eventId, segment.key);
    return false;
  }

  /** Removes the record of an event. Returns false if there was none. */
  removeEvent(eventId: string): boolean {
    return this.#db.run("DELETE FROM log_events WHERE event = ?", eventId) > 0;
  }

  listSegmentIds(eventId: string): string[] {
    const keys = this.#db.getColumn<number>(
      "SELECT segment FROM log_events WHERE event = ?1 UNION SELECT segment FROM log_copies WHERE event = ?1",
      eventId,
    );
    return keys.flatMap((key) => this.#idByKey[key] ?? []);
  }

  flush(hasFile: (segmentId: string, file: string) => boolean): void {
    for (const [id, { key, files, first, last }] of this.segments) {
      const names = [...files].filter((file) => hasFile(id, file)).join(" ");
      this.#db.run("INSERT OR REPLACE INTO log_segments VALUES (?, ?, ?, ?, ?)", key, id, names, first, last);
    }
  }
}
