/** Validates an evaluator's reply and converts it to a trial result. */
import * as z from "zod";
import { type Criterion, REWARD, score } from "../../../schemas/eval-files.ts";
import type { Outcome } from "../../../schemas/evals.ts";
import { extractJson } from "../agent-cli/index.ts";
import { computeMean, roundScore } from "./gate/index.ts";

export interface Step {
  /** The id that a judge cites. */
  ref: string;
  role: "user" | "assistant" | "tool";
  text: string;
  result?: string;
  failed?: boolean;
}

const findingSchema = z.object({
  id: z.string(),
  status: z.enum(["scored", "not-applicable", "insufficient-evidence", "evaluation-error"]).default("scored"),
  score: score.nullable().default(null),
  reason: z.string().trim().min(1),
  recommendation: z.string().nullish(),
  evidence_refs: z
    .array(z.string())
    .max(300)
    .nullish()
    .transform((refs) => refs ?? []),
});

const verdictSchema = z.object({ criteria: z.array(findingSchema) });

export type Finding = z.infer<typeof findingSchema>;

/** A trial before it is committed. All fields except `outcome` and `metrics` are stored as evidence. */
export interface TrialResult {
  outcome: Outcome;
  metrics?: Record<string, number>;
  problem?: string;
  instruction?: string | undefined;
  output?: string;
  /** Program output other than the answer. */
  log?: string;
  criteria?: Finding[];
  steps?: Step[];
  omitted_steps?: number;
}

function findVerdictProblem(
  findings: Finding[],
  criteria: Criterion[],
  citableRefs?: string[],
): string | undefined {
  const formatIds = (items: { id: string }[]) =>
    items
      .map(({ id }) => id)
      .sort()
      .join(", ");
  if (formatIds(findings) !== formatIds(criteria))
    return `does not have exactly the criteria ${formatIds(criteria)}`;
  for (const { id, status, score, evidence_refs } of findings) {
    if ((status === "scored") !== (score !== null))
      return `has status ${status} but score ${score} for ${id}`;
    if (citableRefs && status === "scored" && !evidence_refs.some((ref) => citableRefs.includes(ref)))
      return `cites nothing in the record for ${id}`;
  }
  return undefined;
}

/** If `citableRefs` is set, each score must cite at least one of them. */
export function readVerdict(reply: string, criteria: Criterion[], citableRefs?: string[]): TrialResult {
  const findings = extractJson(reply, verdictSchema)?.criteria;
  const problem = findings
    ? findVerdictProblem(findings, criteria, citableRefs)
    : "does not match the verdict schema";
  if (problem || !findings)
    return { outcome: "invalid_verdict", problem: `The evaluator's reply ${problem}`, log: reply };
  if (findings.some(({ status }) => status === "evaluation-error"))
    return { outcome: "evaluator_failed", problem: "The evaluator reported an error", criteria: findings };
  const scores = findings.flatMap(({ id, score }) => (score === null ? [] : [[id, score] as const]));
  const applicableCount = findings.filter(({ status }) => status !== "not-applicable").length;
  const reward = roundScore(computeMean(scores.map(([, score]) => score)));
  return reward === null || scores.length * 2 <= applicableCount
    ? { outcome: "unscored", problem: "There was too little evidence to score it", criteria: findings }
    : { outcome: "scored", metrics: { [REWARD]: reward, ...Object.fromEntries(scores) }, criteria: findings };
}
