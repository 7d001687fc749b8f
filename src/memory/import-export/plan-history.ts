import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { type History, historyView } from "../../../projections/history/index.ts";
import type { StoredEvent } from "../../../schemas/event.ts";
import { getContentId } from "../../../schemas/index.ts";
import { LOCAL_COUNTERPARTS } from "../../../schemas/sync.ts";
import type { Context } from "../../core/operation/index.ts";
import type { LocatedEvent, StreamEvent } from "./history-file.ts";
import type { ImportStats } from "./plan.ts";
import { createImportError } from "./source.ts";

/** Treats a local stream as its synced counterpart, because each home routes events independently. */
const getCanonicalStream = ({ stream }: StreamEvent) => LOCAL_COUNTERPARTS.get(stream) ?? stream;

/** Events are identified by id alone, so a different event with the same id would be dropped silently. */
function requireSameEvent(incoming: LocatedEvent, existing: StreamEvent, conflictDescription: string): void {
  if (
    getCanonicalStream(incoming) === getCanonicalStream(existing) &&
    isDeepStrictEqual(incoming.event, existing.event)
  )
    return;
  throw createImportError(
    incoming.location,
    `event ${incoming.event.id} is ${conflictDescription} with different content`,
    "Export the history again, and do not edit it.",
  );
}

const noteWithRefs = z.looseObject({ id: z.string(), refs: z.array(z.string()) });

/** Omits each ref that routing moved to a local `note.linked` event, which keeps the note's stamp. */
function omitRoutedRefs(event: StoredEvent, history: History): StoredEvent {
  const { data } = noteWithRefs.safeParse(event.data);
  if (event.type !== "note.remembered" || !data) return event;
  const isRouted = (ref: string): boolean =>
    history
      .listEvents({ entity: ref }, "ASC")
      .some(
        ({ type, stamp, device }) =>
          type === "note.linked" && stamp === event.stamp && device === event.device,
      );
  return { ...event, data: { ...data, refs: data.refs.filter((ref) => !isRouted(ref)) } };
}

/** Validates a history against the log, and returns the events to append. */
export async function planHistory(
  events: LocatedEvent[],
  { log, views, warnings }: Context,
): Promise<{ newEvents: StreamEvent[]; stats: ImportStats }> {
  const distinct = new Map<string, LocatedEvent>();
  for (const item of events) {
    const first = distinct.get(item.event.id);
    if (first) requireSameEvent(item, first, `also at ${first.location}`);
    else distinct.set(item.event.id, item);
  }
  const { reader: history, checkpoint } = await views.open(historyView);
  const unpurged = [...distinct.values()].filter(({ event }) => !history.isPurged(getContentId(event) ?? ""));
  const unseen = unpurged.filter(({ event }) => checkpoint.findFirstSegmentKey(event.id) === undefined);
  for (const segment of unseen.length < unpurged.length ? [...log.catalog.listSegments()] : []) {
    for (const event of (await log.readSegment(segment, { skip: (id) => !distinct.has(id) })).events) {
      const incoming = distinct.get(event.id);
      if (!incoming) continue;
      const isIdentical = isDeepStrictEqual(incoming.event, event);
      const routed = isIdentical ? incoming : { ...incoming, event: omitRoutedRefs(incoming.event, history) };
      requireSameEvent(routed, { stream: segment.stream, event }, "already known");
    }
  }
  // Importing gateway keys would give the file's author access to this home's gateway.
  const newEvents = unseen.filter(({ event }) => event.type !== "key.created");
  if (newEvents.length < unseen.length)
    warnings.add('Gateway keys are not imported. Create new ones with "harbor keys create".');
  const forgotten = distinct.size - unpurged.length;
  const unchanged = events.length - newEvents.length - forgotten;
  return { newEvents, stats: { imported: newEvents.length, unchanged, forgotten, superseded: 0, linked: 0 } };
}
