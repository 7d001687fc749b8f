import { createHash } from "node:crypto";

/** Floating-point tolerance: 0.7 - 0.6 must compare equal to 0.1. */
export const EPSILON = 1e-9;
const MAX_EXHAUSTIVE_SIZE = 11;
const SAMPLED_SUBSET_COUNT = 2 ** MAX_EXHAUSTIVE_SIZE - 1;

export const computeSum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
export const computeMean = (values: number[]): number | null =>
  values.length > 0 ? computeSum(values) / values.length : null;
export const roundScore = (value: number | null): number | null => value && Math.round(value * 1e6) / 1e6 + 0;

/** Returns sorted means of all subsets, or of a deterministic pseudo-random sample above `MAX_EXHAUSTIVE_SIZE` values. */
function computeSubsetMeans(values: number[]): Float64Array {
  const size = values.length;
  const isExhaustive = size <= MAX_EXHAUSTIVE_SIZE;
  const bytesPerSubset = Math.ceil(size / 8);
  const bits = createHash("shake256", {
    outputLength: isExhaustive ? 1 : bytesPerSubset * SAMPLED_SUBSET_COUNT,
  }).digest();
  const means: number[] = [];
  for (let subset = 0; subset < (isExhaustive ? 2 ** size - 1 : SAMPLED_SUBSET_COUNT); subset++) {
    let [total, count] = [0, 0];
    for (let index = 0; index < size; index++) {
      const source = isExhaustive
        ? (subset + 1) >> index
        : (bits[subset * bytesPerSubset + (index >> 3)] ?? 0) >> (index & 7);
      total += (source & 1) * (values[index] ?? 0);
      count += source & 1;
    }
    if (count > 0) means.push(total / count);
  }
  return Float64Array.from(means).sort();
}

/**
 * Returns the confidence interval of the paired sign-flip test: the gains that it cannot reject lie between two
 * order statistics of the subset means. Equal candidates give symmetric `differences`, so it is valid for any task
 * count and score distribution. Returns null if there are too few `differences` for `confidence`.
 */
export function computePairedInterval(differences: number[], confidence: number): [number, number] | null {
  const means = computeSubsetMeans(differences);
  const rank = Math.floor(((means.length + 1) * (1 - confidence)) / 2 + EPSILON);
  const [low, high] = [means[rank - 1], means[means.length - rank]];
  return low === undefined || high === undefined ? null : [low, high];
}
