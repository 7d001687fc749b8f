import { type Caller, type Context, toProblem } from "../../core/operation/index.ts";
import { WITHHELD } from "../../core/policy/index.ts";
import { isObject, type Json, type JsonObject, parseJson, stringify } from "../../platform/json/index.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { createToolResult, getFirstRoot, type Identity } from "../mcp/index.ts";
import type { Runtime } from "../runtime.ts";
import { filterResponse, filterServerMessage, getMethodDenialReason } from "./confinement.ts";
import {
  createErrorResponse,
  createSuccessResponse,
  getArray,
  getIdKey,
  getMeta,
  getObject,
  getString,
  isRequest,
  type Message,
  RPC_ERRORS,
} from "./message.ts";
import { isHandshake, PendingRequests } from "./pending.ts";
import { type CallSettings, ProxyTools } from "./tools.ts";
import type { Upstream } from "./upstream.ts";

interface Settings extends CallSettings {
  name: string | undefined;
  /** Used until the server reports its name. */
  fallbackName: string;
  timeoutMs: number;
}

interface Endpoints {
  upstream: Upstream;
  sendToClient(line: string): void;
  /** Prints a diagnostic for the user. It may quote the server. */
  printDiagnostic(text: string): void;
  /** Stops the server after an unrecoverable failure. */
  abortSession(reason: string): void;
}

export class Session {
  readonly #runtime: Runtime;
  readonly #identity: Identity;
  readonly #settings: Settings;
  readonly #endpoints: Endpoints;
  readonly pending: PendingRequests;
  readonly #tools: ProxyTools;
  #clientName: string | undefined;
  #root: string | undefined;

  constructor(runtime: Runtime, identity: Identity, settings: Settings, endpoints: Endpoints) {
    this.#runtime = runtime;
    this.#identity = identity;
    this.#settings = settings;
    this.#endpoints = endpoints;
    this.#updateSourceName(undefined);
    this.#tools = new ProxyTools(runtime, settings, () => this.source);
    this.pending = new PendingRequests(settings.timeoutMs, (request, ms) => this.#handleTimeout(request, ms));
  }

  get source(): string {
    return this.#identity.connection.source ?? "";
  }

  async handleClientLine(line: string): Promise<void> {
    const hasRole = this.#caller.role !== undefined;
    const parsed = parseJson(line);
    if (Array.isArray(parsed)) {
      for (const entry of parsed) await this.handleClientLine(stringify(entry));
      return;
    }
    if (!isObject(parsed)) return hasRole ? undefined : this.#endpoints.upstream.send(line, {});
    const { id, method } = parsed;
    const params = getObject(parsed.params);
    this.#observeClientMessage(parsed, params);
    // Reserialized under a role, so that the server cannot parse it differently from Harbor.
    const forwardMessage = () =>
      this.#endpoints.upstream.send(
        hasRole ? stringify(parsed) : line,
        parsed,
        this.#tools.findServerTool(params),
      );
    if (!isRequest(parsed)) {
      if (method === "notifications/cancelled") this.pending.take(params.requestId);
      if (!hasRole || method === undefined || String(method).startsWith("notifications/")) forwardMessage();
      return;
    }
    if (this.pending.has(id))
      return this.#reply(
        createErrorResponse(id, RPC_ERRORS.invalidRequest, "A request with this id is already in progress"),
      );
    try {
      const result = await this.#answerLocally(String(method), params);
      if (result) return this.#reply(createSuccessResponse(parsed, result));
      this.pending.add(parsed);
      forwardMessage();
    } catch (error) {
      this.#reply(this.#createRefusal(parsed, error));
    }
  }

  async handleServerLine(raw: string): Promise<void> {
    const line = this.#settings.scrub(raw);
    const message = parseJson(line);
    if (Array.isArray(message) && message.every((entry) => getObject(entry).jsonrpc)) {
      for (const entry of message) await this.handleServerLine(stringify(entry));
      return;
    }
    if (!isObject(message) || message.jsonrpc === undefined) return this.#handleInvalidLine(line);
    const isServerInitiated = message.method !== undefined;
    const request = isServerInitiated ? undefined : this.pending.take(message.id);
    // Drop the response to a request that was cancelled or timed out.
    if (!isServerInitiated && !request && (message.id ?? null) !== null) return;
    if (message.method === "notifications/progress") this.pending.recordProgress(message);
    this.#updateSourceName(getObject(message.result).serverInfo ?? getMeta(message.result, "serverInfo"));
    try {
      const changed = await this.#runtime.withContext(this.#caller, (context) =>
        request
          ? this.#handleResponse(message, request, context)
          : this.#handleServerMessage(message, context),
      );
      if (changed) this.#endpoints.sendToClient(changed === message ? line : stringify(changed));
    } catch (error) {
      this.#endpoints.printDiagnostic(
        `harbor: ${toProblem(error, this.#runtime.resources.log.home).message}`,
      );
      // Without a role, an internal error must not withhold the server's response.
      if (this.#caller.role === undefined) this.#endpoints.sendToClient(line);
      else if (request) this.#reply(this.#createRefusal(request, error));
    }
  }

  /** Fails the pending requests. `server/discover` gets no error, because a probing client falls back on exit. */
  failPendingRequests(reason: string): void {
    for (const request of this.pending.takeAll())
      if (request.method !== "server/discover")
        this.#reply(createErrorResponse(request.id, RPC_ERRORS.closed, reason));
  }

  get #caller(): Caller {
    return this.#identity.getCaller(this.#clientName, this.#root);
  }

  #reply(message: Message): void {
    this.#endpoints.sendToClient(stringify(message));
  }

  #updateSourceName(serverInfo: Json | undefined): void {
    const reportedName = getString(getObject(serverInfo).name)?.trim();
    const { connection } = this.#identity;
    connection.source =
      this.#settings.name ??
      (reportedName && redactCredentials(truncateText(reportedName, 200)).text) ??
      connection.source;
    connection.source ||= this.#settings.fallbackName;
  }

  /** Takes the client's name and root from forwarded messages, because the proxy sends no requests. */
  #observeClientMessage({ id, method, result }: Message, params: JsonObject): void {
    this.#clientName =
      getString(getObject(params.clientInfo ?? getMeta(params, "clientInfo")).name) ?? this.#clientName;
    if (method === undefined) this.pending.serverRequestIds.delete(getIdKey(id));
    const answers = [result, ...Object.values(getObject(params.inputResponses))];
    const roots = answers.flatMap((answer) => getArray(getObject(answer).roots));
    this.#root =
      getFirstRoot(roots.map((root) => ({ uri: getString(getObject(root).uri) ?? "" }))) ?? this.#root;
  }

  /** Returns undefined if the request must be forwarded. Throws if the role denies it. */
  async #answerLocally(method: string, params: JsonObject): Promise<JsonObject | undefined> {
    const caller = this.#caller;
    if (method === "tools/call") return this.#tools.answerLocally(params, caller);
    if (caller.role !== undefined)
      await this.#runtime.withContext(caller, ({ role }) =>
        role.throwIfDenied(getMethodDenialReason(method, this.source, role)),
      );
    return undefined;
  }

  #createRefusal(request: Message, error: unknown): Message {
    const problem = toProblem(error, this.#runtime.resources.log.home);
    if (request.method !== "tools/call")
      return createErrorResponse(request.id, RPC_ERRORS.invalidRequest, problem.message);
    return createSuccessResponse(request, createToolResult({ data: [], meta: {}, errors: [problem] }));
  }

  #handleServerMessage(message: Message, { role }: Context): Message | undefined {
    const allowed = role.hasPartialAccess ? filterServerMessage(message) : message;
    if (message.method === "notifications/cancelled")
      this.pending.serverRequestIds.delete(getIdKey(getObject(message.params).requestId));
    if (!isRequest(message)) return allowed;
    if (allowed) this.pending.serverRequestIds.add(getIdKey(message.id));
    else
      this.#sendToServer(
        createErrorResponse(message.id, RPC_ERRORS.invalidRequest, "The client's role does not allow this"),
      );
    return allowed;
  }

  /** Returns `message` itself if it needs no change. */
  async #handleResponse(message: Message, request: Message, context: Context): Promise<Message> {
    const { role } = context;
    const result = getObject(message.result);
    const withResult = (changed?: JsonObject) =>
      changed ? { jsonrpc: "2.0", id: message.id, result: changed } : message;
    if (request.method === "tools/list") return this.#tools.rewriteToolList(message, request, context);
    if (isHandshake(request) && message.result && !getObject(result.capabilities).tools)
      return withResult({ ...result, capabilities: { ...getObject(result.capabilities), tools: {} } });
    if (request.method === "tools/call") {
      const params = getObject(request.params);
      this.#tools.expireCache(params, context);
      if (message.result && (result.resultType ?? "complete") === "complete" && !result.task)
        return withResult(await this.#tools.curateResult(result, params, context));
    }
    return role.hasPartialAccess ? filterResponse(message, request, role) : message;
  }

  #sendToServer(message: Message): void {
    this.#endpoints.upstream.send(stringify(message), message);
  }

  #handleTimeout(request: Message, ms: number): void {
    const reason = `${this.source} did not answer ${request.method} within ${ms / 1000} s`;
    this.#reply(
      createErrorResponse(request.id, RPC_ERRORS.timeout, `${reason}. Raise --timeout if it needs longer.`),
    );
    if (isHandshake(request)) this.#endpoints.abortSession(reason);
    else
      this.#sendToServer({
        jsonrpc: "2.0",
        method: "notifications/cancelled",
        params: { requestId: request.id, reason },
      });
  }

  /** Reports non-protocol output such as a banner. If it is a truncated response, fails its request. */
  #handleInvalidLine(line: string): void {
    if (!line.trim()) return;
    const quoted =
      this.#caller.role === undefined
        ? truncateText(redactCredentials(line.slice(0, 2000)).text, 200)
        : WITHHELD;
    const reason = `${this.source} printed something that is not MCP: ${quoted}`;
    this.#endpoints.printDiagnostic(`harbor: ${reason}`);
    const [, id] = /^\s*\{.*?"id"\s*:\s*(\d+|"[^"]*")/.exec(line.includes('"jsonrpc"') ? line : "") ?? [];
    const request = id && this.pending.take(getArray(parseJson(`[${id}]`))[0]);
    if (request) this.#reply(createErrorResponse(request.id, RPC_ERRORS.internal, reason));
  }
}
