import os from "node:os";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";
import { HARBOR } from "./harbor.ts";

/** Connects a client to the built MCP server on `home`. `call` resolves with a tool's envelope. */
export async function connectToolClient(home) {
  const client = new Client({ name: "test", version: "1" });
  const env = { ...process.env, HARBOR_HOME: home };
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [HARBOR, "mcp"], env, cwd: os.tmpdir() }),
  );
  onTestFinished(() => client.close());
  const callTool = async (name, input = {}) =>
    JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  return { client, call: callTool };
}
