/**
 * Converts text to terms, identically for notes and queries.
 *
 *   getUserById, get_user_by_id   get, user, by, id, getuserbyid
 *   src/log.ts                    src, log, ts, src/log, log.ts
 *   v2.10.1                       v2, v, 2, 10, 1, 2.10, 2.10.1
 *   --dry-run, C++, =>            their words, and --dryrun, c++, =>
 *   移行の手順                     every pair of characters, and each ideograph
 */
import { stem } from "porter2";

const UNSPACED_SCRIPTS =
  "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17d3\\u3005\\u3041-\\u30fa\\u30fc-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af\\uf900-\\ufaff\\u{20000}-\\u{323af}";
const UNSPACED_RUN = new RegExp(`[${UNSPACED_SCRIPTS}]+`, "gu");
const SYLLABLE = /[\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\u{20000}-\u{323af}]/u;

/** Accents of Latin, Greek and Cyrillic, and the optional vowel marks of Hebrew and Arabic. */
const ACCENTS =
  /[\u0300-\u036f]|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]|[\u064b-\u065f\u0670]|\u0640|\u00ad|\ufe0f/g;
const LETTERS_WITHOUT_DECOMPOSITION: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  ı: "i",
  ς: "σ",
  "’": "'",
};
const NON_ASCII = /[^\0-\x7f]/;

// Unicode property classes take milliseconds to compile, so ASCII text has separate patterns.
const ASCII = { word: /[A-Za-z0-9]+/g, part: /[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+/g };
const UNICODE = {
  word: /[\p{L}\p{N}\p{M}]+/gu,
  part: /\p{Lu}+s?(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{N}+/gu,
};
const PICTOGRAPH = /[\p{Extended_Pictographic}\p{Sm}\p{Sc}]/gu;
const OPERATOR = /[!#$%&*+\-/:<=>?@\\^|~]{2,}|\?\.|\.\.\./g;
const VERSION = /(?<![\d.])\d+(?:\.\d+)+/g;
const MAX_TERM_LENGTH = 64;

function removeAccents(text: string): string {
  return NON_ASCII.test(text) ? text.normalize("NFKD").replace(ACCENTS, "").normalize("NFC") : text;
}

/** Converts `text` to lower case and removes its accents. */
export function foldText(text: string): string {
  const lower = removeAccents(text).toLowerCase();
  return lower.replace(/[ßæœøłđðıς’]/g, (letter) => LETTERS_WITHOUT_DECOMPOSITION[letter] ?? letter);
}

function normalizeWord(word: string): string {
  const folded = foldText(word.slice(0, MAX_TERM_LENGTH)).toWellFormed();
  return /^[a-z]+$/.test(folded) ? stem(folded) : folded;
}

function addNgrams(run: string, terms: string[]): void {
  let previous = "";
  for (const character of run) {
    if (previous) terms.push(previous + character);
    if (SYLLABLE.test(character) || character === run) terms.push(character);
    previous = character;
  }
}

/** Appends to `terms` each word of `text`, its subwords, and the compounds that adjacent words form. */
function addWords(text: string, terms: string[]): void {
  const patterns = NON_ASCII.test(text) ? UNICODE : ASCII;
  let identifier: string[] = [];
  let prefix = "";
  let end = 0;
  const endIdentifier = () => {
    if (identifier.length > 1) terms.push(normalizeWord(identifier.join("")));
    if (prefix) terms.push(prefix + foldText(identifier.join("").slice(0, MAX_TERM_LENGTH)).toWellFormed());
    identifier = [];
  };
  for (const { 0: word, index } of text.matchAll(patterns.word)) {
    const separator = text.slice(end, index);
    const previous = identifier.at(-1);
    if (previous === undefined || !/^(?:_+|-)$/.test(separator)) {
      endIdentifier();
      prefix = (previous === undefined && /(?:--?|(?<!\.)\.|[@$#])$/.exec(separator.slice(-3))?.[0]) || "";
      if (previous !== undefined && /^(?:[./\\]|::)$/.test(separator) && !/^\d/.test(word)) {
        terms.push(`${normalizeWord(previous)}${separator === "\\" ? "/" : separator}${normalizeWord(word)}`);
      }
    }
    identifier.push(word);
    end = index + word.length;
    terms.push(normalizeWord(word));
    const parts = word.length <= MAX_TERM_LENGTH ? word.match(patterns.part) : null;
    if (parts && parts.length > 1) terms.push(...parts.map(normalizeWord));
    const suffix = /^(?:\+\+|#)(?!\w\D)/.exec(text.slice(end, end + 4))?.[0];
    if (suffix) terms.push(normalizeWord(word) + suffix);
  }
  endIdentifier();
}

function addSymbols(text: string, terms: string[]): void {
  for (const version of text.match(VERSION) ?? []) {
    const numbers = version.slice(0, MAX_TERM_LENGTH).split(".");
    for (let count = 2; count <= Math.min(numbers.length, 4); count++)
      terms.push(numbers.slice(0, count).join("."));
  }
  for (const operator of text.match(OPERATOR) ?? []) if (operator.length <= 3) terms.push(operator);
  if (NON_ASCII.test(text))
    for (const symbol of text.match(PICTOGRAPH) ?? []) if (NON_ASCII.test(symbol)) terms.push(symbol);
}

function analyzeToken(token: string): string[] {
  const terms: string[] = [];
  let text = removeAccents(token);
  if (NON_ASCII.test(text)) {
    text = text.replace(UNSPACED_RUN, (run) => {
      addNgrams(run, terms);
      return " ";
    });
  }
  addWords(text, terms);
  addSymbols(text, terms);
  if (terms.length === 0 && token.length <= 3) terms.push(token.toWellFormed());
  return terms;
}

// Most tokens recur, and analysis is twenty times slower than a cache lookup.
const termCache = new Map<string, readonly string[]>();
const MAX_CACHED_TOKENS = 60_000;

/** Returns the terms of `token`, which contains no whitespace. */
export function getTokenTerms(token: string): readonly string[] {
  let terms = termCache.get(token);
  if (!terms) {
    terms = analyzeToken(token);
    if (termCache.size >= MAX_CACHED_TOKENS) termCache.clear();
    if (token.length <= MAX_TERM_LENGTH) termCache.set(token, terms);
  }
  return terms;
}

export const splitTokens = (text: string): string[] => text.match(/\S+/g) ?? [];

export const extractTerms = (text: string): string[] => splitTokens(text).flatMap(getTokenTerms);

/** Whether `term` is a word of a space-delimited script, rather than a number, symbol, compound or n-gram. */
export const isWord = (term: string): boolean => /^[a-z\u00c0-\u0dff\u10a0-\u10ff\u1e00-\u1fff]+$/.test(term);

export const isNgram = (term: string): boolean => NON_ASCII.test(term) && term.search(UNSPACED_RUN) === 0;
