/** Input fields shared by the evaluation operations. */
import path from "node:path";
import * as z from "zod";
import { name } from "../../../schemas/fields.ts";
import type { Context } from "../../core/operation/index.ts";
import type { JobRequest } from "./job.ts";

export const jobId = z
  .string()
  .trim()
  .regex(/^job_[a-z0-9]{12}$/, "must be a job id such as job_4k2x9q7w1m3b");
export const trialNumber = z.int().min(1);
export const definePathField = (description: string) => z.string().min(1).optional().describe(description);

export const dir = z.string().min(1).default("evals").describe("Evaluation directory");
export const dataset = definePathField("Task directory (default: dir/dataset)");
export const evaluator = definePathField("Evaluator directory (default: dir/evaluator)");
export const defineRepeatsField = (defaultValue: number) =>
  z.int().min(1).max(100).default(defaultValue).describe("Trials of each task");
export const parallel = z.int().min(1).max(32).default(2).describe("Concurrent trials");

export const candidateFields = {
  dir,
  candidate: definePathField("Candidate directory (default: dir/candidate)"),
  model: name.optional().describe("Overrides the candidate's model"),
};

export const taskFields = z.object({
  ...candidateFields,
  dataset,
  evaluator,
  docker: z.boolean().default(false).describe("Run each trial in a container"),
  repeats: defineRepeatsField(1),
  parallel,
  name: name.optional().describe("Job name"),
});

/** Resolves `override`, or else `dir/defaultName`, against the caller's working directory. */
export const resolveEvalPath = (
  { caller }: Context,
  dir: string,
  defaultName: string,
  override?: string,
): string => path.resolve(caller.workingDirectory, override ?? path.join(dir, defaultName));

export function buildTasksRequest(input: z.output<typeof taskFields>, context: Context): JobRequest<"tasks"> {
  const { dir, model, docker, repeats, parallel, name } = input;
  const resolvePart = (part: "dataset" | "candidate" | "evaluator") =>
    resolveEvalPath(context, dir, part, input[part]);
  const paths = {
    dataset: resolvePart("dataset"),
    candidate: resolvePart("candidate"),
    evaluator: resolvePart("evaluator"),
  };
  return { kind: "tasks", ...paths, model, docker, repeats, parallel, name };
}

export const RESULT_PERMISSION = { name: "harbor_eval_result", effect: "reads" } as const;

/** Denies every role: a job runs programs and sends text to a judge, which no role rule can restrict. */
export const getDenialReason = (): string =>
  "may not preview or start an evaluation; it needs a caller without a role";
