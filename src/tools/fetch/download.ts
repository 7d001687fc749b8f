/** Downloads a response and its subsequent pages as text, with the credential redacted. */
import dns from "node:dns/promises";
import LinkHeader from "http-link-header";
import type { Response } from "undici";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  AddressPolicy,
  decodeResponse,
  getMediaType,
  type OutgoingRequest,
  readBody,
  sendRequest,
} from "../../platform/http-client/index.ts";
import { parseJson, stringify } from "../../platform/json/index.ts";
import type { Scrubber } from "../../platform/redaction/index.ts";
import { joinPages } from "../json-summary/index.ts";

const MAX_BODY_BYTES = 32 << 20;
const DEFAULT_CACHE_TTL_MS = 5 * 60_000;

export interface DownloadResult {
  text: string;
  status: number;
  /** Set if the body is binary, and therefore omitted. */
  binary?: { content_type: string; bytes: number };
  next_url?: string | undefined;
  retry_after?: string | undefined;
  /** The cache lifetime of the response. */
  cacheTtlMs: number;
  wentPrivate: boolean;
  /** The error message, if pagination stopped early. */
  paginationError?: string;
}

const BINARY_MEDIA_TYPE = /^(image|audio|video|font)\/(?!.*xml)|\/(pdf|zip|gzip)$/;

/** Returns undefined for a binary body. */
function getBodyText(bytes: Buffer, response: Response): string | undefined {
  if (BINARY_MEDIA_TYPE.test(getMediaType(response)?.essence ?? "")) return undefined;
  const text = decodeResponse(bytes, response);
  return /\0|(?:\ufffd.{0,8}){4}/s.test(text.slice(0, 4096)) ? undefined : text;
}

function getCacheTtlMs({ headers }: Response): number {
  const control = headers.get("cache-control") ?? "";
  if (/no-store|no-cache/i.test(control)) return 0;
  return Math.min(
    DEFAULT_CACHE_TTL_MS,
    Number(/max-age=(\d+)/i.exec(control)?.[1] ?? Number.POSITIVE_INFINITY) * 1000,
  );
}

function getNextPageUrl({ headers }: Response, url: URL): URL | undefined {
  try {
    const next = LinkHeader.parse(headers.get("link") ?? "").rel("next")[0]?.uri;
    return next ? new URL(next, url) : undefined;
  } catch {
    return undefined;
  }
}

async function downloadPage(
  pageRequest: OutgoingRequest,
  maxBytes: number,
  scrub: Scrubber,
): Promise<DownloadResult & { next?: URL | undefined }> {
  const { response, url } = await sendRequest(pageRequest);
  const bytes = await readBody(response, url, maxBytes, pageRequest.signal);
  const text = getBodyText(bytes, response);
  const next = getNextPageUrl(response, url);
  const header = (name: string) => scrub(response.headers.get(name) ?? "").slice(0, 100);
  return {
    text: scrub(text ?? ""),
    status: response.status,
    ...(text === undefined && { binary: { content_type: header("content-type"), bytes: bytes.length } }),
    next,
    next_url: next && scrub(next.href).slice(0, 2000),
    retry_after: header("retry-after") || undefined,
    cacheTtlMs: getCacheTtlMs(response),
    wentPrivate: pageRequest.addressPolicy.hasResolvedPrivateAddress,
  };
}

export async function downloadPages(
  request: Omit<OutgoingRequest, "addressPolicy">,
  { pages, scrub, isTrusted }: { pages: number; scrub: Scrubber; isTrusted(url: URL): Promise<boolean> },
): Promise<DownloadResult> {
  const pageRequest = {
    ...request,
    addressPolicy: new AddressPolicy((name) => dns.lookup(name, { all: true }), isTrusted),
  };
  let lastPage = await downloadPage(pageRequest, MAX_BODY_BYTES, scrub);
  const first = pages > 1 && lastPage.next && lastPage.status < 400 ? parseJson(lastPage.text) : undefined;
  if (first === undefined) return lastPage;
  const values = [first];
  let paginationError: string | undefined;
  for (let size = lastPage.text.length; lastPage.next && values.length < pages && !paginationError;) {
    try {
      if (lastPage.next.origin !== request.url.origin) throw new Error("its URL has a different origin");
      const page = await downloadPage({ ...pageRequest, url: lastPage.next }, MAX_BODY_BYTES - size, scrub);
      const value = page.status < 400 ? parseJson(page.text) : undefined;
      if (value === undefined) throw new HarborError("upstream_error", `HTTP ${page.status} with no list`);
      values.push(value);
      size += page.text.length;
      lastPage = { ...page, cacheTtlMs: Math.min(page.cacheTtlMs, lastPage.cacheTtlMs) };
    } catch (error) {
      paginationError = `Page ${values.length + 1} is missing: ${error instanceof Error ? error.message : error}`;
    }
  }
  return {
    ...lastPage,
    text: stringify(joinPages(values)),
    ...(paginationError && { paginationError: scrub(paginationError), cacheTtlMs: 0 }),
  };
}
