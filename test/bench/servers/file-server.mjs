/** An MCP server with one tool per JSON file in a directory. Each tool returns its file, minified. */
import fs from "node:fs";
import path from "node:path";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const [directory] = process.argv.slice(2);
const files = fs.readdirSync(directory).filter((file) => file.endsWith(".json"));
const bodies = new Map(
  files.map((file) => [
    path.parse(file).name,
    JSON.stringify(JSON.parse(fs.readFileSync(path.join(directory, file), "utf8"))),
  ]),
);
let callCount = 0;

serveStdio(() => {
  const server = new Server({ name: "recorded", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", ({ params }) => ({
    content: [
      { type: "text", text: bodies.get(params.name) ?? JSON.stringify({ id: ++callCount, ok: true }) },
    ],
  }));
  return server;
});
