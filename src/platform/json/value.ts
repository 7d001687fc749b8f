import { ExactNumber, type Json, type JsonObject, parseJson, stringify } from "./exact.ts";

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);

/** Maps each value of `object`, omitting keys for which `transform` returns undefined. */
export function mapObject(
  object: JsonObject,
  transform: (value: Json, key: string) => Json | undefined,
): JsonObject {
  return Object.fromEntries(
    Object.entries(object)
      .map(([key, value]) => [key, value === undefined ? undefined : transform(value, key)])
      .filter(([, value]) => value !== undefined),
  );
}

function rewriteValue(value: Json, transform: (text: string) => string): Json {
  if (typeof value === "string") return rewriteText(value, transform);
  if (Array.isArray(value)) return value.map((item) => rewriteValue(item, transform));
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, child = null]) => [transform(key), rewriteValue(child, transform)]),
    );
  const changed = transform(String(value));
  return changed === String(value) ? value : changed;
}

/** Applies `transform` to `text`. JSON remains valid, even if nested in a string. Unchanged text is returned as is. */
export function rewriteText(text: string, transform: (text: string) => string): string {
  const changed = transform(text);
  if (changed === text) return text;
  const value = parseJson(text);
  return value === undefined ? changed : stringify(rewriteValue(value, transform));
}

/** Returns a copy of `value` with `transform` applied to each string separately, so no match spans two strings. */
export const mapStrings = <Value>(value: Value, transform: (text: string) => string): Value =>
  JSON.parse(JSON.stringify(value, (_, item) => (typeof item === "string" ? transform(item) : item)));
