/**
 * Every `remember` stores a note under a new id, so a removal affects only the ids that its device had
 * received (an observed-remove set). Of the identical notes that are not superseded, the first is
 * current, and each mergeable one after it is a duplicate: it is hidden until the first is removed.
 */
import type { Db } from "../projection.ts";
import type { Note } from "./note.ts";

/** A note with its own pin or link is never hidden, because the pin or link would be hidden with it. */
const CAN_HIDE = `(mergeable AND NOT EXISTS
  (SELECT 1 FROM marks WHERE kind IN ('pinned', 'linked') AND marks.id = notes.id AND value))`;

export interface IdenticalNote extends Pick<Note, "id" | "current" | "duplicate_of"> {
  can_hide: number;
}

/** Lists the notes identical to `note` that are not superseded, in order of precedence. */
export function listIdenticalNotes(db: Db, note: Note, scope: "current" | "all"): IdenticalNote[] {
  const condition = scope === "current" ? "current = 1" : "(current OR duplicate_of IS NOT NULL)";
  return db.all<IdenticalNote>(
    `SELECT id, current, duplicate_of, ${CAN_HIDE} AS can_hide FROM notes INDEXED BY notes_by_digest
      WHERE digest = ? AND ${condition} AND note = ? AND topic = ? AND connector IS ? AND project IS ?
        AND (NOT is_handover OR branch IS ?) AND kind = ? AND keywords IS ? AND files IS ?
      ORDER BY can_hide, stamp, id`,
    note.digest,
    note.note,
    note.topic,
    note.connector,
    note.project,
    note.branch,
    note.kind,
    note.keywords,
    note.files,
  );
}

export function hasMergeableNotes(db: Db, digest: number): boolean {
  const sql = "SELECT 1 FROM notes INDEXED BY mergeable_notes WHERE digest = ? AND mergeable";
  return db.getValue(sql, digest) === 1;
}
