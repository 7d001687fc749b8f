/**
 * State machines, whose events do not commute. Each entity folds its own events in the total order:
 * an in-order event is one transition, and an out-of-order event replays that entity's events.
 */
import {
  compareEvents,
  type DataOf,
  type EventHeader,
  type EventTypes,
  type LogPosition,
  parseEventData,
  type StoredEvent,
} from "../schemas/event.ts";
import type { Db, Fold, PurgedEvent } from "./projection.ts";

export const STATE_MACHINE_TABLES = `
  CREATE TABLE entries (
    entity TEXT, stamp INTEGER, device TEXT, id TEXT, type TEXT NOT NULL, author TEXT, session TEXT,
    data TEXT NOT NULL, void TEXT, once TEXT, PRIMARY KEY (entity, stamp, device, id)
  ) WITHOUT ROWID;
  CREATE INDEX void_entries ON entries (id) WHERE void IS NOT NULL;
  CREATE INDEX entries_once ON entries (once) WHERE once IS NOT NULL;
  CREATE TABLE states (entity TEXT PRIMARY KEY, stamp INTEGER, device TEXT, id TEXT, state TEXT) WITHOUT ROWID;
`;

export type Entry<Types extends EventTypes> = {
  [Name in keyof Types]: EventHeader & { type: Name; data: DataOf<Types[Name]>; void?: string | undefined };
}[keyof Types];

export interface StateMachineRules<Types extends EventTypes, State extends object> {
  events: Types;
  /** The fixed id of a single-entity machine. By default an event's entity is the first of its entity ids. */
  entity?: string;
  /** Returns a deduplication key. Of the events with an equal key, only the first non-void one is applied. */
  getDeduplicationKey?(event: Pick<Entry<Types>, "type"> & { data: unknown }): string | undefined;
  /** Returns the next state, possibly `state` mutated, or the reason why `entry` is void, leaving `state` unchanged. */
  applyEvent(state: State | undefined, entry: Entry<Types>): State | string;
  /** Writes `state` to the query tables, or deletes the rows of `entity` if `state` is undefined. */
  updateTables?(entity: string, state: State | undefined): void;
}

type Row = LogPosition & { type: string; data: string } & Record<
    "author" | "session" | "void",
    string | null
  >;

const START_POSITION: LogPosition = { stamp: -1, device: "", id: "" };

export class StateMachine<Types extends EventTypes, State extends object> {
  readonly #db: Db;
  readonly #rules: StateMachineRules<Types, State>;
  /** For each entity, the position of the earliest event that its stored state does not include. */
  readonly #dirtyEntities = new Map<string, LogPosition>();

  constructor(db: Db, rules: StateMachineRules<Types, State>) {
    this.#db = db;
    this.#rules = rules;
  }

  getState(entity: string): State | undefined {
    const state = this.#db.getValue<string | null>("SELECT state FROM states WHERE entity = ?", entity);
    return state ? JSON.parse(state) : undefined;
  }

  /** Returns the stamp that the next event of `entity` must exceed. */
  getLastStamp(entity: string): number | undefined {
    return this.#db.getValue<number>("SELECT stamp FROM states WHERE entity = ?", entity);
  }

  /** Returns why `event` would be void as the entity's next event, if it would be. Stores nothing. */
  getRejectionReason(
    entity: string,
    event: { type: string; data: unknown; stamp: number },
  ): string | undefined {
    const outcome = this.#rules.applyEvent(this.getState(entity), {
      ...event,
      id: "",
      device: "",
    } as Entry<Types>);
    return typeof outcome === "string" ? outcome : undefined;
  }

  /** Oldest first, including void entries. */
  listEntries(entity: string, after = START_POSITION): Entry<Types>[] {
    const sql =
      "SELECT * FROM entries WHERE entity = ? AND (stamp, device, id) > (?, ?, ?) ORDER BY stamp, device, id";
    return this.#selectEntries(sql, entity, after.stamp, after.device, after.id);
  }

  /** Returns the first non-void entry with the deduplication key `once`, if any. */
  findAppliedEntry(once: string): Entry<Types> | undefined {
    return this.#selectEntries(
      "SELECT * FROM entries WHERE once = ? AND void IS NULL ORDER BY stamp, device, id LIMIT 1",
      once,
    )[0];
  }

  getVoidReason(event: string): string | undefined {
    return this.#db.getValue<string>("SELECT void FROM entries WHERE id = ? AND void IS NOT NULL", event);
  }

  /** Wraps the machine as a `Fold` whose rows are all reported under `ownStream`. */
  createFold<Reader>(reader: Reader, ownStream: string): Fold<Reader> {
    const db = this.#db;
    return {
      reader,
      apply: (event) => this.#insertEntry(event),
      retract: (event) => this.#retractEvent(event),
      erase: (events) => this.#eraseEvents(events),
      finishBatch: () => this.#finishBatch(),
      getVoidReason: (event) => this.getVoidReason(event),
      *iterateContents(stream) {
        if (stream === ownStream)
          for (const table of ["entries", "states"]) yield* db.iterate(`SELECT * FROM ${table} NOT INDEXED`);
      },
    };
  }

  #selectEntries(sql: string, ...values: (string | number)[]): Entry<Types>[] {
    return this.#db.all<Row>(sql, ...values).map((row) => ({
      ...row,
      author: row.author ?? undefined,
      session: row.session ?? undefined,
      void: row.void ?? undefined,
      data: JSON.parse(row.data),
    }));
  }

  #applyEntry(state: State | undefined, entry: Entry<Types>): State | string {
    const once = this.#rules.getDeduplicationKey?.(entry);
    const firstEntry = once === undefined ? undefined : this.findAppliedEntry(once);
    return firstEntry && compareEvents(firstEntry, entry) < 0
      ? `it repeats ${firstEntry.id}`
      : this.#rules.applyEvent(state, entry);
  }

  /** Returns undefined if `event` does not belong to this machine, or if this version cannot parse it. */
  #parseEvent(event: StoredEvent): { entity: string; data: unknown } | undefined {
    const type = this.#rules.events[event.type];
    const data = type && parseEventData(type, event);
    const entity =
      type && data !== undefined ? (this.#rules.entity ?? type.getEntityIds(data)[0]) : undefined;
    return entity === undefined ? undefined : { entity, data };
  }

  #retractEvent(event: StoredEvent): void {
    const { entity } = this.#parseEvent(event) ?? {};
    if (entity === undefined) return;
    const { stamp, device, id } = event;
    this.#db.run(
      "DELETE FROM entries WHERE (entity, stamp, device, id) = (?,?,?,?)",
      entity,
      stamp,
      device,
      id,
    );
    this.#dirtyEntities.set(entity, START_POSITION);
  }

  #eraseEvents(events: PurgedEvent[]): void {
    const entities = this.#db.getColumn<string>(
      "DELETE FROM entries WHERE id IN (SELECT value FROM json_each(?)) RETURNING entity",
      JSON.stringify(events.map(({ event }) => event)),
    );
    for (const entity of entities) this.#dirtyEntities.set(entity, START_POSITION);
  }

  #insertEntry(event: StoredEvent): void {
    const { entity, data } = this.#parseEvent(event) ?? {};
    if (entity === undefined) return;
    const { stamp, device, id, author, session } = event;
    this.#db.run(
      "INSERT INTO entries VALUES (?,?,?,?,?,?,?,?,NULL,?)",
      entity,
      stamp,
      device,
      id,
      event.type,
      author,
      session,
      JSON.stringify(data),
      this.#rules.getDeduplicationKey?.({ type: event.type, data }),
    );
    const earliest = this.#dirtyEntities.get(entity);
    if (!earliest || compareEvents(event, earliest) < 0)
      this.#dirtyEntities.set(entity, { stamp, device, id });
  }

  #finishBatch(): void {
    const db = this.#db;
    const rules = this.#rules;
    for (const [entity, earliest] of this.#dirtyEntities) {
      const statePosition = db.get<LogPosition>(
        "SELECT stamp, device, id FROM states WHERE entity = ?",
        entity,
      );
      const resumePosition =
        statePosition && compareEvents(statePosition, earliest) < 0 ? statePosition : undefined;
      let state = resumePosition && this.getState(entity);
      let lastPosition = earliest;
      for (const entry of this.listEntries(entity, resumePosition)) {
        const outcome = this.#applyEntry(state, entry);
        const reason = typeof outcome === "string" ? outcome : undefined;
        if (typeof outcome !== "string") state = outcome;
        lastPosition = entry;
        if (reason !== entry.void)
          db.run(
            "UPDATE entries SET void = ? WHERE (entity, stamp, device, id) = (?,?,?,?)",
            reason,
            entity,
            lastPosition.stamp,
            lastPosition.device,
            lastPosition.id,
          );
      }
      if (lastPosition === START_POSITION) db.run("DELETE FROM states WHERE entity = ?", entity);
      else
        db.run(
          "INSERT OR REPLACE INTO states VALUES (?,?,?,?,?)",
          entity,
          lastPosition.stamp,
          lastPosition.device,
          lastPosition.id,
          state && JSON.stringify(state),
        );
      rules.updateTables?.(entity, state);
    }
    this.#dirtyEntities.clear();
  }
}
