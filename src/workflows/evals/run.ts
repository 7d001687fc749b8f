/** Operations that run jobs from the user's files. None is an MCP tool: an agent must use a preview. */
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import {
  buildTasksRequest,
  candidateFields,
  definePathField,
  defineRepeatsField,
  dir,
  evaluator,
  jobId,
  parallel,
  resolveEvalPath,
  taskFields,
} from "./fields.ts";
import { measureReliability } from "./gate/index.ts";
import type { JobRequest } from "./job.ts";
import {
  buildJobRow,
  deleteJobEvidence,
  endJob,
  executeJob,
  getJobStatus,
  JobDirectory,
  launchJob,
  readJobResults,
  readJobRow,
  readTrialEvidence,
} from "./jobs/index.ts";
import { prepareCalibration, prepareExperiment } from "./tasks/index.ts";

const MAX_DISAGREEMENTS = 50;
const jobInput = z.strictObject({ job: jobId.describe("The job") });

export const runEval = defineOperation({
  description: "Run a snapshot of a candidate on a dataset, and score it.",
  input: z.strictObject({
    ...taskFields.shape,
    detach: z.boolean().optional().describe("Run in a background process"),
  }),
  library: "evalRun",
  cli: { path: "eval run", section: "Worklog", example: "harbor eval run --repeats 3 --name baseline" },
  async run(input, context) {
    const request = buildTasksRequest(input, context);
    const id = await launchJob(request, await prepareExperiment(request, context.log), context, input.detach);
    return { data: [await readJobRow(id, context)] };
  },
});

export const runQuickEval = defineOperation({
  description: "Check that the candidate starts and answers. It gives no score.",
  input: z.strictObject({
    instruction: z
      .string()
      .trim()
      .min(1)
      .max(16_000)
      .default("Reply with OK.")
      .describe("The instruction to send"),
    ...candidateFields,
  }),
  library: "evalQuick",
  cli: {
    path: "eval quick",
    section: "Worklog",
    arguments: "[instruction]",
    example: 'harbor eval quick "Say hello"',
  },
  async run({ instruction, dir, candidate, model }, context) {
    const request: JobRequest<"quick"> = {
      kind: "quick",
      instruction,
      model,
      docker: false,
      repeats: 1,
      parallel: 1,
      candidate: resolveEvalPath(context, dir, "candidate", candidate),
    };
    const results = await readJobResults(
      await launchJob(request, await prepareExperiment(request, context.log), context),
      context,
    );
    const row = buildJobRow(results, context);
    if (row.wiring === "ok") return { data: [row] };
    const message =
      (results.trials[0] && readTrialEvidence(context.home, results.trials[0])?.problem) ??
      "The job was stopped";
    const hint = `"harbor eval show ${row.id} --trial 1" shows the candidate's output.`;
    return { data: [row], errors: [{ code: "upstream_error", message, hint }] };
  },
});

export const runMetaEval = defineOperation({
  description: "Score an evaluator against independent ground truth.",
  input: z.strictObject({
    dir,
    evaluator,
    truth: definePathField("Label file (default: dir/ground-truth.yaml)"),
    repeats: defineRepeatsField(3),
    parallel,
  }),
  library: "evalMeta",
  cli: { path: "eval meta", section: "Worklog", example: "harbor eval meta --repeats 3" },
  async run({ dir, evaluator, truth, repeats, parallel }, context) {
    const request: JobRequest<"meta"> = {
      kind: "meta",
      repeats,
      parallel,
      evaluator: resolveEvalPath(context, dir, "evaluator", evaluator),
      truth: resolveEvalPath(context, dir, "ground-truth.yaml", truth),
    };
    const preparedJob = await prepareCalibration(request, context.log);
    const { job, trials } = await readJobResults(await launchJob(request, preparedJob, context), context);
    const { disagreements, ...statistics } = measureReliability(preparedJob.truth, trials, repeats);
    const disagreementFields = {
      disagreed: disagreements.length,
      disagreements: disagreements.slice(0, MAX_DISAGREEMENTS),
    };
    const hint = `These are the first disagreements. The SQL view eval_scores has every score of ${job.id}.`;
    return {
      data: [
        {
          job: job.id,
          evaluator: job.evaluator,
          source: preparedJob.truth.source.kind,
          ...statistics,
          ...disagreementFields,
        },
      ],
      meta: disagreements.length > MAX_DISAGREEMENTS ? { hint } : {},
    };
  },
});

async function requireUnfinishedJob(id: string, context: Context) {
  const { job } = await readJobResults(id, context);
  if (job.status !== "running")
    throw new HarborError("conflict", `${id} has already ended with status ${job.status}`);
}

export const resumeEval = defineOperation({
  description: "Run the remaining trials of an interrupted job.",
  input: jobInput,
  library: "evalResume",
  cli: {
    path: "eval resume",
    section: "Worklog",
    arguments: "<job>",
    example: "harbor eval resume job_4k2x9q7w1m3b",
  },
  async run({ job }, context) {
    await requireUnfinishedJob(job, context);
    await executeJob(job, context);
    return { data: [await readJobRow(job, context)] };
  },
});

export const cancelEval = defineOperation({
  description: "Stop a job, keeping its finished trials.",
  input: jobInput,
  library: "evalCancel",
  cli: {
    path: "eval cancel",
    section: "Worklog",
    arguments: "<job>",
    example: "harbor eval cancel job_4k2x9q7w1m3b",
  },
  async run({ job }, context) {
    await requireUnfinishedJob(job, context);
    const jobDirectory = new JobDirectory(context.home, job);
    jobDirectory.writeMarker("stop");
    if (!jobDirectory.isLocked) await endJob(job, { status: "cancelled" }, context);
    return { data: [await readJobRow(job, context)] };
  },
});

export const pruneEvalEvidence = defineOperation({
  description: "Delete a job's evidence, keeping its scores.",
  input: jobInput,
  library: "evalPrune",
  cli: {
    path: "eval prune",
    section: "Worklog",
    arguments: "<job>",
    example: "harbor eval prune job_4k2x9q7w1m3b",
  },
  async run({ job: id }, context) {
    const { job, trials } = await readJobResults(id, context);
    if (getJobStatus(job, context) === "running")
      throw new HarborError("conflict", `${id} is running`, `Run "harbor eval cancel ${id}" first.`);
    const pruned = trials.filter((trial) => readTrialEvidence(context.home, trial)).length;
    deleteJobEvidence(context.home, id);
    await new JobDirectory(context.home, id).removeStaleTempDirectory();
    return { data: [{ id, pruned }] };
  },
});
