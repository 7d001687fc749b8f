import { buildAuthHeader, isBoundHost } from "../../platform/host-binding.ts";
import type { RequestCredential } from "../../platform/http-client/index.ts";
import { createScrubber, type Scrubber } from "../../platform/redaction/index.ts";
import type { Log } from "../../storage/log/index.ts";
import type { Credential } from "./credentials.ts";
import { decryptCredential } from "./keys.ts";

/** Decrypts `credential` and returns its request header, with a scrubber that redacts it from responses. */
export async function createRequestCredential(
  credential: Credential,
  log: Log,
  scheme = credential.header,
): Promise<RequestCredential & { scrub: Scrubber }> {
  const secret = await decryptCredential(credential, log);
  return {
    name: credential.name,
    header: buildAuthHeader(scheme, secret),
    isAllowedUrl: (url) => isBoundHost(credential.hosts, url),
    scrub: createScrubber({ [credential.name]: secret }),
  };
}
