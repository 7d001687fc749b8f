import type { StoredEvent } from "../../../schemas/event.ts";
import { encodeEvent } from "./entry.ts";

type CommitFunction = (stream: string, encodedEvents: Map<StoredEvent, Uint8Array>) => void;

interface PendingCommit {
  /** Each event with its encoding, which the writer reuses. */
  events: Map<StoredEvent, Uint8Array>;
  bytes: number;
  durable: Promise<void>;
}

/** A chunk is sent to a relay in one frame, so a commit of this size accepts no more events. */
const MAX_COMMIT_BYTES = 8 << 20;

/** Group commit: concurrent calls share one commit and one fsync. */
export class CommitQueue {
  readonly #commit: CommitFunction;
  readonly #pendingCommits = new Map<string, PendingCommit>();

  constructor(commit: CommitFunction) {
    this.#commit = commit;
  }

  add(stream: string, events: readonly StoredEvent[]): Promise<void> {
    const existingCommit = this.#pendingCommits.get(stream);
    const pendingCommit =
      existingCommit && existingCommit.bytes < MAX_COMMIT_BYTES
        ? existingCommit
        : this.#scheduleCommit(stream);
    for (const event of events) {
      const encoded = encodeEvent(event);
      pendingCommit.events.set(event, encoded);
      pendingCommit.bytes += encoded.length;
    }
    return pendingCommit.durable;
  }

  #scheduleCommit(stream: string): PendingCommit {
    const durable = new Promise((resolve) => setImmediate(resolve)).then(() => {
      if (this.#pendingCommits.get(stream) === pendingCommit) this.#pendingCommits.delete(stream);
      this.#commit(stream, pendingCommit.events);
    });
    const pendingCommit: PendingCommit = { events: new Map(), bytes: 0, durable };
    this.#pendingCommits.set(stream, pendingCommit);
    return pendingCommit;
  }
}
