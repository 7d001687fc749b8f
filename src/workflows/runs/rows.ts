/** Converts runs, tasks and events to reply rows. */

import {
  type Call,
  getTaskBlock,
  listOpenQuestions,
  type Run,
  type Task,
} from "../../../projections/runs/index.ts";
import type { TaskStatus } from "../../../schemas/runs.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { getRunLockHolder } from "./lock.ts";
import { getTaskFeatureId } from "./memory.ts";

export const RUN_STATUSES = [
  "running",
  "interrupted",
  "unfinished",
  "paused",
  "blocked",
  "complete",
] as const;

export const sumCalls = (calls: Call[], getValue: (call: Call) => number | null | undefined) =>
  calls.reduce((total, call) => total + (getValue(call) ?? 0), 0);

export const sumTokens = (calls: Call[]) => ({
  input_tokens: sumCalls(calls, ({ usage }) => usage?.input_tokens),
  cached_input_tokens: sumCalls(calls, ({ usage }) => usage?.cached_input_tokens),
  output_tokens: sumCalls(calls, ({ usage }) => usage?.output_tokens),
});

export function summarizeUsage(calls: Call[]) {
  const unpricedCallCount = calls.filter(({ cost_usd }) => cost_usd === null).length;
  const reported = Math.round(sumCalls(calls, ({ cost_usd }) => cost_usd) * 1e6) / 1e6;
  return {
    agent_calls: calls.length,
    reported_cost_usd: unpricedCallCount < calls.length ? reported : null,
    calls_without_cost: unpricedCallCount,
    tokens: sumTokens(calls),
  };
}

export function formatRunCost({
  reported_cost_usd: cost,
  calls_without_cost: unpricedCallCount,
}: ReturnType<typeof summarizeUsage>): string {
  if (cost === null) return unpricedCallCount > 0 ? "unknown" : "none";
  return `$${cost.toFixed(2)}${unpricedCallCount > 0 ? ` and ${unpricedCallCount} unknown` : ""}`;
}

export const getRunProgress = ({ tasks }: Run) => ({
  done: tasks.filter(({ status }) => status === "COMPLETE").length,
  total: tasks.length,
});

/** Without `home`, as in an `as_of` read, the run lock cannot be inspected, so an unfinished run stays "unfinished". */
function resolveRunStatus(run: Run, home: string | undefined): (typeof RUN_STATUSES)[number] {
  if (home === undefined || run.status !== "unfinished") return run.status;
  return getRunLockHolder(home, run.id) ? "running" : "interrupted";
}

export function toRunRow(run: Run, home: string | undefined) {
  const { id, project, repo, branch, base, provider, model, call_limit } = run;
  const status = resolveRunStatus(run, home);
  return {
    id,
    status,
    project,
    repo,
    branch,
    base,
    provider,
    model,
    call_limit,
    completed: getRunProgress(run).done,
    total: run.tasks.length,
    blocked: run.tasks.filter((task) => getTaskBlock(run, task)).length,
    stop_kind: run.pause?.kind ?? null,
    stop_reason: run.pause?.reason ?? null,
    usage: summarizeUsage(run.calls),
    created_at: formatIsoTime(run.created_at),
    updated_at: formatIsoTime(run.updated_at),
  };
}

const NEXT_ACTIONS: Record<TaskStatus, string> = {
  UNPLANNED: "Plan it",
  PLANNING: "Finish its plan",
  PLAN_REVIEW: "Review its plan",
  READY: "Implement it",
  IMPLEMENTING: "Finish implementing it",
  QA: "Check its checkpoint",
  QA_FAIL: "Repair it",
  QA_PASSED: "Merge it",
  CODE_REVIEW: "Review the merged code",
  COMPLETE: "",
};

const UNBLOCK_ACTIONS: Record<string, string> = {
  dependency: "Wait",
  acceptance: "Give it criteria, then start a new run",
  clarification: "Answer, then resume",
  task_call_limit: "Raise the limit, then resume",
};

export function toTaskRow(run: Run, task: Task) {
  const { id, title, priority, status, dependencies, attempts, generation } = task;
  const block = getTaskBlock(run, task);
  return {
    id,
    title,
    priority,
    status,
    dependencies,
    attempts,
    generation,
    blocked: block?.kind ?? null,
    blocked_reason: block?.reason ?? null,
    next_action: block ? (UNBLOCK_ACTIONS[block.kind] ?? "Retry, then resume") : NEXT_ACTIONS[status],
    open_questions: listOpenQuestions(task).map(([question, text]) => ({ question, text })),
    agent_calls: run.calls.filter((call) => call.task === id).length,
    checkpoint: task.checkpoint ?? null,
    merge_commit: task.merge ?? null,
    feature_id: getTaskFeatureId(run, task) ?? null,
  };
}

export const buildRunStatus = (run: Run, home: string | undefined) => ({
  ...toRunRow(run, home),
  tasks: run.tasks.map((task) => toTaskRow(run, task)),
});

export type RunRow = ReturnType<typeof toRunRow>;
export type RunStatus = ReturnType<typeof buildRunStatus>;

function formatEventLabel(type: string, callNumber: unknown): string {
  if (type === "run.call_reserved") return `call ${callNumber}`;
  if (type === "run.call_ended") return `call ${callNumber} failed`;
  return type.replace(/^run\.(task_)?/, "").replaceAll("_", " ");
}

/** Returns a one-line summary of an event, or undefined for an internal event. */
export function describeRunEvent({ type, data }: { type: string; data: object }): string | undefined {
  const getField = (name: string): unknown => Reflect.get(data, name);
  if (type === "run.session_opened" || (type === "run.call_ended" && !getField("failure"))) return undefined;
  const label = formatEventLabel(type, getField("call"));
  const detail =
    type === "run.claimed"
      ? getField("run")
      : ["role", "verdict", "status", "kind", "outcome"].map(getField).find(Boolean);
  return [getField("task"), detail ? `${label}: ${detail}` : label].filter(Boolean).join(" ");
}
