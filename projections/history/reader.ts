import type { LogPosition } from "../../schemas/event.ts";
import { joinConditions } from "../conditions.ts";
import type { Db } from "../projection.ts";
import { STAMPS_PER_HOUR } from "./partitions.ts";
import { PurgeIndex } from "./purge-index.ts";

export interface EventRow {
  id: string;
  stamp: number;
  device: string;
  stream: string;
  type: string;
  /** 0 if this version cannot parse the event. */
  known: number;
  author: string | null;
  session: string | null;
}

export interface EventFilter {
  /** Event types, or prefixes that end before a dot. */
  types?: string[] | undefined;
  author?: string | undefined;
  session?: string | undefined;
  device?: string | undefined;
  entity?: string | undefined;
  after?: LogPosition | undefined;
  upTo?: LogPosition | undefined;
}

export interface StreamCount {
  stream: string;
  events: number;
  unknown: number;
}

export const EVENT_COLUMNS = "id, stamp, device, stream, type, known, author, session, entities";

export type ListedEvent = EventRow & { entities: string[]; arrival: number };
type StoredEventRow = EventRow & { entities: string; arrival: number };
const parseEventRow = (row: StoredEventRow): ListedEvent => ({ ...row, entities: JSON.parse(row.entities) });

const getPositionParameters = (position: LogPosition | undefined) => [
  position?.stamp,
  position?.stamp,
  position?.device,
  position?.id,
];

export class History {
  readonly #db: Db;
  readonly purgeIndex: PurgeIndex;

  constructor(db: Db) {
    this.#db = db;
    this.purgeIndex = new PurgeIndex(db);
  }

  getEvent(id: string): ListedEvent | undefined {
    const row = this.#db.get<StoredEventRow>(
      `SELECT arrival, ${EVENT_COLUMNS} FROM events JOIN lanes USING (lane) WHERE id = ?`,
      id,
    );
    return row && parseEventRow(row);
  }

  /** Lists the events that match `filter`, in the total order. */
  listEvents(filter: EventFilter, direction: "ASC" | "DESC", limit = -1, offset = 0): ListedEvent[] {
    const order = `stamp ${direction}, device ${direction}, id ${direction}`;
    const partitionIds = this.#findPartitionIds(filter);
    // Views have no statistics, so without an index hint SQLite sorts the whole table to find the latest rows.
    const indexHint = filter.entity ? "NOT INDEXED" : filter.session && "INDEXED BY events_by_session";
    if (indexHint || partitionIds === undefined)
      return this.#selectEvents(
        indexHint || "INDEXED BY events_in_order",
        filter,
        partitionIds,
        order,
        limit,
        offset,
      );
    const range = limit < 0 ? filter : this.#narrowRange(filter, partitionIds, direction, limit + offset);
    return this.#selectEvents("INDEXED BY events_by_lane", range, partitionIds, order, limit, offset);
  }

  /** Lists the events applied after sequence number `arrival`, regardless of their stamps. */
  listNewArrivals(arrival: number, filter: EventFilter, limit: number): ListedEvent[] {
    return this.#selectEvents(
      "NOT INDEXED",
      filter,
      this.#findPartitionIds(filter),
      "arrival",
      limit,
      0,
      arrival,
    );
  }

  getLastArrival(): number {
    return this.#db.getValue<number | null>("SELECT max(arrival) FROM events") ?? 0;
  }

  listStreamCounts(): StreamCount[] {
    return this.#db.all<StreamCount>(`SELECT stream, sum(events) AS events, sum(events * NOT known) AS unknown
      FROM lanes GROUP BY stream ORDER BY stream`);
  }

  /** Counts the events in (`stamp`, `upTo`]. Full hours are precounted, so only the two partial hours are scanned. */
  countEventsInRange(stamp: number, upTo = Number.MAX_SAFE_INTEGER): number {
    const [firstHour, endHour] = [
      Math.floor(stamp / STAMPS_PER_HOUR) + 1,
      Math.floor(upTo / STAMPS_PER_HOUR),
    ];
    const sql = `SELECT (SELECT total(events) FROM hours WHERE hour >= ?3 AND hour < ?4)
      + (SELECT count(*) FROM events WHERE stamp > ?1 AND stamp <= min(?2, ?3 * ${STAMPS_PER_HOUR} - 1))
      + (SELECT count(*) FROM events WHERE stamp >= max(?3, ?4) * ${STAMPS_PER_HOUR} AND stamp <= ?2)`;
    return this.#db.getValue<number>(sql, stamp, upTo, firstHour, endHour) ?? 0;
  }

  listEventsToPurge(): string[] {
    return this.#db.getColumn<string>("SELECT event FROM doomed");
  }

  hasPurges(): boolean {
    return this.#db.getValue("SELECT 1 FROM purged") === 1;
  }

  isPurged(entity: string): boolean {
    return this.#db.getValue("SELECT 1 FROM purged WHERE entity = ?", entity) === 1;
  }

  /** Returns the matching partition ids as a JSON array, or undefined if the filter matches every partition. */
  #findPartitionIds({ types, author, device }: EventFilter): string | undefined {
    const [where, ...values] = joinConditions(
      [
        "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(lanes.type || '.', value || '.') = 1)",
        types && JSON.stringify(types),
      ],
      ["author = ?", author],
      ["device = ?", device],
    );
    if (values.length === 0) return undefined;
    return this.#db.getValue<string>(`SELECT json_group_array(lane) FROM lanes WHERE ${where}`, ...values);
  }

  /** Narrows the range of `filter` to its first `count` events. Ordering by stamp alone scans only a prefix of each partition. */
  #narrowRange(
    filter: EventFilter,
    partitionIds: string,
    direction: "ASC" | "DESC",
    count: number,
  ): EventFilter {
    const { after, upTo } = filter;
    const [where, ...values] = joinConditions(["stamp > ?", after?.stamp], ["stamp < ?", upTo?.stamp]);
    const stamp = this.#db.getValue<number>(
      `SELECT stamp FROM events INDEXED BY events_by_lane WHERE lane IN (SELECT value FROM json_each(?)) AND ${where}
        ORDER BY stamp ${direction} LIMIT 1 OFFSET ?`,
      ...[partitionIds, ...values, count],
    );
    if (stamp === undefined) return filter;
    // "" sorts before every device id, and "~" after every one.
    return direction === "ASC"
      ? { ...filter, upTo: { stamp, device: "~", id: "" } }
      : { ...filter, after: { stamp, device: "", id: "" } };
  }

  #selectEvents(
    index: string,
    { session, entity, after, upTo }: EventFilter,
    partitionIds: string | undefined,
    order: string,
    limit: number,
    offset: number,
    arrival?: number,
  ): ListedEvent[] {
    const [where, ...values] = joinConditions(
      ["events.lane IN (SELECT value FROM json_each(?))", partitionIds],
      ["session = ?", session],
      ["arrival > ?", arrival],
      ["arrival IN (SELECT arrival FROM subjects WHERE entity = ?)", entity],
      ["stamp >= ? AND (stamp, device, id) > (?, ?, ?)", ...getPositionParameters(after)],
      ["stamp <= ? AND (stamp, device, id) <= (?, ?, ?)", ...getPositionParameters(upTo)],
    );
    const sql = `SELECT arrival, ${EVENT_COLUMNS} FROM events ${index} CROSS JOIN lanes USING (lane)
      WHERE ${where} ORDER BY ${order} LIMIT ? OFFSET ?`;
    return this.#db.all<StoredEventRow>(sql, ...values, limit, offset).map(parseEventRow);
  }
}
