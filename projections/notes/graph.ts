import type { Db } from "../projection.ts";
import { hasCorrectionPath, LATER_VERSIONS } from "./cycles.ts";

export type Relation = "ref" | "backlink" | "supersedes" | "superseded_by";

export interface Neighbour {
  id: string;
  doc: number;
  relation: Relation;
}

/** Each defines the versions adjacent to the id in parameter 1, continuing through forgotten and purged ones. */
const PREDECESSORS = `predecessors (id) AS (SELECT old FROM corrections WHERE new = ?1
  UNION SELECT old FROM predecessors p JOIN corrections ON new = p.id
    WHERE NOT EXISTS (SELECT 1 FROM notes WHERE notes.id = p.id))`;
const SUCCESSORS = `successors (id) AS (SELECT new FROM corrections WHERE old = ?1
  UNION SELECT new FROM successors s JOIN corrections ON old = s.id
    WHERE NOT EXISTS (SELECT 1 FROM notes WHERE notes.id = s.id))`;
const EARLIER_VERSIONS = `earlier (id) AS (SELECT old FROM corrections WHERE new = ?1
  UNION SELECT old FROM earlier JOIN corrections ON new = id)`;
/** The current notes in `later`. A duplicate resolves to the note that it is identical to. */
const CURRENT_IN_LATER = `SELECT DISTINCT coalesce(duplicate_of, id) AS current_id
  FROM later CROSS JOIN notes USING (id) WHERE (current OR duplicate_of IS NOT NULL)`;
/** The condition that the current note `repeated` has the text of the superseded note `corrected`. */
const REPEATS_CORRECTED = `repeated.digest = corrected.digest AND repeated.current = 1 AND repeated.mergeable
  AND corrected.current = 0 AND corrected.duplicate_of IS NULL AND NOT corrected.is_handover
  AND repeated.note = corrected.note AND repeated.topic = corrected.topic
  AND repeated.connector IS corrected.connector AND repeated.project IS corrected.project`;

/** Links and corrections. A forgotten note is never returned as a neighbour, but still connects a correction chain. */
export class Graph {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Reports which kinds of edges and flags exist, so that a search can skip lookups for the absent ones. */
  getPresence(): { links: boolean; corrections: boolean; pins: boolean } {
    const bits =
      this.#db.getValue<number>(`SELECT (EXISTS (SELECT 1 FROM refs) OR EXISTS (SELECT 1 FROM marks WHERE kind = 'linked'))
        + 2 * EXISTS (SELECT 1 FROM corrections) + 4 * EXISTS (SELECT 1 FROM marks WHERE kind = 'pinned')`) ??
      0;
    return { links: (bits & 1) > 0, corrections: (bits & 2) > 0, pins: (bits & 4) > 0 };
  }

  /** Newest first within each relation. */
  listNeighbours(id: string, limit = -1): Neighbour[] {
    const sql = `WITH RECURSIVE ${PREDECESSORS}, ${SUCCESSORS} SELECT notes.id, doc, relation FROM (
        SELECT DISTINCT coalesce(duplicate_of, id) AS id, 'superseded_by' AS relation, 0 AS rank
          FROM successors CROSS JOIN notes USING (id)
        UNION ALL SELECT id, 'supersedes', 1 FROM predecessors
        UNION ALL SELECT target, 'ref', 2 FROM edges WHERE source = ?1
        UNION ALL SELECT source, 'backlink', 3 FROM edges WHERE target = ?1
      ) CROSS JOIN notes USING (id) ORDER BY rank, created_at DESC, notes.id LIMIT ?2`;
    return this.#db.all<Neighbour>(sql, id, limit);
  }

  /** Runs for every result row. A join, EXISTS or ORDER BY makes this query ten times slower. */
  listRefs(id: string): string[] {
    const sql = "SELECT target FROM edges WHERE source = ? AND (SELECT 1 FROM notes WHERE notes.id = target)";
    return this.#db.getColumn<string>(sql, id).sort();
  }

  isLinked(from: string, to: string): boolean {
    return this.#db.getValue("SELECT 1 FROM edges WHERE source = ? AND target = ?", from, to) === 1;
  }

  /** Whether `from` was ever linked to `to`, even if the link was later removed. */
  wasLinked(from: string, to: string): boolean {
    const sql = `SELECT 1 FROM refs WHERE source = ?1 AND target = ?2
      UNION ALL SELECT 1 FROM marks WHERE kind = 'linked' AND id = ?1 AND other = ?2`;
    return this.#db.getValue(sql, from, to) === 1;
  }

  listBacklinks(id: string): string[] {
    const sql =
      "SELECT source FROM edges WHERE target = ? AND (SELECT 1 FROM notes WHERE notes.id = edges.source)";
    return this.#db.getColumn<string>(sql, id);
  }

  /** The nearest earlier versions that still exist, or the removed ones if none does. */
  listPredecessors(id: string): string[] {
    const directIds = this.#db.getColumn<string>(
      "SELECT old FROM corrections WHERE new = ? ORDER BY old",
      id,
    );
    return this.#skipRemovedVersions(id, directIds, "predecessors");
  }

  /** The nearest later versions that still exist, or the removed ones if none does. */
  listSuccessors(id: string): string[] {
    const directIds = this.#db.getColumn<string>(
      "SELECT new FROM corrections WHERE old = ? ORDER BY new",
      id,
    );
    return this.#skipRemovedVersions(id, directIds, "successors");
  }

  #skipRemovedVersions(id: string, directIds: string[], direction: "predecessors" | "successors"): string[] {
    if (directIds.length === 0) return directIds;
    const sql = `WITH RECURSIVE ${direction === "predecessors" ? PREDECESSORS : SUCCESSORS}
      SELECT DISTINCT coalesce(duplicate_of, id) FROM ${direction} CROSS JOIN notes USING (id) ORDER BY 1`;
    const existingIds = this.#db.getColumn<string>(sql, id);
    return existingIds.length > 0 ? existingIds : directIds;
  }

  /** Whether zero or more corrections lead from the note `from` to the note `to`. */
  hasCorrectionPath(from: string, to: string): boolean {
    return hasCorrectionPath(this.#db, from, to);
  }

  /** Lists every id from which corrections lead to `id`, including forgotten and purged ones. */
  listEarlierVersions(id: string): string[] {
    return this.#db.getColumn<string>(
      `WITH RECURSIVE ${EARLIER_VERSIONS} SELECT id FROM earlier ORDER BY id`,
      id,
    );
  }

  /** Lists `id` and every id connected to it by corrections in either direction, including forgotten and purged ones. */
  listVersions(id: string): string[] {
    const sql = `WITH RECURSIVE versions (id) AS (VALUES (?)
        UNION SELECT new FROM versions JOIN corrections ON old = id
        UNION SELECT old FROM versions JOIN corrections ON new = id)
      SELECT id FROM versions ORDER BY id`;
    return this.#db.getColumn<string>(sql, id);
  }

  /**
   * Returns `ids` and the ids that are displayed as one note with any of them. A removal must name them all.
   * Duplicates come first, so that the fold does not make each of them current in turn.
   */
  includeDuplicates(ids: string[]): string[] {
    const originalSql = "SELECT duplicate_of FROM notes WHERE id = ?";
    const originalIds = new Set(ids.map((id) => this.#db.getValue<string | null>(originalSql, id) ?? id));
    const duplicateSql =
      "SELECT id FROM notes INDEXED BY notes_by_original WHERE duplicate_of = ? ORDER BY id";
    return [...originalIds].flatMap((id) => [...this.#db.getColumn<string>(duplicateSql, id), id]);
  }

  /** Lists the current notes that descend from `id` by corrections, or `id` itself if it is current. */
  listLatestVersions(id: string): string[] {
    return this.#db.getColumn<string>(`${LATER_VERSIONS} ${CURRENT_IN_LATER} ORDER BY current_id`, id);
  }

  /** Lists each set of current notes that correct the same note or each other, or that repeat and correct the same note. */
  listConflicts(): string[][] {
    const forks = this.#db.getColumn<string>(
      "SELECT old FROM corrections GROUP BY old HAVING count(*) > 1 OR max(cyclic)",
    );
    const repeats = this.#db.all<{ old: string; id: string }>(
      `SELECT DISTINCT old, repeated.id FROM corrections CROSS JOIN notes corrected ON corrected.id = old
        CROSS JOIN notes repeated INDEXED BY notes_by_digest ON ${REPEATS_CORRECTED}`,
    );
    const sets = [
      ...forks.map((id) => this.listLatestVersions(id)),
      ...repeats.map(({ old, id }) => [...new Set([id, ...this.listLatestVersions(old)])].sort()),
    ].filter((ids) => ids.length > 1);
    return [...new Map(sets.map((ids) => [ids.join(), ids])).values()];
  }

  /** Lists the other current notes that correct an earlier note with the text of the current note `id`. */
  listCorrectionsOfRepeat(id: string): string[] {
    const sql = `SELECT corrected.id FROM notes repeated CROSS JOIN notes corrected INDEXED BY notes_by_digest
      ON ${REPEATS_CORRECTED} WHERE repeated.id = ?`;
    return this.#db
      .getColumn<string>(sql, id)
      .flatMap((correctedId) => this.listLatestVersions(correctedId))
      .filter((latestId) => latestId !== id);
  }

  /** Lists the other current notes that correct or repeat a note that `id` corrects. */
  findConflictingNotes(id: string): string[] {
    const sql = `WITH RECURSIVE ${EARLIER_VERSIONS},
        later (id) AS (SELECT id FROM earlier UNION SELECT new FROM later JOIN corrections ON old = id)
      ${CURRENT_IN_LATER} AND current_id != ?1
      UNION SELECT repeated.id FROM earlier CROSS JOIN notes corrected USING (id)
        CROSS JOIN notes repeated INDEXED BY notes_by_digest ON ${REPEATS_CORRECTED} WHERE repeated.id != ?1
      ORDER BY 1`;
    return this.#db.getColumn<string>(sql, id);
  }
}
