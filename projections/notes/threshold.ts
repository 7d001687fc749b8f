/** Selects the hits that are worth returning when the caller sets no limit. */
import type { Relevance } from "../search/index.ts";

/** A partial match must have this fraction of the best good match's score. */
const MIN_RELATIVE_SCORE = 0.8;
/** The search for good matches ends after this many consecutive poor ones. */
const MAX_CONSECUTIVE_REJECTIONS = 20;

export interface Candidate extends Relevance {
  score: number;
  /** The document that links to this one or from it, if that is the source of its propagated score. */
  linkedDoc: number | undefined;
}

export function* iterateGoodDocs(
  rankedDocs: Iterable<number>,
  minStrength: number,
  assessDoc: (doc: number) => Candidate,
): Generator<number> {
  const goodDocs = new Set<number | undefined>();
  let bestScore = 0;
  let rejectionCount = 0;
  for (const doc of rankedDocs) {
    const { score, strength, isComplete, linkedDoc } = assessDoc(doc);
    const isStrong = strength >= minStrength && score >= bestScore * MIN_RELATIVE_SCORE;
    if (isComplete || isStrong || goodDocs.has(linkedDoc)) {
      bestScore = Math.max(bestScore, score);
      rejectionCount = 0;
      goodDocs.add(doc);
      yield doc;
    } else if (++rejectionCount === MAX_CONSECUTIVE_REJECTIONS) return;
  }
}
