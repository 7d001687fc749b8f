import type * as z from "zod";
import { getDeclaredAttributes, type Notes } from "../../../projections/notes/index.ts";
import { DEFAULT_KIND } from "../../../schemas/memory.ts";
import { createNoteRowMapper } from "../notes/index.ts";
import type { noteLine } from "./incoming.ts";

export type NoteLine = z.input<typeof noteLine> & { id: string };

/** Yields notes in the import format. Omits refs to notes outside `ids`, which would fail to import. */
export function* iterateNoteLines(ids: ReadonlySet<string>, notes: Notes): Generator<NoteLine> {
  const toRow = createNoteRowMapper(notes);
  for (const id of ids) {
    const note = notes.getNote(id);
    if (!note) continue;
    const row = toRow(note);
    const refs = row.refs && notes.graph.listRefs(id).filter((ref) => ids.has(ref));
    const { keywords, files } = getDeclaredAttributes(note);
    // List the fields explicitly, so a new reply field does not become part of the file format.
    yield {
      id,
      topic: row.topic,
      note: row.note,
      author: row.author ?? undefined,
      created_at: row.created_at,
      session_id: row.session_id,
      connector: row.connector,
      project: row.project,
      global: row.global,
      branch: row.branch,
      commit: row.commit,
      pinned: row.pinned,
      kind: note.kind === DEFAULT_KIND ? undefined : note.kind,
      keywords,
      files,
      refs: refs?.length ? refs : undefined,
    };
  }
}
