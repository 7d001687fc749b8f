export { evaluateGate, type JobResults } from "./gate.ts";
export { computeJobMetrics, getOwnValue } from "./metrics.ts";
export { measureReliability } from "./reliability.ts";
export { computeMean, computePairedInterval, computeSum, roundScore } from "./statistics.ts";
