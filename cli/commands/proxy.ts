import { proxyInput, serveProxy } from "../../src/app/proxy/index.ts";
import { parseInput } from "../../src/core/operation/index.ts";
import type { Command } from "../command.ts";

const proxy: Command = {
  operation: {
    description: "Proxy an MCP server, and curate its tool results.",
    input: proxyInput,
  },
  arguments: "<command...>",
  wrapsCommand: true,
  example: "harbor proxy --name github --credential GITHUB_TOKEN=github github-mcp-server stdio",
  run: (input, { runtime, caller }) => serveProxy(parseInput(proxyInput, input), runtime, caller),
  text: () => "",
};

export const commands = { proxy };
