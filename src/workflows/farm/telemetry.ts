/** Ingests usage that clients report. Only counts and allowlisted names are stored. */
import { hash } from "node:crypto";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import type { TelemetryRecord } from "../../../schemas/farm.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";
import { parseJson } from "../../platform/json/index.ts";
import { FARM_TOOL } from "./actions.ts";
import { getSessionCropId, parseClientSource, parseModelFamily, recordCropGrowth } from "./growing.ts";
import { TelemetryStore } from "./telemetry-store.ts";

export type UsageReport = Omit<TelemetryRecord, "id" | "model_family"> & {
  session: string;
  identity: unknown;
  model?: string | undefined;
};

export async function ingestTelemetry(
  reports: UsageReport[],
  context: Context,
): Promise<{ accepted: number; duplicates: number }> {
  const byCrop = new Map<string, TelemetryRecord[]>();
  for (const { session, identity, model, source, ...counts } of reports) {
    const id = hash("sha256", JSON.stringify(identity), "base64url").slice(0, 16);
    const crop = getSessionCropId(session);
    const lines = byCrop.get(crop) ?? [];
    lines.push({ id, source: parseClientSource(source), model_family: parseModelFamily(model), ...counts });
    byCrop.set(crop, lines);
  }
  let accepted = 0;
  for (const [crop, lines] of byCrop) {
    const { addedCount, growth } = context.getService(TelemetryStore).add(crop, lines);
    accepted += addedCount;
    await recordCropGrowth(crop, growth, context);
  }
  return { accepted, duplicates: reports.length - accepted };
}

const tokenCount = z.int().min(0).max(1e10).optional();

const reportedEvent = z.object(
  {
    event_id: z.string().optional(),
    external_session_id: z.string().min(1),
    source: z.string().default(""),
    model: z.string().optional(),
    event_type: z.enum(["status", "tool", "usage"]),
    state: z.string().default(""),
    input_tokens_delta: tokenCount,
    output_tokens_delta: tokenCount,
    occurred_at: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
  },
  "must be a JSON object",
);

export const reportEvent = defineOperation({
  description: "Report one event for a session's crop, from a client without another integration.",
  input: z.strictObject({ event: z.string().max(100_000).describe("The event, as JSON") }),
  permission: FARM_TOOL,
  library: "farmEvent",
  cli: {
    path: "farm event",
    section: "Home",
    arguments: "<event>",
    example:
      'harbor farm event \'{"external_session_id":"s1","event_type":"usage","output_tokens_delta":900}\'',
  },
  async run(input, context) {
    const { data: event, error } = reportedEvent.safeParse(parseJson(input.event), {
      error: ({ input }) => (input === undefined ? "is required" : undefined),
    });
    if (!event)
      throw new HarborError(
        "invalid_input",
        `event: ${[...(error.issues[0]?.path ?? []), error.issues[0]?.message].join(": ")}`,
      );
    const report: UsageReport = {
      session: event.external_session_id,
      identity: event.event_id ?? createRandomId(),
      source: event.source,
      model: event.model,
      input_tokens: event.input_tokens_delta,
      output_tokens: event.output_tokens_delta,
      tools: Number(event.event_type === "tool"),
      at: event.occurred_at ?? context.now(),
      yields: /^(waiting_input|completed|finished|ended|stopped|failed|done)$/.test(event.state),
    };
    return { data: [await ingestTelemetry([report], context)] };
  },
});
