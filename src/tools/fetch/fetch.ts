import * as z from "zod";
import { LAYERS } from "../../../schemas/curation.ts";
import { HarborError, type Problem } from "../../../schemas/envelope.ts";
import { defineBudgetField } from "../../../schemas/fields.ts";
import { credentialName } from "../../../schemas/vault.ts";
import { type Context, defineOperation, type Reply } from "../../core/operation/index.ts";
import { isBoundHost, parseHost } from "../../platform/host-binding.ts";
import { type Json, parseJson } from "../../platform/json/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { VERSION } from "../../platform/version.ts";
import { ResultStore } from "../../storage/results/index.ts";
import { type CuratedMeta, curateResponse, fieldList, getUrlRoute, requireLayer } from "../curation/index.ts";
import {
  type Credential,
  createRequestCredential,
  readCredentials,
  requireCredential,
} from "../vault/index.ts";
import type { DownloadResult } from "./download.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] as const;
/** Headers that control routing or message framing, which the caller may not set. */
const RESERVED_HEADERS =
  /^(host|connection|content-length|transfer-encoding|upgrade|expect|keep-alive|te|proxy-.*|forwarded|x-forwarded-.*|x-(http-)?method(-override)?)$/i;

/** Requests are stored and listed to other agents, and many APIs take their key in the query string. */
const SECRET_PARAMETER = /([?&](?:[^=&]*(?:key|token|secret|password|signature)|sig|appid)=)[^&]+/gi;

const fetchInput = z.strictObject({
  url: z.string().trim().min(1).max(20_000).describe("The URL"),
  auth: credentialName.optional().describe("A stored credential's name"),
  method: z.enum(METHODS).optional().describe("GET, or POST with a body"),
  body: z
    .string()
    .max(8 << 20)
    .optional()
    .describe("The body"),
  headers: z.array(z.string().max(8000)).max(50).optional().describe('Each as "Name: value"'),
  auth_header: z.string().max(200).optional().describe("Send the credential in this header instead"),
  pages: z.int().min(1).max(100).default(1).describe("Pages to follow"),
  fields: fieldList.max(200).optional().describe("Only these dotted fields"),
  layer: z.enum(LAYERS).optional().describe("Level of detail"),
  limit: z.int().min(1).optional().describe("Max items"),
  budget: defineBudgetField().unwrap().optional().describe("Max tokens"),
  refresh: z.boolean().optional().describe("Bypass the cache"),
  no_memory: z.boolean().optional().describe("No cache, no stored result and no context"),
  timeout: z.int().min(1).max(600).default(30).describe("Total timeout in seconds"),
});

type FetchInput = z.output<typeof fetchInput>;

const cacheMetadataSchema = z.object({
  status: z.int(),
  next_url: z.string().optional(),
  wentPrivate: z.boolean(),
});

export interface FetchMeta extends Partial<CuratedMeta> {
  status: number;
  next_url?: string | undefined;
}

function buildHeaders({ headers = [], body }: FetchInput): [string, string][] {
  const customHeaders = headers.map((line): [string, string] => {
    const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([\t -~]*)$/.exec(line.trim()) ?? [];
    if (!name)
      throw new HarborError(
        "invalid_input",
        `headers: ${quoteValue(line.split(":")[0] ?? "")} is not "Name: value" in ASCII`,
      );
    if (RESERVED_HEADERS.test(name)) throw new HarborError("invalid_input", `headers: ${name} cannot be set`);
    return [name.toLowerCase(), value];
  });
  const defaultHeaders = {
    "user-agent": `harbor/${VERSION}`,
    accept: "application/json, */*;q=0.8",
    ...(body && parseJson(body) !== undefined && { "content-type": "application/json" }),
  };
  return [
    ...Object.entries(defaultHeaders).filter(([name]) => !customHeaders.some(([other]) => other === name)),
    ...customHeaders,
  ];
}

/** Whether the user has allowed this caller to connect to the host of `url` at a private address. */
async function isTrustedHost(url: URL, requestedUrl: URL, { caller, role, log }: Context): Promise<boolean> {
  const { allowedHosts = [] } = caller;
  if (caller.isInteractive && role.isOwner && url.hostname === requestedUrl.hostname) return true;
  if (
    isBoundHost(
      allowedHosts.map((host) => parseHost(host, "allow_host")),
      url,
    )
  )
    return true;
  return (await readCredentials(log)).some(({ hosts }) => isBoundHost(hosts, url));
}

async function executeRequest(
  input: FetchInput,
  { url, method, credential }: { url: URL; method: string; credential: Credential | undefined },
  context: Context,
): Promise<DownloadResult> {
  const { role, caller, log } = context;
  // A server may store or forward a secret that arrives in a different header.
  if (
    credential &&
    (input.auth_header ?? credential.header) !== credential.header &&
    !(caller.isInteractive && role.isOwner)
  )
    throw new HarborError(
      "refused",
      `auth_header: ${credential.name} is sent only as ${quoteValue(credential.header)}`,
    );
  const key = credential && (await createRequestCredential(credential, log, input.auth_header));
  const scrub = key?.scrub ?? ((text: string) => text);
  const requestOptions = {
    url,
    method,
    key,
    body: input.body,
    headers: buildHeaders(input),
    validateUrl: (targetUrl: URL) =>
      role.throwIfDenied(role.getCallDenialReason(targetUrl.host, getUrlRoute(targetUrl))),
    signal: AbortSignal.timeout(input.timeout * 1000),
  };
  const { downloadPages } = await import("./download.ts");
  const { ConnectionPool } = await import("../../platform/http-client/index.ts");
  const pool = context.getService(ConnectionPool);
  const pages = method === "GET" ? input.pages : 1;
  return downloadPages(
    { ...requestOptions, pool },
    { pages, scrub, isTrusted: (targetUrl) => isTrustedHost(targetUrl, url, context) },
  ).catch((error) => {
    // A redirect can put the secret into a hostname.
    if (error instanceof HarborError)
      throw new HarborError(error.code, scrub(error.message), error.hint && scrub(error.hint));
    throw error;
  });
}

function listDownloadErrors(
  { status, retry_after, paginationError }: Partial<DownloadResult>,
  url: URL,
  auth?: string,
): Problem[] {
  if (paginationError)
    return [{ code: "upstream_error", message: paginationError, hint: "data contains the preceding pages." }];
  if (!status || status < 400) return [];
  const hint =
    status === 401
      ? `The user can store ${auth ? "a new secret" : "a credential"}: harbor auth ${auth ?? "<name>"} --host ${url.host}`
      : retry_after && `Retry later: Retry-After is ${retry_after}.`;
  return [{ code: "upstream_error", message: `HTTP ${status} from ${url.host}`, ...(hint && { hint }) }];
}

async function runFetch(input: FetchInput, context: Context): Promise<Reply<Json, FetchMeta>> {
  const { role } = context;
  const url = URL.parse(input.url);
  if (!url)
    throw new HarborError(
      "invalid_input",
      `url: ${quoteValue(input.url)} is not a URL`,
      "A URL must start with https:// or http://.",
    );
  url.hash = "";
  const method = input.method ?? (input.body === undefined ? "GET" : "POST");
  const isRead = method === "GET" || method === "HEAD";
  if (isRead && input.body !== undefined)
    throw new HarborError("invalid_input", `body: not allowed with method ${method}`);
  const origin = { source: url.host, tool: getUrlRoute(url) };
  role.throwIfDenied(
    !isRead && !role.rules.write ? "may not write" : role.getCallDenialReason(origin.source, origin.tool),
  );
  requireLayer(input, role);
  const credential = input.auth ? await requireCredential(context.log, input.auth, url.host) : undefined;

  const store = context.getService(ResultStore);
  const key = JSON.stringify([
    url.href,
    credential?.id,
    input.auth_header,
    input.headers,
    input.pages,
    role.name,
  ]);
  const hit =
    method === "GET" && !input.refresh && !input.no_memory ? store.getCachedResult(url.host, key) : undefined;
  const cacheMetadata = cacheMetadataSchema.safeParse(hit?.extra).data;
  const cached =
    cacheMetadata && (!cacheMetadata.wentPrivate || (await isTrustedHost(url, url, context)))
      ? hit
      : undefined;
  const downloaded: DownloadResult =
    cached && cacheMetadata
      ? { ...cacheMetadata, text: cached.result.text, cacheTtlMs: 0 }
      : await executeRequest(input, { url, method, credential }, context).finally(() => {
          if (!isRead || input.refresh) store.invalidateCache(url.host, isRead ? key : undefined);
        });

  const { status, binary, cacheTtlMs, wentPrivate } = downloaded;
  const errors = listDownloadErrors(downloaded, url, input.auth);
  // A link can quote an item, and a role with field rules must not read it there.
  const next_url = role.hasFieldRules ? undefined : downloaded.next_url;
  if (binary) {
    const hint = "The body is binary, so it is omitted.";
    return { data: [binary], meta: { source: url.host, status, hint }, errors };
  }
  const isCacheable = method === "GET" && status < 300 && cacheTtlMs > 0;
  const toolResponse = {
    ...origin,
    request: `${method} ${url.pathname}${url.search.replace(SECRET_PARAMETER, "$1[REDACTED]")}`,
    text: downloaded.text,
    aliases: url.port ? [url.hostname] : [],
    cache: isCacheable
      ? { key, ttlMs: cacheTtlMs, extra: { status, next_url: downloaded.next_url, wentPrivate } }
      : undefined,
    cached,
    isFailure: status >= 400,
  };
  const { data, meta } = await context.runAfterEffect(() =>
    curateResponse(toolResponse, { ...input, skipStorage: input.no_memory }, context),
  );
  return { data, meta: { ...meta, status, ...(next_url && { next_url }) }, errors };
}

export const fetchUrl = defineOperation({
  description: "Call an HTTP API. Harbor adds the credential and curates the answer.",
  input: fetchInput,
  mcp: {
    name: "harbor_http",
    group: "curate",
    position: 2,
    effect: "varies",
    unlisted: ["auth_header", "no_memory", "timeout", "limit", "layer", "budget"],
  },
  library: "fetch",
  cli: {
    path: "fetch",
    section: "Tools",
    arguments: "<url>",
    example: "harbor fetch https://api.github.com/user/repos --auth github --fields full_name,pushed_at",
    shortFlags: { method: "X", body: "d", headers: "H" },
  },
  run: runFetch,
});
