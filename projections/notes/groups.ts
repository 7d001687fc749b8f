/** Counts of current notes by topic, session and project, so that listing these does not scan `notes`. */
import type { Db } from "../projection.ts";
import type { Note } from "./note.ts";

export const GROUP_TABLES = `
  CREATE TABLE groups (
    kind TEXT NOT NULL, name TEXT NOT NULL, project TEXT,
    notes INTEGER NOT NULL, author TEXT, first_at INTEGER NOT NULL, last_at INTEGER NOT NULL
  );
  CREATE INDEX groups_by_name ON groups (kind, name, project);
  CREATE INDEX groups_by_use ON groups (kind, last_at DESC, name, project);
`;

const INDEXES = { topic: "notes_by_topic", session_id: "notes_by_session", project: "notes_by_project" };
const KINDS = ["topic", "session_id", "project"] as const;

export type GroupKind = (typeof KINDS)[number];

export interface Group {
  name: string;
  notes: number;
  /** The author of a session; null for other kinds. */
  author: string | null;
  first_at: number;
  last_at: number;
}

/** The pending delta for one group, project and author since the last flush. */
interface GroupDelta {
  key: [kind: GroupKind, name: string, project: string | null];
  noteCount: number;
  author: string | null;
  firstAt: number;
  lastAt: number;
  hasRemovals: boolean;
}

const SCOPE_CONDITION =
  "kind = ?1 AND (?2 IS NULL OR EXISTS (SELECT 1 FROM json_each(?2) WHERE value IS project))";
const GROUP_KEY_CONDITION = "kind = ?1 AND name = ?2 AND project IS ?3";
const UPDATE_GROUP = `UPDATE groups INDEXED BY groups_by_name SET notes = notes + ?4, author = coalesce(min(author, ?5), author, ?5),
  first_at = min(first_at, ?6), last_at = max(last_at, ?7) WHERE ${GROUP_KEY_CONDITION}`;

export class Groups {
  readonly #db: Db;
  readonly #changes = new Map<string, GroupDelta>();

  constructor(db: Db) {
    this.#db = db;
  }

  updateCounts(note: Note, delta: 1 | -1): void {
    for (const kind of KINDS) {
      const name = note[kind];
      if (name === null) continue;
      const author = kind === "session_id" ? note.author : null;
      const id = JSON.stringify([kind, name, note.project, author]);
      let change = this.#changes.get(id);
      if (!change) {
        const { project, created_at: createdAt } = note;
        change = {
          key: [kind, name, project],
          noteCount: 0,
          author,
          firstAt: createdAt,
          lastAt: createdAt,
          hasRemovals: false,
        };
        this.#changes.set(id, change);
      }
      change.noteCount += delta;
      change.hasRemovals ||= delta < 0;
      change.firstAt = Math.min(change.firstAt, note.created_at);
      change.lastAt = Math.max(change.lastAt, note.created_at);
    }
  }

  /** Writes the pending deltas. They are buffered until a read, so that saving a note runs no SQL for them. */
  flush(): void {
    const db = this.#db;
    for (const { key, noteCount, author, firstAt, lastAt } of this.#changes.values()) {
      const values = [...key, noteCount, author, firstAt, lastAt];
      if (!db.run(UPDATE_GROUP, ...values)) db.run("INSERT INTO groups VALUES (?,?,?,?,?,?,?)", ...values);
    }
    for (const { key, hasRemovals } of this.#changes.values())
      if (hasRemovals && !db.run(`DELETE FROM groups WHERE ${GROUP_KEY_CONDITION} AND notes = 0`, ...key))
        this.#recomputeBounds(key);
    this.#changes.clear();
  }

  /** Most recently used first. */
  listNames(kind: GroupKind, projects: (string | null)[] | undefined, limit: number): string[] {
    this.flush();
    const sql = `SELECT name FROM groups INDEXED BY groups_by_use WHERE ${SCOPE_CONDITION} ORDER BY last_at DESC, name`;
    const names = new Set<string>();
    for (const { name } of this.#db.iterate<Group>(sql, kind, projects && JSON.stringify(projects)))
      if (names.add(name).size >= limit) break;
    return [...names];
  }

  /** Most recently used first. */
  listGroups(kind: GroupKind, projects: (string | null)[] | undefined, limit: number, offset = 0): Group[] {
    const sql = `SELECT name, sum(notes) AS notes, min(author) AS author, min(first_at) AS first_at, max(last_at) AS last_at
      FROM groups INDEXED BY groups_by_name WHERE ${SCOPE_CONDITION} AND name = ?3`;
    return this.listNames(kind, projects, offset + limit)
      .slice(offset)
      .flatMap((name) => this.#db.all<Group>(sql, kind, projects && JSON.stringify(projects), name));
  }

  #recomputeBounds(key: GroupDelta["key"]): void {
    const [kind] = key;
    const members = `FROM notes INDEXED BY ${INDEXES[kind]} WHERE ${kind} = ?2 AND current = 1 AND project IS ?3`;
    const buildBoundQuery = (order: string) =>
      `(SELECT created_at ${members} ORDER BY created_at ${order} LIMIT 1)`;
    const author = kind === "session_id" ? `(SELECT min(author) ${members})` : "NULL";
    this.#db.run(
      `UPDATE groups SET author = ${author}, first_at = ${buildBoundQuery("ASC")}, last_at = ${buildBoundQuery("DESC")} WHERE ${GROUP_KEY_CONDITION}`,
      ...key,
    );
  }
}
