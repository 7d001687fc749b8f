/** Sends HTTP requests that may carry a credential. Every redirect target is validated like the first URL. */
import { fetch, Headers, type Response } from "undici";
import { HarborError } from "../../../schemas/envelope.ts";
import { readBytes } from "../text/index.ts";
import { type AddressPolicy, isLoopback } from "./addresses.ts";
import type { ConnectionPool } from "./connection-pool.ts";

export interface RequestCredential {
  name: string;
  header: [string, string];
  isAllowedUrl(url: URL): boolean;
}

export interface OutgoingRequest {
  url: URL;
  method: string;
  headers: [string, string][];
  body?: string | undefined;
  key?: RequestCredential | undefined;
  addressPolicy: AddressPolicy;
  pool: ConnectionPool;
  /** Called with the first URL and each redirect target. Throws to reject it. */
  validateUrl?(url: URL): void;
  signal: AbortSignal;
}

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

const isSecureUrl = (url: URL): boolean => url.protocol === "https:" || isLoopback(url);

export function validateRequestUrl(url: URL, key?: RequestCredential): void {
  if (!/^https?:$/.test(url.protocol))
    throw new HarborError("invalid_input", "url must start with https:// or http://");
  if (url.username || url.password)
    throw new HarborError(
      "invalid_input",
      "url must not contain a username or password",
      'Store the credential with "harbor auth".',
    );
  if (key && !key.isAllowedUrl(url))
    throw new HarborError(
      "refused",
      `The credential ${key.name} is not bound to ${url.host}, so the request was not sent`,
      '"harbor auth list" shows its hosts.',
    );
  if (key && !isSecureUrl(url))
    throw new HarborError("refused", `The credential ${key.name} requires HTTPS or a loopback address`);
}

function toNetworkError(url: URL, error: unknown, signal: AbortSignal): unknown {
  if (error instanceof HarborError || !(error instanceof Error)) return error;
  if (signal.aborted)
    return new HarborError("timeout", `The request to ${url.host} timed out`, "Increase timeout.");
  const cause = error.cause instanceof Error ? error.cause : error;
  return new HarborError(
    "unreachable",
    `Cannot connect to ${url.host} (${cause.message || Reflect.get(cause, "code")})`,
  );
}

function rejectOnAbort<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export async function sendRequest(request: OutgoingRequest): Promise<{ response: Response; url: URL }> {
  const { addressPolicy, pool, signal } = request;
  let { url, method, headers, body, key } = request;
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    validateRequestUrl(url, key);
    request.validateUrl?.(url);
    const requestHeaders = new Headers(headers);
    if (key) requestHeaders.set(...key.header);
    const response = await rejectOnAbort(pool.getDispatcher(url, addressPolicy), signal)
      .then((dispatcher) =>
        fetch(url, {
          method,
          headers: requestHeaders,
          body: body ?? null,
          redirect: "manual",
          dispatcher,
          signal,
        }),
      )
      .catch((error) => Promise.reject(toNetworkError(url, error, signal)));
    const location = REDIRECT_STATUSES.has(response.status) && response.headers.get("location");
    const redirectUrl = location && URL.parse(location, url.href);
    if (!redirectUrl) return { response, url };
    await response.body?.cancel();
    if (redirectUrl.origin !== url.origin) {
      headers = headers.filter(([name]) => /^(accept|content-type|user-agent)$/i.test(name));
      key = undefined;
    }
    if (response.status === 303 || (response.status < 303 && method === "POST"))
      [method, body] = ["GET", undefined];
    url = redirectUrl;
  }
  throw new HarborError("upstream_error", `${request.url.host} redirected more than ${MAX_REDIRECTS} times`);
}

/** Throws `too_large` if the decompressed body exceeds `maxBytes`. */
export async function readBody(
  response: Response,
  url: URL,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Buffer> {
  const createError = () =>
    new HarborError(
      "too_large",
      `The response exceeds the limit of ${Math.ceil(maxBytes / 2 ** 20)} MiB`,
      "Request less data per call.",
    );
  try {
    return await readBytes(response.body ?? [], maxBytes, createError);
  } catch (error) {
    throw toNetworkError(url, error, signal);
  }
}
