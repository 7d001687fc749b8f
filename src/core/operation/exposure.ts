/** How an operation appears in the CLI and over MCP. `src/app/registry.ts` collects the declarations. */
import type { Caller } from "./caller.ts";

export type Effect = "reads" | "adds" | "removes" | "varies";

/** In the order in which their tools are listed. `connectors` holds the tools of installed connectors. */
export const TOOL_GROUPS = [
  "memory",
  "query",
  "curate",
  "worklog",
  "farm",
  "skills",
  "conversation",
  "eval",
  "connectors",
] as const;

export type ToolGroup = (typeof TOOL_GROUPS)[number];

/** The other groups are served only on request. */
export const DEFAULT_TOOL_GROUPS = TOOL_GROUPS.filter(
  (group) => group !== "conversation" && group !== "eval",
);

/** Observes every tool call of one MCP connection. */
export interface ConnectionListener {
  beforeCall(group: ToolGroup | undefined, caller: Caller): Promise<void>;
  close(): Promise<void>;
}

export interface McpExposure {
  name: string;
  group: ToolGroup;
  /** Sort key within the group. Tools without one come last. */
  position?: number;
  /** With "varies", the operation itself checks the role on each call. */
  effect: Effect;
  /** Inputs that are accepted but omitted from the tool definition, to save context. */
  unlisted?: string[];
  /** The MCP Apps card that renders the result. */
  card?: string;
}

export interface CliExposure {
  /** The verb and its subcommands, separated by spaces. */
  path: string;
  /** The heading under which the top-level help lists the verb. */
  section: string;
  /** On the first subcommand of a verb: the description of the verb. */
  verbDescription?: string;
  /** Positional arguments in Commander's syntax, each named for the input that it fills. */
  arguments?: string;
  example: string;
  /** One-letter flags, by input name. */
  shortFlags?: Record<string, string>;
  /** Flag names that differ from the input name, by input name. */
  flagNames?: Record<string, string>;
  /** Value names for the help, by input name. */
  placeholders?: Record<string, string>;
  /** The command processes the whole log, so optimizing WebAssembly pays off. */
  isBulk?: boolean;
}
