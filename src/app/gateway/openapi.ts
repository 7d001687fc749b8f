import type { Tool } from "@modelcontextprotocol/server";
import { VERSION } from "../../platform/version.ts";

const text = { type: "string" };
const createJsonContent = (schema: object) => ({ content: { "application/json": { schema } } });

const ENVELOPE = {
  type: "object",
  required: ["data", "meta", "errors"],
  properties: {
    data: { type: "array", items: {} },
    meta: { type: "object" },
    errors: {
      type: "array",
      items: {
        type: "object",
        required: ["code", "message"],
        properties: { code: text, message: text, hint: text },
      },
    },
  },
};

const RUN = {
  type: "object",
  required: ["connector", "resource"],
  properties: { connector: text, resource: text, params: { type: "object" }, refresh: { type: "boolean" } },
};

const envelope = createJsonContent({ $ref: "#/components/schemas/Envelope" });
const responses = {
  200: { description: "Done", ...envelope },
  default: { description: "Failed; see errors", ...envelope },
};

const createPostRoute = (operationId: string, description: string | undefined, schema: object) => ({
  post: {
    operationId,
    description,
    requestBody: { required: true, ...createJsonContent(schema) },
    responses,
  },
});

/** Builds the OpenAPI document for `tools`, which are those that the caller's key may use. */
export function buildOpenApiDocument(tools: Tool[], origin: string) {
  const recall = tools.find(({ name }) => name === "harbor_recall");
  const format = {
    name: "format",
    in: "query",
    schema: { type: "string", enum: ["openai", "anthropic", "gemini", "mcp"] },
  };
  return {
    openapi: "3.1.0",
    info: { title: "Harbor", version: VERSION },
    servers: [{ url: origin }],
    security: [{ key: [] }],
    paths: {
      ...Object.fromEntries(
        tools.map(({ name, description, inputSchema }) => [
          `/v1/${name}`,
          createPostRoute(name, description, inputSchema),
        ]),
      ),
      ...(recall && { "/recall": createPostRoute("recall", recall.description, recall.inputSchema) }),
      "/run": createPostRoute("run", "Call a connector's resource.", RUN),
      "/tools": {
        get: {
          operationId: "tools",
          description: "The tools' definitions.",
          parameters: [format],
          responses,
        },
      },
    },
    components: {
      schemas: { Envelope: ENVELOPE },
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
    },
  };
}
