/**
 * A partition (a row of `lanes`) groups the events with equal stream, type, device and author. Events store
 * its id, so one index serves every filter on those columns, and each partition maintains an event count.
 */
import type { Db } from "../projection.ts";

export const PARTITION_TABLES = `
  CREATE TABLE lanes (
    lane INTEGER PRIMARY KEY, stream TEXT NOT NULL, type TEXT NOT NULL, known INTEGER NOT NULL,
    device TEXT NOT NULL, author TEXT, events INTEGER NOT NULL
  );
  CREATE INDEX lanes_by_kind ON lanes (type, device, author);
  CREATE TABLE hours (hour INTEGER PRIMARY KEY, events INTEGER NOT NULL);
`;

/** One hour in stamp units (microseconds). */
export const STAMPS_PER_HOUR = 3_600_000_000;

type PartitionKey = [stream: string, type: string, known: number, device: string, author: string | null];

const incrementCount = (counts: Map<number, number>, key: number, delta: number) =>
  counts.set(key, (counts.get(key) ?? 0) + delta);

export class EventPartitions {
  readonly #db: Db;
  readonly #idsByKey = new Map<string, number>();
  readonly #deltasByPartition = new Map<number, number>();
  readonly #deltasByHour = new Map<number, number>();

  constructor(db: Db) {
    this.#db = db;
  }

  getOrCreateId(...partition: PartitionKey): number {
    const key = JSON.stringify(partition);
    const partitionId =
      this.#idsByKey.get(key) ??
      this.#db.getValue<number>(
        "SELECT lane FROM lanes WHERE (stream, type, known, device) = (?,?,?,?) AND author IS ?",
        ...partition,
      ) ??
      this.#db.getColumn<number>(
        "INSERT INTO lanes VALUES (NULL,?,?,?,?,?,0) RETURNING lane",
        ...partition,
      )[0] ??
      0;
    this.#idsByKey.set(key, partitionId);
    return partitionId;
  }

  updateCount(partition: number, stamp: number, delta: 1 | -1): void {
    incrementCount(this.#deltasByPartition, partition, delta);
    incrementCount(this.#deltasByHour, Math.floor(stamp / STAMPS_PER_HOUR), delta);
  }

  flush(): void {
    const db = this.#db;
    for (const [partition, delta] of this.#deltasByPartition) {
      db.run("UPDATE lanes SET events = events + ? WHERE lane = ?", delta, partition);
      // Delete an empty partition, or it would retain the author of a purged note.
      if (delta <= 0 && db.run("DELETE FROM lanes WHERE lane = ? AND events = 0", partition))
        this.#idsByKey.clear();
    }
    for (const [hour, delta] of this.#deltasByHour)
      db.run("INSERT INTO hours VALUES (?1, ?2) ON CONFLICT DO UPDATE SET events = events + ?2", hour, delta);
    this.#deltasByPartition.clear();
    this.#deltasByHour.clear();
  }
}
