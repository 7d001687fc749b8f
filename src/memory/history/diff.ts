import * as z from "zod";
import {
  type EventFilter,
  type History,
  historyView,
  type ListedEvent,
} from "../../../projections/history/index.ts";
import { type Notes, notesView } from "../../../projections/notes/index.ts";
import { stampToMillis } from "../../../schemas/event.ts";
import { asOf, definePagingFields, time } from "../../../schemas/fields.ts";
import {
  type Context,
  collectPageItems,
  defineOperation,
  paginateRows,
  RECALL_PERMISSION,
} from "../../core/operation/index.ts";
import { formatIsoTime, truncateText } from "../../platform/text/index.ts";
import { createHiddenIdPredicate, resolveEndPosition } from "./log.ts";

export interface Change {
  change: "learned" | "corrected" | "forgotten" | "restored" | "purged";
  id: string;
  at: string;
  author: string | null;
  /** Absent if the note is currently forgotten. */
  topic?: string;
  note?: string;
  /** For a correction: the id of the superseded note. `was` is its text. */
  replaces?: string;
  was?: string;
}

const CHANGE_BY_EVENT_TYPE: Record<string, Change["change"]> = {
  "note.remembered": "learned",
  "note.superseded": "corrected",
  "note.forgotten": "forgotten",
  "note.restored": "restored",
  "note.purged": "purged",
};
const BATCH_SIZE = 500;
const DAY_MS = 86_400_000;

function* iterateEvents(range: EventFilter, history: History): Generator<ListedEvent> {
  for (let after = range.after, batch: ListedEvent[]; ; after = batch.at(-1)) {
    batch = history.listEvents(
      { ...range, types: Object.keys(CHANGE_BY_EVENT_TYPE), after },
      "ASC",
      BATCH_SIZE,
    );
    yield* batch.filter((event) => event.known);
    if (batch.length < BATCH_SIZE) return;
  }
}

/** Whether the note `id` supersedes another through an event in `range`. */
function isCorrection(id: string, range: EventFilter, history: History, notes: Notes): boolean {
  if (notes.graph.listPredecessors(id).length === 0) return false;
  return history
    .listEvents({ ...range, entity: id, types: ["note.superseded"] }, "ASC")
    .some(({ entities }) => entities[1] === id);
}

function* iterateChanges(
  range: EventFilter,
  history: History,
  notes: Notes,
  context: Context,
): Generator<Change> {
  const getNoteText = (id: string) => {
    const note = notes.getNote(id);
    return note && { topic: note.topic, note: truncateText(note.note, 200) };
  };
  for (const event of iterateEvents(range, history)) {
    const change = CHANGE_BY_EVENT_TYPE[event.type] ?? "learned";
    const attribution = { at: formatIsoTime(stampToMillis(event.stamp)), author: event.author };
    const [first = "", second = ""] = event.entities;
    const isHidden = createHiddenIdPredicate(event, history, context);
    if (change === "corrected") {
      const was = getNoteText(first)?.note;
      const old = !isHidden(first) && { replaces: first, ...(was && { was }) };
      if (!isHidden(second) && !notes.getNote(second)?.duplicate_of)
        yield { change, id: second, ...attribution, ...getNoteText(second), ...old };
    } else if (change === "learned") {
      const text =
        notes.getFirstClaim(first) === event.id &&
        !isCorrection(first, range, history, notes) &&
        getNoteText(first);
      if (text && !notes.getNote(first)?.duplicate_of) yield { change, id: first, ...attribution, ...text };
    } else {
      for (const id of event.entities)
        if (!isHidden(id)) yield { change, id, ...attribution, ...getNoteText(id) };
    }
  }
}

export const listChanges = defineOperation({
  description: "Show what was learned, corrected and forgotten, oldest first.",
  input: z.strictObject({
    since: time.optional().describe("After this time or event id; by default the last 24 hours"),
    until: time.optional().describe("Up to this time or event id"),
    ...definePagingFields(100),
    ...asOf,
  }),
  permission: RECALL_PERMISSION,
  library: "diff",
  cli: { path: "diff", section: "History", example: "harbor diff --since 2d" },
  async run(input, context) {
    const upTo = await resolveEndPosition(input, context);
    const dayBefore = (upTo ? stampToMillis(upTo.stamp) : context.now()) - DAY_MS;
    const after = await context.resolveLogPosition(input.since ?? formatIsoTime(dayBefore), "since", "start");
    const range = { after, upTo };
    const changes = iterateChanges(
      range,
      await context.read(historyView),
      await context.read(notesView),
      context,
    );
    return paginateRows(collectPageItems(changes, input), input);
  },
});
