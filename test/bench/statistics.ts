export function getPercentile(values: number[], fraction: number): number {
  const value = [...values].sort((a, b) => a - b)[Math.ceil(values.length * fraction) - 1];
  if (value === undefined)
    throw new Error(`Cannot compute percentile ${fraction} of ${values.length} samples`);
  return value;
}

export function getMedian(values: number[]): number {
  return getPercentile(values, 0.5);
}

export function getMean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
