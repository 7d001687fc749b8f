/** The gateway's routes: an HTTP adapter for the agent tools. */
import { createMcpHandler } from "@modelcontextprotocol/server";
import { Hono, type Context as HttpContext } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Key } from "../../../projections/keys.ts";
import { type Envelope, HarborError } from "../../../schemas/envelope.ts";
import { type Caller, type Operation, toProblem } from "../../core/operation/index.ts";
import { isObject, parseJson, stringify } from "../../platform/json/index.ts";
import { formatToolName, getResource } from "../../tools/connectors/index.ts";
import { getHttpStatus } from "../http-status.ts";
import { exportTools, listTools, loadServer, loadToolRegistry } from "../mcp/index.ts";
import { recall } from "../recall.ts";
import { loadTools } from "../registry.ts";
import type { Runtime } from "../runtime.ts";
import { authenticateRequest, createCaller, RateLimiter, rejectCrossOrigin } from "./authentication.ts";
import { CallLog } from "./call-log.ts";
import { buildOpenApiDocument } from "./openapi.ts";

export interface Settings {
  ratePerMinute: number;
  groups: string[] | undefined;
  allowedHosts: string[];
}

type Env = { Variables: { key: Key | undefined; caller: Caller } };

/** Twice the maximum note size, to allow for JSON escapes. */
const MAX_BODY_BYTES = 8 << 20;

const getOutcome = ({ errors: [problem] }: Envelope) => problem?.code ?? "ok";

function sendEnvelope(httpContext: HttpContext, envelope: Envelope, status?: ContentfulStatusCode): Response {
  const [problem] = envelope.errors;
  if (problem?.code === "unauthorized") httpContext.header("www-authenticate", "Bearer");
  return httpContext.body(stringify(envelope), status ?? (problem ? getHttpStatus(problem.code) : 200), {
    "content-type": "application/json",
  });
}

class UnsupportedType extends HarborError {}

async function readJsonBody({ req }: HttpContext): Promise<Record<string, unknown>> {
  const text = await req.text();
  if (text && !/^application\/json\b/i.test(req.header("content-type") ?? ""))
    throw new UnsupportedType("invalid_input", "The body must be application/json");
  const value = parseJson(text || "{}");
  if (isObject(value)) return value;
  throw new HarborError("invalid_input", "The body must be a JSON object");
}

export async function createApp(runtime: Runtime, { ratePerMinute, groups, allowedHosts }: Settings) {
  const { home } = runtime.resources.log;
  const tools = await loadToolRegistry(home, loadTools, groups);
  const rateLimiter = new RateLimiter(ratePerMinute);
  const log = new CallLog(runtime);
  const { createServer } = await loadServer();

  const createLoggingRuntime = (
    key: Key | undefined,
    label?: string,
  ): Pick<Runtime, "call" | "withContext"> => ({
    withContext: (caller, work) => runtime.withContext(caller, work),
    async call(operation, input, caller) {
      const envelope = await runtime.call(operation, input, caller);
      await log.add(key, operation.mcp?.name ?? label ?? "", getOutcome(envelope));
      return envelope;
    },
  });
  const callOperation = (
    httpContext: HttpContext<Env>,
    operation: Operation,
    input: unknown,
    label?: string,
  ) => createLoggingRuntime(httpContext.var.key, label).call(operation, input, httpContext.var.caller);
  const requireTool = (name: string) => {
    const operation = tools.findTool(name);
    if (operation) return operation;
    throw new HarborError("not_found", "Tool not found", "GET /tools lists the tools.");
  };

  const authenticated = new WeakMap<object, Env["Variables"]>();
  const mcp = createMcpHandler(
    ({ authInfo }) => {
      const { key, caller } = authenticated.get(authInfo ?? {}) ?? {};
      if (!caller) throw new Error("An MCP request reached the handler without authentication");
      return createServer(
        createLoggingRuntime(key),
        { identity: { getCaller: () => caller }, resolveCaller: async () => caller, resetRoots() {} },
        tools,
      );
    },
    { maxRequestBodySize: MAX_BODY_BYTES },
  );

  const app = new Hono<Env>()
    .get("/health", (httpContext) => httpContext.json({ status: "healthy", service: "harbor-gateway" }))
    .use(async (httpContext, next) => {
      const { headers } = httpContext.req.raw;
      rejectCrossOrigin(headers);
      const key = await authenticateRequest(headers, runtime);
      httpContext.set("key", key);
      const seconds = rateLimiter.countCall(key);
      httpContext.set("caller", createCaller(key, headers, allowedHosts));
      if (seconds === 0) return next();
      httpContext.header("retry-after", String(seconds));
      throw new HarborError(
        "rate_limited",
        `The API key exceeded its limit of ${ratePerMinute} calls per minute`,
        `Try again in ${seconds} s.`,
      );
    })
    .use(
      bodyLimit({
        maxSize: MAX_BODY_BYTES,
        onError() {
          throw new HarborError("too_large", `The request body exceeds ${MAX_BODY_BYTES >> 20} MiB`);
        },
      }),
    )
    .all("/mcp", ({ req, var: { key, caller } }) => {
      const authInfo = { token: "", clientId: key?.id ?? "", scopes: [] };
      authenticated.set(authInfo, { key, caller });
      return mcp.fetch(req.raw, { authInfo });
    })
    .post("/v1/:tool", async (httpContext) =>
      sendEnvelope(
        httpContext,
        await callOperation(
          httpContext,
          requireTool(httpContext.req.param("tool")),
          await readJsonBody(httpContext),
        ),
      ),
    )
    .post("/recall", async (httpContext) =>
      sendEnvelope(
        httpContext,
        await callOperation(
          httpContext,
          requireTool(recall.mcp?.name ?? ""),
          await readJsonBody(httpContext),
        ),
      ),
    )
    .post("/run", async (httpContext) => {
      const { connector, resource, ...rest } = await readJsonBody(httpContext);
      if (typeof connector !== "string" || typeof resource !== "string")
        throw new HarborError("invalid_input", "connector and resource are required");
      const operation = requireTool(formatToolName(connector, resource));
      const envelope = await callOperation(
        httpContext,
        getResource,
        { ...rest, resource: `${connector}.${resource}` },
        operation.mcp?.name,
      );
      httpContext.header("x-harbor-cache", "from_memory" in envelope.meta ? "hit" : "miss");
      return sendEnvelope(httpContext, envelope);
    })
    .get("/tools", async (httpContext) =>
      sendEnvelope(
        httpContext,
        await callOperation(httpContext, exportTools, { ...httpContext.req.query(), tools: groups }, "tools"),
      ),
    )
    .get("/openapi.json", async (httpContext) => {
      const allowed = await runtime.withContext(httpContext.var.caller, ({ role }) =>
        listTools(tools.listOperations(), role),
      );
      return httpContext.json(buildOpenApiDocument(allowed, new URL(httpContext.req.url).origin));
    })
    .all("*", () => {
      throw new HarborError("not_found", "Route not found", "GET /openapi.json lists the routes.");
    })
    .onError(async (error, httpContext) => {
      const envelope = { data: [], meta: {}, errors: [toProblem(error, home)] };
      await log.add(httpContext.var.key, "request", getOutcome(envelope));
      return sendEnvelope(httpContext, envelope, error instanceof UnsupportedType ? 415 : undefined);
    });

  return { fetch: app.fetch, close: () => mcp.close().then(() => log.close()) };
}
