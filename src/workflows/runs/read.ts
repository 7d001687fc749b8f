/** Read operations on runs. None calls a model or requires the repository. */

import fs from "node:fs";
import path from "node:path";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import { type Run, runsView } from "../../../projections/runs/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { stampToMillis } from "../../../schemas/event.ts";
import { asOf, definePagingFields, name } from "../../../schemas/fields.ts";
import {
  type Context,
  defineOperation,
  estimateTokenBytes,
  measureJsonBytes,
  paginateRows,
  RESERVED_BYTES,
  type Reply,
} from "../../core/operation/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { EvidenceStore } from "../../storage/results/index.ts";
import { CONTEXT_TOOL } from "../worklog/index.ts";
import {
  filePathField,
  repositoryInput,
  requireTask,
  resolveRepository,
  resolveRun,
  runInput,
  taskPaging,
} from "./fields.ts";
import { buildRunReview, type Review, truncateReview } from "./review.ts";
import { buildRunStatus, describeRunEvent, RUN_STATUSES, toRunRow, toTaskRow } from "./rows.ts";

const RECENT_EVENT_COUNT = 8;

const htmlField = filePathField.optional().describe("Write the full review to this file, as one HTML page");
const getLiveHome = ({ as_of }: { as_of?: string | undefined }, context: Context) =>
  as_of ? undefined : context.log.home;

async function listRunEvents({ id }: Run, context: Context, at?: string) {
  return (await context.read(runsView, at)).stateMachine.listEntries(id).flatMap((entry) => {
    const text = !entry.void && describeRunEvent(entry);
    return text ? { at: formatIsoTime(stampToMillis(entry.stamp)), type: entry.type, text } : [];
  });
}

async function writePage(review: Review, target: string, context: Context) {
  const outputPath = path.resolve(context.caller.workingDirectory, target);
  const directory = path.dirname(outputPath);
  if (!fs.existsSync(directory)) throw new HarborError("not_found", `html: directory ${directory} not found`);
  await writeFileAtomic(outputPath, await (await import("./review-page.ts")).renderReviewPage(review));
  return { file: outputPath };
}

/** Returns the repository root to filter runs by, or undefined to list the runs of every repository. */
async function resolveRepositoryFilter(
  input: z.output<typeof repositoryInput> & { all?: boolean | undefined },
  context: Context,
): Promise<string | undefined> {
  if (input.all) return undefined;
  const { root } = input.repo ? await resolveRepository(input, context) : await context.getWorkspace();
  return root;
}

export const listRuns = defineOperation({
  description: "List the runs, newest first.",
  input: repositoryInput.extend({
    all: z.boolean().optional().describe("List the runs of every repository"),
    status: z.enum(RUN_STATUSES).optional().describe("Only this status"),
    ...definePagingFields(50),
    ...asOf,
  }),
  permission: CONTEXT_TOOL,
  library: "runList",
  web: "runs",
  cli: { path: "run list", section: "Worklog", example: "harbor run list --status paused" },
  async run(input, context) {
    const runs = await context.read(runsView, input.as_of);
    const root = await resolveRepositoryFilter(input, context);
    const rows = [];
    for (const id of runs.iterateIds(root)) {
      const run = runs.stateMachine.getState(id);
      const row = run && toRunRow(run, getLiveHome(input, context));
      if (row && (input.status ?? row.status) === row.status) rows.push(row);
      if (rows.length > input.offset + input.limit) break;
    }
    return paginateRows(rows.slice(input.offset), input);
  },
});

export const getRunStatus = defineOperation({
  description: "Show a run's tasks, usage and last events.",
  input: runInput.extend({ ...taskPaging, ...asOf }),
  permission: CONTEXT_TOOL,
  library: "runStatus",
  web: "run",
  cli: { path: "run status", section: "Worklog", example: "harbor run status" },
  async run(input, context) {
    const run = await resolveRun(input, context);
    const fullStatus = buildRunStatus(run, getLiveHome(input, context));
    const { data: tasks, meta } = paginateRows(fullStatus.tasks.slice(input.offset), input);
    return {
      data: [
        {
          ...fullStatus,
          tasks,
          events: (await listRunEvents(run, context, input.as_of)).slice(-RECENT_EVENT_COUNT),
        },
      ],
      meta,
    };
  },
});

export const listRunQuestions = defineOperation({
  description: "List the questions that block a run's tasks.",
  input: runInput,
  permission: CONTEXT_TOOL,
  library: "runQuestions",
  cli: { path: "run questions", section: "Worklog", example: "harbor run questions" },
  async run(input, context) {
    const run = await resolveRun(input, context);
    return {
      data: run.tasks.flatMap((task) =>
        toTaskRow(run, task).open_questions.map((question) => ({ task: task.id, ...question })),
      ),
    };
  },
});

export const getRunReport = defineOperation({
  description: "Show the full record of a run: its tasks, every call and every event.",
  input: runInput.extend({ html: htmlField }),
  library: "runReport",
  cli: { path: "run report", section: "Worklog", example: "harbor run report" },
  async run(input, context) {
    const { home } = context.log;
    const run = await resolveRun(input, context);
    const calls = run.calls.map((call) => ({
      ...call,
      started_at: formatIsoTime(call.started_at),
      ended_at: call.ended_at ? formatIsoTime(call.ended_at) : null,
    }));
    const meta = input.html
      ? await writePage(buildRunReview(run, run.tasks, home, new EvidenceStore(home)), input.html, context)
      : undefined;
    return {
      data: [{ ...buildRunStatus(run, home), calls, events: await listRunEvents(run, context) }],
      ...(meta && { meta }),
    };
  },
});

const reviewInput = runInput.extend({
  task: name.optional().describe("Only this task"),
  ...taskPaging,
  ...asOf,
});

async function loadReview(input: z.output<typeof reviewInput>, context: Context): Promise<Review> {
  const run = await resolveRun(input, context);
  const tasks = input.task ? [requireTask(run.tasks, input.task)] : run.tasks;
  return buildRunReview(run, tasks, getLiveHome(input, context), new EvidenceStore(context.log.home));
}

type ReviewReply = Reply<Review, { hint?: string; file?: string }>;

/** Fits the review to `budget`: truncates long texts first, and paginates the tasks only if that is not enough. */
function fitReviewToBudget(fullReview: Review, input: z.output<typeof reviewInput>): ReviewReply {
  const pageReview = {
    ...fullReview,
    tasks: fullReview.tasks.slice(input.offset, input.offset + input.limit + 1),
  };
  const { review, truncatedCount } = truncateReview(
    pageReview,
    estimateTokenBytes(input.budget) - RESERVED_BYTES,
  );
  const budget = input.budget - measureJsonBytes({ ...review, tasks: [] }) / 4;
  const { data: tasks, meta } = paginateRows(review.tasks, { ...input, budget });
  const hint = [
    meta.hint,
    truncatedCount > 0 &&
      "Long texts were truncated; raise the budget, specify one task, or write the page with html.",
  ].filter(Boolean);
  return {
    data: [{ ...review, tasks }],
    meta: { ...meta, ...(hint.length > 0 && { hint: hint.join(" ") }) },
  };
}

/** `run review` without the `html` input, so that the web app cannot write files. */
export const getRunEvidence = defineOperation({
  description: "Show the commands, evidence and diffs of a run's tasks.",
  input: reviewInput,
  permission: CONTEXT_TOOL,
  getDenialReason: (role) =>
    role.rules.notes
      ? "has note rules, and a run's agents may quote any note"
      : role.getToolDenialReason(CONTEXT_TOOL),
  web: "runEvidence",
  run: async (input, context) => fitReviewToBudget(await loadReview(input, context), input),
});

export const reviewRun = defineOperation({
  description: getRunEvidence.description,
  input: reviewInput.extend({ html: htmlField }),
  library: "runReview",
  cli: { path: "run review", section: "Worklog", example: "harbor run review --html review.html" },
  async run(input, context): Promise<ReviewReply> {
    const fullReview = await loadReview(input, context);
    const reply = fitReviewToBudget(fullReview, input);
    return input.html ? { ...reply, meta: await writePage(fullReview, input.html, context) } : reply;
  },
});
