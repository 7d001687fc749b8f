/**
 * Finds indexed variants of a query word with language-independent rules: inflection changes the
 * suffix, compounds and clitics add a prefix, and a typo leaves one half of the word intact.
 */
import { compareText } from "../../schemas/event.ts";
import type { Vocabulary } from "./vocabulary.ts";

export interface TermVariant {
  term: string;
  /** The weight relative to an exact match. */
  weight: number;
}

const MIN_ROOT_LENGTH = 4;
const MAX_SUFFIX_LENGTH = 3;
const MAX_VARIANTS = 6;
const MAX_VARIANT_WEIGHT = 0.9;

function getCommonPrefixLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Whether `a` and `b`, which first differ at `index`, differ by one insertion, deletion, substitution or transposition. */
function isSingleEdit(a: string, b: string, index: number): boolean {
  if (Math.abs(a.length - b.length) > 1) return false;
  if (a.length !== b.length)
    return a.slice(index + 1) === b.slice(index) || a.slice(index) === b.slice(index + 1);
  const restIndex = index + (a[index] === b[index + 1] && a[index + 1] === b[index] ? 2 : 1);
  return a.slice(restIndex) === b.slice(restIndex);
}

/** Returns the number of letters that `word` and `term` share if `term` is a variant of `word`, or 0. */
function countSharedLetters(word: string, term: string, isIndexed: boolean): number {
  const prefixLength = getCommonPrefixLength(word, term);
  // Short ASCII suffixes coincide too often: "import" is not a variant of "port".
  const minSuffixMatchLength = /^[a-z]+$/.test(word) ? MIN_ROOT_LENGTH + 1 : MIN_ROOT_LENGTH - 1;
  if (!isIndexed && word.length > MIN_ROOT_LENGTH && isSingleEdit(word, term, prefixLength))
    return (word.length + term.length - 1) / 2;
  if (prefixLength === word.length && (prefixLength >= MIN_ROOT_LENGTH || !isIndexed)) return prefixLength;
  const suffixLength = Math.max(word.length, term.length) - prefixLength;
  if (suffixLength <= MAX_SUFFIX_LENGTH && prefixLength >= Math.max(MIN_ROOT_LENGTH, suffixLength + 2))
    return prefixLength;
  // A typo in a suffix prevents the stemmer from removing it.
  if (
    !isIndexed &&
    prefixLength === term.length &&
    prefixLength > MIN_ROOT_LENGTH &&
    prefixLength >= word.length / 2
  )
    return prefixLength;
  return word.length >= minSuffixMatchLength && term.endsWith(word) ? word.length : 0;
}

/** If `isIndexed` is true, `word` occurs in the index and is not treated as a typo. */
export function findTermVariants(word: string, isIndexed: boolean, vocabulary: Vocabulary): TermVariant[] {
  if (word.length < MIN_ROOT_LENGTH - 1) return [];
  // Exclude the middle letter, so that a transposition across it still leaves one half intact.
  const middle = word.length >> 1;
  const candidates =
    isIndexed || word.length <= MIN_ROOT_LENGTH
      ? vocabulary.findByAffix(
          word.slice(0, Math.max(MIN_ROOT_LENGTH, word.length - MAX_SUFFIX_LENGTH)),
          word,
        )
      : vocabulary.findByAffix(word.slice(0, middle), word.slice(middle + 1));
  const variants: TermVariant[] = [];
  for (const term of new Set(candidates)) {
    const sharedCount = term === word ? 0 : countSharedLetters(word, term, isIndexed);
    if (sharedCount > 0)
      variants.push({ term, weight: MAX_VARIANT_WEIGHT * ((2 * sharedCount) / (word.length + term.length)) });
  }
  return variants.sort((a, b) => b.weight - a.weight || compareText(a.term, b.term)).slice(0, MAX_VARIANTS);
}
