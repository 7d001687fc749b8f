import { listMatchingLabels } from "./files.ts";
import type { NoteIndex } from "./note-index.ts";

/** The note at this position among a file's notes, newest first, has half the score of the first. */
const HALF_SCORE_POSITION = 20;

/**
 * Scores the notes about `paths`, from 0 to 1 for the best. A file counts more if few notes are about it, and a
 * note counts more if it is among the file's newest.
 */
export function scoreFiles(
  paths: string[],
  index: NoteIndex,
  accepts: ((doc: number) => boolean) | undefined,
): Map<number, number> {
  const scores = new Map<number, number>();
  for (const path of paths) {
    const weights = new Map<number, number>();
    for (const { label, weight } of listMatchingLabels(path))
      for (const doc of index.text.listMatchingDocs(label)) weights.getOrInsert(doc, weight);
    const idf = index.text.computeIdf(weights.size);
    let position = 0;
    for (const [doc, weight] of [...weights].sort(([a], [b]) => index.compareNewestFirst(a, b))) {
      const recency = 1 / (1 + position / HALF_SCORE_POSITION);
      scores.set(doc, (scores.get(doc) ?? 0) + idf * weight * recency);
      if (accepts?.(doc) !== false) position++;
    }
  }
  let best = 0;
  for (const [doc, score] of scores) if (accepts?.(doc) !== false) best = Math.max(best, score);
  for (const [doc, score] of scores) scores.set(doc, score / (best || 1));
  return scores;
}
