/**
 * score = (text + files + neighbours) x factors
 *
 * `text` is BM25 over the fused phrasings, `files` scores the notes about the query's files, and `neighbours` is
 * the score propagated from the best text matches to related notes.
 */
import type { Db } from "../projection.ts";
import {
  containsMatch,
  containsPhrases,
  fusePhrasings,
  getMinStrength,
  type Match,
  measureRelevance,
  type Order,
  type Query,
  type Ranked,
  type Scores,
  selectTopDocs,
} from "../search/index.ts";
import { createFactors } from "./factors.ts";
import { scoreFiles } from "./file-scores.ts";
import type { Graph } from "./graph.ts";
import { getNoteByDoc, getNoteIdByDoc, matchesFilter, type Note } from "./note.ts";
import { formatAuthorLabel, type NoteIndex } from "./note-index.ts";
import { type Boost, MAX_BOOST_SOURCES, propagateScores } from "./score-propagation.ts";
import type { Hit, ScoreComponents, Search, SearchResult } from "./search.ts";
import { type Candidate, iterateGoodDocs } from "./threshold.ts";

const MAX_LINKS = 8;
/** The best note by files gains this fraction of the best text score. */
const FILE_WEIGHT = 0.75;
/** A progress report names what it touched without explaining it, so a partial match on it rarely helps. */
const PROGRESS_STRENGTH = 0.25;

const isIndexed = ({ forms }: Match): boolean => forms.length > 0;

export class Ranking {
  readonly #db: Db;
  readonly #index: NoteIndex;
  readonly #graph: Graph;

  constructor(db: Db, index: NoteIndex, graph: Graph) {
    this.#db = db;
    this.#index = index;
    this.#graph = graph;
  }

  search(search: Search, limit: number, offset = 0): SearchResult {
    const { text, compareNewestFirst: breakTie } = this.#index;
    const { query } = search;
    const accepts = this.#index.createPredicate(search.filter);
    const textOrder: Order = { breakTie, accepts };
    const authors = this.#index.matchAuthors(query.terms);
    const phrasings = [query, ...search.alternatives].map((phrasing) => this.#matchTerms(phrasing, authors));
    const matches = fusePhrasings(
      text,
      phrasings.map((terms) => terms.filter(isIndexed)),
      textOrder,
    );
    // An author's name only reorders the text matches, unless there are none.
    const scores = text.scoreDocuments(matches.length > 0 ? matches : authors);
    if (search.isTimeOnly) this.#addPeriods(scores, search.periods);
    const sources = query.phrases.length > 0 ? [] : selectTopDocs(scores, MAX_BOOST_SOURCES, textOrder);
    const fileScores = this.#addFileScores(search.files, scores, textOrder);
    for (const required of query.required.map((term) => text.matchExactTerm(term)))
      scores.retainMatching((doc) => containsMatch(doc, required));

    const excludedCount = this.#countExcluded(scores, search);
    const factors = createFactors(search, authors, this.#index);
    const order: Order = { ...textOrder, boost: factors.boost };
    const uniqueMatch = this.#findUniqueIdentifier(search, matches, scores, order);
    const boosts = this.#addPropagatedScores(sources, matches, scores);
    const getScore = (doc: number) => scores.get(doc) * factors.boost.getFactor(doc);

    // A date or an author in the query is matched by the factors, not by the text.
    const isContentTerm = ({ term }: Match) => !search.timeTerms.includes(term) && !isAuthor(term, authors);
    const contentTerms = phrasings.map((terms) => terms.filter(isContentTerm));
    // Without an indexed content term, the hits come from files, an author or a date alone.
    const isExact = query.phrases.length > 0 || search.isTimeOnly || !contentTerms.flat().some(isIndexed);
    const minStrength = getMinStrength(text.size);
    const assessDoc = (doc: number): Candidate => {
      const { strength, isComplete } = measureRelevance(text, doc, contentTerms);
      const { kind } = factors.getFactors(doc);
      const boost = boosts.get(doc);
      return {
        score: getScore(doc),
        strength: (strength + (fileScores.has(doc) ? minStrength : 0)) * (kind < 1 ? PROGRESS_STRENGTH : 1),
        isComplete: isComplete || doc === uniqueMatch?.doc || (isExact && boost?.baseScore !== 0),
        linkedDoc: boost?.relation === "link" ? boost.source : undefined,
      };
    };

    const rankedDocs = iterateRankedDocs(scores, order, offset + limit + 1, uniqueMatch?.doc);
    const docs = search.hasThreshold ? iterateGoodDocs(rankedDocs, minStrength, assessDoc) : rankedDocs;
    const page = this.#selectPage(docs, search, limit, offset);
    const hits = page.notes.map((note) => {
      const { doc } = note;
      const boost = boosts.get(doc);
      const files = fileScores.get(doc) ?? 0;
      const parts: ScoreComponents = {
        text: Math.max(0, (boost?.baseScore ?? scores.get(doc)) - Math.fround(files)),
        files,
        neighbours: boost?.amount ?? 0,
        ...factors.getFactors(doc),
      };
      if (doc === uniqueMatch?.doc) parts.sole_holder_of = uniqueMatch.term;
      const hit: Hit = { note, score: getScore(doc), parts };
      if (boost?.baseScore === 0)
        hit.via = { id: getNoteIdByDoc(this.#db, boost.source), relation: boost.relation };
      return hit;
    });
    const getStrength = ({ doc }: Note) => measureRelevance(text, doc, contentTerms).strength;
    return { hits, hasMore: page.hasMore, matches, excludedCount, getStrength };
  }

  /** An author's name that no text contains is not treated as a typo: "codex" must not match "code". */
  #matchTerms({ terms }: Query, authors: Match[]): Match[] {
    const { text } = this.#index;
    return text
      .selectRarestTerms(terms)
      .map((term) => text.matchTerm(term))
      .filter(({ term, documentFrequency }) => documentFrequency > 0 || !isAuthor(term, authors));
  }

  #addFileScores(files: string[], scores: Scores, order: Order): Map<number, number> {
    const fileScores = scoreFiles(files, this.#index, order.accepts);
    if (fileScores.size === 0) return fileScores;
    const scale = (selectTopDocs(scores, 1, order)[0]?.score ?? 1) * FILE_WEIGHT;
    for (const [doc, score] of fileScores) {
      fileScores.set(doc, score * scale);
      scores.add(doc, score * scale);
    }
    return fileScores;
  }

  #addPropagatedScores(sources: Ranked[], matches: Match[], scores: Scores): Map<number, Boost> {
    const hasLinks = sources.length > 0 && this.#graph.getPresence().links;
    const boosts = propagateScores(sources, matches, scores, this.#index, (doc) =>
      hasLinks ? this.#listLinkedDocs(doc) : [],
    );
    for (const [doc, { amount }] of boosts) scores.add(doc, amount);
    return boosts;
  }

  /** Returns up to `limit` matching notes of `rankedDocs` after `offset`. Reads other rows only to check phrases. */
  #selectPage(
    rankedDocs: Iterable<number>,
    { query, filter }: Search,
    limit: number,
    offset: number,
  ): { notes: Note[]; hasMore: boolean } {
    const notes: Note[] = [];
    let matchCount = 0;
    for (const doc of rankedDocs) {
      const isInPage = matchCount >= offset && notes.length < limit;
      const note = isInPage || query.phrases.length > 0 ? getNoteByDoc(this.#db, doc) : undefined;
      if (note && !(matchesFilter(note, filter) && hasPhrases(note, query))) continue;
      if (++matchCount > offset + limit) break;
      if (note && isInPage) notes.push(note);
    }
    return { notes, hasMore: matchCount > offset + limit };
  }

  #countExcluded(scores: Scores, { query, filter, excludedLimit = 0 }: Search): number {
    const isInProject = this.#index.createPredicate({ project: filter.project });
    if (!isInProject) return 0;
    const passesOtherFilters = this.#index.createPredicate({ ...filter, project: undefined });
    let count = 0;
    for (let index = 0; index < scores.size && count < excludedLimit; index++) {
      const doc = scores.docs[index] ?? 0;
      if (isInProject(doc) || passesOtherFilters?.(doc) === false) continue;
      const note = query.phrases.length > 0 ? getNoteByDoc(this.#db, doc) : undefined;
      if (!note || hasPhrases(note, query)) count++;
    }
    return count;
  }

  #addPeriods(scores: Scores, periods: Search["periods"]): void {
    const sql = "SELECT doc FROM notes WHERE current = 1 AND created_at >= ? AND created_at < ?";
    for (const [from, to] of periods) {
      for (const doc of this.#db.getColumn<number>(sql, from, to))
        scores.add(doc, this.#index.text.computeIdf(1));
    }
  }

  /** Returns the best note that is the only one to contain an identifier of the query, unless it is a progress report. */
  #findUniqueIdentifier(
    { query, timeTerms }: Search,
    matches: Match[],
    scores: Scores,
    { accepts, boost, breakTie }: Order,
  ): (Ranked & { term: string }) | undefined {
    return matches
      .filter(({ term, documentFrequency }) => documentFrequency === 1 && query.identifiers.includes(term))
      .filter(({ term }) => !timeTerms.includes(term))
      .flatMap(({ term }) =>
        this.#index.text
          .listMatchingDocs(term)
          .map((doc) => ({ term, doc, score: scores.get(doc) * (boost?.getFactor(doc) ?? 1) })),
      )
      .filter(({ doc, score }) => score > 0 && accepts?.(doc) !== false && !this.#index.isProgress(doc))
      .sort((a, b) => b.score - a.score || breakTie(a.doc, b.doc))[0];
  }

  #listLinkedDocs(doc: number): number[] {
    const neighbours = this.#graph.listNeighbours(getNoteIdByDoc(this.#db, doc), MAX_LINKS);
    return neighbours
      .map((neighbour) => neighbour.doc)
      .filter((linkedDoc) => this.#index.text.has(linkedDoc));
  }
}

const isAuthor = (term: string, authors: Match[]): boolean =>
  authors.some((author) => author.term === formatAuthorLabel(term));

const hasPhrases = ({ topic, note }: Note, { phrases }: Query) =>
  phrases.length === 0 || containsPhrases(`${topic} \0 ${note}`, phrases);

/** Yields `first`, then the other scored documents by descending score, sorting lazily in growing batches. */
function* iterateRankedDocs(
  scores: Scores,
  order: Order,
  expectedCount: number,
  firstDoc?: number,
): Iterable<number> {
  if (firstDoc) yield firstDoc;
  for (let yieldedCount = 0, count = expectedCount; ; yieldedCount = count, count *= 8) {
    const topBatch = selectTopDocs(scores, count, order);
    for (const { doc } of topBatch.slice(yieldedCount)) if (doc !== firstDoc) yield doc;
    if (topBatch.length < count) return;
  }
}
