/**
 * Decides whether a document answers a query. BM25 only orders documents: its scale depends on the query's
 * length and the index's size, so no fixed score separates a good match from the best of many bad ones.
 */
import { getTermFrequency } from "./posting.ts";
import { containsMatch, type Match, type TextIndex } from "./text-index.ts";

export interface Relevance {
  /** About 1 for a document that contains the only, rare term of a query. Comparable across indexes. */
  strength: number;
  /** The document contains every term of the first phrasing. */
  isComplete: boolean;
}

/** Added to the document count, because in a small index every term would otherwise seem common. */
const PRIOR_DOCUMENT_COUNT = 100;
const MIN_STRENGTH = 0.55;
/** A match on one phrasing alone has this fraction of the strength of a match on all. */
const SINGLE_PHRASING_WEIGHT = 0.6;
/** A longer query is pasted text, most of which no document can be expected to repeat. */
const MAX_EXPECTED_TERMS = 16;
/** Chance matches are rarer in an index below this size, so the minimum strength falls with its logarithm. */
const FULL_THRESHOLD_SIZE = 200;

const computeInformation = (text: TextIndex, documentFrequency: number): number =>
  Math.log(1 + (text.size + PRIOR_DOCUMENT_COUNT) / Math.max(documentFrequency, 1));

/** The information of the matched terms, divided by the geometric mean of the query's and a unique term's. */
function measureStrength(text: TextIndex, doc: number, matches: Match[]): number {
  let matchedInformation = 0;
  let queryInformation = 0;
  for (const { documentFrequency, forms } of matches) {
    const information = computeInformation(text, documentFrequency || (forms.at(-1)?.postings.length ?? 0));
    const evidence = forms.map(
      ({ similarity, postings }) =>
        similarity *
        Math.min(information, computeInformation(text, postings.length)) *
        text.saturateFrequency(doc, getTermFrequency(postings, doc)),
    );
    matchedInformation += Math.max(0, ...evidence);
    queryInformation += information;
  }
  const unit = computeInformation(text, 1);
  return matchedInformation / Math.sqrt(Math.min(queryInformation, MAX_EXPECTED_TERMS * unit) * unit);
}

/** Each of `phrasings` has a match for every one of its terms, including those that no document contains. */
export function measureRelevance(text: TextIndex, doc: number, phrasings: Match[][]): Relevance {
  const nonEmpty = phrasings.filter((matches) => matches.length > 0);
  const strengths = nonEmpty.map((matches) => measureStrength(text, doc, matches));
  const mean = strengths.reduce((sum, strength) => sum + strength / strengths.length, 0);
  return {
    strength: Math.max(mean, SINGLE_PHRASING_WEIGHT * Math.max(0, ...strengths)),
    isComplete: nonEmpty[0]?.every((match) => containsMatch(doc, match)) ?? false,
  };
}

export function getMinStrength(documentCount: number): number {
  return (
    MIN_STRENGTH * Math.min(1, 0.5 + (0.5 * Math.log(1 + documentCount)) / Math.log(FULL_THRESHOLD_SIZE))
  );
}
