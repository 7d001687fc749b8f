/**
 * The preview, approve and start operations. Any caller of the preview gets a token, but starting requires
 * the user's approval, so the approve operation is not exposed as an MCP tool.
 */
import fs from "node:fs";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { AGENTS } from "../../../schemas/eval-files.ts";
import { name, time } from "../../../schemas/fields.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";
import { formatIsoTime, parseTime } from "../../platform/text/index.ts";
import { sha256 } from "./digest.ts";
import { buildTasksRequest, getDenialReason, taskFields } from "./fields.ts";
import type { JobRequest, PreparedJob } from "./job.ts";
import {
  commitJobStart,
  createJobPlan,
  executeJob,
  JobDirectory,
  preparePlannedJob,
  readJobRow,
  readJobs,
  removeExpiredJobs,
  spawnJobProcess,
} from "./jobs/index.ts";
import { createEvalScrubber } from "./privacy.ts";
import { resolveCommandPaths } from "./programs.ts";
import { prepareExperiment } from "./tasks/index.ts";
import { findSessions, prepareDiagnosis } from "./transcripts/index.ts";

const LIFETIME_MS = 15 * 60_000;

const tokenInput = z.strictObject({
  token: z
    .string()
    .trim()
    .regex(/^hev_[a-z0-9]{24}$/, "must be a preview token, which starts with hev_")
    .describe("From the preview"),
});

export const sessionFields = z.object({
  limit: z.int().min(1).max(10).default(3).describe("Maximum sessions"),
  all: z.boolean().default(false).describe("Sessions of every project"),
  since: time.optional().describe("Only sessions active since"),
  judge: z.enum(AGENTS).optional().describe("Judge agent (default: the newest session's)"),
  judge_model: name.optional().describe("The judge's model"),
  judge_command: z
    .string()
    .trim()
    .min(1)
    .max(2000)
    .optional()
    .describe("A program that reads a prompt and prints a reply"),
  name: taskFields.shape.name,
});

/** Derives the job id from `token`, so that a token can start only one job. */
const deriveJobId = (token: string) => `job_${sha256(token).slice(0, 12)}`;

const buildPreviewRow = (
  token: string,
  { kind }: JobRequest,
  preparedJob: PreparedJob,
  expiresAt: number,
  { log }: Context,
) => ({
  token,
  kind,
  expires_at: formatIsoTime(expiresAt),
  ...preparedJob.terms,
  keeps: `Redacted evidence in ${log.home}, on this device only, until "harbor eval prune".`,
});

export type Preview = ReturnType<typeof buildPreviewRow>;

async function sampleSessions(input: z.output<typeof sessionFields>, context: Context) {
  const { limit, judge_model: model } = input;
  const command = input.judge_command
    ? resolveCommandPaths(input.judge_command, context.caller.workingDirectory)
    : undefined;
  const now = context.now();
  const scrub = await createEvalScrubber(context.log);
  // Transcripts record real paths, and on macOS even /tmp is a symbolic link.
  const projectRoot =
    (await context.getWorkspace()).root ?? fs.realpathSync.native(context.caller.workingDirectory);
  const directory = input.all ? undefined : projectRoot;
  const since = input.since ? await parseTime(input.since, "since", now, "start") : undefined;
  const { transcripts, scan } = await findSessions(
    { directory, since, limit, now, currentSessionId: context.caller.session },
    scrub,
  );
  if (!transcripts[0]) {
    const reasons = Object.entries(scan.excluded).map(([reason, count]) => `${count} ${reason}`);
    throw new HarborError(
      "not_found",
      `No finished Claude Code or Codex session found${reasons.length > 0 ? ` (excluded: ${reasons.join(", ")})` : ""}`,
      directory && "Use --all to search the sessions of every project.",
    );
  }
  const defaultAgent = transcripts[0].client === "codex" ? "codex" : "claude";
  const request: JobRequest<"sessions"> = {
    kind: "sessions",
    name: input.name,
    repeats: 1,
    parallel: 3,
    sources: transcripts.map(({ client, file }) => ({ client, file })),
    judge: { agent: input.judge ?? (command ? undefined : defaultAgent), command, model },
  };
  return { request, work: prepareDiagnosis(request, transcripts, scrub), scan };
}

async function planTasks(input: z.output<typeof taskFields>, context: Context) {
  const request = buildTasksRequest(input, context);
  return { request, work: await prepareExperiment(request, context.log), scan: undefined };
}

export const previewEval = defineOperation({
  description:
    "Preview an evaluation of past sessions or of fixed tasks: what would run, be sent and cost. Runs nothing.",
  mcp: {
    name: "harbor_eval_preview",
    group: "eval",
    position: 1,
    effect: "adds",
    unlisted: ["dataset", "evaluator", "parallel", "judge_command"],
  },
  getDenialReason,
  input: z.strictObject({
    kind: z.enum(["sessions", "tasks"]).default("sessions").describe("What to evaluate"),
    ...sessionFields.shape,
    ...taskFields.shape,
  }),
  library: "evalPreview",
  async run(input, context) {
    const { home } = context.log;
    const {
      request,
      work: preparedJob,
      scan,
    } = await (input.kind === "tasks" ? planTasks : sampleSessions)(input, context);
    await removeExpiredJobs(context);
    const [token, expires_at] = [`hev_${createRandomId(24)}`, context.now() + LIFETIME_MS];
    new JobDirectory(home, deriveJobId(token)).savePlan({
      ...createJobPlan(request, preparedJob),
      expires_at,
    });
    const hint = `Nothing has run. To allow it, the user runs in a terminal: harbor eval approve ${token}`;
    return {
      data: [buildPreviewRow(token, request, preparedJob, expires_at, context)],
      meta: { scan, hint },
    };
  },
});

function requirePendingPreview(token: string, context: Context) {
  const jobDirectory = new JobDirectory(context.home, deriveJobId(token));
  const plan = jobDirectory.readPlan();
  if (plan?.expires_at && context.now() <= plan.expires_at)
    return { jobDirectory, plan, expiresAt: plan.expires_at };
  throw new HarborError(
    "not_found",
    "The preview token is unknown, already used or older than 15 minutes",
    "Create a new preview.",
  );
}

export const reviewEvalPreview = defineOperation({
  description: "Show a preview again, after rereading its files.",
  input: tokenInput,
  async run({ token }, context) {
    const { plan, expiresAt } = requirePendingPreview(token, context);
    return {
      data: [
        buildPreviewRow(token, plan.request, await preparePlannedJob(plan, context.log), expiresAt, context),
      ],
    };
  },
});

export const approveEval = defineOperation({
  description: "Approve a previewed evaluation. Requires an interactive terminal.",
  input: tokenInput,
  library: "evalApprove",
  cli: {
    path: "eval approve",
    section: "Worklog",
    arguments: "<token>",
    example: "harbor eval approve hev_7w1m3b5d4k2x9q0c8e6a2f1z",
  },
  async run({ token }, context) {
    requirePendingPreview(token, context).jobDirectory.writeMarker("approved");
    return { data: [{ token, approved: true }] };
  },
});

export const startEval = defineOperation({
  description: "Start a previewed evaluation in the background, once the user has approved it.",
  mcp: { name: "harbor_eval_run", group: "eval", position: 2, effect: "varies" },
  getDenialReason,
  input: tokenInput,
  library: "evalStart",
  cli: {
    path: "eval start",
    section: "Worklog",
    arguments: "<token>",
    example: "harbor eval start hev_7w1m3b5d4k2x9q0c8e6a2f1z",
  },
  run: ({ token }, context) =>
    context.withLock(token, async () => {
      const id = deriveJobId(token);
      if (!(await readJobs(context)).stateMachine.getState(id)) {
        const { jobDirectory, plan } = requirePendingPreview(token, context);
        if (!jobDirectory.hasFile("approved"))
          throw new HarborError(
            "refused",
            "The user has not approved this evaluation",
            `Ask the user to run in their own terminal: harbor eval approve ${token}`,
          );
        const preparedJob = await preparePlannedJob(plan, context.log);
        if (await commitJobStart(id, plan, preparedJob, context))
          await (context.resources.canSpawnProcesses
            ? spawnJobProcess(id, context)
            : executeJob(id, context, preparedJob));
      }
      return { data: [await readJobRow(id, context)] };
    }),
});
