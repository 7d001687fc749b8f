/** A mock agent client: the common parent process of hooks, an MCP server and shell commands. */
import { spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";

const [harbor, name] = process.argv.slice(2);
let server;
let replies;
let nextId = 0;

async function sendRequest(method, params) {
  server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: nextId++, method, params })}\n`);
  return JSON.parse((await replies.next()).value).result;
}

async function callTool(params) {
  if (!server) {
    server = spawn(process.execPath, [harbor, "mcp"], { stdio: ["pipe", "pipe", "inherit"] });
    replies = createInterface(server.stdout)[Symbol.asyncIterator]();
    await sendRequest("initialize", {
      protocolVersion: "2025-11-25",
      capabilities: {},
      clientInfo: { name, version: "1" },
    });
  }
  return (await sendRequest("tools/call", params)).content[0].text;
}

// The trailing `true` prevents the shell from replacing itself with Harbor through exec, as many shells would.
const runInShell = ({ args, input, env }) =>
  spawnSync("sh", ["-c", '"$@"; true', "sh", process.execPath, harbor, ...args], {
    input,
    env: { ...process.env, ...env },
    encoding: "utf8",
  }).stdout;

process.on("message", async ({ tool, shell }) =>
  process.send(tool ? await callTool(tool) : runInShell(shell)),
);
process.on("disconnect", () => process.exit());
