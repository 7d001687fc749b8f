/** The search index of the features' titles, outcomes and decisions. */
import { stampToMillis } from "../../schemas/event.ts";
import { joinConditions } from "../conditions.ts";
import type { Db } from "../projection.ts";
import {
  containsPhrases,
  type Document,
  fusePhrasings,
  getMinStrength,
  measureRelevance,
  type Query,
  SEARCH_TABLES,
  selectTopDocs,
  TextIndex,
} from "../search/index.ts";
import type { Feature } from "./feature.ts";

export const FEATURE_TEXT_TABLES = `${SEARCH_TABLES}
  CREATE TABLE feature_texts (
    doc INTEGER PRIMARY KEY, feature TEXT NOT NULL, project TEXT NOT NULL, part TEXT NOT NULL, text TEXT NOT NULL,
    author TEXT, created_at INTEGER NOT NULL
  );
  CREATE INDEX texts_by_feature ON feature_texts (feature);
`;

export interface FeatureText {
  doc: number;
  feature: string;
  part: "title" | "outcome" | "decision";
  text: string;
  author: string | null;
  created_at: number;
}

export interface FeatureTextFilter {
  projects: string[] | undefined;
  author: string | null | undefined;
  since: number | undefined;
  until: number | undefined;
}

/** The title, and the latest summary of each commit range. The texts pass through SQLite, as they do on removal. */
const CURRENT_TEXTS = `WITH applied AS (SELECT * FROM entries WHERE entity = ?1 AND void IS NULL),
  summaries AS (SELECT * FROM (
    SELECT data, author, stamp, row_number() OVER (
      PARTITION BY data ->> 'repo', data ->> 'base', data ->> 'head' ORDER BY stamp DESC, device DESC, id DESC) AS position
    FROM applied WHERE type = 'feature.summarized') WHERE position = 1)
  SELECT 'title' AS part, data ->> 'title' AS text, author, stamp FROM applied WHERE type = 'feature.started'
  UNION ALL SELECT 'outcome', data ->> 'outcome', author, stamp FROM summaries
  UNION ALL SELECT 'decision', value, author, stamp FROM summaries, json_each(data, '$.decisions')`;

const MAX_CANDIDATES = 30;
/** A partial match must have this fraction of the best match's strength. */
const MIN_RELATIVE_STRENGTH = 0.75;

const buildDocument = (text: string): Document => ({ fields: [{ text, weight: 1 }] });
const getTextKey = ({ part, text, created_at }: Omit<FeatureText, "doc" | "feature">) =>
  `${part} ${created_at} ${text}`;

export class FeatureTexts {
  readonly #db: Db;
  readonly #index: TextIndex;
  #lastDoc: number;

  constructor(db: Db) {
    this.#db = db;
    this.#index = new TextIndex(db);
    this.#lastDoc = db.getValue<number | null>("SELECT max(doc) FROM feature_texts") ?? 0;
  }

  /** Indexes the current texts of the feature `id`, and removes its other ones. */
  updateFeature(id: string, feature: Feature | undefined): void {
    const db = this.#db;
    const rows = feature
      ? db.all<Pick<FeatureText, "part" | "text" | "author"> & { stamp: number }>(CURRENT_TEXTS, id)
      : [];
    const texts = rows.map(({ stamp, ...row }) => ({ ...row, created_at: stampToMillis(stamp) }));
    const unindexed = new Map(texts.map((text) => [getTextKey(text), text]));
    for (const stored of db.all<FeatureText>("SELECT * FROM feature_texts WHERE feature = ?", id)) {
      if (unindexed.delete(getTextKey(stored))) continue;
      db.run("DELETE FROM feature_texts WHERE doc = ?", stored.doc);
      this.#index.remove(stored.doc, buildDocument(stored.text));
    }
    for (const { part, text, author, created_at } of unindexed.values()) {
      const sql = "INSERT INTO feature_texts VALUES (?,?,?,?,?,?,?)";
      db.run(sql, ++this.#lastDoc, id, feature?.project, part, text, author, created_at);
      this.#index.add(this.#lastDoc, buildDocument(text));
    }
  }

  /** Returns the best text of each feature that matches well, strongest first. `noteCount` adds to the threshold. */
  search(
    queries: Query[],
    filter: FeatureTextFilter,
    noteCount: number,
  ): (FeatureText & { strength: number })[] {
    const index = this.#index;
    const phrasings = queries.map(({ terms }) =>
      index.selectRarestTerms(terms).map((term) => index.matchTerm(term)),
    );
    if (!phrasings.flat().some(({ forms }) => forms.length > 0)) return [];
    const order = { breakTie: (a: number, b: number) => b - a, accepts: this.#createPredicate(filter) };
    const scores = index.scoreDocuments(fusePhrasings(index, phrasings, order));
    const minStrength = getMinStrength(index.size + noteCount);
    const candidates = selectTopDocs(scores, MAX_CANDIDATES, order)
      .map(({ doc }) => ({ doc, ...measureRelevance(index, doc, phrasings) }))
      .sort((a, b) => b.strength - a.strength);
    const cutoff = Math.max(minStrength, (candidates[0]?.strength ?? 0) * MIN_RELATIVE_STRENGTH);
    const textsByFeature = new Map<string, FeatureText & { strength: number }>();
    for (const { doc, strength, isComplete } of candidates) {
      if (!isComplete && strength < cutoff) continue;
      const row = this.#db.get<FeatureText>("SELECT * FROM feature_texts WHERE doc = ?", doc);
      if (row && containsPhrases(row.text, queries[0]?.phrases ?? []))
        textsByFeature.getOrInsert(row.feature, { ...row, strength });
    }
    return [...textsByFeature.values()];
  }

  flush(): void {
    this.#index.flush();
  }

  #createPredicate({
    projects,
    author,
    since,
    until,
  }: FeatureTextFilter): ((doc: number) => boolean) | undefined {
    const [where, ...values] = joinConditions(
      ["project IN (SELECT value FROM json_each(?))", projects && JSON.stringify(projects)],
      ["author = ?", author ?? undefined],
      ["created_at >= ?", since],
      ["created_at <= ?", until],
    );
    if (values.length === 0) return undefined;
    const sql = `SELECT 1 FROM feature_texts WHERE doc = ? AND ${where}`;
    return (doc) => this.#db.getValue(sql, doc, ...values) !== undefined;
  }
}
