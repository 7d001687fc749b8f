import type * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { parseJson } from "../../platform/json/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { listParameters, type Parameter } from "./parameters.ts";

export function parseList(text: string, separator?: RegExp | null): unknown {
  if (!/^\[\s*["\]]/.test(text)) return separator ? text.split(separator).filter(Boolean) : [text];
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function parsePair(text: string, field: string): [string, string] {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!key) throw new HarborError("invalid_input", `${field}: ${quoteValue(text)} is not name=value`);
  return [key, value];
}

/** Converts `value` to the parameter's type. Command lines have only strings, and many clients also send numbers, lists and null as strings. */
function coerceInput(value: unknown, { name, type, required, separator }: Parameter): unknown {
  if (value === null || (value === "" && !required)) return undefined;
  if (type === "string")
    return typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER ? String(value) : value;
  if (type === "object" && Array.isArray(value))
    return Object.fromEntries(value.map((pair) => parsePair(String(pair), name)));
  if (typeof value !== "string") return value;
  const text = value.trim();
  if (text === "null") return undefined;
  if (type === "object") return parseJson(text) ?? value;
  if (type === "array") return parseList(text, separator);
  if (type === "boolean") return /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : value;
  return /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : value;
}

const TYPE_DESCRIPTIONS: Record<string, string> = {
  string: "text",
  int: "a whole number",
  number: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
};

const SIZE_UNITS: Record<string, string> = { array: " items", string: " characters" };

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const unit = ("origin" in issue && SIZE_UNITS[String(issue.origin)]) || "";
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined
        ? "is required"
        : `must be ${TYPE_DESCRIPTIONS[issue.expected] ?? issue.expected}`;
    case "too_small":
      return unit && issue.minimum === 1 ? "must not be empty" : `must be at least ${issue.minimum}${unit}`;
    case "too_big":
      return `must be at most ${issue.maximum}${unit}`;
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    default:
      return undefined;
  }
}

/** Coerces and validates `raw` against `schema`. The error message names the invalid field. */
export function parseInput<Schema extends z.ZodObject>(schema: Schema, raw: unknown): z.output<Schema> {
  if (typeof raw !== "object" || raw === null || Array.isArray(raw))
    throw new HarborError("invalid_input", "expected an object of named fields");
  const input: Record<string, unknown> = { ...raw };
  const parameters = listParameters(schema);
  for (const parameter of parameters) {
    if (parameter.name in input) input[parameter.name] = coerceInput(input[parameter.name], parameter);
  }
  const { data, error } = schema.safeParse(input, { error: describeIssue });
  const [issue] = error?.issues ?? [];
  if (!issue) return data as z.output<Schema>;
  const unknownKey = error?.issues.find((other) => other.code === "unrecognized_keys")?.keys[0];
  if (unknownKey !== undefined) {
    throw new HarborError(
      "invalid_input",
      `unknown field ${quoteValue(unknownKey)}`,
      `The fields are ${parameters.map(({ name }) => name).join(", ")}.`,
    );
  }
  const [field, item] = issue.path;
  const value = typeof item === "number" ? Reflect.get(Object(input[String(field)]), item) : undefined;
  const isTooLarge = issue.code === "custom" && issue.params?.code === "too_large";
  throw new HarborError(
    isTooLarge ? "too_large" : "invalid_input",
    `${String(field)}${value === undefined ? "" : `: ${quoteValue(String(value))}`} ${issue.message}`,
  );
}
