/** JSON-RPC helpers. The proxy reads a few fields and preserves all others. */
import { isObject, type Json, type JsonObject, stringify } from "../../platform/json/index.ts";

export type Message = JsonObject;

const META = "io.modelcontextprotocol/";

export const RPC_ERRORS = {
  invalidRequest: -32600,
  noSuchMethod: -32601,
  internal: -32603,
  timeout: -32001,
  closed: -32000,
};

export const getObject = (value: Json | undefined, ...keys: string[]): JsonObject =>
  keys.reduce<JsonObject>((outer, key) => getObject(outer[key]), isObject(value) ? value : {});

export const getString = (value: Json | undefined): string | undefined =>
  typeof value === "string" ? value : undefined;

export const getArray = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/** Reads a `_meta` entry that the 2026 revision adds to request params and results. */
export const getMeta = (container: Json | undefined, name: string): Json | undefined =>
  getObject(container, "_meta")[META + name];

export const isModern = (request: Message): boolean =>
  getMeta(request.params, "protocolVersion") !== undefined;

/** Distinguishes the id 1 from the id "1". */
export const getIdKey = (id: Json | undefined): string => stringify(id ?? null);

export const isRequest = (message: Message): boolean =>
  message.method !== undefined && message.id !== undefined;

export const createErrorResponse = (id: Json | undefined, code: number, message: string): Message => ({
  jsonrpc: "2.0",
  id: id ?? null,
  error: { code, message },
});

export const createSuccessResponse = (request: Message, result: JsonObject): Message => ({
  jsonrpc: "2.0",
  id: request.id,
  result: isModern(request) ? { ...result, resultType: "complete" } : result,
});
