import * as z from "zod";
import type { Resource } from "../../../schemas/connector.ts";
import { isObject, parseJson, stringify } from "../../platform/json/index.ts";
import { truncateText } from "../../platform/text/index.ts";

type Property = NonNullable<Resource["parameters"]["properties"]>[string];

const getPropertyType = ({ type }: Property) => [type].flat().find((entry) => entry !== "null");

/** The connector validates each value. Types that providers' schemas lack, such as floats, are declared as strings. */
function buildPropertySchema(property: Property): z.ZodType {
  const [kind, choices] = [getPropertyType(property), property.enum];
  if (choices?.length && choices.every((choice) => typeof choice === "string")) return z.enum(choices);
  switch (kind) {
    case "integer":
      return z.int();
    case "boolean":
      return z.boolean();
    case "array":
      return z.array(z.unknown());
    default:
      return z.string();
  }
}

/** Converts a resource's parameters to an operation's input schema. */
export function buildInputSchema({
  parameters: { properties, required, additionalProperties },
}: Resource): z.ZodObject {
  const shape = Object.entries(properties ?? {}).map(([name, property]) => {
    const schema = buildPropertySchema(property).describe(truncateText(property.description ?? "", 500));
    return [name, required?.includes(name) ? schema : schema.optional()];
  });
  return (additionalProperties || !properties ? z.looseObject : z.strictObject)(Object.fromEntries(shape));
}

/** Coerces `params` to the input schema: serializes objects, and parses arrays passed as JSON text. */
export function coerceParams(
  { parameters: { properties } }: Resource,
  params: Record<string, unknown>,
): Record<string, unknown> {
  const pairs = Object.entries(params).map(([name, value]) => {
    const kind = getPropertyType(properties?.[name] ?? {});
    if (kind === "array" && typeof value === "string") return [name, parseJson(value) ?? value];
    return [name, isObject(value) && kind !== "string" ? stringify(value) : value];
  });
  return Object.fromEntries(pairs);
}
