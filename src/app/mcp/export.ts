import type { Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { defineOperation, TOOL_GROUPS } from "../../core/operation/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { listTools, loadToolRegistry } from "./tools.ts";

const FORMATS = {
  openai: ({ name, description, inputSchema: parameters }: Tool) => ({
    type: "function",
    function: { name, description, parameters },
  }),
  anthropic: ({ name, description, inputSchema: input_schema }: Tool) => ({
    name,
    description,
    input_schema,
  }),
  // Gemini rejects an object schema with no properties.
  gemini: ({ name, description, inputSchema: parameters }: Tool) => ({
    name,
    description,
    ...(Object.keys(parameters.properties ?? {}).length > 0 && { parameters }),
  }),
  mcp: (tool: Tool) => tool,
};

const words = z.array(z.string()).meta({ parted: "words" }).optional();

export const exportTools = defineOperation({
  description: "Export the tool definitions in a model provider's format.",
  input: z.strictObject({
    format: z
      .enum(["openai", "anthropic", "gemini", "mcp"])
      .default("openai")
      .describe("The provider's format"),
    tools: words.describe(`Only these groups: ${TOOL_GROUPS.join(", ")}`),
    connectors: words.describe("Only these connectors' tools"),
  }),
  // Every role may call this; the result lists only the tools that the role may use.
  getDenialReason: () => undefined,
  library: "toolsExport",
  cli: {
    path: "tools export",
    section: "Connectors",
    verbDescription: "Export the tools' definitions for a model provider.",
    example: "harbor tools export --format anthropic > tools.json",
  },
  async run({ format, tools, connectors }, { home, resources, role }) {
    const operations = (await loadToolRegistry(home, resources.loadTools, tools)).listOperations();
    const requestedTools = [...new Set(connectors)].flatMap((connector) => {
      const connectorTools = listTools(
        operations.filter((tool) => "connector" in tool && tool.connector === connector),
        role,
      );
      if (connectorTools.length > 0) return connectorTools;
      throw new HarborError(
        "not_found",
        `connectors: no tools found for ${quoteValue(connector)}`,
        '"harbor list" shows the connectors that are installed.',
      );
    });
    return {
      data: (connectors ? requestedTools : listTools(operations, role)).map((tool): object =>
        FORMATS[format](tool),
      ),
    };
  },
});
