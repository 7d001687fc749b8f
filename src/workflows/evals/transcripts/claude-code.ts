/** Parses a Claude Code transcript: a tree of lines, which branches where the user rewound the conversation. */
import * as z from "zod";
import { extractText, formatArguments, makeLenient, optionalString } from "./content.ts";
import type { ParserFactory, Session } from "./session.ts";

const optionalBoolean = makeLenient(z.boolean());

const blockSchema = z.object({
  type: z.string(),
  text: optionalString,
  id: optionalString,
  name: optionalString,
  tool_use_id: optionalString,
  is_error: optionalBoolean,
  input: z.unknown().optional(),
  content: z.unknown().optional(),
});

const lineSchema = z.object({
  type: z.string(),
  uuid: optionalString,
  parentUuid: makeLenient(z.string().nullable()),
  sessionId: optionalString,
  timestamp: optionalString,
  cwd: optionalString,
  teamName: optionalString,
  isSidechain: optionalBoolean,
  isMeta: optionalBoolean,
  isCompactSummary: optionalBoolean,
  message: makeLenient(
    z.object({ model: optionalString, content: z.union([z.string(), z.array(blockSchema)]) }),
  ),
});

type Block = z.infer<typeof blockSchema>;
type Line = z.infer<typeof lineSchema>;

/** Known line types that add no content to the conversation. */
const IGNORED_TYPES = new Set([
  "system",
  "progress",
  "attachment",
  "summary",
  "file-history-snapshot",
  "queue-operation",
  "last-prompt",
  "tag",
  "custom-title",
  "ai-title",
  "mode",
  "permission-mode",
  "api-request",
  "api-request-blob",
  "api-request-route",
  "api-request-shape",
  "atis-latch",
  "call-started",
  "cost-state",
  "tools-used",
]);
const INJECTED =
  /<(system-reminder|command-\w+|local-command-\w+|session-start-hook|ide_\w+|task-notification|bash-\w+)>[\s\S]*?(<\/\1>|$)/g;
/** The minimum number of recent lines whose UUIDs can be resolved as a branch's parent. */
const MAX_TRACKED_LINES = 5000;

function recordUserBlocks(session: Session, blocks: Block[], parentLine: number | undefined): void {
  for (const { type, tool_use_id = "", content, is_error = false } of blocks)
    if (type === "tool_result") session.recordToolResult(tool_use_id, extractText(content), is_error);
  const text = extractText(blocks).replace(INJECTED, "").trim();
  if (text.startsWith("[Request interrupted by user")) session.state = "aborted";
  else if (text && blocks.every(({ type }) => type !== "tool_result")) {
    if (parentLine !== undefined) session.rewindToLine(parentLine);
    session.recordMessage("user", text);
  }
}

function recordAssistantBlocks(session: Session, blocks: Block[], model: string | undefined): void {
  if (model !== "<synthetic>") session.recordModel(model);
  for (const { type, text = "", id = "", name = "", input } of blocks) {
    if (type === "text") session.recordMessage("assistant", text);
    if (type === "tool_use") session.recordToolCall(id, name, formatArguments(input));
  }
}

const isSubagentLine = (line: Line): boolean => Boolean(line.isSidechain || line.teamName);

function recordMetadata(session: Session, line: Line): void {
  session.id ??= line.sessionId;
  session.cwd ??= line.cwd;
  session.recordTimestamp(line.timestamp);
  if (session.counts.user === 0 && session.origin !== "evaluation")
    session.origin = isSubagentLine(line) ? "subagent" : "person";
}

export const createClaudeCodeParser: ParserFactory = (session) => {
  let recentLines = new Map<string, number>();
  let olderLines = recentLines;
  return (raw) => {
    const line = lineSchema.safeParse(raw).data;
    if (!line) return false;
    const { type, uuid, parentUuid = "", message } = line;
    if (recentLines.size >= MAX_TRACKED_LINES) [olderLines, recentLines] = [recentLines, new Map()];
    if (uuid) recentLines.set(uuid, session.line);
    if (type !== "user" && type !== "assistant") return IGNORED_TYPES.has(type);
    if (!message) return false;
    recordMetadata(session, line);
    if (isSubagentLine(line) || line.isMeta || line.isCompactSummary) return true;
    const { content, model } = message;
    const blocks: Block[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
    // A user message with a null parent restarts the conversation.
    const parentLine = parentUuid === null ? 0 : (recentLines.get(parentUuid) ?? olderLines.get(parentUuid));
    if (type === "user") recordUserBlocks(session, blocks, parentLine);
    else recordAssistantBlocks(session, blocks, model);
    return true;
  };
};
