import { createRequire } from "node:module";
import { z } from "zod";
import type { Note } from "./data-sets.ts";
import { getPeerDirectory } from "./peers.ts";

interface Database {
  exec(sql: string): void;
  prepare(sql: string): {
    run(...values: string[]): void;
    all(...values: (string | number)[]): unknown;
  };
  close(): void;
}

const TOKENIZERS = {
  porter: "porter unicode61 remove_diacritics 2",
  trigram: "trigram",
};
export type Tokenizer = keyof typeof TOKENIZERS;

const STOP_WORDS = new Set(
  `a about after all also am an and any are as at be because been before being both but by can could
  did do does doing during each for from had has have having he her here hers him his how i if in
  into is it its me my no nor not of on or other our s she should so some such t than that the their
  them then there these they this those to too until very was we were what when where which while
  who whom whose why will with would you your`.split(/\s+/),
);
const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
const LONG_DATE_FORMAT = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "UTC" });
const Matches = z.array(z.object({ id: z.string() }));

/** Splits `word` into trigrams if its script has no spaces: a whole clause would only match verbatim. */
function splitIntoTrigrams(word: string): string[] {
  const letters = [...word];
  if (!UNSPACED_SCRIPT.test(word) || letters.length <= 3) return [word];
  return letters.slice(2).map((_, start) => letters.slice(start, start + 3).join(""));
}

function buildMatchExpression(query: string, tokenizer: Tokenizer): string {
  const words = query.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const contentWords = words.filter((word) => !STOP_WORDS.has(word));
  const searchWords = contentWords.length > 0 ? contentWords : words;
  const terms = tokenizer === "trigram" ? searchWords.flatMap(splitIntoTrigrams) : searchWords;
  return [...new Set(terms)].map((term) => `"${term}"`).join(" OR ");
}

/** The baseline: native SQLite FTS5 with stop-word removal, OR queries and BM25 ranking. */
export function createFts5Index(notes: Note[], tokenizer: Tokenizer) {
  const require = createRequire(import.meta.url);
  const Sqlite: new (file: string) => Database = require(getPeerDirectory("better-sqlite3"));
  const database = new Sqlite(":memory:");
  database.exec(`create virtual table notes using fts5(
    id unindexed, topic, note, author, date, tokenize = '${TOKENIZERS[tokenizer]}')`);

  const insert = database.prepare("insert into notes values (?, ?, ?, ?, ?)");
  database.exec("begin");
  for (const { id, topic, note, author = "", created_at } of notes) {
    insert.run(id, topic, note, author, created_at ? LONG_DATE_FORMAT.format(new Date(created_at)) : "");
  }
  database.exec("commit");

  const select = database.prepare("select id from notes where notes match ? order by rank limit ?");
  return {
    search(query: string, limit: number): string[] {
      const match = buildMatchExpression(query, tokenizer);
      return match ? Matches.parse(select.all(match, limit)).map(({ id }) => id) : [];
    },
    close: () => database.close(),
  };
}
