import type { Tool } from "@modelcontextprotocol/server";
import type { Envelope } from "../../../schemas/envelope.ts";
import {
  DEFAULT_TOOL_GROUPS,
  getDenialReason,
  listParameters,
  type Operation,
  type OperationDeclaration,
  type Parameter,
} from "../../core/operation/index.ts";
import { OWNER } from "../../core/policy/index.ts";
import { stringify } from "../../platform/json/index.ts";
import { createConnectorTools } from "../../tools/connectors/index.ts";
import { HINT_PREFIX } from "../../tools/curation/index.ts";
import { getCardUri } from "./cards.ts";

/** The tools of a server. Connectors are read on demand, so that they do not slow its start. */
export class ToolRegistry<BuiltIn extends OperationDeclaration = Operation> {
  readonly builtIn: BuiltIn[];
  readonly #listConnectorTools: () => Operation[];

  constructor(builtIn: BuiltIn[], listConnectorTools: () => Operation[]) {
    this.builtIn = builtIn;
    this.#listConnectorTools = listConnectorTools;
  }

  listOperations(): (BuiltIn | Operation)[] {
    return [...this.builtIn, ...this.#listConnectorTools()];
  }

  listCards(): string[] {
    return this.builtIn.flatMap(({ mcp }) => mcp?.card ?? []);
  }

  findTool(name: string): BuiltIn | Operation | undefined {
    const hasName = ({ mcp }: OperationDeclaration): boolean => mcp?.name === name;
    return this.builtIn.find(hasName) ?? this.#listConnectorTools().find(hasName);
  }
}

export async function loadToolRegistry<BuiltIn extends OperationDeclaration>(
  home: string,
  loadTools: (groups: readonly string[]) => Promise<BuiltIn[]>,
  groups: readonly string[] = DEFAULT_TOOL_GROUPS,
): Promise<ToolRegistry<BuiltIn>> {
  return new ToolRegistry(await loadTools(groups), () =>
    groups.includes("connectors") ? createConnectorTools(home) : [],
  );
}

/** Puts the envelope in the first content block, and a curation hint in a second one, where agents notice it. */
export function createToolResult({ data, meta, errors }: Envelope<unknown, { hint: string }>) {
  const { hint, ...rest } = meta;
  const blocks = hint?.startsWith(HINT_PREFIX)
    ? [stringify({ data, meta: rest, errors }), hint]
    : [stringify({ data, meta, errors })];
  return {
    content: blocks.map((text) => ({ type: "text" as const, text })),
    ...(errors.length > 0 && { isError: true }),
  };
}

/** Uses a single type and no other keywords, which is the subset that every model provider accepts. */
function createPropertySchema({ type, description = "", choices }: Parameter) {
  return {
    type,
    description,
    ...(type === "array" && { items: { type: "string" } }),
    ...(choices && { enum: choices }),
  };
}

export function listTools(operations: OperationDeclaration[], role = OWNER): Tool[] {
  return operations.flatMap((operation) => {
    const { mcp: tool, description, input } = operation;
    if (!tool || getDenialReason(operation, role)) return [];
    const parameters = listParameters(input).filter(({ name }) => !tool.unlisted?.includes(name));
    const required = parameters.filter((parameter) => parameter.required).map(({ name }) => name);
    return {
      name: tool.name,
      description,
      inputSchema: {
        type: "object",
        properties: Object.fromEntries(
          parameters.map((parameter) => [parameter.name, createPropertySchema(parameter)]),
        ),
        ...(required.length > 0 && { required }),
      },
      ...(tool.card && {
        _meta: { ui: { resourceUri: getCardUri(tool.card) }, "openai/outputTemplate": getCardUri(tool.card) },
      }),
      annotations: {
        readOnlyHint: tool.effect === "reads",
        // The protocol ignores this hint for a read-only tool.
        ...(tool.effect !== "reads" && { destructiveHint: tool.effect !== "adds" }),
        openWorldHint: tool.effect === "varies",
      },
    };
  });
}
