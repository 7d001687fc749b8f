/** The headers in which the 2026 revision repeats parts of the request body. A stdio client does not send them. */
import { isObject, type Json } from "../../platform/json/index.ts";
import { getMeta, getObject, getString, type Message } from "./message.ts";

function encodeHeaderValue(value: string): string {
  const isPlain = /^[!-~]([\t -~]*[!-~])?$/.test(value) && !/^=\?base64\?.*\?=$/.test(value);
  return isPlain ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

function* listParameterHeaders(
  schema: Json | undefined,
  values: Json | undefined,
): Generator<[string, string]> {
  for (const [key, property] of Object.entries(getObject(schema, "properties"))) {
    const [name, value] = [getString(getObject(property)["x-mcp-header"]), getObject(values)[key]];
    if (isObject(value)) yield* listParameterHeaders(property, value);
    else if (name && value !== undefined && value !== null)
      yield [`mcp-param-${name}`, encodeHeaderValue(String(value))];
  }
}

export function buildHeaders({ method, params }: Message, tool?: Message): [string, string][] {
  const version = getString(getMeta(params, "protocolVersion"));
  if (!version || typeof method !== "string") return [];
  const values = getObject(params);
  const nameKey = method.startsWith("tasks/") ? "taskId" : "name";
  const target = getString(values[method === "resources/read" ? "uri" : nameKey]);
  const nameHeaders: [string, string][] =
    target === undefined ? [] : [["mcp-name", encodeHeaderValue(target)]];
  return [
    ["mcp-protocol-version", version],
    ["mcp-method", method],
    ...nameHeaders,
    ...listParameterHeaders(tool?.inputSchema, values.arguments),
  ];
}
