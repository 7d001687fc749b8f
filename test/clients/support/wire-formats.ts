/**
 * Encodes a scripted step as each provider's streaming response. A step is `{ text }`, `{ shell }`,
 * `{ tool, input }` for one of Harbor's tools, or `{ clientTool, input }` for a tool by its name in the client.
 */
import { randomUUID } from "node:crypto";

const OUTPUT_TOKENS = 20;

const createId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;
const formatEvents = (events) =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

function getAnthropicCall({ shell, tool, clientTool, input, toolPrefix = "mcp__harbor__" }) {
  if (shell !== undefined) return { name: "Bash", input: { command: shell } };
  return { name: clientTool ?? toolPrefix + tool, input };
}

function encodeAnthropic(step, body) {
  const call = step.text === undefined && getAnthropicCall(step);
  const usage = { input_tokens: step.inputTokens ?? 100, output_tokens: OUTPUT_TOKENS };
  return formatEvents([
    {
      type: "message_start",
      message: {
        id: createId("msg"),
        type: "message",
        role: "assistant",
        model: body.model,
        content: [],
        usage,
      },
    },
    {
      type: "content_block_start",
      index: 0,
      content_block: call
        ? { type: "tool_use", id: createId("toolu"), name: call.name, input: {} }
        : { type: "text", text: "" },
    },
    {
      type: "content_block_delta",
      index: 0,
      delta: call
        ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
        : { type: "text_delta", text: step.text },
    },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ]);
}

function createOpenAiItem({ text, shell, tool, clientTool, input, toolPrefix = "mcp__harbor__" }) {
  if (text !== undefined)
    return {
      type: "message",
      role: "assistant",
      id: createId("msg"),
      content: [{ type: "output_text", text }],
    };
  const [name, args] =
    shell === undefined
      ? [clientTool ?? toolPrefix + tool, input]
      : ["exec_command", { cmd: shell, login: false }];
  return {
    type: "custom_tool_call",
    call_id: createId("call"),
    namespace: "functions",
    name: "exec",
    input: `text(await tools.${name}(${JSON.stringify(args)}))`,
  };
}

function encodeOpenAi(step) {
  const id = createId("resp");
  const inputTokens = step.inputTokens ?? 100;
  const usage = {
    input_tokens: inputTokens,
    output_tokens: OUTPUT_TOKENS,
    total_tokens: inputTokens + OUTPUT_TOKENS,
  };
  return formatEvents([
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item: createOpenAiItem(step) },
    { type: "response.completed", response: { id, usage } },
  ]);
}

function createGeminiPart({ text, shell, tool, clientTool, input }) {
  if (text !== undefined) return { text };
  if (shell !== undefined) return { functionCall: { name: "run_shell_command", args: { command: shell } } };
  return { functionCall: { name: clientTool ?? `mcp_harbor_${tool}`, args: input } };
}

export function createGeminiResponse(step) {
  const promptTokenCount = step.inputTokens ?? 100;
  return {
    candidates: [{ content: { role: "model", parts: [createGeminiPart(step)] }, finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount,
      candidatesTokenCount: OUTPUT_TOKENS,
      totalTokenCount: promptTokenCount + OUTPUT_TOKENS,
    },
  };
}

/** `isAgentTurn` is false for a client's side requests, such as those for a session title. */
export const WIRE_FORMATS = [
  { pattern: /\/messages(\?|$)/, encode: encodeAnthropic, isAgentTurn: (body) => body.tools?.length > 0 },
  { pattern: /\/responses$/, encode: encodeOpenAi, isAgentTurn: () => true },
  {
    pattern: /:streamGenerateContent/,
    encode: (step) => `data: ${JSON.stringify(createGeminiResponse(step))}\n\n`,
    isAgentTurn: () => true,
  },
];
