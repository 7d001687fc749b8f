import type { Db } from "../projection.ts";
import { hashText } from "../search/index.ts";

/** Lists the ids of the current, superseded and duplicate notes whose text equals `text`. */
export function listNoteIdsWithText(db: Db, text: string): string[] {
  const sql = "SELECT id, note FROM notes INDEXED BY notes_by_digest WHERE digest = ? ORDER BY id";
  return db
    .all<{ id: string; note: string }>(sql, hashText(text))
    .filter(({ note }) => note === text)
    .map(({ id }) => id);
}
