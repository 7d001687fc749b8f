/** Parses a Codex rollout. Messages are read from events, because response items also contain injected context. */
import * as z from "zod";
import { tryParseJson } from "../json.ts";
import { extractText, formatArguments, makeLenient, optionalString } from "./content.ts";
import type { ParserFactory, Session } from "./session.ts";

const optionalUnknown = z.unknown().optional();

/** The fields of an event or item that reports the end of a tool. */
const outcomeSchema = z.object({
  id: optionalString,
  call_id: optionalString,
  status: optionalString,
  exit_code: makeLenient(z.number()),
});

const payloadSchema = outcomeSchema.extend({
  type: optionalString,
  cwd: optionalString,
  model: optionalString,
  message: optionalString,
  name: optionalString,
  forked_from_id: optionalString,
  parent_thread_id: optionalString,
  source: optionalUnknown,
  num_turns: makeLenient(z.int().min(1)),
  arguments: optionalString,
  input: optionalString,
  action: optionalUnknown,
  output: optionalUnknown,
  item: makeLenient(outcomeSchema.extend({ type: z.string(), content: optionalUnknown })),
});

const lineSchema = z.object({ type: z.string(), timestamp: optionalString, payload: payloadSchema });
const wrappedOutput = z.object({ output: z.string(), metadata: z.object({ exit_code: z.number() }) });

type Payload = z.infer<typeof payloadSchema>;

const STATES = new Map<unknown, Session["state"]>([
  ["task_started", "open"],
  ["turn_started", "open"],
  ["task_complete", "ended"],
  ["turn_complete", "ended"],
  ["turn_aborted", "aborted"],
]);

const ROLES = new Map<unknown, "user" | "assistant">([
  ["user_message", "user"],
  ["UserMessage", "user"],
  ["agent_message", "assistant"],
  ["AgentMessage", "assistant"],
]);

/** Known types that add no content: reasoning, bookkeeping, and duplicates of a message or tool call. */
const IGNORED_TYPES = {
  events: new Set<unknown>([
    ...["token_count", "agent_reasoning", "agent_reasoning_raw_content", "context_compacted"],
    ...["entered_review_mode", "exited_review_mode", "thread_goal_updated", "thread_settings_applied"],
    ...["exec_command_end", "patch_apply_end", "mcp_tool_call_end", "web_search_end", "image_generation_end"],
    ...[
      "Reasoning",
      "Plan",
      "ContextCompaction",
      "CommandExecution",
      "FileChange",
      "McpToolCall",
      "WebSearch",
    ],
  ]),
  items: new Set(["message", "reasoning", "compaction", "ghost_snapshot", "additional_tools"]),
  lines: new Set(["compacted", "world_state", "token_usage_record"]),
};

function recordHeader(session: Session, { id, cwd, source, ...meta }: Payload): void {
  session.id ??= id;
  session.cwd ??= cwd;
  if (meta.forked_from_id) session.origin = "fork";
  if (meta.parent_thread_id || "subagent" in Object(source)) session.origin = "subagent";
}

function recordItem(
  session: Session,
  { type = "", call_id = "", name = "shell", ...item }: Payload,
): boolean {
  if (type.endsWith("_call")) {
    const input = tryParseJson(item.arguments ?? "") ?? item.arguments ?? item.input ?? item.action;
    session.recordToolCall(call_id, type === "web_search_call" ? "web_search" : name, formatArguments(input));
    return true;
  }
  if (!type.endsWith("_call_output")) return IGNORED_TYPES.items.has(type);
  const text = extractText(item.output);
  const wrapped = wrappedOutput.safeParse(tryParseJson(text)).data;
  const code =
    wrapped?.metadata.exit_code ?? /^(?:Exit code:|Process exited with code) (\d+)/m.exec(text)?.[1];
  const hasFailed = Number(code ?? 0) !== 0 || text.startsWith("Script failed");
  session.recordToolResult(call_id, wrapped?.output ?? text, hasFailed);
  return true;
}

/** A script's output contains only what the script prints, so the outcome of its tools is read from their events. */
function recordOutcome(
  session: Session,
  { id, call_id, status, exit_code }: z.infer<typeof outcomeSchema>,
): void {
  if (exit_code || status === "failed" || status === "declined") session.recordToolFailure(call_id ?? id);
}

export const createCodexParser: ParserFactory = (session) => {
  let hasTurnMarkers = false;
  let lastMessageKey = "";
  /** The line number of each user message that has not been rolled back. */
  const requestLines: number[] = [];
  function recordEvent(payload: Payload): boolean {
    const { type, message, item, num_turns } = payload;
    const state = STATES.get(type);
    if (state) {
      [session.state, hasTurnMarkers, lastMessageKey] = [state, true, ""];
      return true;
    }
    if (type === "thread_rolled_back" && num_turns) {
      const [firstRolledBackLine] = requestLines.splice(-num_turns);
      if (firstRolledBackLine) session.rewindToLine(firstRolledBackLine - 1);
      return true;
    }
    const kind = type === "item_completed" ? item?.type : type;
    recordOutcome(session, item ?? payload);
    const role = ROLES.get(kind);
    if (!role) return IGNORED_TYPES.events.has(kind);
    const text = message ?? extractText(item?.content);
    // A rollout may record the same message in both history modes.
    if (lastMessageKey === role + text) return true;
    lastMessageKey = role + text;
    if (role === "user") requestLines.push(session.line);
    session.recordMessage(role, text);
    if (hasTurnMarkers) session.state = "open";
    return true;
  }
  return (raw) => {
    const line = lineSchema.safeParse(raw).data;
    if (!line) return false;
    session.recordTimestamp(line.timestamp);
    if (line.type === "event_msg") return recordEvent(line.payload);
    if (line.type === "response_item") return recordItem(session, line.payload);
    if (line.type === "session_meta") recordHeader(session, line.payload);
    else if (line.type === "turn_context") session.recordModel(line.payload.model);
    else return IGNORED_TYPES.lines.has(line.type);
    return true;
  };
};
