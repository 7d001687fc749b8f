/** A loopback proxy to one model. The candidate gets a URL and a token; the API key stays in this process. */
import { randomBytes, timingSafeEqual } from "node:crypto";
import dns from "node:dns/promises";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as z from "zod";
import type { Provider } from "../../../../schemas/eval-files.ts";
import {
  AddressPolicy,
  ConnectionPool,
  readBody,
  sendRequest,
  validateRequestUrl,
} from "../../../platform/http-client/index.ts";
import { startHttpServer } from "../../../platform/http-server.ts";
import type { Log } from "../../../storage/log/index.ts";
import { createRequestCredential, requireCredential } from "../../../tools/vault/index.ts";
import { sha256 } from "../digest.ts";
import type { RequestCounter } from "../job.ts";
import { tryParseJson } from "../json.ts";

const MAX_BODY_BYTES = 32 << 20;
/** Request fields that could select another model or effort. They are removed before forwarding. */
const BLOCKED_FIELDS = new Set([
  "models",
  "provider",
  "route",
  "fallbacks",
  "reasoning",
  "reasoning_effort",
  "thinking",
]);

const jsonObject = z.record(z.string(), z.unknown());
const createErrorResponse = (status: number, message: string) =>
  Response.json({ error: { message } }, { status });

/** True for statuses caused by the provider or the account, not by the request. */
const isOutage = (status: number) => status >= 500 || [401, 402, 403, 429].includes(status);

export interface TrialAccess {
  env: { HARBOR_MODEL_URL: string; HARBOR_MODEL_TOKEN: string };
  /** Why the last request failed, or undefined if the model responded. */
  outage?: string | undefined;
}

export interface ModelProxy {
  /** Gives each trial its own URL path, so that an outage can be attributed to it. */
  createTrialAccess(): TrialAccess;
  close(): Promise<void>;
}

/** Validates `provider` without sending a request, and returns a function that starts the proxy. */
export async function prepareModelProxy(
  provider: Provider,
  model: string,
  log: Log,
): Promise<(requestCounter: RequestCounter) => Promise<ModelProxy>> {
  const url = new URL(provider.url);
  const key = provider.credential
    ? await createRequestCredential(await requireCredential(log, provider.credential, url.host), log)
    : undefined;
  validateRequestUrl(url, key);
  const addressPolicy = new AddressPolicy(
    (name) => dns.lookup(name, { all: true }),
    async ({ origin }) => origin === url.origin,
  );
  const pool = new ConnectionPool();

  async function forwardRequest(
    requestBody: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<Response> {
    const allowedFields = Object.entries(requestBody).filter(([name]) => !BLOCKED_FIELDS.has(name));
    const body = JSON.stringify({ ...Object.fromEntries(allowedFields), ...provider.parameters, model });
    const headers = Object.entries({ "content-type": "application/json", ...provider.headers });
    const { response } = await sendRequest({
      url,
      method: "POST",
      headers,
      body,
      key,
      addressPolicy,
      pool,
      signal,
    });
    // Buffer the response, because an echoed key could span two stream chunks.
    const text = (await readBody(response, url, MAX_BODY_BYTES, signal)).toString();
    return new Response((key?.scrub(text) ?? text) || null, {
      status: response.status,
      headers: { "content-type": response.headers.get("content-type") ?? "application/json" },
    });
  }

  return async (requestCounter) => {
    const [secretPath, token] = [randomBytes(18).toString("hex"), randomBytes(32).toString("hex")];
    const closeController = new AbortController();
    let remainingRequests = provider.max_requests - requestCounter.getCount();
    const trials: TrialAccess[] = [];
    const app = new Hono()
      .use(async (c, next) => {
        const requestBody =
          c.req.header("x-api-key") ?? c.req.header("authorization")?.replace(/^bearer /i, "");
        const [actual, expected] = [`${c.req.path.split("/")[1]} ${requestBody}`, `${secretPath} ${token}`];
        if (!timingSafeEqual(Buffer.from(sha256(actual)), Buffer.from(sha256(expected))))
          return createErrorResponse(404, "Not found");
        return next();
      })
      .get("*", (c) => c.json({ model, requests_left: remainingRequests }))
      .post(
        "*",
        bodyLimit({
          maxSize: MAX_BODY_BYTES,
          onError: () => createErrorResponse(413, "The body exceeds 32 MiB"),
        }),
        async (c) => {
          const requestBody = jsonObject.safeParse(tryParseJson(await c.req.text())).data;
          if (!requestBody) return createErrorResponse(400, "The body must be a JSON object");
          const trial: Pick<TrialAccess, "outage"> = trials[Number(c.req.path.split("/")[2])] ?? {};
          if (remainingRequests <= 0) {
            trial.outage = `This job has reached its limit of ${provider.max_requests} requests (max_requests)`;
            return createErrorResponse(429, trial.outage);
          }
          remainingRequests--;
          requestCounter.increment();
          const signal = AbortSignal.any([closeController.signal, c.req.raw.signal]);
          try {
            const response = await forwardRequest(requestBody, signal);
            trial.outage = isOutage(response.status)
              ? `The provider returned HTTP ${response.status}`
              : undefined;
            return response;
          } catch (error) {
            const { message } = error as Error;
            const reason = key?.scrub(message) ?? message;
            if (!signal.aborted) trial.outage = reason;
            return createErrorResponse(502, reason);
          }
        },
      )
      .all("*", () => createErrorResponse(405, "Use GET or POST"));
    const server = await startHttpServer(app.fetch, "127.0.0.1", 0);
    return {
      createTrialAccess() {
        const HARBOR_MODEL_URL = `${server.origin}/${secretPath}/${trials.length}`;
        const access = { env: { HARBOR_MODEL_URL, HARBOR_MODEL_TOKEN: token } };
        trials.push(access);
        return access;
      },
      async close() {
        closeController.abort();
        await pool.close();
        return server.close();
      },
    };
  };
}
