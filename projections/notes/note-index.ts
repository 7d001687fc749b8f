import type { Db } from "../projection.ts";
import { Column, type Document, extractTerms, hashText, type Match, TextIndex } from "../search/index.ts";
import { listFileLabels } from "./files.ts";
import { Groups } from "./groups.ts";
import { FACETS, type Facet, type Filter, NEWEST_FIRST, type Note, parseListColumn } from "./note.ts";

const TOPIC_WEIGHT = 2;
const HEADLINE_WEIGHT = 3;
const MAX_HEADLINE_LENGTH = 200;

/** Only the first term of `author` is indexed, so the query "code" does not match "claude-code". */
const getAuthorTerms = (author: string | null): string[] => extractTerms(author ?? "").slice(0, 1);
export const formatAuthorLabel = (name: string): string => `by ${name}`;

export function buildNoteDocument({ topic, note, author, connector, keywords, files }: Note): Document {
  const lineEnd = note.slice(0, MAX_HEADLINE_LENGTH).indexOf("\n") + 1;
  return {
    fields: [
      { text: topic, weight: TOPIC_WEIGHT },
      { text: note.slice(0, lineEnd), weight: HEADLINE_WEIGHT },
      { text: note.slice(lineEnd), weight: 1 },
      { text: connector ?? "", weight: 1 },
      { text: parseListColumn(keywords).join(" "), weight: 1 },
    ],
    labels: [...getAuthorTerms(author).map(formatAuthorLabel), ...listFileLabels(parseListColumn(files))],
  };
}

const isEarlier = (a: Note | undefined, b: Note) =>
  a !== undefined && (a.created_at - b.created_at || a.stamp - b.stamp) < 0;

export const hashFacet = (value: string | null): number => (value === null ? 0 : hashText(value));

const PROGRESS_HASH = hashFacet("progress");

/** The ranking index of the current notes: an inverted index of their terms, and numeric columns. */
export class NoteIndex {
  readonly #db: Db;
  readonly text: TextIndex;
  readonly time: Column<Float64Array>;
  /** The hash of each note's id, for orderings that must not depend on arrival order. */
  readonly idHash: Column;
  /** The document numbers of the previous and next note in the same session, or 0. */
  readonly previous: Column;
  readonly next: Column;
  readonly facets: Record<Facet, Column>;
  readonly groups: Groups;
  #lastNote: Note | undefined;
  #authors: Set<string> | undefined;

  constructor(db: Db) {
    this.#db = db;
    const createColumn = (name: string) => new Column(db, name, Uint32Array);
    this.text = new TextIndex(db);
    this.groups = new Groups(db);
    this.time = new Column(db, "time", Float64Array);
    this.idHash = createColumn("name");
    this.previous = createColumn("before");
    this.next = createColumn("after");
    this.facets = {
      topic: createColumn("topic"),
      author: createColumn("author"),
      session_id: createColumn("session_id"),
      connector: createColumn("connector"),
      project: createColumn("project"),
      kind: createColumn("kind"),
    };
  }

  add(note: Note): void {
    const { doc } = note;
    this.text.add(doc, buildNoteDocument(note));
    this.groups.updateCounts(note, 1);
    // The fraction preserves the order of notes saved within one millisecond.
    this.time.set(doc, note.created_at + (note.stamp % 1000) / 1000);
    this.idHash.set(doc, hashText(note.id));
    for (const name of this.#authors ? getAuthorTerms(note.author) : []) this.#authors?.add(name);
    for (const facet of FACETS) this.facets[facet].set(doc, hashFacet(note[facet]));
    if (note.session_id === null) return;
    // Fast path: a note usually arrives directly after its predecessor in the session.
    const lastDoc = this.#lastNote?.session_id === note.session_id ? this.#lastNote.doc : 0;
    const followsLastNote = lastDoc > 0 && !this.next.get(lastDoc) && isEarlier(this.#lastNote, note);
    this.#lastNote = note;
    if (!followsLastNote && this.#isAloneInSession(note)) return;
    const before = followsLastNote ? lastDoc : this.#findAdjacentDoc(note, "<", NEWEST_FIRST);
    const after = before ? this.next.get(before) : this.#findAdjacentDoc(note, ">", "created_at, stamp, id");
    this.#linkDocs(before, doc);
    this.#linkDocs(doc, after);
  }

  remove(note: Note): void {
    const { doc } = note;
    this.#lastNote = undefined;
    this.text.remove(doc, buildNoteDocument(note));
    this.groups.updateCounts(note, -1);
    this.#linkDocs(this.previous.get(doc), this.next.get(doc));
    for (const column of this.#listColumns()) column.set(doc, 0);
  }

  /** Returns a match on the author label for each of `terms` that is an author's name. */
  matchAuthors(terms: string[]): Match[] {
    const sql = `WITH RECURSIVE authors (name) AS (SELECT min(author) FROM notes WHERE author IS NOT NULL
      UNION ALL SELECT (SELECT min(author) FROM notes WHERE author > name) FROM authors WHERE name IS NOT NULL) SELECT name FROM authors`;
    this.#authors ??= new Set(this.#db.getColumn<string | null>(sql).flatMap(getAuthorTerms));
    const authorMatches = terms
      .filter((term) => this.#authors?.has(term))
      .map((term) => this.text.matchExactTerm(formatAuthorLabel(term)));
    return authorMatches.filter(({ documentFrequency }) => documentFrequency > 0);
  }

  isProgress(doc: number): boolean {
    return this.facets.kind.get(doc) === PROGRESS_HASH;
  }

  /** Negative if document `a` is newer than `b`. */
  readonly compareNewestFirst = (a: number, b: number): number =>
    this.time.get(b) - this.time.get(a) || this.idHash.get(a) - this.idHash.get(b);

  /** Returns undefined if `filter` accepts every note. The predicate compares hashes, so callers must verify its matches. */
  createPredicate(filter: Filter): ((doc: number) => boolean) | undefined {
    const predicates: ((doc: number) => boolean)[] = [];
    for (const facet of FACETS) {
      const codes = filter[facet]?.map(hashFacet);
      const column = this.facets[facet];
      if (codes) predicates.push((doc) => codes.includes(column.get(doc)));
    }
    const { since, until } = filter;
    if (since !== undefined) predicates.push((doc) => this.time.get(doc) >= since);
    if (until !== undefined) predicates.push((doc) => this.time.get(doc) < until + 1);
    return predicates.length > 1 ? (doc) => predicates.every((predicate) => predicate(doc)) : predicates[0];
  }

  flush(): void {
    this.text.flush();
    this.groups.flush();
    for (const column of this.#listColumns()) column.flush();
  }

  /** Returns the column values of `doc`, with id hashes in place of document numbers. */
  getColumnValues(doc: number): number[] {
    const neighbours = [this.previous, this.next].map((column) => this.idHash.get(column.get(doc)));
    return [this.time.get(doc), ...neighbours, ...FACETS.map((facet) => this.facets[facet].get(doc))];
  }

  #listColumns(): Column<Uint32Array | Float64Array>[] {
    return [this.time, this.idHash, this.previous, this.next, ...Object.values(this.facets)];
  }

  #linkDocs(before: number, after: number): void {
    if (before) this.next.set(before, after);
    if (after) this.previous.set(after, before);
  }

  #isAloneInSession({ session_id, doc }: Note): boolean {
    const sql =
      "SELECT 1 FROM notes INDEXED BY notes_by_session WHERE session_id = ? AND current = 1 AND doc != ?";
    return this.#db.getValue(sql, session_id, doc) === undefined;
  }

  #findAdjacentDoc({ session_id, created_at, stamp, id }: Note, operator: "<" | ">", order: string): number {
    const sql = `SELECT doc FROM notes INDEXED BY notes_by_session WHERE session_id = ?1 AND current = 1
      AND (created_at, stamp) ${operator}= (?2, ?3) AND (created_at, stamp, id) ${operator} (?2, ?3, ?4) ORDER BY ${order} LIMIT 1`;
    return this.#db.getValue<number>(sql, session_id, created_at, stamp, id) ?? 0;
  }
}
