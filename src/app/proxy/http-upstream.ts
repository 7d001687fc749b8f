/** A Streamable HTTP server. It forwards raw text, because the SDK's transport would reserialize each message. */
import dns from "node:dns/promises";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { Response } from "undici";
import {
  AddressPolicy,
  ConnectionPool,
  type RequestCredential,
  readBody,
  sendRequest,
} from "../../platform/http-client/index.ts";
import { parseJson, stringify } from "../../platform/json/index.ts";
import type { ExitStatus } from "../../platform/process/index.ts";
import { buildHeaders } from "./http-headers.ts";
import { createMessageSizeError, MAX_MESSAGE_BYTES } from "./lines.ts";
import {
  createErrorResponse,
  getIdKey,
  getObject,
  getString,
  isModern,
  isRequest,
  type Message,
  RPC_ERRORS,
} from "./message.ts";
import type { Upstream } from "./upstream.ts";

const RETRY_MS = 1000;
const DELETE_TIMEOUT_MS = 1000;

interface Stream {
  lastEvent?: string | undefined;
  retryMs: number;
  isAnswered: boolean;
}

export class HttpUpstream implements Upstream {
  readonly #url: URL;
  readonly #key: RequestCredential | undefined;
  readonly lines = new PassThrough({ objectMode: true });
  readonly #addressPolicy: AddressPolicy;
  readonly #pool = new ConnectionPool();
  readonly #closing = new AbortController();
  /** One per in-flight request. The 2026 revision cancels a request by closing its connection. */
  readonly #cancellers = new Map<string, AbortController>();
  /** The session id and protocol version headers of the 2025 revision. */
  readonly #session = new Map<string, string>();
  /** Serializes POSTs, because a server may reject a request that arrives before `initialized`. */
  #postQueue: Promise<unknown> = Promise.resolve();
  #exit: ExitStatus = { code: 0, description: "was disconnected" };

  constructor(url: URL, key: RequestCredential | undefined) {
    this.#url = url;
    this.#key = key;
    this.#addressPolicy = new AddressPolicy(
      (name) => dns.lookup(name, { all: true }),
      async ({ hostname }) => hostname === url.hostname,
    );
  }

  send(line: string, message: Message, tool?: Message): void {
    const cancelled = message.method === "notifications/cancelled" && getObject(message.params).requestId;
    const canceller = cancelled !== false && this.#cancellers.get(getIdKey(cancelled));
    if (canceller) canceller.abort();
    else if (isRequest(message) && message.method !== "initialize")
      void this.#postQueue.then(() => this.#post(line, message, tool));
    else this.#postQueue = this.#postQueue.then(() => this.#post(line, message, tool));
  }

  async stop(): Promise<ExitStatus> {
    const isFirst = !this.#closing.signal.aborted;
    this.#closing.abort();
    if (isFirst && this.#session.has("mcp-session-id"))
      await this.#request("DELETE", [], AbortSignal.timeout(DELETE_TIMEOUT_MS)).catch(() => {});
    if (isFirst) await this.#pool.close();
    this.lines.end();
    return this.#exit;
  }

  async #post(line: string, message: Message, tool?: Message): Promise<void> {
    const canceller = new AbortController();
    const signal = AbortSignal.any([canceller.signal, this.#closing.signal]);
    if (isRequest(message) && isModern(message)) this.#cancellers.set(getIdKey(message.id), canceller);
    const stream: Stream = { retryMs: RETRY_MS, isAnswered: !isRequest(message) };
    try {
      const headers: [string, string][] = [
        ["content-type", "application/json"],
        ...buildHeaders(message, tool),
      ];
      const response = await this.#request("POST", headers, signal, line);
      if (response.status === 404 && this.#session.delete("mcp-session-id")) {
        this.#exit = { code: 1, description: "ended the session" };
        return void (await this.stop());
      }
      const session = message.method === "initialize" && response.headers.get("mcp-session-id");
      if (session) this.#session.set("mcp-session-id", session);
      await this.#read(response, message, stream, signal);
      while (!stream.isAnswered && stream.lastEvent && (await this.#resume(message, stream, signal)));
      if (!stream.isAnswered)
        throw new Error(`${this.#url.host} answered HTTP ${response.status} with no MCP message`);
      if (message.method === "notifications/initialized") void this.#listen();
    } catch (error) {
      if (!stream.isAnswered && !signal.aborted)
        this.#emit(
          stringify(
            createErrorResponse(
              message.id,
              RPC_ERRORS.closed,
              error instanceof Error ? error.message : String(error),
            ),
          ),
        );
    } finally {
      if (this.#cancellers.get(getIdKey(message.id)) === canceller)
        this.#cancellers.delete(getIdKey(message.id));
    }
  }

  /** Reads the 2025 revision's optional stream of server-initiated messages. */
  async #listen(): Promise<void> {
    const stream: Stream = { retryMs: 0, isAnswered: true };
    while (await this.#resume({}, stream, this.#closing.signal).catch(() => false))
      stream.retryMs ||= RETRY_MS;
  }

  async #resume(request: Message, stream: Stream, signal: AbortSignal): Promise<boolean> {
    await sleep(stream.retryMs, undefined, { signal });
    const response = await this.#request(
      "GET",
      stream.lastEvent ? [["last-event-id", stream.lastEvent]] : [],
      signal,
    );
    const isOpen = response.ok && isEventStream(response);
    await (isOpen ? this.#read(response, request, stream, signal) : response.body?.cancel());
    return isOpen;
  }

  async #request(
    method: string,
    extraHeaders: [string, string][],
    signal: AbortSignal,
    body?: string,
  ): Promise<Response> {
    const headers = [
      ...new Map([["accept", "application/json, text/event-stream"], ...this.#session, ...extraHeaders]),
    ];
    return (
      await sendRequest({
        url: this.#url,
        key: this.#key,
        addressPolicy: this.#addressPolicy,
        pool: this.#pool,
        method,
        headers,
        body,
        signal,
      })
    ).response;
  }

  async #read(response: Response, request: Message, stream: Stream, signal: AbortSignal): Promise<void> {
    const handleMessage = (text: string) => {
      const message = getObject(parseJson(text));
      if (message.jsonrpc === undefined) return;
      // An HTTP-level error has no id, so add it to tell the client which request failed.
      if (message.error && (message.id ?? null) === null && isRequest(request))
        return handleMessage(stringify({ ...message, id: request.id }));
      stream.isAnswered ||= message.method === undefined && getIdKey(message.id) === getIdKey(request.id);
      const version = request.method === "initialize" && getString(getObject(message.result).protocolVersion);
      if (version) this.#session.set("mcp-protocol-version", version);
      this.#emit(text.replace(/[\r\n]/g, ""));
    };
    if (!isEventStream(response))
      return handleMessage((await readBody(response, this.#url, MAX_MESSAGE_BYTES, signal)).toString());
    let size = 0;
    const parser = createParser({
      onRetry: (ms) => Object.assign(stream, { retryMs: ms }),
      onEvent({ id, data }) {
        size = 0;
        stream.lastEvent = id ?? stream.lastEvent;
        handleMessage(data);
      },
    });
    try {
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        size += text.length;
        if (size > MAX_MESSAGE_BYTES) throw createMessageSizeError();
        parser.feed(text);
        if (stream.isAnswered && isRequest(request)) return;
      }
    } catch (error) {
      if (!stream.lastEvent || size > MAX_MESSAGE_BYTES) throw error;
    }
  }

  #emit(line: string): void {
    if (!this.lines.writableEnded) this.lines.write(line);
  }
}

const isEventStream = ({ headers }: Response) =>
  /^text\/event-stream/i.test(headers.get("content-type") ?? "");
