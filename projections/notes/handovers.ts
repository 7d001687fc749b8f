import type { Db } from "../projection.ts";
import { NEWEST_FIRST, type Note } from "./note.ts";

const ON_BRANCH =
  "FROM notes INDEXED BY handovers_by_branch WHERE is_handover AND project IS ?1 AND branch IS ?2";

const compareNewestFirst = (a: Note, b: Note): number =>
  b.created_at - a.created_at || b.stamp - a.stamp || (a.id < b.id ? 1 : -1);

export class Handovers {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Duplicates are included, because repeating a handover makes it the latest again. */
  getLatest(projects: (string | null)[], branch: string | null): Note | undefined {
    const sql = `SELECT * ${ON_BRANCH} AND (current OR duplicate_of IS NOT NULL) ORDER BY ${NEWEST_FIRST} LIMIT 1`;
    return projects
      .flatMap((project) => this.#db.all<Note>(sql, project, branch))
      .sort(compareNewestFirst)[0];
  }

  /**
   * Lists each session's latest handover, newest first, among those with `created_at >= since`.
   * A handover without a session hides all earlier ones by its author. A superseded handover is omitted, but
   * still hides the earlier ones of its session, whose work it had continued.
   */
  listLatestBySession(projects: (string | null)[], branch: string | null, since: number): Note[] {
    const sql = `SELECT notes.* FROM (
        SELECT doc, row_number() OVER (PARTITION BY author, session_id ORDER BY ${NEWEST_FIRST}) AS position
        ${ON_BRANCH} AND created_at >= ?3
      ) CROSS JOIN notes USING (doc) WHERE position = 1`;
    const handovers = projects
      .flatMap((project) => this.#db.all<Note>(sql, project, branch, since))
      .sort(compareNewestFirst);
    const sessionsByAuthor = new Map<string | null, Set<string | null>>();
    return handovers.filter(({ author, session_id, current, duplicate_of }) => {
      const laterSessions = sessionsByAuthor.get(author) ?? new Set();
      const isHidden = laterSessions.has(session_id) || laterSessions.has(null);
      sessionsByAuthor.set(author, laterSessions.add(session_id));
      return !isHidden && (current === 1 || duplicate_of !== null);
    });
  }
}
