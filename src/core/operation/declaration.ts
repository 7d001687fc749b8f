/** The part of an operation that needs no context: its input, its exposure and its permission. */
import type * as z from "zod";
import type { Role } from "../policy/index.ts";
import type { CliExposure, Effect, McpExposure } from "./exposure.ts";

/** An interface that is not declared omits the operation. */
export interface OperationDeclaration<
  Input extends z.ZodObject = z.ZodObject,
  LibraryName extends string = string,
  WebName extends string = string,
> {
  description: string;
  input: Input;
  /** The tool, for MCP, the gateway and `tools export`. */
  mcp?: McpExposure;
  /** The name of the library method. */
  library?: LibraryName;
  /** The name of the route `/api/<name>` of the web app. The operation must not write. */
  web?: WebName;
  /** The command, or the command and its aliases. */
  cli?: CliExposure | CliExposure[];
  /** For an operation without `mcp`: the tool whose policy rules apply. With neither, every role is denied. */
  permission?: { name: string; effect: Effect };
  /** A custom permission check, which overrides `mcp` and `permission`. */
  getDenialReason?(role: Role): string | undefined;
}

export const RECALL_PERMISSION = { name: "harbor_recall", effect: "reads" } as const;
export const REMEMBER_PERMISSION = { name: "harbor_remember", effect: "adds" } as const;

/** Returns the reason why `role` may not call the operation, or undefined if it may. */
export function getDenialReason(
  { mcp, permission = mcp, getDenialReason }: OperationDeclaration,
  role: Role,
): string | undefined {
  if (role.isOwner) return undefined;
  if (getDenialReason) return getDenialReason(role);
  return permission
    ? role.getToolDenialReason(permission)
    : "may not do this; it needs a caller without a role";
}
