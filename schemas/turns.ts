import * as z from "zod";
import { defineEventType, type PurgeRule } from "./event.ts";

export const STRATEGIES = ["none", "truncation", "rolling_summary"] as const;

/** `conversation` is the owner key of a tenant, user and session. */
const conversationReference = z.object({ conversation: z.string() });

const defineDeviceEvent = <Data>(data: z.ZodType<Data>, purge?: PurgeRule) =>
  defineEventType({ stream: "device", v: 1, data, getEntityIds: () => [], purge });

/** A summary can quote any turn, so purging a turn also purges the summaries of its conversation. */
const summaryPurge: PurgeRule = { kind: "turn", groupFields: ["conversation"] };
const turnPurge: PurgeRule = { ...summaryPurge, isIndependent: true };

export const turnEvents = {
  "turn.added": defineDeviceEvent(
    conversationReference.extend({ user: z.string(), assistant: z.string() }),
    turnPurge,
  ),
  /** Summarizes every turn up to the stamp `through`. */
  "turn.summarized": defineDeviceEvent(
    conversationReference.extend({ summary: z.string(), through: z.int() }),
    summaryPurge,
  ),
  /** Resets the conversation after the turn with the stamp `through`. */
  "turn.cleared": defineDeviceEvent(conversationReference.extend({ through: z.int() })),
};

export const identityEvents = {
  "identity.refused": defineEventType({
    stream: "device",
    v: 1,
    data: z.object({ operation: z.string(), missing: z.array(z.string()) }),
    getEntityIds: ({ operation, missing }) => [operation, ...missing],
  }),
};
