import { legacyHookDecode, normalizeEncoding } from "@exodus/bytes/encoding.js";
import { parseMIMEType, type Response } from "undici";

/** Returns the parsed Content-Type header, or undefined if it is missing or invalid. */
export function getMediaType({
  headers,
}: Response): { essence: string; parameters: Map<string, string> } | undefined {
  const mediaType = parseMIMEType(headers.get("content-type") ?? "");
  return mediaType === "failure" ? undefined : mediaType;
}

/** Decodes `body` by the WHATWG "decode" algorithm, with the charset that `response` declares. */
export function decodeResponse(body: Uint8Array, response: Response): string {
  const charset = getMediaType(response)?.parameters.get("charset") ?? "";
  return legacyHookDecode(body, normalizeEncoding(charset) ?? undefined);
}
