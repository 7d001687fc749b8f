/** Parses OTLP/JSON logs, as Claude Code and Codex send them. */
import * as z from "zod";
import type { UsageReport } from "./telemetry.ts";

const scalar = z.union([z.string(), z.number()]).optional().catch(undefined);
const anyValue = z
  .object({ stringValue: scalar, intValue: scalar, doubleValue: scalar })
  .transform((value) => value.stringValue ?? value.intValue ?? value.doubleValue);
const defineList = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const attributes = defineList(z.object({ key: z.string(), value: anyValue.nullish() })).transform((pairs) =>
  pairs.map(({ key, value }) => [key, value] as const),
);

const record = z.object({
  eventName: scalar,
  timeUnixNano: scalar,
  observedTimeUnixNano: scalar,
  traceId: scalar,
  spanId: scalar,
  body: anyValue.nullish(),
  attributes,
});

const logs = z.object({
  resourceLogs: defineList(
    z.object({
      resource: z.object({ attributes }).nullish(),
      scopeLogs: defineList(z.object({ logRecords: defineList(record) })),
    }),
  ),
});

const SUPPORTED_EVENTS =
  /^(codex\.(conversation_starts|user_prompt|api_request|websocket_request|tool_result|tool_decision|sse_event|websocket_event)|claude_code\.(user_prompt|tool_result|tool_decision|api_request|assistant_response))$/;

function parseLogRecord(
  { attributes: recordAttributes, body, ...ids }: z.output<typeof record>,
  resourceAttributes: z.output<typeof attributes>,
  now: number,
): UsageReport[] {
  const mergedAttributes = new Map([...resourceAttributes, ...recordAttributes]);
  const getText = (...keys: string[]) =>
    String(keys.map((key) => mergedAttributes.get(key)).find(Boolean) ?? "");
  const getCount = (...keys: string[]) =>
    Math.min(1e10, Math.max(0, Math.trunc(Number(getText(...keys))) || 0));
  // The attribute takes priority, because Codex puts a source location in `eventName`.
  const rawName = String(getText("event.name") || ids.eventName || body || "");
  const name =
    !rawName.includes(".") && getText("service.name").startsWith("claude-code")
      ? `claude_code.${rawName}`
      : rawName;
  const isCodex = name.startsWith("codex.");
  const session = isCodex
    ? getText("conversation.id", "conversation_id")
    : getText("session.id", "session_id");
  const hasUsage = isCodex ? name.endsWith("_event") : name.endsWith(".api_request");
  // Codex reports every stream event, but only "response.completed" has the usage.
  if (
    !SUPPORTED_EVENTS.test(name) ||
    !session ||
    (isCodex && hasUsage && getText("event.kind", "event_kind") !== "response.completed")
  )
    return [];
  const usage = hasUsage && {
    input_tokens:
      getCount("input_token_count", "input_tokens") +
      (isCodex ? 0 : getCount("cache_read_tokens") + getCount("cache_creation_tokens")),
    output_tokens: getCount("output_token_count", "output_tokens"),
  };
  const millis = (Number(ids.timeUnixNano) || Number(ids.observedTimeUnixNano)) / 1e6;
  const identity = [
    name,
    ids,
    usage,
    ...["event.timestamp", "event.sequence", "call_id", "tool_use_id", "request_id", "tool_name"].map((key) =>
      getText(key),
    ),
  ];
  return [
    {
      session,
      identity,
      source: isCodex ? "codex" : "claude-code",
      model: getText("model", "server_model"),
      ...usage,
      at: millis > 0 && millis < now ? Math.floor(millis) : now,
      tools: Number(name.endsWith(".tool_decision") && !/^(reject|denied|abort)/.test(getText("decision"))),
      yields: hasUsage || name.endsWith(".assistant_response"),
    },
  ];
}

/** Returns undefined if `value` is not an OTLP logs payload. Skips unknown events and records without a session. */
export function parseOtlpLogs(value: unknown, now: number): UsageReport[] | undefined {
  return logs
    .safeParse(value)
    .data?.resourceLogs.flatMap(({ resource, scopeLogs }) =>
      scopeLogs.flatMap(({ logRecords }) =>
        logRecords.flatMap((logRecord) => parseLogRecord(logRecord, resource?.attributes ?? [], now)),
      ),
    );
}
