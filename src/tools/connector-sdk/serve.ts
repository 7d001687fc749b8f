/** The connector side of the connector protocol. */
import { randomUUID } from "node:crypto";
import { parseArgs } from "node:util";
import * as z from "zod";
import { parseJson, stringify } from "../../platform/json/index.ts";
import type { Connector, Resource } from "./declare.ts";
import { ConnectorError } from "./error.ts";
import { Http } from "./http.ts";

const toJsonSchema = ({ params }: Resource) =>
  z.toJSONSchema(params, { io: "input", unrepresentable: "any" });

export const describe = ({ name, resources }: Connector) =>
  Object.entries(resources).map(([resourceName, definition]) => ({
    type: "function",
    function: {
      name: `${name}.${resourceName}`,
      description: definition.description,
      parameters: toJsonSchema(definition),
      summary_fields: definition.summary,
      summary_template: definition.template,
      field_visibility: definition.visibility,
      freshness_seconds: definition.freshness,
      writes: definition.writes,
      free_form: definition.freeForm,
    },
  }));

/** Parses `value` if it is the text of a single non-string JSON value. Otherwise returns it unchanged. */
function decodeValue(value: unknown): unknown {
  const list = typeof value === "string" ? parseJson(`[${value}]`) : undefined;
  return Array.isArray(list) && list.length === 1 && typeof list[0] !== "string" ? list[0] : value;
}

/** The protocol sends values as strings, and models send array items as strings. Uses the first valid decoding. */
function parseParams(definition: Resource, text: string): Record<string, unknown> {
  const { properties = {} } = toJsonSchema(definition);
  const decoded = Object.entries(parseJson(text) ?? {}).map(([name, value]) => {
    const property = properties[name];
    if (typeof property !== "object" || property.type === "string") return [name, value];
    const json = decodeValue(value);
    const candidates = [json, Array.isArray(json) ? json.map(decodeValue) : value];
    return [
      name,
      candidates.find((candidate) => z.safeParse(definition.params.shape[name], candidate).success) ?? json,
    ];
  });
  const { data, error } = definition.params.safeParse(Object.fromEntries(decoded), {
    error: ({ input }) => (input === undefined ? "is required" : undefined),
  });
  if (data) return data;
  throw new ConnectorError(
    "invalid_params",
    error.issues.map(({ path, message }) => `${path.join(".")} ${message}`.trim()).join("; "),
  );
}

async function handleRequest(
  connector: Connector,
  resourceName: string,
  params: string,
  includeRaw: boolean,
) {
  const meta = {
    source: connector.name,
    connector_version: connector.version,
    schema: `${connector.name}.${resourceName}.v1`,
    fetched_at: new Date().toISOString(),
    request_id: randomUUID(),
  };
  try {
    const definition = Object.hasOwn(connector.resources, resourceName)
      ? connector.resources[resourceName]
      : undefined;
    if (!definition) throw new ConnectorError("resource_not_found", `Resource ${resourceName} not found`);
    const auth = process.env.HARBOR_AUTH || undefined;
    const http = new Http(connector, auth);
    const more = (cursor?: string) => void Object.assign(meta, { pagination: { has_more: true, cursor } });
    const warnings: string[] = [];
    const warn = (message: string) => void warnings.push(message);
    const data = await definition.run(parseParams(definition, params), { auth, http, more, warn });
    return {
      data,
      meta: { ...meta, ...(warnings.length > 0 && { warnings }) },
      errors: [],
      ...(includeRaw && { raw: http.last ?? data }),
    };
  } catch (error) {
    const code = error instanceof ConnectorError ? error.code : "execution_error";
    return {
      data: [],
      meta,
      errors: [{ code, message: error instanceof Error ? error.message : String(error) }],
    };
  }
}

/** Handles the request in this process's arguments, prints the response and exits. */
export async function serve(connector: Connector): Promise<void> {
  const { values } = parseArgs({
    strict: false,
    options: { resource: { type: "string" }, params: { type: "string" } },
  });
  // Stdout is reserved for the response.
  Object.assign(console, { log: console.error, info: console.error, debug: console.error });
  const output = values.describe
    ? describe(connector)
    : await handleRequest(connector, String(values.resource), String(values.params), values.raw === true);
  process.stdout.write(`${stringify(output)}\n`, () =>
    process.exit("errors" in output && output.errors.length > 0 ? 1 : 0),
  );
}
