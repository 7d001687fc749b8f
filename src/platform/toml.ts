import { type AST, getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { isObject } from "./json/index.ts";

export const parseTomlDocument = (text: string): AST.TOMLProgram => parseTOML(text, { tomlVersion: "1.1" });

export const parseToml = (text: string): unknown => getStaticTOMLValue(parseTomlDocument(text));

/** Formats `value` on one line. Uses JSON for strings, numbers and booleans, because those are also valid TOML. */
export function formatTomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(formatTomlValue).join(", ")}]`;
  return isObject(value) ? `{ ${formatTomlPairs(value).join(", ")} }` : JSON.stringify(value);
}

export const formatTomlKey = (path: readonly (string | number)[]): string =>
  path.map((key) => (/^[\w-]+$/.test(`${key}`) ? key : formatTomlValue(key))).join(".");

/** Returns `key = value` for each entry of `table` whose value is defined. */
export const formatTomlPairs = (table: object): string[] =>
  Object.entries(table)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${formatTomlKey([key])} = ${formatTomlValue(value)}`);
