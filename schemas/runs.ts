import * as z from "zod";
import { defineEventType } from "./event.ts";

export const RUNS = "device";

/** In scheduling order. */
export const PRIORITIES = ["blocker", "critical_bug", "high_risk", "core", "low_risk", "polish"] as const;
export const TASK_STATUSES = [
  ...["UNPLANNED", "PLANNING", "PLAN_REVIEW", "READY", "IMPLEMENTING"],
  ...["QA", "QA_FAIL", "QA_PASSED", "CODE_REVIEW", "COMPLETE"],
] as const;
export const OUTCOMES = ["accepted", "rejected", "needs_changes"] as const;

export type TaskStatus = (typeof TASK_STATUSES)[number];

const text = z.string();
/** The digest of a text in the evidence store. */
const digest = z.string();
const verdict = z.enum(["PASS", "FAIL", "UNVERIFIED"]);
const checkStatus = z.enum([...verdict.options, "ENVIRONMENT_BLOCKED"]);
const role = z.enum([
  ...["scheduler", "planner", "plan_reviewer", "implementer"],
  ...["acceptance", "triage", "diagnosis", "code_reviewer"],
] as const);

export type AgentRole = z.infer<typeof role>;
export type CheckStatus = z.infer<typeof checkStatus>;

/**
 * Separate from the strict schema of the user's file. Rejecting unknown fields here would hide
 * a whole run from this version once a later version adds a field.
 */
const agreement = z.object({
  risk: z.enum(["low", "normal", "high"]),
  out_of_scope: z.array(text),
  constraints: z.array(text),
  allowed_paths: z.array(text),
  questions: z.record(text, text),
  answers: z.record(text, text),
  acceptance_checks: z.record(text, z.array(text)),
  reproduction_commands: z.array(text),
});

const taskSpec = z.object({
  id: text,
  title: text,
  priority: z.enum(PRIORITIES),
  dependencies: z.array(text),
  criteria: z.array(text),
  /** The task's prose in the backlog. */
  description: text,
  is_complete: z.boolean(),
  plan: digest.optional(),
  agreement,
});

export type TaskSpec = z.infer<typeof taskSpec>;

const runReference = z.object({ run: text });
const taskReference = runReference.extend({ task: text });
const callReference = runReference.extend({ call: z.int() });

const defineRunEvent = <Data extends { run: string }>(data: z.ZodType<Data>) =>
  defineEventType({
    stream: RUNS,
    v: 1,
    data,
    getEntityIds: ({ run }) => [run],
    purge: { kind: "run", idField: "run", directory: "runs" },
  });

export const runEvents = {
  "run.started": defineRunEvent(
    runReference.extend({
      repo: text,
      project: text,
      base: text,
      branch: text,
      task_branch_prefix: text,
      backlog_file: text,
      provider: text,
      /** The user asked for a run without checks. */
      is_unchecked: z.boolean(),
      /** A trial in a comparison, which neither reads nor writes memory. */
      is_trial: z.boolean(),
      tasks: z.array(taskSpec),
    }),
  ),
  /** A process started or resumed the run. */
  "run.claimed": defineRunEvent(runReference.extend({ model: text.nullable(), call_limit: z.int() })),
  "run.stop_requested": defineRunEvent(runReference),
  /** `moved_to` is a commit on the integration branch that the run did not create. */
  "run.paused": defineRunEvent(runReference.extend({ kind: text, reason: text, moved_to: text.optional() })),
  "run.completed": defineRunEvent(runReference),
  "run.baseline_checked": defineRunEvent(
    runReference.extend({ status: checkStatus, settings: text, evidence: digest }),
  ),
  "run.call_reserved": defineRunEvent(
    callReference.extend({
      role,
      task: text.optional(),
      reserved_usd: z.number().nullable(),
      prompt: digest,
    }),
  ),
  "run.session_opened": defineRunEvent(callReference.extend({ session: text })),
  "run.call_ended": defineRunEvent(
    callReference.extend({
      session: text.nullable(),
      cost_usd: z.number().nullable(),
      usage: z
        .object({ input_tokens: z.number(), cached_input_tokens: z.number(), output_tokens: z.number() })
        .nullable(),
      reply: digest.optional(),
      failure: z.object({ kind: text, message: text }).optional(),
    }),
  ),
  "run.code_reviewed": defineRunEvent(
    runReference.extend({
      commit: text,
      verdict: z.enum(["PASS", "CHANGES_REQUIRED", "SKIPPED"]),
      evidence: digest.optional(),
      fix: taskSpec.optional(),
    }),
  ),
  "run.task_planned": defineRunEvent(taskReference.extend({ plan: digest })),
  "run.task_plan_reviewed": defineRunEvent(
    taskReference.extend({
      verdict: z.enum(["APPROVED", "REWORK", "NEEDS_CLARIFICATION"]),
      commit: text,
      feedback: digest,
      questions: z.array(text),
    }),
  ),
  "run.task_begun": defineRunEvent(taskReference.extend({ base: text, reproduction: digest.optional() })),
  "run.task_checkpointed": defineRunEvent(
    taskReference.extend({
      commit: text,
      base: text,
      /** Protected paths that the agent had changed. */
      undone: z.array(text),
      had_conflict: z.boolean(),
    }),
  ),
  "run.task_judged": defineRunEvent(
    taskReference.extend({
      verdict,
      evidence: digest,
      /** Equal for two attempts that failed in the same way on the same files. */
      signature: text,
      is_reviewed: z.boolean(),
    }),
  ),
  /** If `diagnosis` is set, the repair runs in a new session. */
  "run.task_returned": defineRunEvent(taskReference.extend({ diagnosis: digest.optional() })),
  "run.task_outdated": defineRunEvent(taskReference.extend({ incoming: text })),
  "run.task_merged": defineRunEvent(taskReference.extend({ commit: text })),
  "run.task_blocked": defineRunEvent(taskReference.extend({ kind: text, reason: text })),
  "run.task_retried": defineRunEvent(taskReference),
  "run.task_answered": defineRunEvent(taskReference.extend({ question: text, answer: text })),
  "run.task_rated": defineRunEvent(
    taskReference.extend({ outcome: z.enum(OUTCOMES), minutes: z.number(), note: text.optional() }),
  ),
};

export type RunEvents = typeof runEvents;
