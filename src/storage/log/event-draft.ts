import type { DataOf, EventTypes } from "../../../schemas/event.ts";
import { eventTypes, type KnownEvents } from "../../../schemas/index.ts";
import type { EventFields } from "./log.ts";

/** An event before it has an id and a stamp, with the stream of its type. */
export type EventDraft = EventFields & { stream: string };

export function createEventDraft<Type extends keyof KnownEvents>(
  type: Type,
  data: DataOf<KnownEvents[Type]>,
  metadata?: Pick<EventFields, "author" | "session" | "after">,
): EventDraft {
  const { stream, v } = eventTypes[type];
  return { stream, type, v, data, ...metadata };
}

const knownTypes: EventTypes = eventTypes;

/**
 * Throws unless the drafts share a stream and match their schemas. Otherwise a commit could sync a
 * local event, or acknowledge an event that every projection ignores.
 */
export function assertValidCommit(drafts: EventDraft[]): void {
  const streams = new Set(drafts.map(({ stream }) => stream));
  if (streams.size > 1) throw new TypeError(`A commit must have one stream, got ${[...streams].join(", ")}`);
  for (const { type, data } of drafts) {
    const result = knownTypes[type]?.data.safeParse(data);
    if (!result) throw new TypeError(`Unknown event type "${type}"`);
    const issue = result.error?.issues[0];
    if (issue) throw new TypeError(`Invalid field "${issue.path.join(".")}" in ${type}: ${issue.message}`);
  }
}
