import * as z from "zod";

/** Event ids and stream names appear in file names, so they are lower case and path-safe. */
const safeName = z.string().regex(/^[a-z0-9_]{1,40}$/);

export const streamName = safeName;

/** Loose, so that this version preserves fields added by a later one. */
export const storedEvent = z.looseObject({
  id: safeName,
  type: z.string().min(1),
  v: z.int().positive(),
  /** Hybrid logical clock, in microseconds since 1970. */
  stamp: z.int().nonnegative(),
  device: safeName,
  author: z.string().optional(),
  session: z.string().optional(),
  data: z.unknown(),
});

export type StoredEvent = z.infer<typeof storedEvent>;

export interface EventHeader {
  id: string;
  stamp: number;
  device: string;
  author?: string | undefined;
  session?: string | undefined;
}

/**
 * Declares that an event type holds user text, and which purge erases it. Fields are read from the stored data
 * without validation, so that the rule also applies to versions of the type that this release cannot parse.
 */
export interface PurgeRule {
  /** The kind of entity, as shown in the result of a purge. */
  kind: string;
  /** The field with the entity's id, which is never reused. By default each event is an entity, with the event's id. */
  idField?: string;
  /** Entities of one kind with an equal value in one of these fields are purged together. The value can be reused. */
  groupFields?: string[];
  /** Purging another member of its group does not purge this entity. */
  isIndependent?: boolean;
  /** Group values of other entities that are purged when no remaining entity references them. */
  listReferences?(data: unknown): string[];
  /** The directory in the home that has a subdirectory for each entity id. */
  directory?: string;
  /** The type of the tombstone event, if it is not `entity.purged`. Its projection then erases the text itself. */
  tombstoneType?: string;
}

export interface EventType<Data = unknown> {
  stream: string;
  v: number;
  data: z.ZodType<Data>;
  /** Returns the ids of the entities that the event refers to. */
  getEntityIds(data: Data): string[];
  /** Converts `data` of version `from` to the current version. */
  upcast?(data: unknown, from: number): unknown;
  /** Required if the data holds user text. */
  purge?: PurgeRule | undefined;
}

export type EventTypes = Record<string, EventType>;
export type DataOf<Type extends EventType> = z.infer<Type["data"]>;

export function defineEventType<Data>(type: EventType<Data>): EventType<Data> {
  return type;
}

/** Returns the data of `event` in the current version of `type`, or undefined if it cannot be parsed. */
export function parseEventData<Data>(type: EventType<Data>, event: StoredEvent): Data | undefined {
  if (event.v > type.v) return undefined;
  const data = event.v < type.v && type.upcast ? type.upcast(event.data, event.v) : event.data;
  return type.data.safeParse(data).data;
}

/** A position in the total order. A view as of a position includes the events up to and including it. */
export type LogPosition = Pick<EventHeader, "stamp" | "device" | "id">;

export function compareText(a: string, b: string): number {
  if (a < b) return -1;
  return a > b ? 1 : 0;
}

/** The total order of events, the same on every device. */
export function compareEvents(a: LogPosition, b: LogPosition): number {
  return a.stamp - b.stamp || compareText(a.device, b.device) || compareText(a.id, b.id);
}

export const stampToMillis = (stamp: number): number => Math.floor(stamp / 1000);
export const millisToLastStamp = (millis: number): number => millis * 1000 + 999;
