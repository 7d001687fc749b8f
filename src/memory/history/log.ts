import * as z from "zod";
import {
  type EventFilter,
  type History,
  historyView,
  type ListedEvent,
} from "../../../projections/history/index.ts";
import { projections } from "../../../projections/index.ts";
import { type Notes, notesView } from "../../../projections/notes/index.ts";
import type { Fold } from "../../../projections/projection.ts";
import { compareEvents, type LogPosition, stampToMillis } from "../../../schemas/event.ts";
import { asOf, definePagingFields, name, time } from "../../../schemas/fields.ts";
import {
  type Context,
  defineOperation,
  paginateRows,
  RECALL_PERMISSION,
} from "../../core/operation/index.ts";
import { formatIsoTime, truncateText } from "../../platform/text/index.ts";
import { isFutureStamp } from "../../storage/log/index.ts";

const filterInput = z.strictObject({
  type: name.optional().describe('Only this type, or types with this prefix: "note"'),
  entity: name.optional().describe("Only events for this id"),
  author: name.optional().describe("Only this author"),
  session_id: name.optional().describe("Only this session"),
  device: name.optional().describe("Only this device"),
  since: time.optional().describe("After this time or event id"),
  until: time.optional().describe("Up to this time or event id"),
  ...asOf,
});

export interface LogRow {
  id: string;
  type: string;
  at: string;
  stream: string;
  device: string;
  author: string | null;
  session_id?: string;
  /** The first entity ids of the event. `entity_count` is the total if the list is truncated. */
  entities: string[];
  entity_count?: number;
  /** The beginning of the saved note, unless it is forgotten. */
  summary?: string;
  /** The reason that the event had no effect. */
  void?: string;
  /** A newer version of Harbor wrote the event. It is preserved, and applies after an upgrade. */
  unknown?: true;
  /** The event's timestamp is ahead of this device's clock. */
  future?: true;
}

const MAX_ENTITIES = 10;

export async function resolveEndPosition(
  input: { until?: string | undefined; as_of?: string | undefined },
  context: Context,
): Promise<LogPosition | undefined> {
  const positions = [
    await context.resolveLogPosition(input.until, "until"),
    await context.resolveLogPosition(input.as_of),
  ];
  return positions.filter((position) => position !== undefined).sort(compareEvents)[0];
}

async function buildEventFilter(input: z.output<typeof filterInput>, context: Context): Promise<EventFilter> {
  const { type, entity, author, session_id: session, device } = input;
  const after = await context.resolveLogPosition(input.since, "since", "start");
  return {
    types: type ? [type] : undefined,
    entity,
    author,
    session,
    device,
    after,
    upTo: await resolveEndPosition(input, context),
  };
}

/** Returns a predicate for note ids hidden from the role, which a pin, link or tombstone can still reference. */
export function createHiddenIdPredicate(
  event: ListedEvent,
  history: History,
  { role }: Context,
): (id: string) => boolean {
  if (!role.rules.notes || !event.type.startsWith("note.")) return () => false;
  const types = ["note.remembered", "note.restored"];
  return (entity) => history.listEvents({ entity, types }, "ASC", 1).length === 0;
}

function toRow(event: ListedEvent, notes: Notes, now: number): LogRow {
  const { id, type, stream, device, author, session, entities } = event;
  const row: LogRow = {
    id,
    type,
    at: formatIsoTime(stampToMillis(event.stamp)),
    stream,
    device,
    author,
    entities: entities.slice(0, MAX_ENTITIES),
  };
  if (session) row.session_id = session;
  if (entities.length > MAX_ENTITIES) row.entity_count = entities.length;
  if (isFutureStamp(event.stamp, now)) row.future = true;
  if (!event.known) return { ...row, unknown: true };
  const [noteId = ""] = entities;
  const first = type === "note.remembered" ? notes.getFirstClaim(noteId) : undefined;
  if (first && first !== id) return { ...row, void: `${first} saved a note as ${noteId} first` };
  const note = first || type === "note.restored" ? notes.getNote(noteId) : undefined;
  return note ? { ...row, summary: truncateText(`${note.topic}: ${note.note.slice(0, 400)}`, 100) } : row;
}

async function buildLogRows(events: ListedEvent[], context: Context): Promise<LogRow[]> {
  const notes = await context.read(notesView);
  const history = await context.read(historyView);
  const folds: Fold<unknown>[] = [];
  for (const projection of projections)
    if (
      projection !== historyView &&
      projection !== notesView &&
      events.some(({ type }) => type in projection.events)
    )
      folds.push((await context.views.open(projection)).fold);
  return events.map((event) => {
    const reason = folds.map((fold) => fold.getVoidReason?.(event.id)).find(Boolean);
    const isHidden = createHiddenIdPredicate(event, history, context);
    const entities = event.entities.filter((id) => !isHidden(id));
    return { ...toRow({ ...event, entities }, notes, context.now()), ...(reason && { void: reason }) };
  });
}

export const listLog = defineOperation({
  description: "Show who did what and when, newest first.",
  input: filterInput.extend(definePagingFields(30)),
  permission: RECALL_PERMISSION,
  library: "log",
  web: "log",
  cli: { path: "log", section: "History", example: "harbor log --type note.forgotten --since 1w" },
  async run(input, context) {
    const filter = await buildEventFilter(input, context);
    const events = (await context.read(historyView)).listEvents(
      filter,
      "DESC",
      input.limit + 1,
      input.offset,
    );
    return paginateRows(await buildLogRows(events, context), input);
  },
});

/** For polling. Uses arrival order, so an event with an old timestamp that syncs late is not missed. */
export const followLog = defineOperation({
  description: "Show the events that arrived since the last call.",
  input: filterInput.extend({ ...definePagingFields(30), cursor: z.int().optional() }),
  permission: RECALL_PERMISSION,
  async run(input, context) {
    const filter = await buildEventFilter(input, context);
    const history = await context.read(historyView);
    const { cursor, limit } = input;
    const events =
      cursor === undefined
        ? history.listEvents(filter, "DESC", limit).reverse()
        : history.listNewArrivals(cursor, filter, limit);
    const hasMore = cursor !== undefined && events.length === limit;
    const meta = {
      cursor: (hasMore ? events.at(-1)?.arrival : undefined) ?? history.getLastArrival(),
      has_more: hasMore,
    };
    return { data: await buildLogRows(events, context), meta };
  },
});
