import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { Peer } from "./peer.ts";

export interface Reconciliation {
  exchange: Peer["exchange"];
  finish(): Promise<ReturnType<Peer["finish"]>>;
}

const STEP_TIMEOUT_MS = 20_000;
const IDLE_MS = 10_000;
/**
 * automerge-repo retains loaded documents, and WebAssembly memory never shrinks, so each thread has a
 * lifetime limit on sessions and bytes.
 */
const CAPACITY = { threads: 2, sessions: 40, bytes: 16 << 20 };

class Thread {
  sessions = 0;
  bytes = 0;
  activeSessionCount = 0;
  ended = false;
  readonly #worker: Worker;
  readonly #pendingRequests = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  #nextId = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor() {
    // Captures stdout, because automerge-repo logs errors there and the process may be using it for MCP.
    this.#worker = new Worker(createRequire(import.meta.url).resolve("#reconcile-worker"), {
      stdout: true,
      execArgv: [],
    });
    this.#worker.stdout.resume();
    this.#worker
      .on("error", (error: Error) => this.end(error))
      .on("message", ({ id, value, failure }) => {
        const request = this.#pendingRequests.get(id);
        this.#pendingRequests.delete(id);
        this.#resetTimer();
        if (failure) request?.reject(new Error(failure));
        else request?.resolve(value as never);
      });
  }

  sendRequest<T>(step: object): Promise<T> {
    if (this.ended) return Promise.reject(new Error("The reconciliation was interrupted"));
    const reply = Promise.withResolvers<T>();
    this.#pendingRequests.set(++this.#nextId, reply);
    if (this.#pendingRequests.size === 1) this.#resetTimer();
    this.#worker.postMessage({ ...step, id: this.#nextId });
    return reply.promise;
  }

  end(cause = new Error(`The reconciliation timed out after ${STEP_TIMEOUT_MS / 1000} seconds`)): void {
    this.ended = true;
    clearTimeout(this.#timer);
    for (const { reject } of this.#pendingRequests.values()) reject(cause);
    this.#pendingRequests.clear();
    void this.#worker.terminate();
  }

  #resetTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(
      () => this.end(),
      this.#pendingRequests.size > 0 ? STEP_TIMEOUT_MS : IDLE_MS,
    ).unref();
  }
}

/** Uses automerge-repo to find the changes that each of two replicas of a segment lacks. */
export class Reconciler {
  readonly #capacity: typeof CAPACITY;
  #threads: Thread[] = [];

  constructor(capacity: typeof CAPACITY = CAPACITY) {
    this.#capacity = capacity;
  }

  /** Returns undefined if every thread is at capacity. */
  async begin(files: Uint8Array[]): Promise<Reconciliation | undefined> {
    const thread = this.#findAvailableThread();
    if (!thread) return undefined;
    // Copies into a dedicated buffer, because posting a view would clone its whole backing store.
    const content = new Uint8Array(Buffer.concat(files));
    const session = ++thread.sessions;
    thread.bytes += content.length;
    thread.activeSessionCount++;
    const releaseSession = () => {
      if (--thread.activeSessionCount === 0 && this.#isExhausted(thread)) thread.end();
    };
    await thread.sendRequest({ session, files: [content] }).catch((error) => {
      releaseSession();
      throw error;
    });
    return {
      exchange: (messages) => thread.sendRequest({ session, messages }),
      finish: () =>
        thread.sendRequest<ReturnType<Peer["finish"]>>({ session, finish: true }).finally(releaseSession),
    };
  }

  close(): void {
    for (const thread of this.#threads.splice(0)) thread.end();
  }

  #findAvailableThread(): Thread | undefined {
    this.#threads = this.#threads.filter(({ ended }) => !ended);
    if (
      this.#threads.length < this.#capacity.threads &&
      this.#threads.every((thread) => this.#isExhausted(thread))
    )
      this.#threads.push(new Thread());
    return this.#threads.find((thread) => !this.#isExhausted(thread));
  }

  #isExhausted({ sessions, bytes }: Thread): boolean {
    return sessions >= this.#capacity.sessions || bytes >= this.#capacity.bytes;
  }
}
