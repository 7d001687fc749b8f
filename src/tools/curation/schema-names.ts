import type { Schema, Schemas } from "../../../projections/learned.ts";
import type { ResultHeader } from "../../../schemas/curation.ts";

export interface ToolOrigin {
  source: string;
  /** A tool's name, or a route, which starts with a slash. */
  tool: string;
}

export const formatSchemaName = ({ source, tool }: ToolOrigin): string =>
  `${source}/${tool.replace(/^\//, "")}`;

function matchesPattern(pattern: string, { source, tool }: ToolOrigin): boolean {
  if (!tool.startsWith("/")) return pattern === `*/${tool}`;
  const [segments, nameSegments] = [pattern.split("/"), formatSchemaName({ source, tool }).split("/")];
  return (
    segments.length === nameSegments.length &&
    segments.every((segment, index) => segment === nameSegments[index] || (segment === "*" && index > 0))
  );
}

export type SchemaShape = Pick<Schema, "fields" | "template">;

/** Returns the schema with the exact name, else the match with the fewest wildcards, else the declared one. */
export function findSchema(
  origin: ToolOrigin & Pick<ResultHeader, "declared">,
  schemas: Schemas,
): SchemaShape | undefined {
  const { fields, template = null } = origin.declared ?? {};
  const current = schemas.getCurrentVersions();
  const countWildcards = ({ name }: Schema) => name.split("*").length;
  return (
    current.get(formatSchemaName(origin)) ??
    [...current.values()]
      .filter(({ name }) => name.includes("*") && matchesPattern(name, origin))
      .sort((a, b) => countWildcards(a) - countWildcards(b))[0] ??
    (fields?.length ? { fields, template } : undefined)
  );
}

export const matchesSchemaName = (name: string, origin: ToolOrigin): boolean =>
  name === formatSchemaName(origin) || matchesPattern(name, origin);
