import dns from "node:dns/promises";
import { isBoundHost } from "../../platform/host-binding.ts";
import type { ConnectionPool } from "../../platform/http-client/index.ts";
import { parseJson, stringify } from "../../platform/json/index.ts";
import { createScrubber } from "../../platform/redaction/index.ts";
import { ConnectorError, type ConnectorErrorCode } from "./error.ts";

/** The part of a connector that its requests depend on. */
export interface HttpSettings {
  name: string;
  version: string;
  /** The base URL of `http` requests, unless the user overrides it. */
  baseUrl?: string;
  /** The header in which `http` sends the credential. By default it is a bearer token. */
  authHeader?(secret: string, url: URL): [name: string, value: string];
}

export interface HttpRequest {
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  /** Serialized as JSON. If set, `method` defaults to POST. */
  body?: unknown;
  method?: string;
}

export interface HttpReply {
  status: number;
  headers: { get(name: string): string | null; getSetCookie(): string[] };
  text: string;
}

const MAX_BYTES = 32 << 20;
const TIMEOUT_MS = 25_000;

const ERROR_CODE_BY_STATUS: Record<number, ConnectorErrorCode> = {
  401: "auth_required",
  404: "resource_not_found",
};

function createHttpError({ status, headers }: HttpReply, excerpt: string): ConnectorError {
  const message = `HTTP ${status}: ${excerpt}`;
  const isQuotaExhausted = headers.get("x-ratelimit-remaining") === "0";
  const reset = isQuotaExhausted ? Number(headers.get("x-ratelimit-reset")) : 0;
  const retryAfterSeconds =
    headers.get("retry-after") ?? (reset > 1e9 && Math.max(0, Math.ceil(reset - Date.now() / 1000)));
  if (status === 429 || (status === 403 && (isQuotaExhausted || retryAfterSeconds)))
    return new ConnectorError(
      "rate_limit_exceeded",
      retryAfterSeconds ? `${message} Retry after ${retryAfterSeconds} s.` : message,
    );
  return new ConnectorError(ERROR_CODE_BY_STATUS[status] ?? "execution_error", message);
}

/** An HTTP client for the connector's base URL. The credential is sent only to that origin, even on redirects. */
export class Http {
  readonly #connector: HttpSettings;
  readonly #secret: string | undefined;
  /** Lives until the connector process exits. */
  #pool: ConnectionPool | undefined;
  readonly base: URL;
  /** The most recently parsed JSON response, for `harbor raw`. */
  last: unknown;

  constructor(connector: HttpSettings, secret: string | undefined) {
    this.#connector = connector;
    this.#secret = secret;
    this.base = new URL(
      (process.env.HARBOR_BASE_URL || connector.baseUrl || "https://base-url.invalid").replace(/\/*$/, "/"),
    );
  }

  /** `path` is a URL or a list of path segments, which are percent-encoded. Does not throw on an error status. */
  async request(
    path: string[] | URL,
    { query = {}, headers = {}, body, method }: HttpRequest = {},
  ): Promise<HttpReply> {
    if (Array.isArray(path) && path.some((segment) => /^\.{0,2}$/.test(segment)))
      throw new ConnectorError(
        "invalid_params",
        "Invalid path segment: a parameter is empty or consists only of dots",
      );
    const url = new URL(Array.isArray(path) ? path.map(encodeURIComponent).join("/") : path, this.base);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const { name, version, authHeader = (secret) => ["authorization", `Bearer ${secret}`] } = this.#connector;
    const hosts = process.env.HARBOR_AUTH_HOSTS?.split(" ").filter(Boolean) ?? [];
    const isFor = (target: URL) => hosts.length === 0 || isBoundHost(hosts, target);
    const { ConnectionPool, decodeResponse, AddressPolicy, readBody, sendRequest } = await import(
      "../../platform/http-client/index.ts"
    );
    this.#pool ??= new ConnectionPool();
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const defaultHeaders = {
      "user-agent": `harbor-${name}/${version}`,
      accept: "application/json",
      ...(body !== undefined && { "content-type": "application/json" }),
    };
    const result = await sendRequest({
      url,
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers: Object.entries({ ...defaultHeaders, ...headers }),
      body: body === undefined ? undefined : stringify(body),
      key:
        this.#secret && url.origin === this.base.origin
          ? { name, header: authHeader(this.#secret, url), isAllowedUrl: isFor }
          : undefined,
      addressPolicy: new AddressPolicy(
        (host) => dns.lookup(host, { all: true }),
        async ({ host }) => host === this.base.host,
      ),
      pool: this.#pool,
      signal,
    });
    const { status, headers: responseHeaders } = result.response;
    return {
      status,
      headers: responseHeaders,
      text: decodeResponse(await readBody(result.response, url, MAX_BYTES, signal), result.response),
    };
  }

  /** Redacts before truncating, because a truncated credential can no longer be matched. */
  #formatExcerpt({ text }: HttpReply): string {
    const scrub = createScrubber(this.#secret ? { [this.#connector.name]: this.#secret } : {});
    return scrub(text.slice(0, 100_000)).slice(0, 300);
  }

  /** Parses `reply` as JSON matching `schema`. Throws a `ConnectorError` on an error status or a mismatch. */
  read<Value>(reply: HttpReply, schema: { safeParse(value: unknown): { data?: Value } }): Value {
    if (reply.status >= 400) throw createHttpError(reply, this.#formatExcerpt(reply));
    this.last = parseJson(reply.text);
    const { data } = schema.safeParse(this.last);
    if (data !== undefined) return data;
    throw new ConnectorError(
      "execution_error",
      `Unexpected response from the service: ${this.#formatExcerpt(reply)}`,
    );
  }

  async json<Value>(
    path: string[] | URL,
    schema: { safeParse(value: unknown): { data?: Value } },
    request?: HttpRequest,
  ): Promise<Value> {
    return this.read(await this.request(path, request), schema);
  }
}
