import { posix } from "node:path";
import querystring from "node:querystring";
import { ID_SEGMENT } from "../../../schemas/pattern.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";

/** Returns the URL's path with `*` for each id segment, so one schema applies to every id. */
export function getUrlRoute({ pathname }: URL): string {
  // Decode and normalize as a server would, so percent-encoding cannot bypass a role's rules.
  const segments = posix.normalize(querystring.unescape(pathname)).split("/").filter(Boolean);
  return redactCredentials(
    `/${segments.map((segment) => (ID_SEGMENT.test(segment) ? "*" : segment)).join("/")}`,
  ).text.slice(0, 1000);
}
