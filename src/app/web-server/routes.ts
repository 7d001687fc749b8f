import { hash, timingSafeEqual } from "node:crypto";
import { createRequire } from "node:module";
import path from "node:path";
import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import manifest from "../../../package.json" with { type: "json" };
import { type Envelope, HarborError } from "../../../schemas/envelope.ts";
import { type Caller, toProblem } from "../../core/operation/index.ts";
import { getHttpStatus } from "../http-status.ts";
import { loadNamedOperations } from "../registry.ts";
import type { Runtime } from "../runtime.ts";
import { isOwnHost } from "./host-check.ts";
import { getRevision } from "./revision.ts";

const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    // The browser itself then refuses to parse a string as HTML.
    requireTrustedTypesFor: ["'script'"],
  },
  xFrameOptions: "DENY",
  referrerPolicy: "no-referrer",
  strictTransportSecurity: false,
});

const hashToken = (text: string) => hash("sha256", text, "buffer");

/** Errors outside `/api/` are plain text, because a person reads them. */
function sendEnvelope(
  httpContext: Context,
  envelope: Envelope,
  statusOverride?: ContentfulStatusCode,
): Response {
  const [problem] = envelope.errors;
  if (!problem) return httpContext.json(envelope);
  const status = statusOverride ?? getHttpStatus(problem.code);
  return httpContext.req.path.startsWith("/api/")
    ? httpContext.json(envelope, status)
    : httpContext.text(`${problem.message}. ${problem.hint ?? ""}`.trim(), status);
}

export async function createRoutes(
  runtime: Runtime,
  caller: Caller,
  host: string,
  token: string,
): Promise<Hono> {
  const packageDirectory = path.dirname(
    createRequire(import.meta.url).resolve(`${manifest.name}/package.json`),
  );
  const root = path.join(packageDirectory, "dist/web");
  const app = new Hono();

  app.onError((error, httpContext) =>
    sendEnvelope(httpContext, { data: [], meta: {}, errors: [toProblem(error, runtime.resources.log.home)] }),
  );
  app.use(HEADERS, async (httpContext, next) => {
    httpContext.header("Cache-Control", "no-store");
    if (!isOwnHost(httpContext.req.header("host"), host))
      throw new HarborError(
        "forbidden",
        "Host header not allowed",
        "Use the server's IP address or localhost.",
      );
    if (httpContext.req.method === "GET" || httpContext.req.method === "HEAD") return next();
    httpContext.header("Allow", "GET, HEAD");
    return sendEnvelope(
      httpContext,
      { data: [], meta: {}, errors: [{ code: "refused", message: "The web app is read-only" }] },
      405,
    );
  });

  // Assets contain no user data, and the browser requests them without the token.
  app.get("/assets/*", serveStatic({ root }));

  app.use((httpContext, next) => {
    if (timingSafeEqual(hashToken(httpContext.req.query("token") ?? ""), hashToken(token))) return next();
    throw new HarborError(
      "unauthorized",
      "The URL lacks the current token",
      'Open the full URL that "harbor ui" printed; the token changes at every start.',
    );
  });
  app.get("/", serveStatic({ root, path: "index.html" }));
  app.get("/api/revision", async (httpContext) =>
    sendEnvelope(httpContext, {
      data: [{ revision: await runtime.withContext(caller, getRevision) }],
      meta: {},
      errors: [],
    }),
  );
  for (const [name, operation] of await loadNamedOperations("web")) {
    app.get(`/api/${name}`, async (httpContext) => {
      const { token: _, ...input } = httpContext.req.query();
      return sendEnvelope(httpContext, await runtime.call(operation, input, caller));
    });
  }
  app.get("*", () => {
    throw new HarborError("not_found", "Page not found");
  });
  return app;
}
