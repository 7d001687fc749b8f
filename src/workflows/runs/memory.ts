/** Integrates a run with shared memory: reads the context brief, writes notes and updates the worklog. */
import { hash } from "node:crypto";
import { getTaskBlock, type Run, type Task } from "../../../projections/runs/index.ts";
import { type Context, parseInput } from "../../core/operation/index.ts";
import { getContextBrief as brief, frameBrief } from "../../memory/brief/index.ts";
import { rememberNote } from "../../memory/notes/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { syncFeatureStatus } from "../worklog/index.ts";

const MAX_NOTES = 5;

/** The id is deterministic, so a crash between the run event and the feature event cannot create a duplicate. */
export const getTaskFeatureId = (run: Run, task: Task): string | undefined =>
  run.is_trial || task.is_complete || !(task.base || run.calls.some((call) => call.task === task.id))
    ? undefined
    : `feat_${hash("sha256", `${run.id} ${task.id}`, "hex").slice(0, 12)}`;

function getFeatureStatus(task: Task, isBlocked: boolean): "shipped" | "verified" | "blocked" | "active" {
  if (task.status === "COMPLETE") return "shipped";
  if (task.merge) return "verified";
  return isBlocked ? "blocked" : "active";
}

export async function syncTaskFeature(run: Run, task: Task, context: Context): Promise<void> {
  const id = getTaskFeatureId(run, task);
  if (!id) return;
  const { project, repo, branch } = run;
  const note = getTaskBlock(run, task)?.reason;
  const status = getFeatureStatus(task, Boolean(note));
  const title = truncateText(`${task.id}: ${task.title}`, 500);
  await syncFeatureStatus({ id, project, repo, branch, title, status, note, commit: task.merge }, context);
}

/** Returns the output of `harbor context` for the run's repository. */
export async function buildRunBrief(run: Run, context: Context): Promise<string> {
  if (run.is_trial) return "";
  const { data, meta = {} } = await brief.run(parseInput(brief.input, {}), context);
  return frameBrief({ data, meta, errors: [] });
}

/** Idempotent, because `remember` skips duplicate notes. */
export async function rememberLessons(
  run: Run,
  task: Task,
  lessons: string[],
  context: Context,
): Promise<void> {
  for (const note of run.is_trial ? [] : [...new Set(lessons)].slice(-MAX_NOTES))
    await rememberNote.run(
      parseInput(rememberNote.input, { topic: task.id, note: truncateText(note, 2000) }),
      context,
    );
}
