/** Provider-independent request and result types for agent calls. */
import type { ProcessResult } from "../../platform/process/index.ts";

export interface Agent {
  provider: "claude" | "codex" | "command";
  /** The program and its leading arguments. Defaults to `claude` or `codex` on PATH. */
  command?: string[] | undefined;
  model?: string | undefined;
  effort?: string | undefined;
  /** Environment variables to inherit in addition to the standard ones and the vendor's. */
  passEnv?: string[] | undefined;
}

/** Cumulative tool access: no tools, reading files, running commands, editing files. */
export type Access = "none" | "read" | "run" | "write";

export interface Usage {
  /** Includes `cached_input_tokens`. */
  input_tokens: number;
  cached_input_tokens: number;
  output_tokens: number;
}

export interface AgentRequest {
  prompt: string;
  cwd: string;
  access: Access;
  timeoutMs: number;
  /** The session to resume, and the total usage and cost of its earlier calls. */
  resume?: { session: string; usage?: Usage | undefined; costUsd?: number | undefined } | undefined;
  /** Only Claude Code supports `maxTurns` and `maxCostUsd`. */
  maxTurns?: number | undefined;
  maxCostUsd?: number | undefined;
  /** Overrides the inherited environment variables. */
  env?: Record<string, string> | undefined;
  signal?: AbortSignal | undefined;
  /** Called with a new session's id as soon as it is known, so that an interrupted call can be resumed. */
  onSession?: ((session: string) => void | Promise<void>) | undefined;
}

export interface AgentFailure {
  kind: "missing" | "auth" | "timeout" | "stopped" | "limit" | "no_session" | "junk" | "failed";
  /** One line, with credentials redacted. */
  message: string;
}

/** A field is null, not zero, if the agent did not report it. A failed call can also have a cost. */
export interface CallMetadata {
  session: string | null;
  usage: Usage | null;
  costUsd: number | null;
}

export type AgentResult = CallMetadata & ({ ok: true; text: string } | { ok: false; failure: AgentFailure });

/** A program's parsed output. If both `text` and `error` are undefined, the output was unparsable. */
export interface ParsedOutput extends Partial<CallMetadata> {
  text?: string | undefined;
  error?: string | undefined;
  hitLimit?: boolean;
}

/** Settings from the user's configuration that the program does not load itself. */
export interface UserSettings {
  args: string[];
  env: Record<string, string>;
  /** The entries of `env` that are credentials. */
  secrets: Record<string, string>;
}

export interface ProviderAdapter {
  program?: string;
  /** Matches the environment variables that hold the provider's credentials and settings. */
  variables?: RegExp;
  /** True if the program accepts a session id that Harbor generates. */
  acceptsSessionId?: boolean;
  /** Throws if the configuration is invalid. */
  readUserSettings?(): UserSettings;
  buildArgs(agent: Agent, request: AgentRequest, newSession: string, userArgs: string[]): string[];
  buildEnv?(agent: Agent, request: AgentRequest): Record<string, string>;
  /** Extracts the session id from a prefix of the program's output. */
  findSessionId?(output: string): string | undefined;
  parseOutput(finished: ProcessResult, request: AgentRequest): ParsedOutput;
}
