export interface Limits {
  /** The total size of one account's documents and shared blobs. */
  quotaBytes: number;
  /** Per account, or per address before login. Requests above the rate are delayed. */
  requestsPerSecond: number;
  connections: number;
}

export const DEFAULT_LIMITS: Limits = { quotaBytes: 1 << 30, requestsPerSecond: 200, connections: 10_000 };

export const MAX_DEVICES = 100;
export const MAX_BLOBS = 200;
export const MAX_DOCUMENT_BYTES = 128 << 20;
/** Reconciliation loads the whole document. For a larger one, the device compares whole files instead. */
export const MAX_RECONCILED_BYTES = 8 << 20;
/** A purge frees space only after its segment's other events are stored again. */
export const PURGE_EXTRA_QUOTA_BYTES = 64 << 20;
const BURST_SECONDS = 5;

/** Limits each caller's request rate by delaying requests, after a burst of `BURST_SECONDS`. */
export class RateLimiter {
  readonly #perSecond: number;
  readonly #nextSlotTimes = new Map<string, number>();

  constructor(perSecond: number) {
    this.#perSecond = perSecond;
  }

  /** Counts one request by `caller`, and returns its delay in milliseconds. */
  reserveSlot(caller: string): number {
    const now = performance.now();
    const nextSlotTime = Math.max(this.#nextSlotTimes.get(caller) ?? 0, now) + 1000 / this.#perSecond;
    this.#nextSlotTimes.set(caller, nextSlotTime);
    return Math.max(0, nextSlotTime - now - BURST_SECONDS * 1000);
  }

  evictIdleCallers(): void {
    for (const [caller, nextSlotTime] of this.#nextSlotTimes)
      if (nextSlotTime < performance.now()) this.#nextSlotTimes.delete(caller);
  }
}
