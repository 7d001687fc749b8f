import * as z from "zod";
import { defineEventType } from "./event.ts";

const key = z.object({ id: z.string(), name: z.string(), role: z.string().optional(), sha256: z.string() });

export const keyEvents = {
  "key.created": defineEventType({
    stream: "device",
    v: 1,
    data: key,
    getEntityIds: ({ id }) => [id],
    purge: { kind: "key", idField: "id" },
  }),
  "key.revoked": defineEventType({
    stream: "device",
    v: 1,
    data: z.object({ id: z.string() }),
    getEntityIds: ({ id }) => [id],
  }),
};

const call = z.object({
  key: z.string().optional(),
  operation: z.string(),
  outcome: z.string(),
  count: z.int(),
});

export const gatewayEvents = {
  ...keyEvents,
  /** Identical calls within one second are aggregated into one event. No input is recorded. */
  "gateway.called": defineEventType({
    stream: "activity",
    v: 1,
    data: call,
    getEntityIds: ({ key, operation, outcome, count }) =>
      [key ?? [], operation, outcome, count > 1 ? `x${count}` : []].flat(),
  }),
};
