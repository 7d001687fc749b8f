import type { Note, Notes, Relation } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  estimateTokenBytes,
  measureJsonBytes,
  type PageMeta,
  paginateRows,
  RESERVED_BYTES,
  type Reply,
  sliceWithinBytes,
} from "../../core/operation/index.ts";
import { formatCount, truncateText } from "../../platform/text/index.ts";
import { createNoteRowMapper, type NoteRow } from "./row.ts";

export interface NeighbourRow {
  id: string;
  relation: Relation | "before" | "after";
  topic: string;
  note: string;
}

const MAX_NEIGHBOURS = 12;

function listNeighbours(note: Note, notes: Notes): NeighbourRow[] {
  const linked = notes.graph
    .listNeighbours(note.id, MAX_NEIGHBOURS + 1)
    .map(({ id, relation }) => [relation, notes.getNote(id)] as const);
  const { before, after } = notes.getAdjacentNotes(note);
  return [...linked, ["before", before] as const, ["after", after] as const].flatMap(([relation, other]) =>
    other ? { id: other.id, relation, topic: other.topic, note: truncateText(other.note, 100) } : [],
  );
}

/** Returns `note` from the character at `offset`. A note that exceeds `budget` is paged in exact slices. */
export function recallSingleNote(
  note: Note,
  notes: Notes,
  { offset, budget }: { offset: number; budget: number },
): Reply<NoteRow & { neighbours?: NeighbourRow[] }, PageMeta> {
  if (offset > 0 && offset >= note.note.length)
    throw new HarborError(
      "invalid_input",
      `offset: ${note.id} has only ${formatCount(note.note.length, "character")}`,
    );
  const { data: neighbours, meta } = paginateRows(listNeighbours(note, notes), {
    limit: MAX_NEIGHBOURS,
    offset: 0,
    budget: budget / 3,
  });
  const row = {
    ...createNoteRowMapper(notes)(note),
    ...(neighbours.length > 0 && { neighbours }),
    ...(meta.next_offset !== undefined && { more_links: true as const }),
  };
  const partial = { truncated: true as const, note_length: note.note.length };
  const remainingBytes =
    estimateTokenBytes(budget) - RESERVED_BYTES - measureJsonBytes({ ...row, ...partial, note: 0 });
  const slice = sliceWithinBytes(note.note, offset, Math.max(remainingBytes, 100));
  if (slice.length === note.note.length) return { data: [row] };
  const next = offset + slice.length;
  return {
    data: [{ ...row, ...partial, note: slice }],
    meta:
      next < note.note.length
        ? {
            next_offset: next,
            hint: `The note is truncated; raise the budget or repeat with offset ${next}.`,
          }
        : {},
  };
}
