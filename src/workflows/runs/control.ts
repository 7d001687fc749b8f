/** Operations with which the user controls a run. None calls a model. */
import * as z from "zod";
import type { Run } from "../../../projections/runs/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import { OUTCOMES } from "../../../schemas/runs.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { requireTask, resolveRun, runInput, taskInput } from "./fields.ts";
import { getRunLockHolder, withRunLock } from "./lock.ts";
import { recordRunEvent } from "./record.ts";
import { toRunRow, toTaskRow } from "./rows.ts";
import { assertOutsideRun } from "./start.ts";
import { Worktrees } from "./worktrees.ts";

const textField = z.string().trim().min(1).max(10_000);

const buildTaskRows = (run: Run, task: string) => [
  { run_id: run.id, ...toTaskRow(run, requireTask(run.tasks, task)) },
];
const createResumeHint = ({ id }: Run) => ({
  hint: `If the run is not running, "harbor run resume --run ${id}" resumes it.`,
});

export const stopRun = defineOperation({
  description: "Ask a run to pause. Calls in progress finish, and no new one starts.",
  input: runInput,
  library: "runStop",
  cli: { path: "run stop", section: "Worklog", example: "harbor run stop" },
  async run(input, context) {
    const { home } = context.log;
    const run = await resolveRun(input, context);
    if (run.status !== "unfinished" || !getRunLockHolder(home, run.id))
      return { data: [toRunRow(run, home)], meta: { hint: "It was not running." } };
    const hint = "The run will pause when the calls in progress have finished.";
    return {
      data: [toRunRow(await recordRunEvent("run.stop_requested", { run: run.id }, context), home)],
      meta: { hint },
    };
  },
});

export const retryTask = defineOperation({
  description: "Clear a task's block, its counts of failures and its session. Its work and usage stay.",
  input: taskInput,
  library: "runRetry",
  cli: { path: "run retry", section: "Worklog", example: "harbor run retry --task API-7" },
  async run(input, context) {
    assertOutsideRun();
    const { id: run, tasks } = await resolveRun(input, context);
    const { id: task } = requireTask(tasks, input.task);
    const updatedRun = await recordRunEvent("run.task_retried", { run, task }, context);
    return { data: buildTaskRows(updatedRun, task), meta: createResumeHint(updatedRun) };
  },
});

export const answerTaskQuestion = defineOperation({
  description: "Answer a question that blocks a task.",
  input: taskInput.extend({ question: name.describe("Such as Q-1"), text: textField.describe("The answer") }),
  library: "runAnswer",
  cli: {
    path: "run answer",
    section: "Worklog",
    example: 'harbor run answer --task API-7 --question Q-1 --text "Use 401"',
  },
  async run(input, context) {
    assertOutsideRun();
    const { id: run, tasks } = await resolveRun(input, context);
    const { id: task, agreement } = requireTask(tasks, input.task);
    const question = Object.keys(agreement.questions).find(
      (id) => id.toLowerCase() === input.question.toLowerCase(),
    );
    if (!question)
      throw new HarborError(
        "not_found",
        `question: ${task} has no question ${input.question}`,
        '"harbor run questions" lists them.',
      );
    const updatedRun = await recordRunEvent(
      "run.task_answered",
      { run, task, question, answer: input.text },
      context,
    );
    return { data: buildTaskRows(updatedRun, task), meta: createResumeHint(updatedRun) };
  },
});

export const recordTaskFeedback = defineOperation({
  description: "Record your own verdict on a task's checkpoint. It changes nothing else.",
  input: taskInput.extend({
    outcome: z.enum(OUTCOMES).describe("Your verdict"),
    minutes: z.number().min(0).max(1e6).describe("How long your review took"),
    note: textField.optional().describe("Why"),
  }),
  library: "runFeedback",
  cli: {
    path: "run feedback",
    section: "Worklog",
    example: "harbor run feedback --task API-7 --outcome accepted --minutes 5",
  },
  async run({ outcome, minutes, note, ...input }, context) {
    assertOutsideRun();
    const { id: run, tasks } = await resolveRun(input, context);
    const { id: task } = requireTask(tasks, input.task);
    return {
      data: buildTaskRows(
        await recordRunEvent("run.task_rated", { run, task, outcome, minutes, note }, context),
        task,
      ),
    };
  },
});

export const removeRunWorktrees = defineOperation({
  description:
    "Remove a run's worktrees, with any edits since the last checkpoint. Branches and evidence stay.",
  input: runInput,
  library: "runCleanup",
  cli: { path: "run cleanup", section: "Worklog", example: "harbor run cleanup" },
  async run(input, context) {
    const { id, repo } = await resolveRun(input, context);
    const worktrees = new Worktrees(repo, id);
    return withRunLock(context.log.home, id, async () => {
      const names = await worktrees.listNames();
      for (const worktreeName of names) await worktrees.remove(worktreeName);
      return { data: names.map((worktreeName) => ({ removed: worktrees.getPath(worktreeName) })) };
    });
  },
});
