/**
 * A mock MCP server whose tools return or fail as their arguments specify. It writes JSON-RPC lines directly,
 * so it can send invalid messages that an SDK would reject.
 */
import { spawn } from "node:child_process";
import fs from "node:fs";
import readline from "node:readline";

const sendMessage = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const createTextResult = (value) => ({ content: [{ type: "text", text: value }] });
const inputSchema = { type: "object" };
const outputSchema = {
  type: "object",
  properties: { items: { type: "array", items: { $ref: "#/$defs/item" } } },
  required: ["items"],
  additionalProperties: false,
  $defs: { item: { type: "object", required: ["number", "body"] } },
};
let callCount = 0;
const cancelledIds = [];

const tools = {
  say: (input) => createTextResult(input.text),
  result: (input) => input.result,
  structured: (input) => ({ content: [], structuredContent: input }),
  count: () => createTextResult(JSON.stringify({ calls: ++callCount })),
  change: () => createTextResult("changed"),
  cancelled: () => createTextResult(cancelledIds.join()),
  leak() {
    console.error(`token ${process.env.TOKEN}`);
    sendMessage({ method: "notifications/message", params: { level: "info", data: process.env.TOKEN } });
    return createTextResult(JSON.stringify({ token: process.env.TOKEN, length: process.env.TOKEN.length }));
  },
  fail: (input, id) => sendMessage({ id, error: { code: -32050, message: input.text, data: input } }),
  log(input) {
    sendMessage({ method: "notifications/message", params: { level: "info", data: input.text } });
    console.error(input.text);
    return createTextResult("{}");
  },
  hang() {},
  junk: (_, id) => console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{"cont`),
  crash() {
    console.error("out of memory");
    process.exit(3);
  },
  pids() {
    const child = spawn(process.execPath, ["-e", "process.on('SIGTERM',()=>{});setInterval(()=>{},1e3)"]);
    return createTextResult(`${process.pid} ${child.pid}`);
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {}, resources: {}, logging: {} },
    serverInfo: { name: process.env.SERVER_NAME ?? "tracker", version: "1" },
  }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({
      name,
      inputSchema,
      annotations: { readOnlyHint: name !== "change" },
      ...(name === "structured" && { outputSchema }),
    })),
  }),
  "tools/call": (params, id) => tools[params.name](params.arguments, id),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: fs.readFileSync(new URL(uri), "utf8") }] }),
  "notifications/cancelled": ({ requestId }) => void cancelledIds.push(requestId),
};

if (process.env.BANNER) console.log(process.env.BANNER);
for await (const line of readline.createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (methods[method]) {
    const result = methods[method](params, id);
    if (result) sendMessage({ id, result });
  } else if (id !== undefined) sendMessage({ id, error: { code: -32601, message: "no such method" } });
}
