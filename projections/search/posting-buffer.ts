/**
 * Buffers unflushed postings in one array, in arrival order. Each has the index of the previous posting
 * of its term, because a separate array for each term would fragment memory during an import.
 */
import { getTokenTerms } from "./analysis.ts";
import { COUNT_BITS, MAX_COUNT } from "./posting.ts";

const MAX_CACHED_TOKENS = 200_000;

function doubleCapacity(cells: Uint32Array): Uint32Array {
  const larger = new Uint32Array(cells.length * 2);
  larger.set(cells);
  return larger;
}

export class PostingBuffer {
  readonly #onNewTerm: (term: string) => void;
  /** The next free index. Indexes start at 1, so that 0 means none. */
  end = 1;
  readonly #termIds = new Map<string, number>();
  /** Caches the term ids of each token. Most tokens recur, and then cost one lookup. */
  readonly #termIdsByToken = new Map<string, number | number[]>();
  /** For each term id, the index of its last posting. */
  #lastIndexes: Uint32Array = new Uint32Array(256);
  #postings: Uint32Array = new Uint32Array(256);
  #previousIndexes: Uint32Array = new Uint32Array(256);
  #termCount = 0;
  #doc = 0;
  #docStart = 1;

  constructor(onNewTerm: (term: string) => void) {
    this.#onNewTerm = onNewTerm;
  }

  listTerms(): string[] {
    return [...this.#termIds.keys()];
  }

  /** Attributes subsequent terms to `doc`, which must be the highest document number so far. */
  beginDocument(doc: number): void {
    this.#doc = doc;
    this.#docStart = this.end;
  }

  addTerm(term: string): void {
    this.#addOccurrences(this.#getOrCreateTermId(term), 1);
  }

  /** Adds `weight` to the frequency of each term of `token`. Returns the number of terms. */
  addToken(token: string, weight: number): number {
    const termIds = this.#termIdsByToken.get(token) ?? this.#analyzeToken(token);
    if (typeof termIds === "number") {
      this.#addOccurrences(termIds, weight);
      return 1;
    }
    for (const termId of termIds) this.#addOccurrences(termId, weight);
    return termIds.length;
  }

  /** Lists the postings of `term` at or after `startIndex`, in ascending order. */
  listPostings(term: string, startIndex = 1): number[] {
    const postings: number[] = [];
    for (let index = this.#getLastIndex(term); index >= startIndex; index = this.#previousIndexes[index] ?? 0)
      postings.push(this.#postings[index] ?? 0);
    return postings.reverse();
  }

  /** Keeps the postings of `term` that satisfy `shouldKeep`. If none remains, deletes the term and returns false. */
  retainMatching(term: string, shouldKeep: (posting: number) => boolean): boolean {
    const termId = this.#termIds.get(term);
    if (termId === undefined) return false;
    let nextKeptIndex = 0;
    for (let index = this.#getLastIndex(term); index > 0; index = this.#previousIndexes[index] ?? 0) {
      if (shouldKeep(this.#postings[index] ?? 0)) nextKeptIndex = index;
      else if (nextKeptIndex) this.#previousIndexes[nextKeptIndex] = this.#previousIndexes[index] ?? 0;
      else this.#lastIndexes[termId] = this.#previousIndexes[index] ?? 0;
    }
    if (nextKeptIndex) return true;
    this.#termIds.delete(term);
    this.#termIdsByToken.clear();
    return false;
  }

  #getLastIndex(term: string): number {
    const termId = this.#termIds.get(term);
    return termId === undefined ? 0 : (this.#lastIndexes[termId] ?? 0);
  }

  #analyzeToken(token: string): number | number[] {
    const allTermIds = getTokenTerms(token).map((term) => this.#getOrCreateTermId(term));
    const termIds = allTermIds.length === 1 ? (allTermIds[0] ?? 0) : allTermIds;
    if (this.#termIdsByToken.size >= MAX_CACHED_TOKENS) this.#termIdsByToken.clear();
    this.#termIdsByToken.set(token, termIds);
    return termIds;
  }

  #getOrCreateTermId(term: string): number {
    let termId = this.#termIds.get(term);
    if (termId === undefined) {
      termId = this.#termCount++;
      if (termId === this.#lastIndexes.length) this.#lastIndexes = doubleCapacity(this.#lastIndexes);
      this.#termIds.set(term, termId);
      this.#onNewTerm(term);
    }
    return termId;
  }

  #addOccurrences(termId: number, weight: number): void {
    const lastIndex = this.#lastIndexes[termId] ?? 0;
    if (lastIndex >= this.#docStart) {
      const count = Math.min(((this.#postings[lastIndex] ?? 0) & MAX_COUNT) + weight, MAX_COUNT);
      this.#postings[lastIndex] = (this.#doc << COUNT_BITS) | count;
      return;
    }
    if (this.end === this.#postings.length) {
      this.#postings = doubleCapacity(this.#postings);
      this.#previousIndexes = doubleCapacity(this.#previousIndexes);
    }
    this.#postings[this.end] = (this.#doc << COUNT_BITS) | weight;
    this.#previousIndexes[this.end] = lastIndex;
    this.#lastIndexes[termId] = this.end++;
  }
}
