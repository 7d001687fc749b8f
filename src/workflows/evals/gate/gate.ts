/** Decides whether a candidate job improves on a baseline job. A pure function of both jobs and a policy. */
import type { Job } from "../../../../projections/evals.ts";
import { type GatePolicy, REWARD } from "../../../../schemas/eval-files.ts";
import { isAgentFailure, type Trial } from "../../../../schemas/evals.ts";
import { formatCount } from "../../../platform/text/index.ts";
import { computeDigest } from "../digest.ts";
import { computeJobMean, computeJobMetrics, computeTrialMean, groupTrialsByTask } from "./metrics.ts";
import { computeMean, computePairedInterval, EPSILON, roundScore } from "./statistics.ts";

export interface JobResults {
  job: Job;
  trials: Trial[];
}

export interface TaskPair {
  task: string;
  baseline: number | null;
  candidate: number | null;
  /** Positive means better, regardless of the metric's direction. */
  gain: number | null;
}

/** Maps each reason code to its failure message, or to a falsy value if the check passed. */
type Checks = Record<string, string | false | undefined>;

const listFailedChecks = (checks: Checks) =>
  Object.entries(checks).flatMap(([code, message]) => (message ? { code, message } : []));

const formatNameList = (intro: string, names: string[]) =>
  names.length > 0 && `${intro}: ${names.slice(0, 10).join(", ")}${names.length > 10 ? ", …" : ""}`;

function checkComparability(baselineJob: Job, candidateJob: Job): Checks {
  const listJobIds = (predicate: (job: Job) => boolean) =>
    [baselineJob, candidateJob].filter(predicate).map(({ id }) => id);
  const otherKind = formatNameList(
    "Not a job of fixed tasks",
    listJobIds(({ kind }) => kind !== "tasks"),
  );
  if (otherKind) return { UNSUPPORTED_JOB_KIND_FOR_PROMOTION: otherKind };
  const describeMismatch = (label: string, getValue: (job: Job) => unknown) =>
    getValue(baselineJob) !== getValue(candidateJob) &&
    `The jobs differ in ${label}: ${getValue(baselineJob)} and ${getValue(candidateJob)}`;
  return {
    JOB_INCOMPLETE: formatNameList(
      "Not completed",
      listJobIds(({ status }) => status !== "completed"),
    ),
    DATASET_MISMATCH: describeMismatch("tasks", (job) => job.dataset?.digest),
    EVALUATOR_MISMATCH: describeMismatch("evaluator", (job) => job.evaluator?.digest),
    EXECUTION_ENVIRONMENT_MISMATCH: describeMismatch("environment", (job) => job.environment),
    REPEATS_MISMATCH: describeMismatch("repeats", (job) => job.repeats),
    CANDIDATE_PRODUCT_MISMATCH: describeMismatch("candidate id", (job) => job.candidate?.id),
  };
}

function buildTaskPairs(
  baselineRun: JobResults,
  candidateRun: JobResults,
  metric: string,
  policy: GatePolicy,
): TaskPair[] {
  const [baselineTrials, candidateTrials] = [
    groupTrialsByTask(baselineRun.trials),
    groupTrialsByTask(candidateRun.trials),
  ];
  const direction =
    (metric === policy.primary_metric && policy.primary_direction) || policy.metric_directions[metric];
  const sign = direction === "minimize" ? -1 : 1;
  const componentMetrics = (metric === REWARD && baselineRun.job.criteria) || [metric];
  return baselineRun.job.tasks.map((task) => {
    const sides = [baselineTrials, candidateTrials].map((trials) => trials.get(task) ?? []);
    // An abstention on a weak criterion raises a trial's reward, and must not count as a gain.
    const sharedComponents = componentMetrics.filter((component) =>
      sides.every((trials) => computeTrialMean(trials, component) !== null),
    );
    const [baseline = null, candidate = null] = sides.map((trials) =>
      computeMean(
        (sharedComponents.length > 0 ? sharedComponents : componentMetrics).flatMap(
          (component) => computeTrialMean(trials, component) ?? [],
        ),
      ),
    );
    const gain =
      sharedComponents.length === 0 || baseline === null || candidate === null
        ? null
        : sign * (candidate - baseline);
    return { task, baseline, candidate, gain };
  });
}

const listGains = (pairs: TaskPair[]) => pairs.flatMap(({ gain }) => gain ?? []);

function checkGuardrails(baselineRun: JobResults, candidateRun: JobResults, policy: GatePolicy): Checks {
  const listBoundViolations = (bounds: Record<string, number>, sign: number) =>
    Object.entries(bounds).flatMap(([metric, bound]) => {
      const value = computeJobMean(candidateRun.trials, metric);
      return value !== null && sign * (value - bound) >= -EPSILON
        ? []
        : `${metric} (${roundScore(value) ?? "absent"})`;
    });
  const filterGuardedMetrics = (predicate: (gain: number | null) => boolean) =>
    policy.non_regression.filter((metric) =>
      predicate(computeMean(listGains(buildTaskPairs(baselineRun, candidateRun, metric, policy)))),
    );
  return {
    METRIC_MINIMUM_FAILED: formatNameList("Below the minimum", listBoundViolations(policy.minimums, 1)),
    METRIC_MAXIMUM_FAILED: formatNameList("Above the maximum", listBoundViolations(policy.maximums, -1)),
    NON_REGRESSION_METRIC_MISSING: formatNameList(
      "Not in both jobs",
      filterGuardedMetrics((gain) => gain === null),
    ),
    NON_REGRESSION_FAILED: formatNameList(
      "Worse by more than the tolerance",
      filterGuardedMetrics((gain) => gain !== null && gain < -policy.non_regression_tolerance - EPSILON),
    ),
  };
}

/** Lists tasks with more or fewer failures, so that failing a hard task is no gain and fixing a crash is no loss. */
function compareFailures(baselineRun: JobResults, candidateRun: JobResults, metric: string) {
  const [baselineTrials, candidateTrials] = [
    groupTrialsByTask(baselineRun.trials),
    groupTrialsByTask(candidateRun.trials),
  ];
  const countUnscored = (trials: Trial[] = []) =>
    trials.filter(
      (trial) => trial.outcome !== "infrastructure_error" && computeTrialMean([trial], metric) === null,
    ).length;
  const countCrashes = (trials: Trial[] = []) =>
    trials.filter(({ outcome }) => isAgentFailure(outcome)).length;
  const hasIncreased = (countTrials: typeof countUnscored, task: string) =>
    countTrials(candidateTrials.get(task)) > countTrials(baselineTrials.get(task));
  return {
    new_failures: baselineRun.job.tasks.filter(
      (task) => hasIncreased(countUnscored, task) || hasIncreased(countCrashes, task),
    ),
    fixed_failures: baselineRun.job.tasks.filter(
      (task) => countCrashes(candidateTrials.get(task)) < countCrashes(baselineTrials.get(task)),
    ),
  };
}

function compareScores(baselineRun: JobResults, candidateRun: JobResults, policy: GatePolicy) {
  const { primary_metric: metric, min_improvement, min_tasks, confidence } = policy;
  const pairs = buildTaskPairs(baselineRun, candidateRun, metric, policy);
  const gains = listGains(pairs);
  const gain = computeMean(gains);
  const interval = computePairedInterval(gains, confidence);
  const { new_failures, fixed_failures } = compareFailures(baselineRun, candidateRun, metric);
  const coveredCount = pairs.filter(
    (pair) => pair.gain !== null || (pair.candidate !== null && fixed_failures.includes(pair.task)),
  ).length;
  const checks: Checks = {
    CANDIDATE_DIGEST_UNCHANGED:
      baselineRun.job.candidate?.digest === candidateRun.job.candidate?.digest &&
      "Both jobs ran the same candidate and model",
    PRIMARY_METRIC_MISSING: gain === null && `No task has ${metric} in both jobs`,
    TOO_FEW_TASKS:
      (gains.length < min_tasks || !interval) &&
      `${formatCount(gains.length, "paired task")} cannot meet min_tasks ${min_tasks} and confidence ${confidence}`,
    TRIAL_COVERAGE_INCOMPLETE:
      coveredCount / pairs.length < policy.min_coverage - EPSILON &&
      `Only ${coveredCount} of ${pairs.length} tasks were scored in both jobs`,
    NEW_FAILURES_PRESENT:
      new_failures.length > policy.max_new_failures &&
      formatNameList("More trials without a score", new_failures),
    PRIMARY_METRIC_BELOW_DELTA:
      gain !== null &&
      gain < min_improvement - EPSILON &&
      `The gain in ${metric} is ${roundScore(gain)}, below ${min_improvement}`,
    IMPROVEMENT_NOT_SIGNIFICANT:
      interval !== null &&
      interval[0] <= EPSILON &&
      `The interval of the gain starts at ${roundScore(interval[0])}, so it may be noise or a tie`,
    ...checkGuardrails(baselineRun, candidateRun, policy),
  };
  return { checks, pairs, gain, interval, new_failures, fixed_failures };
}

export function evaluateGate(baselineRun: JobResults, candidateRun: JobResults, policy: GatePolicy) {
  const mismatches = listFailedChecks(checkComparability(baselineRun.job, candidateRun.job));
  const comparison = mismatches.length === 0 ? compareScores(baselineRun, candidateRun, policy) : undefined;
  const reasons = comparison ? listFailedChecks(comparison.checks) : mismatches;
  const pairs = comparison?.pairs ?? [];
  const summarizeJob = ({ job, trials }: JobResults) => ({
    job: job.id,
    ...job.candidate,
    metrics: computeJobMetrics(trials),
  });
  return {
    decision: reasons.length === 0 ? ("PROMOTE" as const) : ("REJECT" as const),
    comparable: comparison !== undefined,
    reasons,
    metric: policy.primary_metric,
    gain: roundScore(comparison?.gain ?? null),
    interval: comparison?.interval?.map(roundScore) ?? null,
    confidence: policy.confidence,
    improved: listGains(pairs).filter((gain) => gain > EPSILON).length,
    regressed: listGains(pairs).filter((gain) => gain < -EPSILON).length,
    new_failures: comparison?.new_failures ?? [],
    fixed_failures: comparison?.fixed_failures ?? [],
    baseline: summarizeJob(baselineRun),
    candidate: summarizeJob(candidateRun),
    policy_digest: computeDigest("policy", policy),
    /** Sorted by ascending gain, unscored tasks first. */
    pairs: pairs
      .map(({ task, baseline, candidate, gain }) => ({
        task,
        baseline: roundScore(baseline),
        candidate: roundScore(candidate),
        gain: roundScore(gain),
      }))
      .sort((a, b) => (a.gain ?? -Number.MAX_VALUE) - (b.gain ?? -Number.MAX_VALUE)),
  };
}
