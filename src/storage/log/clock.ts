import { stampToMillis } from "../../../schemas/event.ts";

export const TOLERATED_SKEW_MS = 60_000;

export const isFutureStamp = (stamp: number, now: number): boolean =>
  stampToMillis(stamp) > now + TOLERATED_SKEW_MS;

/** A hybrid logical clock in microseconds: the wall time, advanced past every observed stamp. */
export class Clock {
  readonly now: () => number;
  #latestStamp = 0;

  constructor(now: () => number) {
    this.now = now;
  }

  observeStamp(stamp: number): void {
    if (stamp > this.#latestStamp && !isFutureStamp(stamp, this.now())) this.#latestStamp = stamp;
  }

  /** Returns a stamp greater than `after`. If `after` is in the future, the clock itself does not advance to it. */
  createStamp(after = 0): number {
    this.observeStamp(after);
    this.#latestStamp = Math.max(this.#latestStamp + 1, this.now() * 1000);
    return Math.max(this.#latestStamp, after + 1);
  }
}
