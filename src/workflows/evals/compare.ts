import fs from "node:fs";
import * as z from "zod";
import { type GatePolicy, policyFile } from "../../../schemas/eval-files.ts";
import { definePagingFields } from "../../../schemas/fields.ts";
import { type Context, defineOperation, measureJsonBytes, paginateRows } from "../../core/operation/index.ts";
import { definePathField, dir, jobId, resolveEvalPath } from "./fields.ts";
import { evaluateGate } from "./gate/index.ts";
import { readJobResults } from "./jobs/index.ts";
import { readYaml } from "./tasks/index.ts";

export const policyFields = z.object({
  dir,
  policy: definePathField("Gate policy file (default: dir/policy.yaml)"),
});

/** Loads the gate policy. An explicit `policy` or `dir` must exist; only the default path may be absent. */
export async function loadPolicy({ dir, policy }: z.output<typeof policyFields>, context: Context) {
  const file = resolveEvalPath(context, dir, "policy.yaml", policy);
  const isDirectoryMissing = dir !== "evals" && !fs.existsSync(resolveEvalPath(context, dir, "."));
  const mustReadFile = policy !== undefined || isDirectoryMissing || fs.existsSync(file);
  const rules: GatePolicy = mustReadFile ? await readYaml(file, policyFile) : policyFile.parse({});
  return { rules, source: mustReadFile ? file : "default" };
}

export const compareEvalJobs = defineOperation({
  description:
    "Test whether a candidate job is significantly better than a baseline. Only recommends; deploys nothing.",
  mcp: {
    name: "harbor_eval_compare",
    group: "eval",
    position: 5,
    effect: "reads",
    unlisted: ["limit", "budget"],
  },
  input: z.strictObject({
    baseline: jobId.describe("The job before the change"),
    candidate: jobId.describe("The job after it"),
    ...policyFields.shape,
    ...definePagingFields(100),
  }),
  library: "evalCompare",
  web: "evalCompare",
  cli: {
    path: "eval compare",
    section: "Worklog",
    arguments: "<baseline> <candidate>",
    example: "harbor eval compare job_4k2x9q7w1m3b job_5d0c8e6a2f1z",
  },
  async run(input, context) {
    if (input.policy !== undefined || input.dir !== "evals")
      context.role.throwIfDenied(
        context.role.isOwner ? undefined : "may not set the policy or dir parameter",
      );
    const { rules, source } = await loadPolicy(input, context);
    const { pairs, ...report } = evaluateGate(
      await readJobResults(input.baseline, context),
      await readJobResults(input.candidate, context),
      rules,
    );
    const { data, meta } = paginateRows(pairs.slice(input.offset), {
      ...input,
      budget: input.budget - measureJsonBytes(report) / 4,
    });
    const message = `These jobs cannot be compared: ${report.reasons.map(({ code }) => code).join(", ")}`;
    const hint = "Run both jobs to completion with the same dataset, evaluator, environment and repeats.";
    return {
      data: [{ ...report, policy: source, pairs: data }],
      meta,
      errors: report.comparable ? [] : [{ code: "refused", message, hint }],
    };
  },
});
