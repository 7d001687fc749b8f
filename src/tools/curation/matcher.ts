/**
 * Searches results without an index, because they are short-lived and are filtered by role at read time.
 * The query is analyzed as for notes, and its stems are matched as substrings.
 */
import { containsPhrases, foldText, parseQuery } from "../../../projections/search/index.ts";

/** Removes the final "i" that the stemmer substitutes for "y", so the stem is a substring of the word. */
const trimStem = (stem: string) => (stem.length > 3 ? stem.replace(/i$/, "") : stem);

const decodeUnicodeEscapes = (text: string) =>
  text.replace(/\\u([0-9a-fA-F]{4})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

export class ResultMatcher {
  readonly #stems: string[];
  readonly #phrases: string[];

  constructor(text: string) {
    const { terms, phrases } = parseQuery(text);
    this.#stems = [...new Set(terms.map(trimStem))];
    this.#phrases = phrases;
  }

  /** A prefilter: whether any part of the stored `text` could match. */
  couldMatch(text: string): boolean {
    const folded = foldText(decodeUnicodeEscapes(text));
    return this.#stems.some((stem) => folded.includes(stem));
  }

  /** Returns the matching `candidates` by descending score. Stems are weighted by inverse document frequency. */
  rankMatches<Item>(candidates: Item[], getText: (item: Item) => string): Item[] {
    const documentCounts = new Map<string, number>();
    const matches = candidates.flatMap((item) => {
      const text = getText(item);
      const folded = foldText(text);
      const stems = this.#stems.filter((stem) => folded.includes(stem));
      if (stems.length === 0 || (this.#phrases.length > 0 && !containsPhrases(text, this.#phrases)))
        return [];
      for (const stem of stems) documentCounts.set(stem, (documentCounts.get(stem) ?? 0) + 1);
      return { item, stems };
    });
    const computeIdf = (stem: string) => Math.log(1 + candidates.length / (documentCounts.get(stem) ?? 1));
    return matches
      .map(({ item, stems }) => ({ item, score: stems.reduce((sum, stem) => sum + computeIdf(stem), 0) }))
      .sort((a, b) => b.score - a.score)
      .map(({ item }) => item);
  }

  /** Returns `length` characters of `text` around the longest matching stem. */
  getExcerpt(text: string, length: number): string {
    if (text.length <= length) return text;
    const folded = foldText(text);
    const [stem = ""] = this.#stems
      .filter((candidate) => folded.includes(candidate))
      .sort((a, b) => b.length - a.length);
    const start = Math.max(0, Math.min(folded.indexOf(stem) - length / 3, text.length - length));
    const part = text.slice(start, start + length).toWellFormed();
    return `${start > 0 ? "…" : ""}${part}${start + length < text.length ? "…" : ""}`;
  }
}
