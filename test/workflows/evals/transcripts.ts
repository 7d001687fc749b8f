/** Builders of Claude Code and Codex transcripts. */
import path from "node:path";

const PAST_TIMESTAMP = "2026-01-05T10:00:00.000Z";

const formatJsonLines = (lines) =>
  lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");

export const createUserLine = (content, overrides = {}) => ({
  type: "user",
  message: { role: "user", content },
  ...overrides,
});
export const createAssistantLine = (content, overrides = {}) => ({
  type: "assistant",
  message: {
    model: "model-a",
    content: typeof content === "string" ? [{ type: "text", text: content }] : content,
  },
  ...overrides,
});
export const createToolUseLine = (id, input, name = "Bash") =>
  createAssistantLine([{ type: "tool_use", id, name, input }]);
export const createToolResultLine = (id, content, is_error = false) =>
  createUserLine([{ type: "tool_result", tool_use_id: id, content, is_error }]);

/** Each line's parent is the previous line unless it sets `parentUuid`. Strings are written verbatim. */
export const formatClaudeTranscript = (sessionId, cwd, lines, firstIndex = 0) =>
  formatJsonLines(
    lines.map((line, index) =>
      typeof line === "string"
        ? line
        : {
            uuid: `u${firstIndex + index}`,
            parentUuid: `u${firstIndex + index - 1}`,
            sessionId,
            cwd,
            timestamp: PAST_TIMESTAMP,
            ...line,
          },
    ),
  );

export const getClaudePath = (sessionId) =>
  path.join(".claude", "projects", "-project", `${sessionId}.jsonl`);
export const getCodexPath = (id) =>
  path.join(".codex", "sessions", "2026", "01", "05", `rollout-${id}.jsonl`);

export const createCodexEvent = (type, overrides = {}) => ({
  type: "event_msg",
  payload: { type, ...overrides },
});
export const createCodexItem = (type, overrides = {}) => ({
  type: "response_item",
  payload: { type, ...overrides },
});

export const formatCodexTranscript = (header, lines) =>
  formatJsonLines(
    [
      { type: "session_meta", payload: header },
      { type: "turn_context", payload: { model: "model-b" } },
      ...lines,
    ].map((line) => ({ timestamp: PAST_TIMESTAMP, ...line })),
  );
