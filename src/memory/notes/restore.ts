import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { type Notes, notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { noteIds } from "../../../schemas/fields.ts";
import { type Context, createEventDraft, defineOperation } from "../../core/operation/index.ts";
import { listAffected } from "./forget.ts";
import { createNoteNotFoundError } from "./lookup.ts";
import { readOriginals } from "./originals.ts";

/** Resolves a note id to itself, and a forget event's id to those of its notes that are still forgotten. */
async function resolveForgottenIds(id: string, notes: Notes, context: Context): Promise<string[]> {
  const status = notes.getStatus(id);
  if (status === "forgotten") return [id];
  const event = status === "unknown" ? (await context.read(historyView)).getEvent(id) : undefined;
  const ids =
    event?.type === "note.forgotten"
      ? event.entities.filter((noteId) => notes.getStatus(noteId) === "forgotten")
      : [];
  if (ids.length > 0) return ids;
  if (event) throw new HarborError("conflict", `ids: event ${id} has no forgotten notes to restore`);
  if (notes.getNote(id)) throw new HarborError("conflict", `ids: ${id} is not forgotten`);
  throw createNoteNotFoundError(notes, id, "ids");
}

export const restoreNotes = defineOperation({
  description: "Restore forgotten notes.",
  input: z.strictObject({ ids: noteIds.min(1).describe("Ids of notes, or of the event that forgot them") }),
  library: "restore",
  cli: {
    path: "restore",
    section: "Memory",
    arguments: "<ids...>",
    example: "harbor restore mem_4k2x9q7w1m3b5d",
  },
  async run(input, context) {
    const notes = await context.read(notesView);
    const ids = new Set<string>();
    for (const id of input.ids)
      for (const noteId of await resolveForgottenIds(id, notes, context)) ids.add(noteId);
    const originals = await readOriginals([...ids], context);
    const missingId = [...ids].find((id) => !originals.has(id));
    if (missingId)
      throw new HarborError(
        "damaged",
        `ids: the log no longer has the text of ${missingId}`,
        'Run "harbor doctor".',
      );
    // The event contains the text, so it is written to the note's original stream.
    await Promise.all(
      [...originals].map(([id, { note, stream }]) =>
        context.commit([
          { ...createEventDraft("note.restored", note, { after: notes.getLastStamp([id]) }), stream },
        ]),
      ),
    );
    return listAffected(
      [...ids].map((id) => ({ id })),
      ids.size,
    );
  },
});
