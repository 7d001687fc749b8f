/** The state of a run, sufficient for its driver to resume at any point. */
import { type DataOf, stampToMillis } from "../../schemas/event.ts";
import type { RunEvents } from "../../schemas/runs.ts";
import {
  type Block,
  computeTaskChange,
  createTask,
  isMerged,
  listOpenQuestions,
  type RunEntry,
  type Task,
  type TaskEntry,
} from "./task.ts";

type Data<Type extends keyof RunEvents> = Omit<DataOf<RunEvents[Type]>, "run">;

export interface Call extends Data<"run.call_reserved">, Data<"run.call_ended"> {
  status: "pending" | "completed" | "failed" | "interrupted";
  model: string | null;
  started_at: number;
  ended_at?: number;
}

export interface Run extends Omit<Data<"run.started">, "tasks"> {
  id: string;
  /** An unfinished run may or may not have a live driver. */
  status: "unfinished" | "paused" | "blocked" | "complete";
  pause?: Block | undefined;
  is_stop_requested: boolean;
  model: string | null;
  call_limit: number | null;
  created_at: number;
  updated_at: number;
  baseline?: Data<"run.baseline_checked">;
  /** The last merge commit, or `base` if there is none. */
  tip: string;
  /** The commit to which the integration branch was moved externally, as reported to the user. */
  moved_to?: string;
  /** The integration commit up to which the code has passed review. */
  reviewed_to: string;
  reviews: Omit<Data<"run.code_reviewed">, "fix">[];
  /** The number of reviews since the last passing one. */
  failed_reviews: number;
  tasks: Task[];
  calls: Call[];
}

/** Caches tasks by id for dependency lookups. Tasks are never removed, so an equal size means that an index is current. */
const taskIndexes = new WeakMap<Task[], Map<string | undefined, Task>>();

export function findTask({ tasks }: Run, id: string | undefined): Task | undefined {
  if (taskIndexes.get(tasks)?.size !== tasks.length)
    taskIndexes.set(tasks, new Map(tasks.map((task) => [task.id, task])));
  return taskIndexes.get(tasks)?.get(id);
}

/** Returns why `task` is blocked. Only `task.blocked` requires a retry; derived blocks clear with their cause. */
export function getTaskBlock(run: Run, task: Task): Block | undefined {
  if (isMerged(task)) return undefined;
  if (task.blocked) return task.blocked;
  if (task.criteria.length === 0) return { kind: "acceptance", reason: "it has no acceptance criteria" };
  const openQuestionIds = listOpenQuestions(task).map(([id]) => id);
  if (openQuestionIds.length > 0)
    return { kind: "clarification", reason: `it needs an answer to ${openQuestionIds.join(", ")}` };
  const unmergedDependencies = task.dependencies
    .flatMap((id) => findTask(run, id) ?? [])
    .filter((dependency) => !isMerged(dependency));
  if (unmergedDependencies.length === 0) return undefined;
  return {
    kind: "dependency",
    reason: `it waits for ${unmergedDependencies.map(({ id }) => id).join(", ")}`,
  };
}

const isTaskEntry = (entry: RunEntry): entry is TaskEntry => entry.type.startsWith("run.task_");

function applyTaskEntry(run: Run, entry: TaskEntry): string | undefined {
  const task = findTask(run, entry.data.task);
  const change = task ? computeTaskChange(task, entry) : `there is no task ${entry.data.task}`;
  if (!task || typeof change === "string") return String(change);
  Object.assign(task, change);
  if (entry.type === "run.task_retried" && task.is_fix) run.failed_reviews = 1;
  if (entry.type === "run.task_merged") run.tip = entry.data.commit;
  if (entry.type === "run.task_merged" && run.tasks.every(({ status }) => status !== "CODE_REVIEW"))
    run.reviewed_to = entry.data.commit;
  return undefined;
}

function storeImplementerSession(run: Run, call: Call, session: string | null | undefined): void {
  const task = call.role === "implementer" && findTask(run, call.task);
  if (task) task.session = session ?? undefined;
}

type EntryOfType<Type extends RunEntry["type"]> = Extract<RunEntry, { type: Type }>;

function applyClaim(run: Run, { data }: EntryOfType<"run.claimed">): undefined {
  Object.assign(run, { status: "unfinished", pause: undefined, is_stop_requested: false });
  Object.assign(run, { model: data.model, call_limit: data.call_limit });
  for (const call of run.calls) if (call.status === "pending") call.status = "interrupted";
  // The call limit may have been raised. If not, the next call blocks the task again.
  for (const task of run.tasks) if (task.blocked?.kind === "task_call_limit") task.blocked = undefined;
}

function applyCallReservation(run: Run, entry: EntryOfType<"run.call_reserved">): string | undefined {
  const { run: _, ...reservation } = entry.data;
  if (reservation.call !== run.calls.length + 1) return `call ${reservation.call} is not the next`;
  run.calls.push({
    ...reservation,
    session: null,
    cost_usd: null,
    usage: null,
    status: "pending",
    model: run.model,
    started_at: stampToMillis(entry.stamp),
  });
  const task = findTask(run, reservation.task);
  if (task?.status === "UNPLANNED" && reservation.role === "planner") task.status = "PLANNING";
  return undefined;
}

function applyCallUpdate(
  run: Run,
  entry: EntryOfType<"run.session_opened" | "run.call_ended">,
): string | undefined {
  const { run: _, ...update } = entry.data;
  const call = run.calls[update.call - 1];
  if (call?.status !== "pending") return `call ${update.call} is not under way`;
  Object.assign(call, update);
  if (entry.type === "run.call_ended") {
    call.status = call.failure ? "failed" : "completed";
    call.ended_at = stampToMillis(entry.stamp);
  }
  storeImplementerSession(run, call, call.failure?.kind === "no_session" ? undefined : call.session);
  return undefined;
}

function applyCodeReview(run: Run, entry: EntryOfType<"run.code_reviewed">): undefined {
  const { run: _, fix, ...review } = entry.data;
  run.reviews.push(review);
  if (fix) {
    run.tasks.push({ ...createTask(fix), status: "READY", is_fix: true });
    run.failed_reviews++;
    return;
  }
  run.failed_reviews = 0;
  run.reviewed_to = review.commit;
  for (const task of run.tasks) if (task.status === "CODE_REVIEW") task.status = "COMPLETE";
}

/** Mutates `run`, or returns the reason why `entry` is void. */
function applyRunEntry(run: Run, entry: Exclude<RunEntry, TaskEntry>): string | undefined {
  if (run.status === "complete") return "the run is complete";
  switch (entry.type) {
    case "run.started":
      return "the run has started already";
    case "run.claimed":
      return applyClaim(run, entry);
    case "run.stop_requested":
      run.is_stop_requested = true;
      return undefined;
    case "run.paused":
      run.status = entry.data.kind === "blocked" ? "blocked" : "paused";
      run.pause = { kind: entry.data.kind, reason: entry.data.reason };
      if (entry.data.moved_to) run.moved_to = entry.data.moved_to;
      return undefined;
    case "run.completed":
      if (run.tasks.some(({ status }) => status !== "COMPLETE")) return "a task is not complete";
      run.status = "complete";
      return undefined;
    case "run.baseline_checked":
      run.baseline = entry.data;
      return undefined;
    case "run.call_reserved":
      return applyCallReservation(run, entry);
    case "run.session_opened":
    case "run.call_ended":
      return applyCallUpdate(run, entry);
    case "run.code_reviewed":
      return applyCodeReview(run, entry);
  }
}

export function applyRunEvent(run: Run | undefined, entry: RunEntry): Run | string {
  const timestamp = stampToMillis(entry.stamp);
  if (run) {
    const voidReason = isTaskEntry(entry) ? applyTaskEntry(run, entry) : applyRunEntry(run, entry);
    return voidReason ?? Object.assign(run, { updated_at: timestamp });
  }
  if (entry.type !== "run.started") return "the run has not started";
  const { run: id, tasks, ...rest } = entry.data;
  return {
    id,
    ...rest,
    status: "unfinished",
    is_stop_requested: false,
    model: null,
    call_limit: null,
    created_at: timestamp,
    updated_at: timestamp,
    reviewed_to: rest.base,
    reviews: [],
    failed_reviews: 0,
    tasks: tasks.map(createTask),
    calls: [],
    tip: rest.base,
  };
}
