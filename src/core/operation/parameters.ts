import type * as z from "zod";

/** One input of an operation, limited to the types that every adapter supports. MCP tools never use "object". */
export interface Parameter {
  name: string;
  type: "string" | "integer" | "boolean" | "array" | "object";
  required: boolean;
  description?: string | undefined;
  choices?: string[];
  defaultValue?: unknown;
  /** The item separator of a list that is passed as one string, or null if the string is a single item. */
  separator?: RegExp | null;
}

const TYPES: Record<string, Parameter["type"]> = {
  string: "string",
  enum: "string",
  number: "integer",
  boolean: "boolean",
  array: "array",
  record: "object",
};

/** Indexed by `parted` in the metadata of a list schema. */
const SEPARATORS: Record<string, RegExp> = { words: /[\s,]+/, commas: /\s*,\s*/ };

function describeParameter(name: string, schema: z.ZodType): Parameter {
  const { def, description } = schema;
  if ("innerType" in def) {
    const inner = describeParameter(name, def.innerType as z.ZodType);
    const fallback = "defaultValue" in def ? { defaultValue: def.defaultValue } : {};
    return { ...inner, ...fallback, required: false, description: description ?? inner.description };
  }
  const type = TYPES[def.type];
  if (!type) throw new TypeError(`Input ${name} has type ${def.type}, which not every adapter supports`);
  const itemDefinition = "element" in def ? (def.element as z.ZodType).def : def;
  return {
    name,
    type,
    required: true,
    description,
    ...(type === "array" && { separator: SEPARATORS[String(schema.meta()?.parted)] ?? null }),
    ...("entries" in itemDefinition && { choices: Object.keys(Object(itemDefinition.entries)) }),
  };
}

const parameterCache = new WeakMap<z.ZodObject, Parameter[]>();

export function listParameters(input: z.ZodObject): Parameter[] {
  return parameterCache.getOrInsertComputed(input, () =>
    Object.entries(input.shape).map(([name, schema]) => describeParameter(name, schema)),
  );
}
