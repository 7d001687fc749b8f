import type { Key } from "../../../projections/keys.ts";
import { createEventDraft } from "../../core/operation/index.ts";
import type { Runtime } from "../runtime.ts";

const FLUSH_INTERVAL_MS = 1000;

/**
 * Logs gateway calls. The first call with a given key, operation and outcome is written before its reply.
 * Repeats are counted and written once a second, so that a busy gateway neither waits for fsync nor floods the log.
 */
export class CallLog {
  readonly #runtime: Runtime;
  readonly #batches = new Map<string, { count: number; flush(): Promise<void>; timer: NodeJS.Timeout }>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  async add(key: Key | undefined, operation: string, outcome: string): Promise<void> {
    const kind = `${key?.id} ${operation} ${outcome}`;
    const batch = this.#batches.get(kind);
    if (batch) return void batch.count++;
    const writeCount = (count: number) =>
      this.#runtime
        .withContext({ workingDirectory: "/", author: key?.name }, (context) =>
          context.commit([createEventDraft("gateway.called", { key: key?.id, operation, outcome, count })]),
        )
        // A full disk must not fail a call that has already succeeded.
        .then(
          () => {},
          (error: Error) => console.error(`harbor: a call was not logged: ${error.message}`),
        );
    const entry = {
      count: 0,
      timer: setInterval(() => void entry.flush(), FLUSH_INTERVAL_MS),
      flush: async () => {
        const { count } = entry;
        entry.count = 0;
        if (count > 0) return writeCount(count);
        clearInterval(entry.timer);
        this.#batches.delete(kind);
      },
    };
    this.#batches.set(kind, entry);
    await writeCount(1);
  }

  async close(): Promise<void> {
    for (const { timer, flush } of this.#batches.values()) {
      clearInterval(timer);
      await flush();
    }
  }
}
