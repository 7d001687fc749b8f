import os from "node:os";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { HARBOR } from "./harbor.ts";

const NEGOTIATION = {
  v1: undefined,
  v2: undefined,
  "v2 auto": { mode: "auto" },
  "v2 pinned": { mode: { pin: "2026-07-28" } },
};
export const CLIENTS = Object.keys(NEGOTIATION);

/**
 * Connects an official MCP client to `harbor mcp`, or to the Node process started with `args`. `root` is a
 * function that returns the workspace directory. `prepare` is called with the client before it connects.
 */
export async function connectMcpClient(
  home,
  {
    kind = "v2",
    name = "test-agent",
    cwd = os.tmpdir(),
    env = {},
    root,
    args = [HARBOR, "mcp"],
    capabilities = {},
    prepare,
  } = {},
) {
  const isV1 = kind === "v1";
  const client = new (isV1 ? ClientV1 : Client)(
    { name, version: "1.0.0" },
    {
      capabilities: { ...capabilities, ...(root && { roots: { listChanged: true } }) },
      versionNegotiation: NEGOTIATION[kind],
    },
  );
  if (root) {
    client.setRequestHandler(isV1 ? ListRootsRequestSchema : "roots/list", async () => ({
      roots: [{ uri: pathToFileURL(await root()).href }],
    }));
  }
  prepare?.(client);
  onTestFinished(() => client.close());
  await client.connect(
    new (isV1 ? TransportV1 : StdioClientTransport)({
      command: process.execPath,
      args,
      cwd,
      stderr: args[1] === "mcp" ? "inherit" : "ignore",
      env: { ...process.env, HARBOR_HOME: home, ...env },
    }),
  );
  /** Calls `harbor_<tool>` and returns its envelope and `isError`. */
  async function callHarborTool(tool, input = {}) {
    const { content, isError } = await client.callTool({ name: `harbor_${tool}`, arguments: input });
    return { ...JSON.parse(content[0].text), isError };
  }
  return { client, call: callHarborTool };
}
