import type { Match, TextIndex } from "./text-index.ts";
import { type Order, selectTopDocs } from "./top.ts";

/**
 * Merges several phrasings into one query whose score is the mean of theirs, each scaled to the same best score.
 * BM25 is a sum over terms, so that only requires a weight for each term.
 */
export function fusePhrasings(text: TextIndex, phrasings: Match[][], order: Order): Match[] {
  if (phrasings.length < 2) return phrasings[0] ?? [];
  const scored = phrasings.flatMap((matches) =>
    selectTopDocs(text.scoreDocuments(matches), 1, order).map(({ score }) => ({ matches, score })),
  );
  if (scored.length === 0) return phrasings.flat();
  const meanBestScore = scored.reduce((sum, { score }) => sum + score, 0) / scored.length;
  const weightedTerms = new Map<string, { match: Match; weight: number }>();
  for (const { matches, score } of scored)
    for (const match of matches)
      weightedTerms.getOrInsert(match.term, { match, weight: 0 }).weight +=
        meanBestScore / score / scored.length;
  return Array.from(weightedTerms.values(), ({ match, weight }) => ({
    ...match,
    forms: match.forms.map((form) => ({ ...form, weight: form.weight * weight })),
  }));
}
