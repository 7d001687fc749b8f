import type { Caller, Context } from "../../core/operation/index.ts";
import {
  getBucketIndexes,
  getSessionCropId,
  parseClientSource,
  parseModelFamily,
  recordCropGrowth,
} from "./growing.ts";

const IDLE_FLUSH_MS = 2000;

interface SessionUsage {
  caller: Caller;
  startedAt: number;
  toolCallCount: number;
  /** The serialized bucket indexes that were last written to the log. */
  writtenBuckets?: string;
}

/** Records the session crop of an MCP connection. A call only increments a counter, which is flushed when idle or on close. */
export class SessionUsageRecorder {
  readonly #withContext: (caller: Caller, action: (context: Context) => Promise<void>) => Promise<void>;
  #usage: SessionUsage | undefined;
  readonly #timer = setTimeout(() => void this.flush(), IDLE_FLUSH_MS).unref();

  constructor(withContext: (caller: Caller, action: (context: Context) => Promise<void>) => Promise<void>) {
    this.#withContext = withContext;
  }

  countCall(caller: Caller): void {
    // After a client's conversation is cleared, a new session continues on the same connection.
    if (this.#usage && this.#usage.caller.session !== caller.session) void this.endSession();
    this.#usage ??= { caller, startedAt: performance.now(), toolCallCount: 0 };
    this.#usage.toolCallCount++;
    this.#timer.refresh();
  }

  async flush(yields = false): Promise<void> {
    const usage = this.#usage;
    const { session, author, model } = usage?.caller ?? {};
    if (!usage || !session) return;
    const counts = { tools: usage.toolCallCount, minutes: (performance.now() - usage.startedAt) / 60_000 };
    const buckets = JSON.stringify(getBucketIndexes(counts));
    if (buckets === usage.writtenBuckets && !yields) return;
    usage.writtenBuckets = buckets;
    const growth = {
      ...counts,
      source: parseClientSource(author),
      model_family: parseModelFamily(model),
      yields,
    };
    // Errors are ignored: a failure of the game must never affect an agent's call.
    await this.#withContext(usage.caller, (context) =>
      recordCropGrowth(getSessionCropId(session), growth, context),
    ).catch(() => {});
  }

  endSession(): Promise<void> {
    const flushed = this.flush(true);
    this.#usage = undefined;
    return flushed;
  }
}
