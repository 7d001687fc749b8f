/** A token is estimated as four bytes of the reply's JSON. */
export const estimateTokenBytes = (tokens: number): number => tokens * 4;

export const measureJsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** Reserved for the envelope and its `meta`. */
export const RESERVED_BYTES = 260;

export interface PageMeta {
  /** The `offset` of the next page. Absent on the last page. */
  next_offset?: number;
  hint?: string;
}

/** Returns up to `limit` rows that fit `budget`, and at least one. Pass `limit + 1` rows to detect a next page. */
export function paginateRows<Row>(
  rows: Row[],
  { limit, offset, budget }: { limit: number; offset: number; budget: number },
): { data: Row[]; meta: PageMeta } {
  let remainingBytes = estimateTokenBytes(budget) - RESERVED_BYTES;
  const data: Row[] = [];
  for (const row of rows.slice(0, limit)) {
    remainingBytes -= measureJsonBytes(row) + 1;
    if (remainingBytes < 0 && data.length > 0) break;
    data.push(row);
  }
  if (data.length === rows.length) return { data, meta: {} };
  const nextOffset = offset + data.length;
  const cause = data.length < limit ? "The budget is used up; raise it or" : "There is more;";
  return { data, meta: { next_offset: nextOffset, hint: `${cause} repeat with offset ${nextOffset}.` } };
}

export type Measure = (value: unknown) => number;

/** Returns the longest slice from `start` whose JSON fits in `bytes`, without splitting a surrogate pair. */
export function sliceWithinBytes(
  text: string,
  start: number,
  bytes: number,
  measure: Measure = measureJsonBytes,
): string {
  let slice = text.slice(start, start + bytes);
  for (let size = measure(slice); size > bytes && slice.length > 2; size = measure(slice)) {
    slice = slice.slice(0, Math.max(2, Math.floor((slice.length * bytes) / size)));
  }
  return slice.replace(/[\ud800-\udbff]$/, "");
}

/** Returns the `limit + 1` items after `offset` that satisfy `predicate`, and stops iterating there. */
export function collectPageItems<Item>(
  items: Iterable<Item>,
  { offset, limit }: { offset: number; limit: number },
  predicate: (item: Item) => boolean = () => true,
): Item[] {
  const matches: Item[] = [];
  for (const item of items) if (predicate(item) && matches.push(item) > offset + limit) break;
  return matches.slice(offset);
}
