import { getIdKey, getObject, type Message } from "./message.ts";

/** Long-polling methods, which have no timeout. */
const UNTIMED = new Set(["subscriptions/listen", "tasks/result", "events/stream"]);
const HANDSHAKES = new Set(["initialize", "server/discover"]);
const HANDSHAKE_MS = 30_000;

export const isHandshake = (request: Message): boolean => HANDSHAKES.has(String(request.method));

/** The client's unanswered requests, each with an inactivity timeout. */
export class PendingRequests {
  readonly #timeoutMs: number;
  readonly #onTimeout: (request: Message, ms: number) => void;
  readonly #requests = new Map<string, { request: Message; timer?: NodeJS.Timeout }>();
  /** Ids of the server's own open requests. Timeouts are suspended while it waits for the client. */
  readonly serverRequestIds = new Set<string>();
  #onEmpty = () => {};

  constructor(timeoutMs: number, onTimeout: (request: Message, ms: number) => void) {
    this.#timeoutMs = timeoutMs;
    this.#onTimeout = onTimeout;
  }

  has(id: Message["id"]): boolean {
    return this.#requests.has(getIdKey(id));
  }

  add(request: Message): void {
    const ms = isHandshake(request) ? Math.min(HANDSHAKE_MS, this.#timeoutMs) : this.#timeoutMs;
    const onExpiry = () => {
      if (this.serverRequestIds.size > 0) timer?.refresh();
      else if (this.take(request.id)) this.#onTimeout(request, ms);
    };
    const timer = UNTIMED.has(String(request.method)) ? undefined : setTimeout(onExpiry, ms);
    this.#requests.set(getIdKey(request.id), { request, ...(timer && { timer }) });
  }

  take(id: Message["id"]): Message | undefined {
    const { request, timer } = this.#requests.get(getIdKey(id)) ?? {};
    clearTimeout(timer);
    this.#requests.delete(getIdKey(id));
    if (this.#isDrained()) this.#onEmpty();
    return request;
  }

  takeAll(): Message[] {
    const requests = [...this.#requests.values()].map(({ request }) => request);
    for (const { id } of requests) this.take(id);
    return requests;
  }

  /** Restarts the timeout of the request that a progress notification refers to. */
  recordProgress({ params }: Message): void {
    const token = getIdKey(getObject(params).progressToken);
    for (const { request, timer } of this.#requests.values())
      if (getIdKey(getObject(request.params, "_meta").progressToken) === token) timer?.refresh();
  }

  /** Resolves when only requests without a timeout remain. */
  waitUntilDrained(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#onEmpty = resolve;
    if (this.#isDrained()) resolve();
    return promise;
  }

  #isDrained(): boolean {
    return [...this.#requests.values()].every(({ timer }) => !timer);
  }
}
