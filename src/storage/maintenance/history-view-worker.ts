import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { historyView } from "../../../projections/history/index.ts";
import type { Projection } from "../../../projections/projection.ts";
import type { Views } from "../views/index.ts";

export type HistoryWorkerMode = "follow" | "rebuild";
export type HistoryWorkerCommand = "catch up" | "save";

/** Below this event count, starting a worker thread costs more time than it saves. */
export const MIN_EVENTS_FOR_WORKER = 10_000;

/** Builds the history view in a worker thread. That view is a fifth of the cost of a large replay. */
export class HistoryViewWorker implements AsyncDisposable {
  readonly projection: Projection = historyView;
  readonly #worker: Worker;
  readonly #exitPromise: Promise<unknown>;

  constructor(home: string, job: HistoryWorkerMode) {
    const entry = createRequire(import.meta.url).resolve("#side-worker");
    this.#worker = new Worker(entry, { workerData: { home, job }, execArgv: [] });
    this.#exitPromise = once(this.#worker, "exit");
    // Prevents an unhandled rejection before `finish` awaits the promise.
    this.#exitPromise.catch(() => {});
  }

  catchUp(): void {
    this.#worker.postMessage("catch up" satisfies HistoryWorkerCommand);
  }

  /** Waits for the worker to write its snapshot, and makes `views` reopen the view from it. */
  async finish(views: Views): Promise<void> {
    this.#worker.postMessage("save" satisfies HistoryWorkerCommand);
    await this.#exitPromise;
    views.reopen(this.projection);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#worker.terminate();
  }
}
