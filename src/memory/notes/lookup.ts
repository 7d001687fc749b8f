import type { Note, Notes } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";

/** Returns a `not_found` error that states whether `id` is forgotten, purged or unknown. */
export function createNoteNotFoundError(notes: Notes, id: string, field: string): HarborError {
  switch (notes.getStatus(id)) {
    case "forgotten":
      return new HarborError(
        "not_found",
        `${field}: ${id} is forgotten`,
        `Run "harbor restore ${id}" to restore it.`,
      );
    case "purged":
      return new HarborError("not_found", `${field}: ${id} was purged`);
    default:
      return new HarborError(
        "not_found",
        `${field}: note ${id} not found`,
        "Recall with a query to find a note's id.",
      );
  }
}

export function requireNote(notes: Notes, id: string, field: string): Note {
  const note = notes.getNote(id);
  if (!note) throw createNoteNotFoundError(notes, id, field);
  return note;
}

/** The id of a duplicate resolves to the current note that it is identical to. */
export function requireCurrentNote(notes: Notes, id: string, field: string): Note {
  const note = requireNote(notes, id, field);
  if (note.current) return note;
  if (note.duplicate_of !== null) return requireNote(notes, note.duplicate_of, field);
  const latest = notes.graph.listLatestVersions(id).join(", ");
  throw new HarborError(
    "conflict",
    `${field}: ${id} is already superseded`,
    latest ? `Its current version is ${latest}.` : "Its correction is forgotten; save a new note instead.",
  );
}
