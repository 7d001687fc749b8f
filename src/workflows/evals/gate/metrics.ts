import { COMPLETION } from "../../../../schemas/eval-files.ts";
import { isAgentFailure, type Trial } from "../../../../schemas/evals.ts";
import { computeMean, roundScore } from "./statistics.ts";

/** Reads an own property only, since a metric may have an inherited name such as "valueOf". */
export const getOwnValue = <Value>(byName: Record<string, Value>, name: string): Value | undefined =>
  Object.hasOwn(byName, name) ? byName[name] : undefined;

function listMetricValues({ outcome, metrics }: Trial, metric: string): number[] {
  if (metric === COMPLETION)
    return outcome === "infrastructure_error" ? [] : [Number(!isAgentFailure(outcome))];
  return [getOwnValue(metrics, metric) ?? []].flat();
}

export const groupTrialsByTask = (trials: Trial[]): Map<string, Trial[]> =>
  Map.groupBy(trials, ({ task }) => task);

/** Returns the mean over the trials that have `metric`, or null if none has. */
export const computeTrialMean = (trials: Trial[], metric: string): number | null =>
  computeMean(trials.flatMap((trial) => listMetricValues(trial, metric)));

/** Returns the mean of per-task means, so each task has equal weight regardless of its scored repeats. */
export const computeJobMean = (trials: Trial[], metric: string): number | null =>
  computeMean(
    [...groupTrialsByTask(trials).values()].flatMap((repeats) => computeTrialMean(repeats, metric) ?? []),
  );

export function computeJobMetrics(trials: Trial[]): Record<string, number | null> {
  const names = new Set(trials.flatMap(({ metrics }) => Object.keys(metrics)));
  return Object.fromEntries([...names].map((name) => [name, roundScore(computeJobMean(trials, name))]));
}
