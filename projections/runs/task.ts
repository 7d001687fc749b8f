/** The task state machine: the events that each status allows, and their effects. */
import { type DataOf, stampToMillis } from "../../schemas/event.ts";
import type { RunEvents, TaskSpec, TaskStatus } from "../../schemas/runs.ts";
import type { Entry } from "../state-machine.ts";

export type RunEntry = Entry<RunEvents>;
export type TaskEntry = Extract<RunEntry, { type: `run.task_${string}` }>;

export interface Block {
  kind: string;
  reason: string;
}

/** Plans, feedback, evidence and diagnoses are digests. */
export interface Task extends TaskSpec {
  status: TaskStatus;
  /** True if a code review created the task. */
  is_fix: boolean;
  blocked?: Block | undefined;
  plan_feedback?: string | undefined;
  /** The integration commit that its plan was approved against. */
  approved_on?: string | undefined;
  /** The last integration commit that its work includes. */
  base?: string | undefined;
  /** A later integration commit, which must be merged in before the task is checked again. */
  incoming?: string | undefined;
  checkpoint?: string | undefined;
  undone: string[];
  reproduction?: string | undefined;
  needs_reproduction: boolean;
  /** The implementer's session id. */
  session?: string | undefined;
  diagnosis?: string | undefined;
  judged?: (DataOf<RunEvents["run.task_judged"]> & { checkpoint?: string | undefined }) | undefined;
  merge?: string | undefined;
  attempts: number;
  reworks: number;
  generation: number;
  /** The number of failures in the current generation. */
  failures: number;
  /** The number of consecutive failures with the same signature. */
  repeats: number;
  conflicts: number;
  ratings: { outcome: string; minutes: number; note: string | null; checkpoint: string | null; at: number }[];
}

const INITIAL_COUNTERS = { reworks: 0, generation: 1, failures: 0, repeats: 0, conflicts: 0 };

function getInitialStatus(spec: TaskSpec): TaskStatus {
  if (spec.is_complete) return "COMPLETE";
  return spec.plan ? "PLAN_REVIEW" : "UNPLANNED";
}

export const createTask = (spec: TaskSpec): Task => ({
  ...spec,
  ...INITIAL_COUNTERS,
  status: getInitialStatus(spec),
  is_fix: false,
  undone: [],
  needs_reproduction: spec.agreement.reproduction_commands.length > 0,
  attempts: 0,
  ratings: [],
});

/** Event types that are not listed are allowed in any status. */
const ALLOWED_STATUSES: Partial<Record<TaskEntry["type"], TaskStatus[]>> = {
  "run.task_planned": ["PLANNING"],
  "run.task_plan_reviewed": ["PLAN_REVIEW", "READY"],
  "run.task_begun": ["UNPLANNED", "READY"],
  "run.task_checkpointed": ["IMPLEMENTING"],
  "run.task_judged": ["QA"],
  "run.task_returned": ["QA_FAIL"],
  "run.task_outdated": ["QA_PASSED"],
  "run.task_merged": ["QA_PASSED"],
};

export const isMerged = ({ status }: Task): boolean => status === "CODE_REVIEW" || status === "COMPLETE";

export const listOpenQuestions = ({ agreement }: Pick<Task, "agreement">): [string, string][] =>
  Object.entries(agreement.questions).filter(([id]) => !Object.hasOwn(agreement.answers, id));

function addQuestions({ agreement }: Task, newQuestions: string[]): Task["agreement"] {
  const questions = { ...agreement.questions };
  let number = 1;
  for (const question of newQuestions) {
    while (Object.hasOwn(questions, `Q-${number}`)) number++;
    questions[`Q-${number}`] = question;
  }
  return { ...agreement, questions };
}

/** Returns the fields of `task` that the event changes, or the reason why it is void. */
export function computeTaskChange(task: Task, { type, data, stamp }: TaskEntry): Partial<Task> | string {
  if (ALLOWED_STATUSES[type]?.includes(task.status) === false) return `${task.id} is ${task.status}`;
  switch (type) {
    case "run.task_planned":
      return { status: "PLAN_REVIEW", plan: data.plan };
    case "run.task_plan_reviewed":
      return {
        status: data.verdict === "APPROVED" ? "READY" : "UNPLANNED",
        approved_on: data.verdict === "APPROVED" ? data.commit : undefined,
        plan_feedback: data.feedback,
        reworks: task.reworks + Number(data.verdict === "REWORK"),
        agreement: addQuestions(task, data.questions),
      };
    case "run.task_begun":
      return { status: "IMPLEMENTING", base: data.base, reproduction: data.reproduction };
    case "run.task_checkpointed":
      return {
        status: "QA",
        checkpoint: data.commit,
        base: data.base,
        incoming: undefined,
        undone: data.undone,
        attempts: task.attempts + 1,
        conflicts: task.conflicts + Number(data.had_conflict),
      };
    case "run.task_judged": {
      const judged = { ...data, checkpoint: task.checkpoint };
      if (data.verdict === "PASS") return { status: "QA_PASSED", judged, repeats: 0 };
      const repeats = data.signature === task.judged?.signature ? task.repeats + 1 : 1;
      return { status: "QA_FAIL", judged, repeats, failures: task.failures + 1 };
    }
    case "run.task_returned": {
      const { diagnosis } = data;
      const nextGeneration = { diagnosis, generation: task.generation + 1, failures: 0, session: undefined };
      return { status: "IMPLEMENTING", ...(diagnosis && nextGeneration) };
    }
    case "run.task_outdated":
      return { status: "IMPLEMENTING", incoming: data.incoming };
    case "run.task_merged":
      return { status: task.judged?.is_reviewed ? "COMPLETE" : "CODE_REVIEW", merge: data.commit };
    case "run.task_blocked":
      return { blocked: { kind: data.kind, reason: data.reason } };
    case "run.task_retried": {
      if (!task.blocked) return `${task.id} has no block that a retry clears`;
      const needs_reproduction = task.needs_reproduction && task.blocked.kind !== "not_reproduced";
      return { ...INITIAL_COUNTERS, blocked: undefined, session: undefined, needs_reproduction };
    }
    case "run.task_answered": {
      const { questions, answers } = task.agreement;
      if (!Object.hasOwn(questions, data.question)) return `${task.id} has no question ${data.question}`;
      return { agreement: { ...task.agreement, answers: { ...answers, [data.question]: data.answer } } };
    }
    case "run.task_rated": {
      const { outcome, minutes, note = null } = data;
      const rating = {
        outcome,
        minutes,
        note,
        checkpoint: task.checkpoint ?? null,
        at: stampToMillis(stamp),
      };
      return { ratings: [...task.ratings, rating] };
    }
  }
}
