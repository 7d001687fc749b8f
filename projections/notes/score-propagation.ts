/**
 * Score propagation. A note such as "that fixed it" depends on its context, so the best text matches
 * propagate their term scores to linked notes, and to adjacent notes of the same session and topic. Each term counts
 * once, from the best source, and is discounted if the target note already contains it.
 */
import type { Match, Ranked, Scores } from "../search/index.ts";
import type { NoteIndex } from "./note-index.ts";

export interface Boost {
  relation: "session" | "link";
  /** The document number of the highest-ranked source. */
  source: number;
  amount: number;
  /** The score before propagation. */
  baseScore: number;
}

export const MAX_BOOST_SOURCES = 30;
/** Links are followed only from this many top sources, because each requires a query. */
const MAX_LINK_SOURCES = 5;
/** The weights of the first, second and third note in each direction. */
const LATER_NOTE_WEIGHTS = [0.7, 0.5, 0.4];
const EARLIER_NOTE_WEIGHTS = [0.5, 0.4, 0.3];
const LINKED_NOTE_WEIGHT = 0.6;
/** The fraction of a note's own term score that is subtracted from its boost. */
const OWN_SCORE_DISCOUNT = 0.3;

/** Consecutive findings on different topics are unrelated, and so are consecutive progress reports. */
const isOnSameSubject = (a: number, b: number, index: NoteIndex): boolean =>
  index.facets.topic.get(a) === index.facets.topic.get(b) && !index.isProgress(a);

export function propagateScores(
  sources: Ranked[],
  matches: Match[],
  scores: Scores,
  index: NoteIndex,
  listLinkedDocs: (doc: number) => number[],
): Map<number, Boost> {
  const { text } = index;
  const boosts = new Map<number, Boost & { termScores: number[] }>();
  for (const [rank, { doc: source }] of sources.entries()) {
    let termScores: number[] | undefined;
    const addBoost = (doc: number, weight: number, relation: Boost["relation"]) => {
      termScores ??= matches.map((match) => text.scoreTerm(source, match));
      const boost = boosts.get(doc) ?? {
        relation,
        source,
        amount: 0,
        baseScore: scores.get(doc),
        termScores: matches.map(() => 0),
      };
      boosts.set(doc, boost);
      for (let termIndex = 0; termIndex < termScores.length; termIndex++)
        boost.termScores[termIndex] = Math.max(
          boost.termScores[termIndex] ?? 0,
          weight * (termScores[termIndex] ?? 0),
        );
    };
    for (const doc of rank < MAX_LINK_SOURCES ? listLinkedDocs(source) : [])
      addBoost(doc, LINKED_NOTE_WEIGHT, "link");
    for (const [adjacency, weights] of [
      [index.next, LATER_NOTE_WEIGHTS],
      [index.previous, EARLIER_NOTE_WEIGHTS],
    ] as const) {
      for (
        let doc = adjacency.get(source), distance = 0;
        doc && distance < weights.length && isOnSameSubject(doc, source, index);
        doc = adjacency.get(doc)
      )
        addBoost(doc, weights[distance++] ?? 0, "session");
    }
  }
  for (const [doc, boost] of boosts) {
    for (let termIndex = 0; termIndex < matches.length; termIndex++) {
      const propagatedScore = boost.termScores[termIndex] ?? 0;
      const match = matches[termIndex];
      const ownScore = propagatedScore > 0 && boost.baseScore > 0 && match ? text.scoreTerm(doc, match) : 0;
      boost.amount += Math.max(0, propagatedScore - ownScore * OWN_SCORE_DISCOUNT);
    }
  }
  return boosts;
}
