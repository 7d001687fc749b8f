import * as z from "zod";
import { defineEventType } from "./event.ts";

export const JOB_KINDS = ["tasks", "sessions", "quick", "meta"] as const;

/** Only a scored trial has metrics. No other outcome is counted as a score of zero. */
export const OUTCOMES = [
  "scored",
  "unscored",
  "agent_failed",
  "timeout",
  "no_reward",
  "invalid_verdict",
  "evaluator_failed",
  "infrastructure_error",
] as const;

export type Outcome = (typeof OUTCOMES)[number];

export const isAgentFailure = (outcome: Outcome): boolean =>
  outcome === "agent_failed" || outcome === "timeout";

const identity = z.object({ id: z.string(), version: z.string(), digest: z.string() });
const identityWithModel = identity.extend({ model: z.string().optional() });

export type Identity = z.infer<typeof identityWithModel>;

const job = z.object({
  id: z.string(),
  kind: z.enum(JOB_KINDS),
  name: z.string().optional(),
  project: z.string().optional(),
  /** The ids of its tasks, sessions or cases. */
  tasks: z.array(z.string()),
  repeats: z.int().positive(),
  dataset: identity.optional(),
  candidate: identityWithModel.optional(),
  evaluator: identityWithModel.optional(),
  /** The metrics whose mean is the reward, unless each task's tests compute it. */
  criteria: z.array(z.string()).optional(),
  environment: z.string().optional(),
});

const trial = z.object({
  /** The 1-based index in the job's plan. */
  trial: z.int().positive(),
  task: z.string(),
  repeat: z.int().positive(),
  outcome: z.enum(OUTCOMES),
  metrics: z.record(z.string(), z.number()),
  seconds: z.number(),
  /** A digest. The text is in the evidence store, where it can be pruned. */
  evidence: z.string(),
});

export type JobData = z.infer<typeof job>;
export type Trial = z.infer<typeof trial>;

const jobReference = z.object({ id: z.string() });

const defineJobEvent = <Data extends { id: string }>(data: z.ZodType<Data>) =>
  defineEventType({
    stream: "device",
    v: 1,
    data,
    getEntityIds: ({ id }) => [id],
    purge: { kind: "evaluation", idField: "id", directory: "evals" },
  });

export const evalEvents = {
  "eval.started": defineJobEvent(job),
  "eval.trial_ended": defineJobEvent(jobReference.extend(trial.shape)),
  "eval.ended": defineJobEvent(
    jobReference.extend({
      status: z.enum(["completed", "cancelled", "failed"]),
      problem: z.string().optional(),
    }),
  ),
};

export type EvalEvents = typeof evalEvents;
