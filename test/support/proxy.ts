import path from "node:path";
import { expect, vi } from "vitest";
import { HARBOR, spawnCli } from "./harbor.ts";
import { connectMcpClient } from "./mcp.ts";

const SCRIPTED_SERVER = path.join(import.meta.dirname, "scripted-server.mjs");

/** Connects an official MCP client to the proxy. `use` resolves with a tool's result and its text blocks. */
export async function connectProxyClient(
  home,
  { flags = [], server = [process.execPath, SCRIPTED_SERVER], ...options } = {},
) {
  const connection = await connectMcpClient(home, {
    ...options,
    args: [HARBOR, "proxy", ...flags, ...server],
  });
  const { tools } = await connection.client.listTools();
  async function callTool(name, input = {}) {
    const result = await connection.client.callTool({ name, arguments: input });
    return { texts: result.content.map(({ text }) => text), result };
  }
  return {
    ...connection,
    tools,
    use: callTool,
    say: (value) => callTool("say", { text: JSON.stringify(value) }),
  };
}

/** Spawns the proxy for raw JSON-RPC. `ask` resolves with the parsed response and its source text as `line`. */
export async function spawnRawProxy(
  home,
  { flags = [], server = [process.execPath, SCRIPTED_SERVER], env = {} } = {},
) {
  const spawned = spawnCli(home, ["proxy", ...flags, ...server], { env });
  let lastId = 0;
  function sendRequest(method, params = {}) {
    const id = ++lastId;
    spawned.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return vi.waitFor(
      () => {
        const lines = spawned.output.stdout.split("\n").slice(0, -1);
        const line = lines.find((outputLine) => JSON.parse(outputLine).id === id);
        expect(line).toBeDefined();
        return { ...JSON.parse(line), line };
      },
      { timeout: 20_000, interval: 5 },
    );
  }
  const initializeResponse = await sendRequest("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "raw", version: "1" },
  });
  return {
    ...spawned,
    greeting: initializeResponse,
    ask: sendRequest,
    use: (name, input = {}) => sendRequest("tools/call", { name, arguments: input }),
  };
}
