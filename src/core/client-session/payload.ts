/** Parses the fields that Harbor uses from a client's hook payload. */
import { DIALECTS, findHookEvent, findHookedClient, type HookEvent, type HookedClient } from "./dialects.ts";

export interface HookPayload {
  client: HookedClient;
  event: HookEvent;
  session: string | undefined;
  model: string | undefined;
  directory: string;
  /** The cause of a start event: startup, resume, clear or compact. */
  source: string;
  tool: string | undefined;
  callId: string | undefined;
  /** True if the tool name or command suggests that the call creates commits. */
  mayCommit: boolean;
  /** True for a subagent's event. Requests go only to the main agent, which knows the whole task. */
  isSubagent: boolean;
}

const STDIN_TIMEOUT_MS = 1000;
/** The encoded name must fit in a file name. */
const MAX_NAME_BYTES = 180;
const COMMIT_COMMAND_PATTERN = /commit|cherry-pick|revert/;

/** Reads standard input until its end or `STDIN_TIMEOUT_MS`, because some clients leave it open. */
export function readInput(): Promise<string> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    const resolveInput = () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks).toString());
    };
    const timer = setTimeout(resolveInput, STDIN_TIMEOUT_MS);
    process.stdin
      .on("data", (chunk: Buffer) => chunks.push(chunk))
      .on("end", resolveInput)
      .on("error", resolveInput);
  });
}

const parseText = (value: unknown) => (typeof value === "string" && value) || undefined;

export const parseName = (value: unknown): string | undefined =>
  typeof value === "string" && Buffer.byteLength(value) <= MAX_NAME_BYTES
    ? value.trim().toWellFormed() || undefined
    : undefined;

/** Returns undefined for an unknown client or an ignored event. Throws if `text` is not JSON. */
export function parsePayload(
  text: string,
  options: { event?: string | undefined; client?: string | undefined },
): HookPayload | undefined {
  // Trimming also removes the byte order mark that Windows shells prepend.
  const fields: Record<string, unknown> = Object(JSON.parse(text.trim() || "{}"));
  // Cursor also runs the hooks that are registered for Claude Code.
  const client = "cursor_version" in fields ? "cursor" : findHookedClient(options.client ?? "claude-code");
  const event = findHookEvent(options.event) ?? findHookEvent(fields.hook_event_name);
  if (!client || !event) return undefined;
  if (event === "compact" && DIALECTS[client].briefInterval && fields.trigger === "auto") return undefined;
  const tool = parseName(fields.tool_name);
  // On Windows, Cursor formats these as URL paths, such as "/c:/Users".
  const roots = Array.isArray(fields.workspace_roots) ? fields.workspace_roots : [];
  return {
    client,
    event,
    session: parseName(fields.conversation_id) ?? parseName(fields.session_id) ?? parseName(fields.sessionId),
    model: parseName(fields.model),
    directory:
      parseText(fields.cwd) ??
      parseText(client === "cursor" && process.env.CURSOR_PROJECT_DIR) ??
      parseText(roots[0])?.replace(/^\/(?=[a-z]:)/i, "") ??
      process.cwd(),
    source: /^\w{1,20}$/.exec(parseText(fields.source) ?? "")?.[0] ?? "startup",
    tool,
    callId: parseName(fields.tool_use_id),
    mayCommit: COMMIT_COMMAND_PATTERN.test(`${tool} ${Object(fields.tool_input).command}`),
    isSubagent: Boolean(fields.agent_id),
  };
}
