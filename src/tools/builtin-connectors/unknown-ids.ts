import { type Call, ConnectorError } from "../connector-sdk/index.ts";

/** Services silently omit unknown ids. Warns about those in `requested`, and throws if `returned` is empty. */
export function reportUnknownIds(
  requested: string,
  returned: string[],
  formatMessage: (unknown: string) => string,
  { warn }: Call,
): void {
  const returnedIds = new Set(returned.map((id) => id.toLowerCase()));
  const unknown = requested.split(",").filter((id) => id && !returnedIds.has(id.toLowerCase()));
  if (returned.length === 0) throw new ConnectorError("resource_not_found", formatMessage(requested));
  if (unknown.length > 0) warn(formatMessage(unknown.join()));
}
