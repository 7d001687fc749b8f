import { isIPv4 } from "node:net";
import path from "node:path";
import { HarborError } from "../../../schemas/envelope.ts";
import type { Location } from "../../../schemas/sync.ts";
import { quoteValue } from "../../platform/text/index.ts";
import type { AuthClient } from "./remote.ts";

export const describeLocation = (location: Location): string =>
  "relay" in location ? location.relay : location.dir;

function parseRelayUrl(text: string, insecure: boolean | undefined): string {
  const url = URL.parse(text.replace(/^http/i, "ws"));
  if (!url || !/^wss?:$/.test(url.protocol) || url.username || url.password || url.hash) {
    throw new HarborError(
      "invalid_input",
      `relay: ${quoteValue(text)} is not a valid relay URL`,
      "Expected a URL such as wss://relay.example.com or ws://127.0.0.1:4738.",
    );
  }
  const isLoopback =
    ["localhost", "[::1]"].includes(url.hostname) ||
    (isIPv4(url.hostname) && url.hostname.startsWith("127."));
  if (url.protocol === "ws:" && !isLoopback && !insecure) {
    throw new HarborError(
      "refused",
      `relay: ${url.origin} is plain ws:// to a non-loopback host, so the signup token or the session could be intercepted`,
      "Use wss://, or add insecure on a network that you trust.",
    );
  }
  return url.href.replace(/\/$/, "");
}

interface LocationInput {
  relay?: string | undefined;
  dir?: string | undefined;
  insecure?: boolean | undefined;
}

/** Returns the location in `input`, else `fallback` from a code or the settings. Validates both. */
export function resolveLocation(
  input: LocationInput,
  workingDirectory: string,
  fallback?: Location,
): Location {
  if (input.relay && input.dir)
    throw new HarborError("invalid_input", "relay and dir are mutually exclusive");
  const { relay, dir, insecure }: LocationInput = input.relay || input.dir ? input : (fallback ?? {});
  if (dir) return { dir: path.resolve(workingDirectory, dir) };
  if (!relay)
    throw new HarborError(
      "invalid_input",
      "specify a relay or a dir to sync through",
      'There is no hosted relay. "harbor relay" starts your own.',
    );
  const isAllowed = input.insecure || insecure;
  return { relay: parseRelayUrl(relay, isAllowed), ...(isAllowed && { insecure: true }) };
}

/** `signal` aborts any pending relay request. */
export async function connectRemote(location: Location, signal?: AbortSignal): Promise<AuthClient> {
  if ("relay" in location) return (await import("./relay.ts")).createRelayAuthClient(location.relay, signal);
  return (await import("./directory.ts")).createDirectoryAuthClient(location.dir);
}
