import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { HarborError } from "../../../schemas/envelope.ts";
import { MEMORY_LIMIT_MIB, type QueryRequest, type QueryResult, type WorkerMessage } from "./protocol.ts";
import { toQueryError } from "./statement.ts";

/** WebAssembly memory never shrinks, so an idle worker is terminated. */
const IDLE_TIMEOUT_MS = 60_000;

/** Owns the SQL worker thread. Handles one request at a time. */
export class QueryRunner {
  readonly #home: string;
  #worker: Worker | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(home: string) {
    this.#home = home;
  }

  async run(request: QueryRequest, timeoutSeconds: number): Promise<QueryResult> {
    clearTimeout(this.#idleTimer);
    const worker = this.#worker ?? this.#startWorker();
    worker.ref();
    let deadline: NodeJS.Timeout | undefined;
    try {
      return await new Promise<QueryResult>((resolve, reject) => {
        const rejectWithTimeout = () =>
          reject(
            new HarborError(
              "timeout",
              `sql: the query timed out after ${timeoutSeconds} s`,
              "Narrow it, or raise timeout.",
            ),
          );
        worker.on("error", (error: Error) => reject(toQueryError(error.message, MEMORY_LIMIT_MIB)));
        worker.on("message", (message: WorkerMessage) => {
          clearTimeout(deadline);
          if ("started" in message) deadline = setTimeout(rejectWithTimeout, timeoutSeconds * 1000);
          else if ("result" in message) resolve(message.result);
          else reject(new HarborError(message.problem.code, message.problem.message, message.problem.hint));
        });
        worker.postMessage(request);
      });
    } catch (error) {
      const isWorkerReusable =
        error instanceof HarborError && (error.code === "invalid_input" || error.code === "refused");
      if (!isWorkerReusable) await this.close();
      throw error;
    } finally {
      clearTimeout(deadline);
      worker.removeAllListeners("message").removeAllListeners("error").unref();
      this.#idleTimer = setTimeout(() => void this.close(), IDLE_TIMEOUT_MS).unref();
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const worker = this.#worker;
    this.#worker = undefined;
    await worker?.terminate();
  }

  #startWorker(): Worker {
    const entry = createRequire(import.meta.url).resolve("#sql-worker");
    const worker = new Worker(entry, {
      workerData: this.#home,
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: 1024 },
    });
    this.#worker = worker.on("exit", () => {
      if (this.#worker === worker) this.#worker = undefined;
    });
    return worker;
  }
}
