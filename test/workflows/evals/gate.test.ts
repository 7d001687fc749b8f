import { expect, test } from "vitest";
import { policyFile, truthFile } from "../../../schemas/eval-files.ts";
import { evaluateGate } from "../../../src/workflows/evals/gate/gate.ts";
import { measureReliability } from "../../../src/workflows/evals/gate/reliability.ts";
import { computePairedInterval } from "../../../src/workflows/evals/gate/statistics.ts";
import { createJobResults, decideGate, measurePromotionRate } from "./simulation.ts";

const repeatValue = (value, count = 8) => Array(count).fill(value);
const listReasonCodes = (...args) => decideGate(...args).reasons.map(({ code }) => code);

test("an equal, noisy candidate is promoted at most 5% of the time, and a much better one mostly", () => {
  for (const design of [
    { tasks: 6, repeats: 1, scores: "continuous" },
    { tasks: 10, repeats: 3, scores: "binary" },
    { tasks: 20, repeats: 1, scores: "continuous" },
  ])
    expect(measurePromotionRate({ ...design, edge: 0, rounds: 400 })).toBeLessThanOrEqual(0.05);
  expect(
    measurePromotionRate({ tasks: 20, repeats: 5, scores: "binary", edge: 0.3, rounds: 50 }),
  ).toBeGreaterThan(0.8);
});

test("the interval is that of the sign-flip test on Darwin's fifteen pairs of plants", () => {
  const [low, high] = computePairedInterval(
    [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48],
    0.95,
  );
  // All 32,767 subsets give -0.17 and 41.
  expect(Math.abs(low + 0.17)).toBeLessThan(2);
  expect(Math.abs(high - 41)).toBeLessThan(2);
  expect(computePairedInterval([1, 2, 3, 4, 5, 6], 0.95)).toEqual([1, 6]);
});

test.for([
  ["a gain of exactly the minimum", repeatValue(0.6), repeatValue(0.7), { min_improvement: 0.1 }, []],
  ["a tie", repeatValue(0.5), repeatValue(0.5), {}, ["IMPROVEMENT_NOT_SIGNIFICANT"]],
  ["one lucky task", repeatValue(0), [1, ...repeatValue(0, 7)], {}, ["IMPROVEMENT_NOT_SIGNIFICANT"]],
  [
    "a loss",
    repeatValue(1),
    repeatValue(0.5),
    {},
    ["PRIMARY_METRIC_BELOW_DELTA", "IMPROVEMENT_NOT_SIGNIFICANT"],
  ],
  [
    "a decrease in a minimized metric",
    repeatValue(1),
    repeatValue(0.5),
    { primary_direction: "minimize" },
    [],
  ],
  [
    "an increase in a metric that metric_directions minimizes",
    repeatValue(0.5),
    repeatValue(1),
    { metric_directions: { reward: "minimize" } },
    ["PRIMARY_METRIC_BELOW_DELTA", "IMPROVEMENT_NOT_SIGNIFICANT"],
  ],
  [
    "a guarded primary metric",
    repeatValue(1),
    repeatValue(0.5),
    { primary_direction: "minimize", non_regression: ["reward"] },
    [],
  ],
  ["five tasks", repeatValue(0, 5), repeatValue(1, 5), { min_tasks: 1 }, ["TOO_FEW_TASKS"]],
  ["a fixed crash", [...repeatValue(0, 6), "agent_failed", "timeout"], repeatValue(1), {}, []],
  ["only fixed crashes", repeatValue("timeout"), repeatValue(0), { primary_metric: "completion" }, []],
  [
    "a crash that hides a hard task",
    repeatValue(0),
    [...repeatValue(1, 7), "timeout"],
    {},
    ["NEW_FAILURES_PRESENT"],
  ],
  ["one infrastructure error", repeatValue(0), [...repeatValue(1, 7), "infrastructure_error"], {}, []],
  [
    "many infrastructure errors",
    repeatValue(0, 12),
    [...repeatValue(1), ...repeatValue("infrastructure_error", 4)],
    {},
    ["TRIAL_COVERAGE_INCOMPLETE"],
  ],
  [
    "a guarded metric that worsens",
    repeatValue({ reward: 0, cost: 1 }),
    repeatValue({ reward: 1, cost: 2 }),
    {
      non_regression: ["cost", "absent"],
      metric_directions: { cost: "minimize" },
      maximums: { cost: 1.5 },
      minimums: { absent: 0 },
    },
    [
      "METRIC_MINIMUM_FAILED",
      "METRIC_MAXIMUM_FAILED",
      "NON_REGRESSION_METRIC_MISSING",
      "NON_REGRESSION_FAILED",
    ],
  ],
])("the gate on %s", ([, before, after, policy, expected]) => {
  expect(listReasonCodes(before, after, policy)).toEqual(expected);
});

test.for([
  [{ kind: "sessions" }, "UNSUPPORTED_JOB_KIND_FOR_PROMOTION"],
  [{ status: "cancelled" }, "JOB_INCOMPLETE"],
  [{ dataset: { digest: "other" } }, "DATASET_MISMATCH"],
  [{ evaluator: { digest: "other" } }, "EVALUATOR_MISMATCH"],
  [{ environment: "docker" }, "EXECUTION_ENVIRONMENT_MISMATCH"],
  [{ repeats: 2 }, "REPEATS_MISMATCH"],
  [{ candidate: { id: "other" } }, "CANDIDATE_PRODUCT_MISMATCH"],
  [{ candidate: { id: "c", digest: "old" } }, "CANDIDATE_DIGEST_UNCHANGED"],
])("a better job with %j is rejected as %s", ([change, code]) => {
  expect(listReasonCodes(repeatValue(0), repeatValue(1), {}, change)).toEqual([code]);
});

test("reliability gives partial credit for a partly detected failure, and no ESF without a bad case", () => {
  const measureLabels = (labels, observed) => {
    const cases = labels.map((q, index) => ({
      id: `c${index}`,
      instruction: "i",
      output: "o",
      labels: { q },
    }));
    const source = { kind: "programmatic", description: "made up", independent: true };
    const trials = observed.flatMap((scores, index) =>
      scores.map((q) => ({ task: `c${index}`, metrics: { q } })),
    );
    return measureReliability(truthFile.parse({ id: "t", source, cases }), trials, 2);
  };
  expect(
    measureLabels(
      [1, 0],
      [
        [1, 1],
        [0, 0.5],
      ],
    ),
  ).toMatchObject({
    weighted_penalty_recall: 0.75,
    normal_pass_rate: 1,
    esf: 0.789474,
    sce: 0.125,
    rcr: 0.5,
    reliable: false,
    disagreements: [{ case: "c1", truth: 0, observed: 0.5 }],
  });
  expect(measureLabels([1], [[1, 1]])).toMatchObject({ esf: null, reliable: false });
});

test("a criterion may be called valueOf", () => {
  const cases = [0, 1].map((label) => ({ id: `c${label}`, labels: { valueOf: label }, weights: {} }));
  const trials = cases.map(({ id, labels }) => ({ task: id, repeat: 1, metrics: labels }));
  expect(measureReliability({ cases, thresholds: {} }, trials, 1)).toMatchObject({ esf: 1, sce: 0 });
});

test("a judge that abstains on the candidate's weak criterion gives it no gain", () => {
  const createJob = (digest, metrics) =>
    createJobResults(digest, repeatValue(metrics), { criteria: ["a", "b", "c"] });
  const baseline = createJob("old", { reward: 0.666667, a: 1, b: 1, c: 0 });
  const compareWithBaseline = (metrics) =>
    evaluateGate(baseline, createJob("new", metrics), policyFile.parse({}));
  expect(compareWithBaseline({ reward: 1, a: 1, b: 1 })).toMatchObject({ decision: "REJECT", gain: 0 });
  expect(compareWithBaseline({ reward: 0.75, a: 1, b: 0.5 })).toMatchObject({
    decision: "REJECT",
    gain: -0.25,
  });
  expect(compareWithBaseline({ reward: 1, a: 1, b: 1, c: 1 })).toMatchObject({
    decision: "PROMOTE",
    gain: 0.333333,
  });
});
