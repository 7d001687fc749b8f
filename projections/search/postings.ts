/**
 * The inverted index: for each term, its postings in ascending order, stored in blocks as BLOBs.
 * New postings are buffered until a flush, so that saving a note runs no SQL for its terms.
 */
import type { Db } from "../projection.ts";
import { COUNT_BITS, sumTermFrequencies } from "./posting.ts";
import { PostingBuffer } from "./posting-buffer.ts";
import type { Vocabulary } from "./vocabulary.ts";

export const POSTING_TABLES = `
  CREATE TABLE postings (term TEXT NOT NULL, first INTEGER NOT NULL, size INTEGER NOT NULL, docs BLOB NOT NULL);
  CREATE INDEX postings_by_term ON postings (term, first, size);
`;

const BLOCK_SIZE = 2000;
const MAX_BUFFERED = 3_000_000;
/** A flush of more postings starts new blocks, because appending to existing ones would dominate its time. */
const BULK_FLUSH_THRESHOLD = 200_000;
const MAX_CACHED = 4_000_000;
/** The fixed overhead of a cache entry, measured in postings. */
const ENTRY_COST = 64;

interface Block {
  id: number;
  first: number;
  docs: Uint8Array;
}

export interface PostingList {
  postings: Uint32Array;
  /** The sum of the term frequencies. */
  occurrences: number;
}

/** The stored postings, followed by the buffered ones before the buffer index `mergedEnd`. */
type CachedPostingList = PostingList & { mergedEnd: number };

const EMPTY_POSTINGS = new Uint32Array(0);

const toPostings = (bytes: Uint8Array) => new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
const toBytes = (postings: Uint32Array) =>
  new Uint8Array(postings.buffer, postings.byteOffset, postings.byteLength);

function concatenatePostings(parts: ArrayLike<number>[], spareCapacity = 0): Uint32Array {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const joined = new Uint32Array(length + spareCapacity);
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined.subarray(0, length);
}

export class Postings {
  readonly #db: Db;
  readonly #vocabulary: Vocabulary;
  #buffer = this.#createBuffer();
  readonly #pendingRemovals = new Map<string, number[]>();
  readonly #cache = new Map<string, CachedPostingList>();
  /** Document frequencies of terms whose lists are not loaded, up to the buffer index `mergedEnd`. */
  readonly #frequencyCache = new Map<string, { documentFrequency: number; mergedEnd: number }>();
  #cachedCount = 0;

  constructor(db: Db, vocabulary: Vocabulary) {
    this.#db = db;
    this.#vocabulary = vocabulary;
  }

  /** Returns the buffer for the terms of `doc`, which must be the highest document number so far. */
  beginDocument(doc: number): Pick<PostingBuffer, "addTerm" | "addToken"> {
    if (this.#buffer.end > MAX_BUFFERED) this.flush();
    this.#buffer.beginDocument(doc);
    return this.#buffer;
  }

  remove(doc: number, terms: Iterable<string>): void {
    for (const term of terms) {
      const removedDocs = this.#pendingRemovals.get(term);
      if (removedDocs) removedDocs.push(doc);
      else this.#pendingRemovals.set(term, [doc]);
    }
  }

  getList(term: string): PostingList {
    this.#applyRemovals();
    const entry = this.#cache.get(term) ?? this.#loadList(term);
    if (entry.mergedEnd === this.#buffer.end) return entry;
    const added = this.#buffer.listPostings(term, entry.mergedEnd);
    entry.mergedEnd = this.#buffer.end;
    if (added.length > 0) {
      const { postings } = entry;
      if (postings.byteLength + added.length * 4 > postings.buffer.byteLength) {
        entry.postings = concatenatePostings([postings, added], 8 + (postings.length >> 4));
      } else {
        entry.postings = new Uint32Array(postings.buffer, 0, postings.length + added.length);
        entry.postings.set(added, postings.length);
      }
      entry.occurrences += sumTermFrequencies(entry.postings.subarray(postings.length));
    }
    return entry;
  }

  /** Returns the number of documents that contain `term`, without loading its list. */
  getDocumentFrequency(term: string): number {
    if (this.#cache.has(term)) return this.getList(term).postings.length;
    this.#applyRemovals();
    let entry = this.#frequencyCache.get(term);
    if (!entry) {
      if (this.#cachedCount > MAX_CACHED) this.#clearCache();
      entry = {
        documentFrequency:
          this.#db.getValue<number>("SELECT total(size) FROM postings WHERE term = ?", term) ?? 0,
        mergedEnd: 1,
      };
      this.#frequencyCache.set(term, entry);
      this.#cachedCount += ENTRY_COST;
    }
    entry.documentFrequency += this.#buffer.listPostings(term, entry.mergedEnd).length;
    entry.mergedEnd = this.#buffer.end;
    return entry.documentFrequency;
  }

  flush(): void {
    this.#applyRemovals();
    // Sorted, so that the table's index is traversed once.
    for (const term of this.#buffer.listTerms().sort()) {
      const lastBlock =
        this.#buffer.end > BULK_FLUSH_THRESHOLD ? undefined : this.#findBlock(Number.MAX_SAFE_INTEGER, term);
      const partialBlock = lastBlock && lastBlock.docs.length < BLOCK_SIZE * 4 ? lastBlock : undefined;
      if (partialBlock) this.#db.run("DELETE FROM postings WHERE rowid = ?", partialBlock.id);
      const buffered = this.#buffer.listPostings(term);
      const postings = partialBlock
        ? concatenatePostings([toPostings(partialBlock.docs), buffered])
        : new Uint32Array(buffered);
      for (let offset = 0; offset < postings.length; offset += BLOCK_SIZE) {
        const block = postings.subarray(offset, offset + BLOCK_SIZE);
        this.#db.run(
          "INSERT INTO postings VALUES (?, ?, ?, ?)",
          term,
          (block[0] ?? 0) >>> COUNT_BITS,
          block.length,
          toBytes(block),
        );
      }
    }
    this.#buffer = this.#createBuffer();
    this.#clearCache();
  }

  *iterateBlocks(): Iterable<[term: string, postings: Uint32Array]> {
    this.flush();
    for (const { term, docs } of this.#db.iterate<{ term: string; docs: Uint8Array }>(
      "SELECT term, docs FROM postings",
    )) {
      yield [term, toPostings(docs)];
    }
  }

  #createBuffer(): PostingBuffer {
    return new PostingBuffer((term) => this.#vocabulary.add(term));
  }

  #findBlock(doc: number, term: string): Block | undefined {
    return this.#db.get<Block>(
      "SELECT rowid AS id, first, docs FROM postings WHERE term = ? AND first <= ? ORDER BY first DESC LIMIT 1",
      term,
      doc,
    );
  }

  /** Removals are deferred until the next read, so that forgetting many notes rewrites each block once. */
  #applyRemovals(): void {
    if (this.#pendingRemovals.size === 0) return;
    for (const [term, docs] of this.#pendingRemovals) {
      this.#cache.delete(term);
      this.#frequencyCache.delete(term);
      const removedDocs = new Set(docs);
      const shouldKeep = (posting: number) => !removedDocs.has(posting >>> COUNT_BITS);
      let processedFrom = Number.POSITIVE_INFINITY;
      for (const doc of docs.sort((a, b) => b - a)) {
        const block = doc < processedFrom ? this.#findBlock(doc, term) : undefined;
        if (!block) continue;
        processedFrom = block.first;
        const remaining = toPostings(block.docs).filter(shouldKeep);
        if (remaining.length === 0) this.#db.run("DELETE FROM postings WHERE rowid = ?", block.id);
        else
          this.#db.run(
            "UPDATE postings SET size = ?, docs = ? WHERE rowid = ?",
            remaining.length,
            toBytes(remaining),
            block.id,
          );
      }
      if (this.#buffer.retainMatching(term, shouldKeep)) continue;
      if (!this.#db.getValue("SELECT 1 FROM postings WHERE term = ?", term)) this.#vocabulary.remove(term);
    }
    this.#pendingRemovals.clear();
  }

  #loadList(term: string): CachedPostingList {
    if (this.#cachedCount > MAX_CACHED) this.#clearCache();
    const blocks = this.#db
      .getColumn<Uint8Array>("SELECT docs FROM postings WHERE term = ? ORDER BY first", term)
      .map(toPostings);
    const postings = blocks.length > 1 ? concatenatePostings(blocks) : (blocks[0] ?? EMPTY_POSTINGS);
    const entry = { postings, occurrences: sumTermFrequencies(postings), mergedEnd: 1 };
    this.#cache.set(term, entry);
    this.#cachedCount += postings.length + ENTRY_COST;
    return entry;
  }

  #clearCache(): void {
    this.#cache.clear();
    this.#frequencyCache.clear();
    this.#cachedCount = 0;
  }
}
