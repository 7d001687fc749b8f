import { extractTerms, foldText, getTokenTerms, isNgram, isWord, splitTokens } from "./analysis.ts";
import { isStopTerm } from "./stop-words.ts";

export interface Query {
  /** Deduplicated. */
  terms: string[];
  /** The terms that are codes, numbers, paths or identifiers instead of plain words. */
  identifiers: string[];
  /** Normalized quoted phrases that a hit must contain. */
  phrases: string[];
  /** Terms that occur in every text that contains `phrases`. */
  required: string[];
}

/** A longer query is truncated. */
const MAX_TERMS = 512;
const MAX_CHARACTERS = 20_000;
const QUOTED = /(?<![\w=])["“]([^"“”]{1,500})["”](?!\w)/g;
const PUNCTUATION = /^[!-/:-@[-`{-~]+$/;

/** snake_case, camelCase, and PascalCase of three or more words. With two, it is usually a product name. */
const COMPOUND_IDENTIFIER = /\b(?:[a-z\d]+[A-Z]|[A-Za-z\d]+_[A-Za-z\d]|(?:[A-Z][a-z\d]+){2}[A-Z])\w*/g;

/** The longest term of an identifier is the one that joins all its words. */
const getJoinedTerm = (identifier: string): string =>
  getTokenTerms(identifier).reduce((longest, term) => (term.length > longest.length ? term : longest), "");

const normalizePhrase = (text: string) => foldText(text).replace(/\s+/g, " ").trim();

/** Accepts any text. Only double quotes have a special meaning. */
export function parseQuery(queryText: string): Query {
  const text = queryText.slice(0, MAX_CHARACTERS);
  const significantTerms = new Set<string>();
  const noiseTerms = new Set<string>();
  for (const token of splitTokens(text)) {
    const terms = getTokenTerms(token);
    for (const term of terms) {
      // An operator is significant only as a separate token, unlike the "?!" that ends a question.
      const isNoise = PUNCTUATION.test(term) ? terms.length > 1 || term.length === 1 : isStopTerm(term);
      (isNoise ? noiseTerms : significantTerms).add(term);
    }
  }
  const phrases = [...text.matchAll(QUOTED)]
    .map(([, quoted = ""]) => normalizePhrase(quoted))
    .filter(Boolean);
  const words = phrases.flatMap((phrase) => phrase.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []);
  const required = new Set(words.filter(isWord).flatMap((word) => extractTerms(word).slice(0, 1)));
  const terms = new Set([...required, ...(significantTerms.size > 0 ? significantTerms : noiseTerms)]);
  const joinedTerms = new Set(text.match(COMPOUND_IDENTIFIER)?.map(getJoinedTerm));
  const identifiers = [...terms].filter((term) => joinedTerms.has(term) || !(isWord(term) || isNgram(term)));
  return { terms: [...terms].slice(0, MAX_TERMS), identifiers, phrases, required: [...required] };
}

const isInsideWord = (text: string, index: number) =>
  /^[a-z0-9\u00c0-\u052f]{2}$/.test(text.slice(Math.max(index - 1, 0), index + 1));

/** Whether `text` contains all `phrases`, ignoring case, accents and the amount of whitespace. */
export function containsPhrases(text: string, phrases: string[]): boolean {
  const normalized = normalizePhrase(text);
  return phrases.every((phrase) => {
    for (let index = normalized.indexOf(phrase); index >= 0; index = normalized.indexOf(phrase, index + 1)) {
      if (!isInsideWord(normalized, index) && !isInsideWord(normalized, index + phrase.length)) return true;
    }
    return false;
  });
}
