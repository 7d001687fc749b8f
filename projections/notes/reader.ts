import { DEFAULT_KIND } from "../../schemas/memory.ts";
import type { Db, Parameter } from "../projection.ts";
import { hashText } from "../search/index.ts";
import { Graph } from "./graph.ts";
import type { Groups } from "./groups.ts";
import { Handovers } from "./handovers.ts";
import { FACETS, type Filter, getNoteByDoc, NEWEST_FIRST, type Note } from "./note.ts";
import type { NoteIndex } from "./note-index.ts";
import { Ranking } from "./ranking.ts";
import { findSimilarNotes } from "./similar.ts";

export type Status = "current" | "superseded" | "forgotten" | "purged" | "unknown";

/** Most selective first. Views have no statistics, so each query names its index. */
const INDEXES = [
  ["session_id", "notes_by_session"],
  ["connector", "notes_by_connector"],
  ["topic", "notes_by_topic"],
  ["kind", "notes_by_kind"],
  ["author", "notes_by_author"],
  ["project", "notes_by_project"],
] as const;

function buildSelection(
  filter: Filter,
  currentCondition = "current = 1",
): { from: string; values: Parameter[] } {
  const conditions = [currentCondition];
  const values: Parameter[] = [];
  for (const facet of FACETS) {
    const requestedValues = filter[facet];
    if (!requestedValues) continue;
    const nonNullValues = requestedValues.filter((value) => value !== null);
    const valueCondition =
      nonNullValues.length === 1
        ? `${facet} = ?`
        : `${facet} IS NOT NULL AND ${facet} IN (SELECT value FROM json_each(?))`;
    const alternatives = [
      nonNullValues.length > 0 ? valueCondition : [],
      requestedValues.includes(null) ? `${facet} IS NULL` : [],
    ].flat();
    conditions.push(`(${alternatives.join(" OR ") || 0})`);
    if (nonNullValues.length > 0)
      values.push(nonNullValues.length === 1 ? nonNullValues[0] : JSON.stringify(nonNullValues));
  }
  for (const [bound, condition] of [
    [filter.since, "created_at >= ?"],
    [filter.until, "created_at <= ?"],
  ] as const) {
    if (bound === undefined) continue;
    conditions.push(condition);
    values.push(bound);
  }
  if (filter.branch !== undefined) {
    conditions.push("branch IS ?");
    values.push(filter.branch);
  }
  // The index by kind is partial, so a query must repeat its condition.
  const hasIndexedKind = filter.kind?.length === 1 && filter.kind[0] !== DEFAULT_KIND;
  if (hasIndexedKind) conditions.push("kind != 'fact'");
  const [, index] =
    INDEXES.find(([facet]) => {
      const requestedValues = filter[facet] ?? [];
      if (facet === "kind") return hasIndexedKind;
      return facet === "project"
        ? requestedValues.length === 1
        : requestedValues.length > 0 && !requestedValues.includes(null);
    }) ?? [];
  return {
    from: `FROM notes ${index ? `INDEXED BY ${index}` : ""} WHERE ${conditions.join(" AND ")}`,
    values,
  };
}

/** The read interface of the notes projection. */
export class Notes {
  readonly #db: Db;
  readonly #index: NoteIndex;
  readonly graph: Graph;
  readonly handovers: Handovers;
  readonly ranking: Ranking;
  readonly groups: Groups;

  constructor(db: Db, index: NoteIndex) {
    this.#db = db;
    this.#index = index;
    this.graph = new Graph(db);
    this.handovers = new Handovers(db);
    this.groups = index.groups;
    this.ranking = new Ranking(db, index, this.graph);
  }

  get size(): number {
    return this.#index.text.size;
  }

  getNote(id: string): Note | undefined {
    return this.#db.get<Note>("SELECT * FROM notes WHERE id = ?", id);
  }

  getStatus(id: string): Status {
    const sql = `SELECT coalesce(
      (SELECT iif(current, 'current', 'superseded') FROM notes WHERE id = ?1),
      (SELECT 'purged' FROM purged WHERE id = ?1),
      (SELECT 'forgotten' FROM marks WHERE kind = 'forgotten' AND id = ?1 AND value))`;
    return this.#db.getValue<Status | null>(sql, id) ?? "unknown";
  }

  /** Returns the stamp that a new event about `ids` must exceed. */
  getLastStamp(ids: string[]): number {
    const sql = `SELECT max(stamp) FROM (SELECT stamp FROM claims WHERE id = ?1
      UNION ALL SELECT stamp FROM marks WHERE kind IN ('forgotten', 'pinned', 'linked') AND id = ?1)`;
    return ids.reduce((latest, id) => Math.max(latest, this.#db.getValue<number | null>(sql, id) ?? 0), 0);
  }

  /** Returns the id of the event that created the note `id`. Later events that claim `id` are void. */
  getFirstClaim(id: string): string | undefined {
    return this.#db.getValue<string>(
      "SELECT event FROM claims WHERE id = ? ORDER BY stamp, device, event",
      id,
    );
  }

  isPinned(id: string): boolean {
    return this.#db.getValue("SELECT value FROM marks WHERE kind = 'pinned' AND id = ?", id) === 1;
  }

  listPinned(): Note[] {
    return this.#db.all<Note>(`SELECT notes.* FROM marks CROSS JOIN notes USING (id)
      WHERE marks.kind = 'pinned' AND value AND current ORDER BY created_at DESC, notes.stamp DESC, id DESC`);
  }

  findByText(text: string): Note[] {
    const sql = `SELECT * FROM notes INDEXED BY notes_by_digest WHERE digest = ? AND current ORDER BY ${NEWEST_FIRST}`;
    return this.#db.all<Note>(sql, hashText(text)).filter((candidate) => candidate.note === text);
  }

  /** Lists the current notes most similar to `subject`, best first. */
  findSimilar(
    subject: { terms: string[]; topic: string | undefined },
    filter: Filter,
    limit: number,
  ): Note[] {
    return findSimilarNotes(this.#db, this.#index, subject, filter, limit);
  }

  /** Returns the previous and next current note in the same session. */
  getAdjacentNotes({ doc }: Note): { before?: Note | undefined; after?: Note | undefined } {
    return {
      before: getNoteByDoc(this.#db, this.#index.previous.get(doc)),
      after: getNoteByDoc(this.#db, this.#index.next.get(doc)),
    };
  }

  /** Lists the current notes imported from the Markdown section `source`. */
  findBySource(source: string): Note[] {
    return this.#db.all<Note>(
      `SELECT * FROM notes INDEXED BY notes_by_source WHERE source = ? AND current ORDER BY ${NEWEST_FIRST}`,
      source,
    );
  }

  listNewest(filter: Filter, limit: number, offset = 0): Note[] {
    // One ordered index scan for each project, instead of sorting the notes of all projects.
    const scans = (filter.project?.map((project) => ({ ...filter, project: [project] })) ?? [filter]).map(
      (projectFilter) => buildSelection(projectFilter),
    );
    const buildNewestQuery = ({ from }: { from: string }) =>
      `SELECT * FROM (SELECT doc, created_at, stamp, id ${from} ORDER BY ${NEWEST_FIRST} LIMIT ?)`;
    const sql = `SELECT notes.* FROM (${scans.map(buildNewestQuery).join(" UNION ALL ")} ORDER BY ${NEWEST_FIRST} LIMIT ? OFFSET ?)
      CROSS JOIN notes USING (doc)`;
    return this.#db.all<Note>(
      sql,
      ...scans.flatMap(({ values }) => [...values, limit + offset]),
      limit,
      offset,
    );
  }

  /** Counts, up to `limit`, the current notes of named projects that only `filter.project` excludes. */
  countExcluded(filter: Filter, limit: number): number {
    this.groups.flush();
    const otherProjects = this.#db
      .getColumn<string>("SELECT name FROM groups INDEXED BY groups_by_name WHERE kind = 'project'")
      .filter((project) => filter.project?.includes(project) === false);
    if (otherProjects.length === 0) return 0;
    // Without a more selective index, one range scan for each project skips the included projects' notes.
    const hasFacet = FACETS.some((facet) => facet !== "project" && filter[facet]);
    const projectLists = hasFacet ? [otherProjects] : otherProjects.map((project) => [project]);
    let count = 0;
    for (const project of projectLists) {
      if (count === limit) break;
      const { from, values } = buildSelection({ ...filter, project });
      count +=
        this.#db.getValue<number>(
          `SELECT count(*) FROM (SELECT 1 ${from} LIMIT ?)`,
          ...values,
          limit - count,
        ) ?? 0;
    }
    return count;
  }

  /** Newest first. */
  listIds(filter: Filter, scope: "current" | "superseded too"): string[] {
    const { from, values } = buildSelection(filter, scope === "current" ? undefined : "current IN (0, 1)");
    return this.#db.getColumn<string>(`SELECT id ${from} ORDER BY ${NEWEST_FIRST}`, ...values);
  }

  hasFileNotes(): boolean {
    return this.#db.getValue("SELECT 1 FROM notes INDEXED BY notes_with_files WHERE files IS NOT NULL") === 1;
  }

  hasProjectPrefix(prefix: string): boolean {
    return (
      this.#db.getValue("SELECT 1 FROM notes WHERE project >= ?1 AND project < ?1 || char(65535)", prefix) ===
      1
    );
  }

  listForgottenIds(): string[] {
    return this.#db.getColumn<string>("SELECT id FROM marks WHERE kind = 'forgotten' AND value");
  }

  countForgotten(): number {
    return this.#db.getValue<number>("SELECT count(*) FROM marks WHERE kind = 'forgotten' AND value") ?? 0;
  }

  countSuperseded(): number {
    return (
      this.#db.getValue<number>("SELECT count(*) FROM notes WHERE current = 0 AND duplicate_of IS NULL") ?? 0
    );
  }
}
