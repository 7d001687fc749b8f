import type { Db } from "../projection.ts";
import { isWord } from "./analysis.ts";

export const VOCABULARY_TABLES = `
  CREATE TABLE words (word TEXT PRIMARY KEY, reversed TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX words_by_ending ON words (reversed);
`;

const MIN_WORD_LENGTH = 3;
/** New words are buffered, so that applying a few notes runs no SQL for them. */
const MAX_BUFFERED = 4000;
const MAX_CACHED = 20_000;

const reverseWord = (word: string) => [...word].reverse().join("");

/** The indexed words, searchable by prefix and suffix to find the variants of a query word. */
export class Vocabulary {
  readonly #db: Db;
  /** Each buffered word is stored twice: under its first two letters and under its last two. */
  readonly #buffer = new Map<string, Set<string>>();
  #bufferedCount = 0;
  readonly #lookupCache = new Map<string, string[]>();

  constructor(db: Db) {
    this.#db = db;
  }

  add(term: string): void {
    if (term.length < MIN_WORD_LENGTH || !isWord(term)) return;
    for (const key of getBucketKeys(term, term))
      this.#buffer.getOrInsertComputed(key, () => new Set()).add(term);
    if (++this.#bufferedCount > MAX_BUFFERED) this.flush();
  }

  remove(term: string): void {
    for (const key of getBucketKeys(term, term)) this.#buffer.get(key)?.delete(term);
    if (this.#db.run("DELETE FROM words WHERE word = ?", term)) this.#lookupCache.clear();
  }

  /** Lists the words with `prefix` or `suffix`, each at least two letters long. May contain duplicates. */
  findByAffix(prefix: string, suffix: string): string[] {
    const key = `${prefix} ${suffix}`;
    let stored = this.#lookupCache.get(key);
    if (!stored) {
      if (this.#lookupCache.size > MAX_CACHED) this.#lookupCache.clear();
      // One concatenated string, because fetching rows is slower than splitting.
      const sql = `SELECT group_concat(word, ' ') FROM (
        SELECT word FROM words WHERE word >= ?1 AND word < ?1 || char(65535)
        UNION ALL SELECT word FROM words WHERE reversed >= ?2 AND reversed < ?2 || char(65535))`;
      stored = this.#db.getValue<string | null>(sql, prefix, reverseWord(suffix))?.split(" ") ?? [];
      this.#lookupCache.set(key, stored);
    }
    const words = [...stored];
    for (const bucket of getBucketKeys(prefix, suffix)) {
      for (const word of this.#buffer.get(bucket) ?? [])
        if (word.startsWith(prefix) || word.endsWith(suffix)) words.push(word);
    }
    return words;
  }

  flush(): void {
    const words = [...this.#buffer].flatMap(([key, bucket]) => (key.endsWith("-") ? [...bucket] : []));
    const pairs = JSON.stringify(Object.fromEntries(words.sort().map((word) => [word, reverseWord(word)])));
    if (this.#db.run("INSERT OR IGNORE INTO words SELECT key, value FROM json_each(?)", pairs))
      this.#lookupCache.clear();
    this.#buffer.clear();
    this.#bufferedCount = 0;
  }
}

const getBucketKeys = (prefix: string, suffix: string) => [`${prefix.slice(0, 2)}-`, `-${suffix.slice(-2)}`];
