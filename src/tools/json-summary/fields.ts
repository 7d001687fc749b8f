import { isObject, type Json, type JsonObject, stringify } from "../../platform/json/index.ts";
import { truncateText } from "../../platform/text/index.ts";

const LABEL_KEYS = ["login", "name", "title", "label", "display_name", "full_name", "email", "slug"];
const MAX_PLACEHOLDER_LENGTH = 300;

/** Resolves a dotted `path`. It maps over arrays, and a key that itself contains dots takes precedence. */
export function getPathValue(value: Json | undefined, path: string): Json | undefined {
  if (Array.isArray(value)) {
    const [, index, rest] = /^(\d+)(?:\.(.+))?$/s.exec(path) ?? [];
    if (index) return rest ? getPathValue(value[Number(index)], rest) : value[Number(index)];
    const resolved = value.map((item) => getPathValue(item, path)).filter((item) => item !== undefined);
    return resolved.length > 0 || value.length === 0 ? resolved : undefined;
  }
  if (value === null) return null;
  if (!isObject(value)) return undefined;
  if (Object.hasOwn(value, path)) return value[path];
  for (let dot = path.indexOf("."); dot > 0; dot = path.indexOf(".", dot + 1)) {
    const key = path.slice(0, dot);
    const resolved = Object.hasOwn(value, key) ? getPathValue(value[key], path.slice(dot + 1)) : undefined;
    if (resolved !== undefined) return resolved;
  }
  return undefined;
}

/** Replaces an object with its label, if it has one: a user with its `login`, a tag with its `name`. */
export function collapseToLabel(value: Json): Json {
  if (Array.isArray(value)) return value.map(collapseToLabel);
  if (!isObject(value)) return value;
  return LABEL_KEYS.map((key) => value[key]).find((label) => typeof label === "string" && label) ?? value;
}

/** Returns the `fields` that `item` has, keyed by path. */
export function pickFields(item: Json, fields: string[], transform = collapseToLabel): JsonObject {
  return Object.fromEntries(
    fields.flatMap((field) => {
      const value = getPathValue(item, field);
      return value === undefined ? [] : [[field, transform(value)]];
    }),
  );
}

function formatValue(value: Json): string {
  if (Array.isArray(value) && value.length > 0) return value.map(formatValue).join(", ");
  return typeof value === "string" ? value : stringify(value);
}

/** A placeholder for a field that `item` lacks is left unchanged. */
export function fillTemplate(template: string, item: Json): string {
  return template.replace(/\{([^{}]+)\}/g, (placeholder, path: string) => {
    const value = getPathValue(item, path.trim());
    return value === undefined
      ? placeholder
      : truncateText(formatValue(collapseToLabel(value)), MAX_PLACEHOLDER_LENGTH);
  });
}

export const buildTemplate = (fields: string[]): string => fields.map((field) => `{${field}}`).join(" | ");
