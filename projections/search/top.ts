import type { Scores } from "./scores.ts";

export interface Ranked {
  doc: number;
  score: number;
}

export interface Order {
  /** Negative if `a` ranks before `b` when their scores are equal. */
  breakTie(a: number, b: number): number;
  accepts?: ((doc: number) => boolean) | undefined;
  /** A multiplier for each document's score, and its upper bound. */
  boost?: { getFactor(doc: number): number; maxFactor: number };
}

/** Returns the top `count` documents, best first. One comparison with a threshold rejects most candidates. */
export function selectTopDocs(scores: Scores, count: number, { breakTie, accepts, boost }: Order): Ranked[] {
  const { values, docs, size } = scores;
  const compare = (a: Ranked, b: Ranked) => b.score - a.score || breakTie(a.doc, b.doc);
  let best: Ranked[] = [];
  let last: Ranked | undefined;
  let threshold = 0;
  // Iterate newest first: newer documents win ties, so a tie never displaces a selected one.
  for (let index = size - 1; index >= 0; index--) {
    const doc = docs[index] ?? 0;
    const value = values[doc] ?? 0;
    if (value < threshold || accepts?.(doc) === false) continue;
    const score = boost ? value * boost.getFactor(doc) : value;
    if (last && (last.score - score || breakTie(doc, last.doc)) > 0) continue;
    if (best.push({ doc, score }) < count * 2) continue;
    best = best.sort(compare).slice(0, count);
    last = best[count - 1];
    threshold = ((last?.score ?? 0) / (boost?.maxFactor ?? 1)) * 0.999999;
  }
  return best.sort(compare).slice(0, count);
}
