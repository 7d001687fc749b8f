/** Merges Harbor's tools into the server's tool list, and routes tool calls. */

import type { Caller, Context, Operation } from "../../core/operation/index.ts";
import { rememberNote } from "../../memory/notes/index.ts";
import { type JsonObject, parseJson, stringify } from "../../platform/json/index.ts";
import type { Scrubber } from "../../platform/redaction/index.ts";
import { ResultStore } from "../../storage/results/index.ts";
import { learnSchema } from "../../tools/curation/index.ts";
import { createToolResult, listTools } from "../mcp/index.ts";
import { recall } from "../recall.ts";
import type { Runtime } from "../runtime.ts";
import { filterServerTools, isReadOnly } from "./listing.ts";
import {
  createSuccessResponse,
  getArray,
  getObject,
  getString,
  isModern,
  type Message,
  RPC_ERRORS,
} from "./message.ts";
import { type Call, curateResult, restoreResult } from "./tool-result.ts";

const OWN_OPERATIONS: Operation[] = [rememberNote, recall, learnSchema];

export interface CallSettings {
  /** Distinguishes this server's cache entries from those of another server with the same name. */
  fingerprint: string;
  cachedTools: string[];
  cacheMs: number;
  budget: number | undefined;
  curatesText: boolean | undefined;
  scrub: Scrubber;
}

export class ProxyTools {
  readonly #runtime: Runtime;
  readonly #settings: CallSettings;
  readonly #source: () => string;
  /** The server's tool definitions, by name. */
  readonly #serverTools = new Map<string, Message>();

  constructor(runtime: Runtime, settings: CallSettings, source: () => string) {
    this.#runtime = runtime;
    this.#settings = settings;
    this.#source = source;
  }

  /** Returns the server's definition of the tool that `params` names. */
  findServerTool(params: JsonObject): Message | undefined {
    return this.#serverTools.get(getString(params.name) ?? "");
  }

  /** Rewrites the server's `tools/list` response for the client. */
  rewriteToolList(response: Message, request: Message, { role }: Context): Message {
    const hasNone = getObject(response.error).code === RPC_ERRORS.noSuchMethod;
    if (response.error && !hasNone) return response;
    const result = hasNone
      ? { ...(isModern(request) && { ttlMs: 0, cacheScope: "private" }) }
      : getObject(response.result);
    const serverTools = getArray(getObject(response.result).tools);
    for (const tool of serverTools)
      this.#serverTools.set(getString(getObject(tool).name) ?? "", getObject(tool));
    const builtInTools =
      "nextCursor" in result && result.nextCursor
        ? []
        : listTools(OWN_OPERATIONS, role).filter(({ name }) => !this.#serverTools.has(name));
    return createSuccessResponse(request, {
      ...result,
      tools: [
        ...filterServerTools(serverTools, this.#source(), role),
        ...getArray(parseJson(stringify(builtInTools))),
      ],
    });
  }

  /** Returns the result of a built-in or cached call. Throws if the role denies the call. */
  async answerLocally(params: JsonObject, caller: Caller): Promise<JsonObject | undefined> {
    const serverTool = this.findServerTool(params);
    const builtIn = !serverTool && OWN_OPERATIONS.find(({ mcp }) => mcp?.name === params.name);
    if (builtIn)
      return createToolResult(
        await this.#runtime.call(builtIn, params.arguments, { ...caller, isMcpClient: true }),
      );
    const call = this.#createCall(params);
    if (caller.role === undefined && !call.cache) return undefined;
    return this.#runtime.withContext(caller, async (context) => {
      context.role.throwIfDenied(
        context.role.getCallDenialReason(call.source, call.tool, !isReadOnly(serverTool)),
      );
      const cached =
        call.cache && context.getService(ResultStore).getCachedResult(call.source, call.cache.key);
      if (!cached) return undefined;
      const result = restoreResult(cached.result.text, cached.extra);
      return (await curateResult(result, { ...call, cached }, context)) ?? result;
    });
  }

  /** Invalidates the cache after a call that may have written, even if the call failed. */
  expireCache(params: JsonObject, context: Context): void {
    const isCached = this.#settings.cachedTools.includes(getString(params.name) ?? "");
    if (!isCached && !isReadOnly(this.findServerTool(params)))
      context.getService(ResultStore).invalidateCache(this.#source());
  }

  /** Returns undefined if the result must be forwarded unchanged. */
  curateResult(result: JsonObject, params: JsonObject, context: Context): Promise<JsonObject | undefined> {
    return curateResult(result, this.#createCall(params), context);
  }

  #createCall(params: JsonObject): Call {
    const { cachedTools, cacheMs, fingerprint, budget, curatesText, scrub } = this.#settings;
    const tool = getString(params.name) ?? "";
    const request = stringify(params.arguments ?? {});
    // A result that depends on user input is not determined by the request alone.
    const isCached =
      cachedTools.includes(tool) && !params.inputResponses && !params.requestState && !params.task;
    const cache = isCached
      ? { key: `${fingerprint} ${tool} ${request}`, ttlMs: cacheMs, extra: {} }
      : undefined;
    return { source: this.#source(), tool, request: scrub(request), cache, budget, curatesText };
  }
}
