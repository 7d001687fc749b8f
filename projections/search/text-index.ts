import type { Db } from "../projection.ts";
import { listAlternateSpellings } from "./abbreviations.ts";
import { getTokenTerms, isWord, splitTokens } from "./analysis.ts";
import { COLUMN_TABLES, Column } from "./column.ts";
import { hashText } from "./hash.ts";
import { COUNT_BITS, getTermFrequency, MAX_COUNT } from "./posting.ts";
import { POSTING_TABLES, Postings } from "./postings.ts";
import { Scores } from "./scores.ts";
import { findTermVariants } from "./variants.ts";
import { VOCABULARY_TABLES, Vocabulary } from "./vocabulary.ts";

export const SEARCH_TABLES = POSTING_TABLES + VOCABULARY_TABLES + COLUMN_TABLES;

export interface Document {
  /** Each term of a text counts `weight` times. */
  fields: { text: string; weight: number }[];
  /** Terms indexed verbatim. Each contains a space, so it cannot collide with a term of any text. */
  labels?: string[];
}

/** An indexed term that matches a query term. */
export interface Form {
  term: string;
  /** 1 for the query term itself, and less for a variant. */
  similarity: number;
  weight: number;
  postings: Uint32Array;
}

/** A query term resolved against the index. Valid until the index changes. */
export interface Match {
  term: string;
  /** The number of documents that contain the exact term. */
  documentFrequency: number;
  /** The term and its variants, by ascending document frequency. */
  forms: Form[];
}

/** Below this document count, loading a posting list is as cheap as counting it, and caches it for a search. */
const SMALL_INDEX_SIZE = 50_000;
const ABBREVIATION_WEIGHT = 0.7;
const MAX_QUERY_TERMS = 48;
const K1 = 1.2;
const B = 0.75;
/** The prior for mean term frequency: `docs` pseudo-documents with `count` occurrences each. */
const PRIOR = { docs: 3, count: 1.5 };

export function collectDocumentTerms({ fields, labels = [] }: Document): Set<string> {
  const terms = new Set(labels);
  for (const { text } of fields)
    for (const token of splitTokens(text)) for (const term of getTokenTerms(token)) terms.add(term);
  return terms;
}

export const containsMatch = (doc: number, { forms }: Match): boolean =>
  forms.some(({ postings }) => getTermFrequency(postings, doc) > 0);

/** BM25 over numbered documents. The caller defines the documents and any other ranking factors. */
export class TextIndex {
  readonly #db: Db;
  readonly #vocabulary: Vocabulary;
  readonly #postings: Postings;
  readonly #lengths: Column;
  readonly #scores = new Scores();
  /** Scratch space while a term is scored: each document's highest score from any form of the term. */
  #bestFormScores = new Float32Array(0);
  #totals: { docs: number; length: number } | undefined;

  constructor(db: Db) {
    this.#db = db;
    this.#vocabulary = new Vocabulary(db);
    this.#postings = new Postings(db, this.#vocabulary);
    this.#lengths = new Column(db, "length", Uint32Array);
  }

  get size(): number {
    return this.#getTotals().docs;
  }

  /** `doc` starts at 1 and must be higher than any added before. */
  add(doc: number, { fields, labels = [] }: Document): void {
    let length = 1;
    const terms = this.#postings.beginDocument(doc);
    for (const label of labels) terms.addTerm(label);
    for (const { text, weight } of fields)
      for (const token of splitTokens(text)) length += terms.addToken(token, weight);
    this.#setLength(doc, length);
  }

  /** Removes `doc` and all its postings. `document` must equal the one passed to `add`. */
  remove(doc: number, document: Document): void {
    this.#postings.remove(doc, collectDocumentTerms(document));
    this.#setLength(doc, 0);
  }

  has(doc: number): boolean {
    return this.#lengths.get(doc) > 0;
  }

  getDocumentFrequency(term: string): number {
    return this.size < SMALL_INDEX_SIZE
      ? this.#postings.getList(term).postings.length
      : this.#postings.getDocumentFrequency(term);
  }

  /** Returns the inverse document frequency of a term that occurs in `documentFrequency` documents. */
  computeIdf(documentFrequency: number): number {
    return Math.log(1 + (this.size - documentFrequency + 0.5) / (documentFrequency + 0.5));
  }

  /** Matches `term` without variants. */
  matchExactTerm(term: string): Match {
    const { postings } = this.#postings.getList(term);
    const documentFrequency = postings.length;
    return {
      term,
      documentFrequency,
      forms:
        documentFrequency > 0
          ? [{ term, similarity: 1, weight: this.computeIdf(documentFrequency), postings }]
          : [],
    };
  }

  matchTerm(term: string): Match {
    const { documentFrequency, forms } = this.matchExactTerm(term);
    const variants = [
      ...listAlternateSpellings(term).map((spelling) => ({ term: spelling, weight: ABBREVIATION_WEIGHT })),
      ...(isWord(term) ? findTermVariants(term, documentFrequency > 0, this.#vocabulary) : []),
    ];
    for (const variant of variants) {
      const { postings } = this.#postings.getList(variant.term);
      if (postings.length === 0) continue;
      // A rare variant of a common word must not outweigh the word.
      forms.push({
        term: variant.term,
        similarity: variant.weight,
        weight: variant.weight * this.computeIdf(Math.max(documentFrequency, postings.length)),
        postings,
      });
    }
    // Topical words recur within a document and incidental words do not, so weight by mean term frequency.
    const meanTermFrequency =
      (this.#postings.getList(term).occurrences + PRIOR.docs * PRIOR.count) /
      (documentFrequency + PRIOR.docs);
    for (const form of forms) form.weight *= Math.sqrt(meanTermFrequency);
    return { term, documentFrequency, forms: forms.sort((a, b) => a.postings.length - b.postings.length) };
  }

  /** Reduces a long query to its rarest indexed terms. */
  selectRarestTerms(terms: string[]): string[] {
    if (terms.length <= MAX_QUERY_TERMS) return terms;
    return terms
      .map((term) => this.matchExactTerm(term))
      .filter(({ documentFrequency }) => documentFrequency > 0)
      .sort((a, b) => a.documentFrequency - b.documentFrequency)
      .slice(0, MAX_QUERY_TERMS)
      .map(({ term }) => term);
  }

  listMatchingDocs(term: string): number[] {
    return Array.from(this.#postings.getList(term).postings, (posting) => posting >>> COUNT_BITS);
  }

  #getRelativeLength(doc: number): number {
    const { docs, length } = this.#getTotals();
    return (this.#lengths.get(doc) * docs) / length;
  }

  /** BM25's term frequency component: 1 for a single occurrence in a document of average length. */
  saturateFrequency(doc: number, count: number): number {
    return count && ((K1 + 1) * count) / (count + K1 * (1 - B + B * this.#getRelativeLength(doc)));
  }

  /** Returns the contribution of one query term to the score of `doc`. */
  scoreTerm(doc: number, { forms }: Match): number {
    let best = 0;
    for (const { weight, postings } of forms)
      best = Math.max(best, weight * this.saturateFrequency(doc, getTermFrequency(postings, doc)));
    return best;
  }

  /** Sums `scoreTerm` over `matches` for every document. The result is valid until the next call. */
  scoreDocuments(matches: Match[]): Scores {
    const capacity = this.#lengths.cells.length;
    this.#scores.reset(capacity);
    if (this.#bestFormScores.length < capacity) this.#bestFormScores = new Float32Array(capacity);
    const best = this.#bestFormScores;
    for (const { forms } of matches) {
      // The longest list is last, so its scores need not be recorded for later forms.
      for (const form of forms) this.#accumulateScores(form, form !== forms.at(-1));
      for (const { postings } of forms.slice(0, -1)) {
        for (let index = 0; index < postings.length; index++) best[(postings[index] ?? 0) >>> COUNT_BITS] = 0;
      }
    }
    return this.#scores;
  }

  flush(): void {
    this.#postings.flush();
    this.#vocabulary.flush();
    this.#lengths.flush();
  }

  /** Computes a checksum of the index that depends on `getIdHash(doc)`, not on document numbers. */
  computeChecksum(getIdHash: (doc: number) => number): number {
    this.flush();
    let sum = 0;
    const mixChecksum = (a: number, b: number) => {
      const product = Math.imul(a ^ (b >>> 15), b | 1);
      sum = (sum + (product ^ (product >>> 13))) >>> 0;
    };
    for (const [term, postings] of this.#postings.iterateBlocks()) {
      const hash = hashText(term);
      for (const posting of postings)
        mixChecksum(hash + (posting & MAX_COUNT), getIdHash(posting >>> COUNT_BITS));
    }
    for (const word of this.#db.getColumn<string>("SELECT word FROM words")) mixChecksum(hashText(word), 1);
    this.#lengths.cells.forEach((length, doc) => {
      if (length > 0) mixChecksum(length, getIdHash(doc));
    });
    return sum;
  }

  #accumulateScores({ postings, weight }: Form, shouldRecordBest: boolean): void {
    const { values, docs } = this.#scores;
    const best = this.#bestFormScores;
    const lengths = this.#lengths.cells;
    const total = this.#getTotals();
    const base = K1 * (1 - B);
    const perTerm = (K1 * B * total.docs) / total.length;
    const maxScore = weight * (K1 + 1);
    let { size } = this.#scores;
    for (let index = 0; index < postings.length; index++) {
      const posting = postings[index] ?? 0;
      const doc = posting >>> COUNT_BITS;
      const count = posting & MAX_COUNT;
      const termScore = (maxScore * count) / (count + base + perTerm * (lengths[doc] ?? 0));
      const increment = termScore - (best[doc] ?? 0);
      if (increment <= 0) continue;
      const previousValue = values[doc] ?? 0;
      if (previousValue === 0) docs[size++] = doc;
      values[doc] = previousValue + increment;
      if (shouldRecordBest) best[doc] = termScore;
    }
    this.#scores.size = size;
  }

  #setLength(doc: number, length: number): void {
    const previousValue = this.#lengths.get(doc);
    if (this.#totals) {
      this.#totals.docs += Math.sign(length) - Math.sign(previousValue);
      this.#totals.length += length - previousValue;
    }
    this.#lengths.set(doc, length);
  }

  #getTotals(): { docs: number; length: number } {
    if (!this.#totals) {
      const totals = { docs: 0, length: 0 };
      const lengths = this.#lengths.cells;
      for (let doc = 0; doc < lengths.length; doc++) {
        const length = lengths[doc] ?? 0;
        totals.length += length;
        if (length > 0) totals.docs++;
      }
      this.#totals = totals;
    }
    return this.#totals;
  }
}
