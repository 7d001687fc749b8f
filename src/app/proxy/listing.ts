/** Rewrites the server's tool list for the client. */

import type { Role } from "../../core/policy/index.ts";
import { isObject, type Json, type JsonObject, mapObject } from "../../platform/json/index.ts";
import { getObject, getString } from "./message.ts";

const ENVELOPE = {
  type: "object",
  description: "A result that Harbor curated",
  properties: {
    data: { type: "array", items: {} },
    meta: { type: "object" },
    errors: { type: "array", items: {} },
  },
  required: ["data", "meta", "errors"],
};

export const isReadOnly = (tool: Json | undefined): boolean =>
  getObject(tool, "annotations").readOnlyHint === true;

/** Rewrites `$ref` pointers for a schema that is nested under `anyOf/0`. */
function rebaseReferences(value: Json): Json {
  if (Array.isArray(value)) return value.map(rebaseReferences);
  if (!isObject(value)) return value;
  return mapObject(value, (inner, key) =>
    key === "$ref" && typeof inner === "string"
      ? inner.replace(/^#(?=\/|$)/, "#/anyOf/0")
      : rebaseReferences(inner),
  );
}

/** Returns an output schema that accepts both the server's result and a curated one. */
function widenOutputSchema({ $schema, $id, ...schema }: JsonObject): JsonObject {
  return {
    $schema,
    $id,
    ...(schema.type === "object" && { type: "object" }),
    anyOf: [rebaseReferences(schema), ENVELOPE],
  };
}

export function filterServerTools(tools: Json[], source: string, role: Role): Json[] {
  return tools.flatMap((tool): JsonObject[] => {
    if (!isObject(tool)) return [];
    if (role.getCallDenialReason(source, getString(tool.name) ?? "", !isReadOnly(tool))) return [];
    if (!isObject(tool.outputSchema)) return [tool];
    // A filtered result may violate the schema, which would also disclose the hidden field names.
    return [
      { ...tool, outputSchema: role.hasPartialAccess ? undefined : widenOutputSchema(tool.outputSchema) },
    ];
  });
}
