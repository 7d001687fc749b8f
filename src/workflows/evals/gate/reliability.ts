/** Measures an evaluator's agreement with held-out labels and its consistency across repeats. */
import type { Truth } from "../../../../schemas/eval-files.ts";
import type { Trial } from "../../../../schemas/evals.ts";
import { getOwnValue, groupTrialsByTask } from "./metrics.ts";
import { computeMean, computeSum, EPSILON, roundScore } from "./statistics.ts";

export interface Observation {
  case: string;
  repeat: number;
  criterion: string;
  truth: number;
  observed: number;
  weight: number;
}

const computeWeightedMean = (observations: Observation[], getCredit: (observation: Observation) => number) =>
  observations.length > 0
    ? computeSum(observations.map((observation) => observation.weight * getCredit(observation))) /
      computeSum(observations.map(({ weight }) => weight))
    : null;

const computeMeanAbsoluteError = (observations: Observation[]) =>
  computeMean(observations.map(({ truth, observed }) => Math.abs(observed - truth)));

export function measureReliability({ cases, thresholds }: Truth, trials: Trial[], repeats: number) {
  const trialsByCase = groupTrialsByTask(trials);
  const allObservations = cases.flatMap(({ id, labels, weights }) =>
    (trialsByCase.get(id) ?? []).flatMap(({ repeat, metrics }) =>
      Object.entries(labels).flatMap(([criterion, truth]): Observation[] => {
        const observed = getOwnValue(metrics, criterion);
        const weight = getOwnValue(weights, criterion) ?? 1;
        return observed === undefined ? [] : [{ case: id, repeat, criterion, truth, observed, weight }];
      }),
    ),
  );
  // Partial credit: scoring 0.5 where the label is 0 detects half of the penalty.
  const recall = computeWeightedMean(
    allObservations.filter(({ truth }) => truth < 1),
    ({ truth, observed }) => Math.min(1, (1 - observed) / (1 - truth)),
  );
  const passRate = computeWeightedMean(
    allObservations.filter(({ truth }) => truth === 1),
    ({ observed }) => Number(observed === 1),
  );
  const esf =
    recall === null || passRate === null ? null : (5 * recall * passRate) / (4 * passRate + recall || 1);
  const sce = computeMeanAbsoluteError(allObservations);
  const rcr = computeMean(
    [
      ...Map.groupBy(
        allObservations,
        (observation) => `${observation.case} ${observation.criterion}`,
      ).values(),
    ]
      .filter(({ length }) => length > 1)
      .map((group) => Number(new Set(group.map(({ observed }) => observed)).size === 1)),
  );
  const coverage =
    allObservations.length / (repeats * computeSum(cases.map(({ labels }) => Object.keys(labels).length)));
  const reasons = [
    esf === null && "ESF needs both good and bad cases to be scored",
    esf !== null && esf < thresholds.min_esf - EPSILON && `ESF is below ${thresholds.min_esf}`,
    sce !== null && sce > thresholds.max_sce + EPSILON && `SCE is above ${thresholds.max_sce}`,
    rcr === null && "RCR needs a case to be scored twice",
    rcr !== null && rcr < thresholds.min_rcr - EPSILON && `RCR is below ${thresholds.min_rcr}`,
    coverage < 1 && "Some labels got no score",
  ].filter((reason) => reason !== false);
  return {
    reliable: reasons.length === 0,
    reasons,
    esf: roundScore(esf),
    sce: roundScore(sce),
    rcr: roundScore(rcr),
    coverage: roundScore(coverage),
    weighted_penalty_recall: roundScore(recall),
    normal_pass_rate: roundScore(passRate),
    criterion_sce: Object.fromEntries(
      [...Map.groupBy(allObservations, ({ criterion }) => criterion)].map(([id, observations]) => [
        id,
        roundScore(computeMeanAbsoluteError(observations)),
      ]),
    ),
    disagreements: allObservations.filter(({ truth, observed }) => truth !== observed),
  };
}
