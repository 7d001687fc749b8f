import { HarborError } from "../../../schemas/envelope.ts";
import { MAX_BLOB_TTL_SECONDS } from "../../../schemas/relay.ts";
import { parseDuration } from "../../platform/text/index.ts";

/** Parses the `ttl` of an invite or a share, in seconds. */
export async function parseTtlSeconds(ttl: string): Promise<number> {
  const seconds = Math.round((await parseDuration(ttl, "ttl")) / 1000);
  if (seconds >= 1 && seconds <= MAX_BLOB_TTL_SECONDS) return seconds;
  throw new HarborError("invalid_input", `ttl must be between 1s and ${MAX_BLOB_TTL_SECONDS / 86_400}d`);
}
