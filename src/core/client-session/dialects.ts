/** Each client's hook event names and response format. */

export const HOOK_EVENTS = ["start", "prompt", "tool", "compact", "stop", "end"] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface Dialect {
  /** The client's names for the events that Harbor hooks. */
  events: Partial<Record<HookEvent, string>>;
  /** The events whose output the client adds to the agent's context. Output on "stop" would replace the answer. */
  deliveredEvents: Exclude<HookEvent, "stop">[];
  /** Start sources whose output the client may discard, so that the next delivered event repeats the brief. */
  isStartUnreliable?(source: string): boolean;
  /** The client's plugin keeps the brief itself, and emits a start event whenever it needs one. */
  cachesBrief?: true;
  /** The environment variables that hold the conversation id in the agent's shells. */
  sessionVariables: string[];
  /** The number of tool calls between context briefs, for a client that does not report compaction. */
  briefInterval?: number;
  /** One process runs concurrent conversations, and its tool calls do not identify them. */
  sharesProcess?: true;
  formatResponse(event: HookEvent, text: string): object;
}

/** Creates Claude Code's response format, which Codex and Gemini CLI also use. */
const createCommonDialect = (events: Dialect["events"]): Pick<Dialect, "events" | "formatResponse"> => ({
  events,
  formatResponse: (event, text) => ({
    hookSpecificOutput: { hookEventName: events[event], additionalContext: text },
  }),
});

/** Claude Code and Codex emit `SessionStart` after a compaction, so they need no compaction hook. */
const sessionStartDialect = createCommonDialect({
  start: "SessionStart",
  tool: "PostToolUse",
  stop: "Stop",
  end: "SessionEnd",
});

export const HOOKED_CLIENTS = [
  "claude-code",
  "codex",
  "gemini-cli",
  "cursor",
  "openclaw",
  "copilot-cli",
  "opencode",
] as const;
export type HookedClient = (typeof HOOKED_CLIENTS)[number];

export const DIALECTS: Record<HookedClient, Dialect> = {
  "claude-code": {
    ...sessionStartDialect,
    deliveredEvents: ["start", "tool"],
    sessionVariables: ["CLAUDE_CODE_SESSION_ID"],
  },
  codex: {
    ...sessionStartDialect,
    deliveredEvents: ["start", "tool"],
    sessionVariables: ["CODEX_THREAD_ID", "CODEX_SESSION_ID"],
  },
  "gemini-cli": {
    ...createCommonDialect({
      start: "SessionStart",
      prompt: "BeforeAgent",
      tool: "AfterTool",
      compact: "PreCompress",
      stop: "AfterAgent",
      end: "SessionEnd",
    }),
    deliveredEvents: ["start", "prompt", "tool"],
    sessionVariables: ["GEMINI_SESSION_ID"],
    // Gemini CLI emits `PreCompress` before every request, whether or not compression follows.
    briefInterval: 100,
    isStartUnreliable: (source) => source === "clear",
  },
  cursor: {
    events: {
      start: "sessionStart",
      prompt: "beforeSubmitPrompt",
      tool: "postToolUse",
      compact: "preCompact",
      stop: "stop",
      end: "sessionEnd",
    },
    deliveredEvents: ["start", "tool"],
    sessionVariables: ["CURSOR_CONVERSATION_ID"],
    sharesProcess: true,
    // The IDE does not wait for this hook.
    isStartUnreliable: () => true,
    formatResponse: (_, text) => ({ additional_context: text }),
  },
  "copilot-cli": {
    events: { start: "sessionStart" },
    deliveredEvents: ["start"],
    sessionVariables: [],
    formatResponse: (_, text) => ({ additionalContext: text }),
  },
  // Harbor's own plugins make the calls of the last two.
  opencode: {
    events: {},
    deliveredEvents: ["start"],
    sessionVariables: [],
    cachesBrief: true,
    formatResponse: (_, text) => ({ text }),
  },
  openclaw: {
    events: {},
    deliveredEvents: ["start", "prompt"],
    sessionVariables: [],
    cachesBrief: true,
    sharesProcess: true,
    formatResponse: (_, text) => ({ text }),
  },
};

export const isDelivered = (client: HookedClient, event: HookEvent): boolean =>
  event !== "stop" && DIALECTS[client].deliveredEvents.includes(event);

export const findHookedClient = (name: unknown): HookedClient | undefined =>
  HOOKED_CLIENTS.find((client) => client === name);

export const findHookEvent = (name: unknown): HookEvent | undefined =>
  HOOK_EVENTS.find(
    (event) =>
      event === name || (name && Object.values(DIALECTS).some(({ events }) => events[event] === name)),
  );
