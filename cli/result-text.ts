import type { Envelope } from "../schemas/envelope.ts";
import { escapeJsonCharacters, stringify } from "../src/platform/json/index.ts";

/** Escapes control characters, so that terminal sanitizing does not change the data. */
export const stringifyForTerminal = (value: unknown): string =>
  escapeJsonCharacters(stringify(value), /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g);

/** Formats a tool result as JSON with one item per line. The hint is printed to standard error instead. */
export function formatToolResult({
  data,
  meta: { hint, warnings, ...meta },
  errors,
}: Envelope<unknown, { hint: string }>): string {
  const items =
    data.length > 0 ? `[\n${data.map((item) => `  ${stringifyForTerminal(item)}`).join(",\n")}\n]` : "[]";
  return `{"data": ${items},\n"meta": ${stringifyForTerminal(meta)},\n"errors": ${stringifyForTerminal(errors)}}`;
}
