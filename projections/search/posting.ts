/** A posting is 32 bits: the document number, then six bits of term frequency. */
export const COUNT_BITS = 6;
export const MAX_COUNT = (1 << COUNT_BITS) - 1;

export function sumTermFrequencies(postings: Uint32Array): number {
  let sum = 0;
  for (let index = 0; index < postings.length; index++) sum += (postings[index] ?? 0) & MAX_COUNT;
  return sum;
}

/** Returns the term frequency of `doc` in the sorted `postings`, or 0. */
export function getTermFrequency(postings: Uint32Array, doc: number): number {
  let low = 0;
  for (let high = postings.length; low < high;) {
    const middle = (low + high) >>> 1;
    if ((postings[middle] ?? 0) >>> COUNT_BITS < doc) low = middle + 1;
    else high = middle;
  }
  const posting = low < postings.length ? (postings[low] ?? 0) : 0;
  return posting >>> COUNT_BITS === doc ? posting & MAX_COUNT : 0;
}
