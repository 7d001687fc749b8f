/** Proposes the next change from a job's findings. Calls no model and affects no score. */
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { REWARD } from "../../../schemas/eval-files.ts";
import { isAgentFailure, type Trial } from "../../../schemas/evals.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { formatCount, truncateText } from "../../platform/text/index.ts";
import { jobId, RESULT_PERMISSION } from "./fields.ts";
import { computeJobMetrics, getOwnValue, type JobResults } from "./gate/index.ts";
import { readJobResults, readTrialEvidence } from "./jobs/index.ts";
import { UNTRUSTED_HINT } from "./results.ts";

const MIN_SCORED_RATIO = 0.6;
const MAX_CITED_TRIALS = 5;
const MAX_LISTED_TRIALS = 100;

interface Target {
  subject: string;
  root_cause: string;
  expected_metric_effect: string;
  mutation_surface: string;
  affected: Trial[];
}

const CANDIDATE_SURFACE = "One thing in the candidate: its prompt, its code or its model";

/** Returns the most common failure outcome. It takes priority, since scores are unreliable while trials fail. */
function findMostCommonFailure({ job, trials }: JobResults): Target | undefined {
  const failed = trials.filter(({ outcome }) => outcome !== "scored" && outcome !== "unscored");
  const [affected = []] = [...Map.groupBy(failed, ({ outcome }) => outcome).values()].sort(
    (a, b) => b.length - a.length,
  );
  const outcome = affected[0]?.outcome;
  if (!outcome || job.kind === "sessions") return undefined;
  return {
    affected,
    subject: outcome,
    root_cause: `${affected.length} of ${formatCount(trials.length, "trial")} ended as ${outcome}`,
    expected_metric_effect: "These trials get a score",
    mutation_surface: isAgentFailure(outcome)
      ? CANDIDATE_SURFACE
      : "The environment or the evaluator, and then a new baseline",
  };
}

function findWeakestCriterion({ job, trials }: JobResults): Target | undefined {
  const scored = trials.filter(({ outcome }) => outcome === "scored");
  if (scored.length === 0 || scored.length < trials.length * MIN_SCORED_RATIO)
    throw new HarborError(
      "refused",
      `Only ${scored.length} of ${job.id}'s ${trials.length} trials have a score; a proposal requires ${MIN_SCORED_RATIO * 100}%`,
    );
  // Metrics outside 0 to 1 are costs or counts, for which lower may be better.
  const ratioMetrics = Object.entries(computeJobMetrics(scored)).filter(([name]) =>
    scored.map(({ metrics }) => getOwnValue(metrics, name) ?? 0).every((value) => value >= 0 && value <= 1),
  );
  const criteria = ratioMetrics.filter(([name]) => name !== REWARD);
  const [weakest] = (criteria.length > 0 ? criteria : ratioMetrics).sort(
    ([, a], [, b]) => (a ?? 1) - (b ?? 1),
  );
  if (!weakest || weakest[1] === 1) return undefined;
  const [subject, mean] = weakest;
  const getScore = ({ metrics }: Trial) => getOwnValue(metrics, subject) ?? 1;
  return {
    subject,
    affected: scored.filter((trial) => getScore(trial) < 1).sort((a, b) => getScore(a) - getScore(b)),
    root_cause: `${subject} is the weakest score, at ${mean}`,
    expected_metric_effect: `${subject} rises above ${mean}`,
    mutation_surface:
      job.kind === "sessions" ? "One instruction, skill or setting of the agent" : CANDIDATE_SURFACE,
  };
}

export const proposeEvalChange = defineOperation({
  description: "Propose the next change to try, with its evidence.",
  permission: RESULT_PERMISSION,
  input: z.strictObject({ job: jobId.describe("The job") }),
  library: "evalPropose",
  cli: {
    path: "eval propose",
    section: "Worklog",
    arguments: "<job>",
    example: "harbor eval propose job_4k2x9q7w1m3b",
  },
  async run({ job: id }, context) {
    const results = await readJobResults(id, context);
    const { kind, repeats } = results.job;
    if (kind !== "tasks" && kind !== "sessions")
      throw new HarborError("refused", `${id} is a ${kind} job; a proposal requires a tasks or sessions job`);
    const target = findMostCommonFailure(results) ?? findWeakestCriterion(results);
    if (!target) return { data: [], meta: { hint: "No score is below 1. Add harder tasks." } };
    const { affected, subject, ...hypothesis } = target;
    const evidence_refs = affected.slice(0, MAX_CITED_TRIALS).map((trial) => {
      const { criteria, problem, log, output } = readTrialEvidence(context.home, trial) ?? {
        problem: "The evidence was changed or deleted",
      };
      const finding = criteria?.find((criterion) => criterion.id === subject);
      const reason = truncateText(finding?.reason ?? problem ?? (log || `It answered: ${output}`), 400);
      return {
        trial: trial.trial,
        task: trial.task,
        reason,
        recommendation: truncateText(finding?.recommendation ?? "", 400),
      };
    });
    const row = {
      job: id,
      subject,
      ...hypothesis,
      evidence_refs,
      affected_trials: affected.slice(0, MAX_LISTED_TRIALS).map(({ trial }) => trial),
      forbidden_surface: "The tasks, the evaluator and the policy, between a baseline and its comparison",
      guardrails: Object.keys(computeJobMetrics(results.trials)).filter((name) => name !== subject),
      rollback_condition: "The gate says REJECT",
      next_experiment:
        kind === "tasks"
          ? `harbor eval run --repeats ${repeats}, then harbor eval compare ${id} <new job>`
          : `harbor eval regress ${id} ${affected[0]?.trial}, then run a baseline`,
    };
    return { data: [row], meta: { hint: UNTRUSTED_HINT } };
  },
});
