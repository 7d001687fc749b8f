/** A result filtered for one role. All output derives from it, so hidden fields cannot leak. */

import type { Role } from "../../core/policy/index.ts";
import { isObject, type Json, parseJson, stringify } from "../../platform/json/index.ts";
import { extractListing, getPathValue, type Listing, suggestFields } from "../json-summary/index.ts";
import type { SchemaShape } from "./schema-names.ts";

export type ResultContent =
  | { kind: "json"; text: string; value: Json }
  | { kind: "text"; text: string }
  | { kind: "withheld"; text: "" };

export function filterContent(text: string, role: Role, value = parseJson(text)): ResultContent {
  if (value === undefined)
    return role.hasPartialAccess && text.trim() ? { kind: "withheld", text: "" } : { kind: "text", text };
  if (!role.hasFieldRules) return { kind: "json", text, value };
  // Always reserialize: under a duplicate key, `text` can contain data that `value` does not.
  const filtered = role.removeHiddenFields(value);
  return { kind: "json", text: stringify(filtered), value: filtered };
}

/** The fields of the compact and summary layers, and how they were selected. */
export interface FieldPlan extends Listing {
  fields: string[];
  selectedBy: "schema" | "guess";
  /** The schema's fields that no item has. */
  missing: string[];
  /** The schema is ignored, because it no longer matches the result. */
  hasDrifted: boolean;
  template?: string | null | undefined;
  /** The result is empty or an error, so it does not represent the tool's usual output. */
  isAtypical?: boolean;
}

/** Many APIs report errors with a success status, as `{ok: false, error}` or GraphQL's `{data: null, errors}`. */
function isAtypicalResult(value: Json, { path }: Listing): boolean {
  if (!isObject(value)) return false;
  if (path !== undefined) return path === "errors" && Object.hasOwn(value, "data");
  return Object.keys(value).length === 0 || Boolean(value.error);
}

export function planFields(value: Json, schema: SchemaShape | undefined, role: Role): FieldPlan {
  const inferPlan = (missing: string[] = []): FieldPlan => {
    const listing = extractListing(value);
    const fields = suggestFields(listing.items);
    if (isAtypicalResult(value, listing))
      return { ...listing, fields, selectedBy: "guess", missing: [], hasDrifted: false, isAtypical: true };
    return { ...listing, fields, selectedBy: "guess", missing, hasDrifted: missing.length > 0 };
  };
  if (!schema) return inferPlan();
  const { items, fields: schemaFields, ...container } = extractListing(value, schema.fields);
  // A field hidden from the role is not drift, and must not prompt it to replace the shared schema.
  const fields = schemaFields.filter((field) => !role.findHidingRule(`${container.path ?? ""}.${field}`));
  if (fields.length === 0) return inferPlan();
  const isAbsent = (field: string) =>
    items.every((item) => !isObject(item) || getPathValue(item, field) === undefined);
  const missing = items.length > 0 ? fields.filter(isAbsent) : [];
  if (missing.length * 2 >= fields.length) return inferPlan(missing);
  // Like a field, a placeholder may be a path from the root of the result.
  const template = container.path ? schema.template?.replaceAll(`{${container.path}.`, "{") : schema.template;
  return { ...container, items, fields, selectedBy: "schema", missing, hasDrifted: false, template };
}
