import { serveMcp } from "../../src/app/mcp/index.ts";
import { parseInput } from "../../src/core/operation/index.ts";
import type { Command } from "../command.ts";
import { listAllowedHosts, serverInput } from "../server-flags.ts";

const mcp: Command = {
  operation: {
    description: "Serve the memory to an agent over MCP, on standard input and output.",
    input: serverInput,
  },
  example: "claude mcp add --scope user harbor -- harbor mcp",
  async run(flags, { runtime, caller }) {
    const input = parseInput(serverInput, flags);
    await serveMcp(runtime, { ...caller, allowedHosts: listAllowedHosts(input, caller) }, input.tools);
    return undefined;
  },
  text: () => "",
};

export const commands = { mcp };
