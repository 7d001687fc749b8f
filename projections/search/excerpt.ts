import { getTokenTerms } from "./analysis.ts";
import type { Match } from "./text-index.ts";

/** The length limit locates matches in text without spaces too. */
const TOKEN = /\S{1,40}/g;

/** Returns the offset in `text` of the window of `length` characters with the highest total weight of `matches`. */
export function findExcerptStart(text: string, length: number, matches: Match[]): number {
  const termWeights = new Map(
    matches.flatMap(({ forms }) => forms.map(({ term, weight }) => [term, weight])),
  );
  if (termWeights.size === 0) return 0;
  const window: { offset: number; term: string }[] = [];
  const windowCounts = new Map<string, number>();
  const updateCount = (term: string, delta: number) => {
    const previousCount = windowCounts.get(term) ?? 0;
    windowCounts.set(term, previousCount + delta);
    return (Math.sign(previousCount + delta) - Math.sign(previousCount)) * (termWeights.get(term) ?? 0);
  };
  const best = { score: 0, from: 0, to: 0 };
  let score = 0;
  let firstIndex = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    for (const term of getTokenTerms(token)) {
      if (!termWeights.has(term)) continue;
      const to = index + token.length;
      window.push({ offset: index, term });
      score += updateCount(term, 1);
      // Drop leading matches that no longer fit in `length`, or whose term recurs in the window.
      for (let hit = window[firstIndex]; hit && firstIndex < window.length - 1; hit = window[++firstIndex]) {
        if (to - hit.offset <= length && windowCounts.get(hit.term) === 1) break;
        score += updateCount(hit.term, -1);
      }
      if (score > best.score + 1e-9)
        Object.assign(best, { score, from: window[firstIndex]?.offset ?? 0, to });
    }
  }
  if (best.to <= length) return 0;
  const start = Math.min(best.from - Math.max(0, length - (best.to - best.from)) / 3, text.length - length);
  const wordStart = text.slice(start, best.from).search(/\s\S/);
  return Math.max(0, Math.floor(start) + wordStart + 1);
}
