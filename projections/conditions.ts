import type { Parameter } from "./projection.ts";

/** Joins SQL conditions with AND and appends their bound values. Omits a condition whose first value is undefined. */
export function joinConditions(
  ...parts: [condition: string, ...values: Parameter[]][]
): [string, ...Parameter[]] {
  const definedParts = parts.filter(([, firstValue]) => firstValue !== undefined);
  return [
    definedParts.map(([condition]) => condition).join(" AND ") || "1",
    ...definedParts.flatMap(([, ...values]) => values),
  ];
}
