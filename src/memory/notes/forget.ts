import * as z from "zod";
import { matchesFilter, type Notes, notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { DEFAULT_BUDGET, name, noteId, noteIds } from "../../../schemas/fields.ts";
import { GLOBAL_PROJECT, type NoteData } from "../../../schemas/memory.ts";
import {
  type Context,
  createEventDraft,
  defineOperation,
  paginateRows,
  type Reply,
} from "../../core/operation/index.ts";
import { formatCount, quoteValue, truncateText } from "../../platform/text/index.ts";
import { requireNote } from "./lookup.ts";
import { listMatchingProjects } from "./project.ts";

export const noteSelectionInput = z.strictObject({
  ids: noteIds.optional().describe("Note ids"),
  id: noteId.optional().describe("The id of one note"),
  topic: name.optional().describe("All its notes here"),
  connector: name.optional().describe("All its notes; needs confirm"),
  project: name.optional().describe("Another project, global or none"),
  confirm: z.boolean().optional().describe("After a preview"),
});

export type NoteSelection = z.output<typeof noteSelectionInput>;

export interface AffectedItem {
  id: string;
  /** Only in the result of a purge. */
  kind?: string;
  /** Only in a preview. */
  topic?: string;
  note?: string;
}

export interface ForgetMeta {
  count: number;
  /** Nothing was changed. */
  preview?: true;
  /** The command that undoes the operation. */
  restore?: string;
  hint?: string;
}

type ForgottenNoteReader = () => Promise<NoteData[]>;

/** Returns the ids that the selection matches. Explicit ids are returned without validation. */
export async function selectNotes(
  input: NoteSelection,
  notes: Notes,
  context: Context,
  readForgottenNotes?: ForgottenNoteReader,
): Promise<string[]> {
  const { topic, connector } = input;
  const ids = [...new Set([...(input.ids ?? []), ...(input.id ? [input.id] : [])])];
  const hasIds = ids.length > 0;
  const hasFilter = Boolean(topic || connector);
  if (hasIds === hasFilter)
    throw new HarborError("invalid_input", "specify either ids, or a topic or connector");
  if (hasIds) return ids;
  const scope = input.project ?? (connector ? undefined : ".");
  const unscopedFilter = {
    topic: topic ? [topic] : undefined,
    connector: connector ? [connector] : undefined,
  };
  const filter = {
    ...unscopedFilter,
    project: scope ? await listMatchingProjects(scope, notes, context) : undefined,
  };
  const matchingIds = notes
    .listIds(filter, "superseded too")
    .filter((id) => !notes.getNote(id)?.duplicate_of);
  for (const note of (await readForgottenNotes?.()) ?? [])
    if (matchesFilter(note, filter)) matchingIds.push(note.id);
  if (matchingIds.length > 0) return matchingIds;
  const otherProjects = new Set(
    notes
      .listNewest(unscopedFilter, 50)
      .map(({ project }) => (project === GLOBAL_PROJECT ? "global" : (project ?? "none"))),
  );
  const [field, value] = topic ? ["topic", topic] : ["connector", connector ?? ""];
  throw new HarborError(
    "not_found",
    `${field}: no note${scope ? " of this project" : ""} has the ${field} ${quoteValue(value)}`,
    otherProjects.size > 0
      ? `Other projects have matches. Specify the project: ${[...otherProjects].slice(0, 5).join(", ")}.`
      : undefined,
  );
}

/** Builds a reply with as many of the affected `rows` as fit the default budget. `count` is the total. */
export function listAffected(
  rows: AffectedItem[],
  count: number,
  hint?: string,
): Reply<AffectedItem, ForgetMeta> {
  const { data } = paginateRows(rows, { limit: rows.length, offset: 0, budget: DEFAULT_BUDGET - 100 });
  const hints = [hint, data.length < count && `Only the first ${data.length} are listed.`].filter(Boolean);
  return { data, meta: { count, ...(hints.length > 0 && { hint: hints.join(" ") }) } };
}

export function buildPreview(ids: string[], notes: Notes, verb: string): Reply<AffectedItem, ForgetMeta> {
  const rows = ids.slice(0, 200).map((id) => {
    const note = notes.getNote(id);
    return { id, ...(note && { topic: note.topic, note: truncateText(note.note, 80) }) };
  });
  const { data, meta } = listAffected(
    rows,
    ids.length,
    `Nothing has changed. Repeat with confirm to ${verb} ${formatCount(ids.length, "note")}.`,
  );
  return { data, meta: { count: ids.length, ...meta, preview: true } };
}

export const forgetNotes = defineOperation({
  description: "Remove wrong notes. The user can restore them.",
  input: noteSelectionInput,
  mcp: {
    name: "harbor_forget",
    group: "memory",
    position: 3,
    effect: "removes",
    unlisted: ["id", "project"],
  },
  library: "forget",
  cli: {
    path: "forget",
    section: "Memory",
    arguments: "[ids...]",
    example: "harbor forget mem_4k2x9q7w1m3b5d",
  },
  async run(input, context) {
    const notes = await context.read(notesView);
    const ids = await selectNotes(input, notes, context);
    if (!input.topic && !input.connector) for (const id of ids) requireNote(notes, id, "ids");
    if (input.connector && !input.confirm) return buildPreview(ids, notes, "forget");
    const selectedIds = new Set(ids);
    const [supersededId] = notes.graph.getPresence().corrections
      ? ids
          .flatMap((id) => notes.graph.listPredecessors(id))
          .filter((id) => !selectedIds.has(id) && notes.getNote(id))
      : [];
    const removedIds = notes.graph.includeDuplicates(ids);
    const [event] = await context.commit([
      createEventDraft("note.forgotten", { ids: removedIds }, { after: notes.getLastStamp(removedIds) }),
    ]);
    const { data, meta } = listAffected(
      ids.map((id) => ({ id })),
      ids.length,
      supersededId &&
        `The earlier version ${supersededId} stays superseded; save its text again if it was right.`,
    );
    return {
      data,
      meta: {
        count: ids.length,
        ...meta,
        restore: `harbor restore ${ids.length > 3 ? event : ids.join(" ")}`,
      },
    };
  },
});
