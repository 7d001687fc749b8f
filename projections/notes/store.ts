/** Writes note rows and their flags, and keeps the search index consistent with them. */
import { type EventHeader, stampToMillis } from "../../schemas/event.ts";
import { DEFAULT_KIND, isHandoverTopic, NOTE_KINDS, type NoteData } from "../../schemas/memory.ts";
import type { Db } from "../projection.ts";
import { hashText } from "../search/index.ts";
import { hasCorrectionPath, updateCyclicEdges } from "./cycles.ts";
import { hasMergeableNotes, listIdenticalNotes } from "./duplicates.ts";
import { extractFilePaths } from "./files.ts";
import type { Note } from "./note.ts";
import type { NoteIndex } from "./note-index.ts";

type Origin = Pick<EventHeader, "stamp" | "author" | "session">;
export type FlagKey = [kind: "forgotten" | "pinned" | "linked" | "superseded", id: string, other: string];

interface NoteState {
  purged: number;
  /** Null if it was never forgotten, 0 if it was restored. */
  forgotten: number | null;
  superseded: number;
  claimed: number;
}

const FLAG_KEY_CONDITION = "(kind, id, other) = (?1, ?2, ?3)";

/** Normalizes `text` as an SQLite round trip does, so that removal from the index sees the same terms as insertion. */
const normalizeText = (text: string) => text.toWellFormed().replace(/^\ufeff+/, "");
const normalizeOptionalText = (text: string | undefined) => (text === undefined ? null : normalizeText(text));

const serializeList = (items: string[]) =>
  items.length > 0 ? JSON.stringify([...new Set(items.map(normalizeText))]) : null;

export class NoteStore {
  readonly #db: Db;
  readonly #index: NoteIndex;
  #lastDoc: number;

  constructor(db: Db, index: NoteIndex) {
    this.#db = db;
    this.#index = index;
    this.#lastDoc = db.getValue<number | null>("SELECT max(doc) FROM notes") ?? 0;
  }

  getNoteState(id: string): NoteState {
    // One bit mask instead of four columns, because this runs for every saved note and usually returns 0.
    const bits =
      this.#db.getValue<number>(
        `SELECT EXISTS (SELECT 1 FROM purged WHERE id = ?1) + 2 * EXISTS (SELECT 1 FROM corrections WHERE old = ?1 AND NOT cyclic)
          + 4 * EXISTS (SELECT 1 FROM claims WHERE id = ?1)
          + coalesce((SELECT 8 + 16 * value FROM marks WHERE kind = 'forgotten' AND id = ?1), 0)`,
        id,
      ) ?? 0;
    return {
      purged: bits & 1,
      superseded: bits & 2,
      claimed: bits & 4,
      forgotten: bits & 8 ? bits & 16 : null,
    };
  }

  insertNote(data: NoteData, origin: Origin, state: NoteState): void {
    const text = normalizeText(data.note);
    const declaredFiles = [...new Set(data.files)];
    const row: Note = {
      doc: ++this.#lastDoc,
      id: data.id,
      current: state.superseded ? 0 : 1,
      created_at: data.created_at ?? stampToMillis(origin.stamp),
      stamp: origin.stamp,
      topic: normalizeText(data.topic),
      author: normalizeOptionalText(origin.author),
      session_id: normalizeOptionalText(origin.session),
      connector: normalizeOptionalText(data.connector),
      project: normalizeOptionalText(data.project),
      branch: data.branch ?? null,
      commit_sha: data.commit ?? null,
      source: data.source ?? null,
      note: text,
      digest: hashText(text),
      is_handover: Number(isHandoverTopic(data.topic)),
      mergeable: Number(data.mergeable ?? false),
      duplicate_of: null,
      kind: NOTE_KINDS.find((kind) => kind === data.kind) ?? DEFAULT_KIND,
      keywords: serializeList(data.keywords ?? []),
      files: serializeList([...declaredFiles, ...extractFilePaths(text)]),
      declared_file_count: declaredFiles.length,
    };
    this.#db.run(
      `INSERT INTO notes (doc, id, current, created_at, stamp, topic, author, session_id, connector,
        project, branch, commit_sha, source, note, digest, is_handover, mergeable, duplicate_of,
        kind, keywords, files, declared_file_count)
        VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
      ...Object.values(row),
    );
    for (const target of data.refs ?? [])
      this.#db.run("INSERT OR IGNORE INTO refs VALUES (?, ?)", data.id, target);
    if (!row.current) return;
    this.#index.add(row);
    this.#mergeDuplicates(row, "current");
  }

  deleteNote(id: string): void {
    const note = this.#db.get<Note>("DELETE FROM notes WHERE id = ? RETURNING *", id);
    if (!note) return;
    this.#db.run("DELETE FROM refs WHERE source = ?", id);
    if (note.current) this.#index.remove(note);
    if (note.current) this.#mergeDuplicates(note, "all");
    this.#db.requestScrub();
  }

  addCorrection(oldId: string, newId: string): void {
    if (!this.#db.run("INSERT OR IGNORE INTO corrections (old, new) VALUES (?, ?)", oldId, newId)) return;
    const affectedIds = hasCorrectionPath(this.#db, newId, oldId)
      ? updateCyclicEdges(this.#db, newId)
      : [oldId];
    for (const id of affectedIds) this.updateStatus(id);
  }

  removeCorrection(oldId: string, newId: string): void {
    const sql = "DELETE FROM corrections WHERE old = ? AND new = ? RETURNING cyclic";
    const affectedIds = this.#db.getValue(sql, oldId, newId) ? updateCyclicEdges(this.#db, newId) : [];
    for (const id of [oldId, ...affectedIds]) this.updateStatus(id);
  }

  /** Recomputes whether the note `id`, and each note identical to it, is current, superseded or a duplicate. */
  updateStatus(id: string): void {
    const note = this.#db.get<Note>("SELECT * FROM notes WHERE id = ?", id);
    if (!note) return;
    if (this.getNoteState(id).superseded) {
      this.#hideNote(id, null);
      if (note.current) this.#mergeDuplicates(note, "all");
      return;
    }
    if (note.duplicate_of === null) this.#showNote(id);
    this.#mergeDuplicates(note, "all");
  }

  /** With the scope "current", existing duplicates are read only if the note that they refer to changes. */
  #mergeDuplicates(note: Note, scope: "current" | "all"): void {
    if (!hasMergeableNotes(this.#db, note.digest)) return;
    const [first, ...others] = listIdenticalNotes(this.#db, note, scope);
    if (!first) return;
    if (scope === "current" && first.id === note.id && others.length > 0) {
      this.#mergeDuplicates(note, "all");
      return;
    }
    if (!first.current) this.#showNote(first.id);
    for (const other of others) {
      if (other.can_hide && other.duplicate_of !== first.id) this.#hideNote(other.id, first.id);
      if (!other.can_hide && !other.current) this.#showNote(other.id);
    }
  }

  #hideNote(id: string, duplicateOf: string | null): void {
    const note = this.#db.get<Note>("UPDATE notes SET current = 0 WHERE id = ? AND current RETURNING *", id);
    if (note) this.#index.remove(note);
    this.#db.run("UPDATE notes SET duplicate_of = ? WHERE id = ?", duplicateOf, id);
  }

  /** Assigns a new `doc`, because the index accepts only the highest document number. */
  #showNote(id: string): void {
    const sql = `UPDATE notes SET current = 1, duplicate_of = NULL, doc = ?
      WHERE id = ? AND NOT current RETURNING *`;
    const note = this.#db.get<Note>(sql, this.#lastDoc + 1, id);
    if (!note) return;
    this.#lastDoc = note.doc;
    this.#index.add(note);
  }

  recordFlagEvent(key: FlagKey, value: boolean, { stamp, device, id }: EventHeader): void {
    this.#db.run(
      "INSERT OR IGNORE INTO markings VALUES (?,?,?,?,?,?,?)",
      ...key,
      Number(value),
      stamp,
      device,
      id,
    );
  }

  /** Sets the flag `key` to `value`, last writer wins. Returns whether `event` is the latest for `key`. */
  setFlag(key: FlagKey, value: boolean, event: EventHeader): boolean {
    const [kind, id, other] = key;
    if (this.getNoteState(id).purged || (other && this.getNoteState(other).purged)) return false;
    this.recordFlagEvent(key, value, event);
    const sql = `INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
      SET (value, stamp, device, event) = (excluded.value, excluded.stamp, excluded.device, excluded.event)
      WHERE (excluded.stamp, excluded.device, excluded.event) > (stamp, device, event)`;
    const isLatest = this.#db.run(sql, ...key, Number(value), event.stamp, event.device, event.id) > 0;
    if (kind !== "forgotten") this.updateStatus(id);
    return isLatest;
  }

  /** Retracts `event` and restores the previous value of the flag `key`. Returns false if no event for `key` remains. */
  retractFlag(key: FlagKey, event: EventHeader): boolean {
    const db = this.#db;
    db.run(`DELETE FROM markings WHERE ${FLAG_KEY_CONDITION} AND event = ?4`, ...key, event.id);
    const latestSql = `SELECT * FROM markings WHERE ${FLAG_KEY_CONDITION} ORDER BY stamp DESC, device DESC, event DESC LIMIT 1`;
    if (db.run(`DELETE FROM marks WHERE ${FLAG_KEY_CONDITION} AND event = ?4`, ...key, event.id))
      db.run(`INSERT INTO marks ${latestSql}`, ...key);
    const [kind, id] = key;
    if (kind === "pinned" || kind === "linked") this.updateStatus(id);
    return db.get(latestSql, ...key) !== undefined;
  }
}
