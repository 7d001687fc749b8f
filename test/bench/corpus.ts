import { appendFileSync, writeFileSync } from "node:fs";
import type { DataSet, Note } from "./data-sets.ts";

const AREAS = "auth billing cache deploy gateway mobile queue search storage web".split(" ");
const KINDS = "bug config decision design incident migration review testing".split(" ");
const AUTHORS = "claude-code codex cursor gemini-cli openclaw amara jonas wei".split(" ");
const NOTES_PER_SESSION = 12;
const FIRST_NOTE_AT = Date.UTC(2023, 0, 1);
const LINES_PER_WRITE = 2000;

/** `@ai-devkit/memory` rejects notes with these prefixes, and every server must store the same notes. */
const REJECTED_PREFIX = /^(this is important|(remember|fix|do) this|note to self|todo|(always|never) do)/i;

/** Returns the deterministic pseudorandom 32-bit integer at `index` of the sequence selected by `seed`. */
export function getPseudorandomInteger(seed: number, index: number): number {
  let state = Math.imul(index + 1, 0x9e3779b1) ^ Math.imul(seed, 0x7feb352d);
  state = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
  state = Math.imul(state ^ (state >>> 13), 0xc2b2ae35);
  return (state ^ (state >>> 16)) >>> 0;
}

function getCyclicItem(items: string[], index: number): string {
  return items[index % items.length] ?? "";
}

function shuffleUnique(items: string[]): string[] {
  return [...new Set(items)]
    .map((item, index) => ({ item, order: getPseudorandomInteger(0, index) }))
    .sort((a, b) => a.order - b.order)
    .map(({ item }) => item);
}

function extractSentences(text: string): string[] {
  return text
    .split(/(?<=[.!?])\s+|\n|"""/)
    .map((sentence) => sentence.trim())
    .filter((sentence) => /^\p{Lu}.{28,240}[.!?]$/u.test(sentence))
    .filter((sentence) => sentence.split(" ").length >= 5 && !REJECTED_PREFIX.test(sentence));
}

/**
 * Generates any number of notes by recombining the data sets' sentences, and supplies the sets' queries.
 * Both are limited to space-separated scripts, because the peers cannot search other scripts.
 */
export class Corpus {
  readonly #sentences: string[];
  readonly #queries: string[];

  constructor(dataSets: DataSet[]) {
    const queries = dataSets.flatMap((dataSet) => dataSet.queries.map(({ query }) => query));
    this.#queries = shuffleUnique(queries.filter((query) => /^\p{L}(\S* +){3}.{1,300}$/u.test(query)));
    this.#sentences = shuffleUnique(
      dataSets.flatMap((dataSet) => dataSet.notes.flatMap((note) => extractSentences(note.note))),
    );
  }

  getQuery(index: number): string {
    if (this.#queries.length === 0) throw new Error("The data sets have no query of 4 or more words");
    return getCyclicItem(this.#queries, index);
  }

  getNote(index: number): Required<Note> {
    const session = Math.floor(index / NOTES_PER_SESSION);
    return {
      id: `mem_bench${index}`,
      topic: `${getCyclicItem(AREAS, getPseudorandomInteger(1, session))}-${getCyclicItem(KINDS, getPseudorandomInteger(2, index))}`,
      note: this.#buildText(index),
      author: getCyclicItem(AUTHORS, getPseudorandomInteger(3, session)),
      session_id: `session-${session}`,
      created_at: new Date(FIRST_NOTE_AT + index * 60_000).toISOString(),
    };
  }

  /** Writes notes 0 to `size - 1` as a `harbor import` file. */
  writeNotes(file: string, size: number): void {
    writeFileSync(file, "");
    for (let start = 0; start < size; start += LINES_PER_WRITE) {
      const length = Math.min(LINES_PER_WRITE, size - start);
      const lines = Array.from({ length }, (_, offset) => JSON.stringify(this.getNote(start + offset)));
      appendFileSync(file, `${lines.join("\n")}\n`);
    }
  }

  /** Each `index` gets a unique first pair of sentences, because a duplicate note is rejected or skipped. */
  #buildText(index: number): string {
    const sentenceCount = this.#sentences.length;
    if (index >= sentenceCount ** 2)
      throw new Error(`Cannot generate note ${index}: the data sets have only ${sentenceCount} sentences`);
    const first = index % sentenceCount;
    const sentenceIndexes = [first, getPseudorandomInteger(4, first) + Math.floor(index / sentenceCount)];
    if (getPseudorandomInteger(5, index) % 2 === 0) sentenceIndexes.push(getPseudorandomInteger(6, index));
    return sentenceIndexes.map((sentenceIndex) => getCyclicItem(this.#sentences, sentenceIndex)).join(" ");
  }
}
