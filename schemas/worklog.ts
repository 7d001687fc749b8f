import * as z from "zod";
import { defineEventType } from "./event.ts";

export const WORKLOG = "worklog";
export const STATUSES = ["active", "blocked", "verified", "shipped", "cancelled"] as const;
export const DECISIONS = ["include", "swap", "defer", "reject"] as const;

export type FeatureStatus = (typeof STATUSES)[number];

const text = z.string().optional();

/** The feature id, and the model, repository and branch of the event's session. */
const workContext = z.object({ id: z.string(), model: text, repo: text, branch: text });

const defineFeatureEvent = <Data extends { id: string }>(data: z.ZodType<Data>) =>
  defineEventType({
    stream: WORKLOG,
    v: 1,
    data,
    getEntityIds: ({ id }) => [id],
    purge: { kind: "feature", idField: "id" },
  });

const transitionEvent = defineFeatureEvent(workContext.extend({ note: text, commit: text }));

export const worklogEvents = {
  "feature.started": defineFeatureEvent(
    workContext.extend({
      project: z.string(),
      title: z.string(),
      type: text,
      size: text,
      budget_seconds: z.int().optional(),
    }),
  ),
  "feature.checkpointed": transitionEvent,
  "feature.blocked": transitionEvent,
  "feature.resumed": transitionEvent,
  "feature.verified": transitionEvent,
  "feature.shipped": transitionEvent,
  "feature.reopened": transitionEvent,
  "feature.cancelled": transitionEvent,
  "feature.scoped": defineFeatureEvent(workContext.extend({ decision: z.enum(DECISIONS), text: z.string() })),
  "feature.bound": defineFeatureEvent(workContext.extend({ source: text, external_session: text })),
  /** A later summary for the same repository and commit range replaces an earlier one. */
  "feature.summarized": defineFeatureEvent(
    workContext.extend({
      repo: z.string(),
      base: z.string(),
      head: z.string(),
      outcome: z.string(),
      decisions: z.array(z.string()),
      verification: z.array(z.string()),
      remaining: z.array(z.string()),
      source: text,
    }),
  ),
};

export type WorklogEvents = typeof worklogEvents;
