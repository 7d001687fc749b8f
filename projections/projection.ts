import {
  type DataOf,
  type EventHeader,
  type EventTypes,
  parseEventData,
  type StoredEvent,
} from "../schemas/event.ts";

export type SqlValue = string | number | Uint8Array | null;
export type Parameter = SqlValue | undefined;

/** A view's own SQLite database. Statements are prepared once; undefined binds as NULL. */
export interface Db {
  /** Returns the number of changed rows. */
  run(sql: string, ...parameters: Parameter[]): number;
  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined;
  all<Row>(sql: string, ...parameters: Parameter[]): Row[];
  iterate<Row>(sql: string, ...parameters: Parameter[]): Iterable<Row>;
  /** The first column of the first row. */
  getValue<Value extends SqlValue>(sql: string, ...parameters: Parameter[]): Value | undefined;
  /** The first column of every row. */
  getColumn<Value extends SqlValue>(sql: string, ...parameters: Parameter[]): Value[];
  /** Signals that text was deleted which no snapshot may retain. */
  requestScrub(): void;
}

export interface PurgedEvent {
  event: string;
  entity: string;
}

/** A projection bound to one database. */
export interface Fold<Reader> {
  reader: Reader;
  /** Receives each event once, in any order. The resulting state must not depend on that order. */
  apply(event: StoredEvent, stream: string): void;
  /** Reverts an applied event, in any order. If this is absent or throws, historical views are built by replay. */
  retract?(event: StoredEvent): void;
  /**
   * Deletes the effects of events that it was given and that are now purged. Required if any of its event
   * types has a `PurgeRule` without `tombstoneType`. The view keeps later events of those entities from `apply`.
   */
  erase?(events: PurgedEvent[]): void;
  /** Called after a batch of events, before the view is read. */
  finishBatch?(): void;
  /** Returns the reason why `event` had no effect, or undefined if it was applied. */
  getVoidReason?(event: string): string | undefined;
  /** Writes buffered changes to the database. */
  flush?(): void;
  /** Yields the view's state for `stream` in a canonical form that is independent of arrival order. */
  iterateContents(stream: string): Iterable<unknown>;
}

/** A table that users may query, and whose columns stay stable. */
export interface SqlView {
  name: string;
  description: string;
  /** Names each table as `<projection>_view.<table>`, so it may join across projections. */
  select: string;
}

export interface Projection<Reader = unknown> {
  name: string;
  /** Increment when the same events would produce different contents. Table and event type changes are detected by hash. */
  version: number;
  events: EventTypes;
  /** "all" subscribes to every event, including those of unknown streams. */
  streams: string[] | "all";
  tables: string;
  sqlViews: SqlView[];
  open(db: Db): Fold<Reader>;
  /** Excludes currently forgotten entities from historical views. */
  forgetting?: {
    /** The event type that forgets an entity. */
    type: string;
    listHiddenIds(currentReader: Reader): string[];
    getContentId(event: StoredEvent): string | undefined;
  };
}

/** Requires one handler for each event type, so that a projection cannot omit a new type. */
export type Handlers<Types extends EventTypes> = {
  [Name in keyof Types]: (data: DataOf<Types[Name]>, event: EventHeader) => void;
};

/** Returns a function that routes each event to its handler, and skips events that this version cannot parse. */
export function createDispatcher<Types extends EventTypes>(types: Types, handlers: Handlers<Types>) {
  return (event: StoredEvent): void => {
    const type = Object.hasOwn(types, event.type) ? types[event.type] : undefined;
    const data = type && parseEventData(type, event);
    const handler: ((data: never, event: EventHeader) => void) | undefined = handlers[event.type];
    // `data` was parsed by the schema of `event.type`, so it has the handler's parameter type.
    if (data !== undefined) handler?.(data as never, event);
  };
}
