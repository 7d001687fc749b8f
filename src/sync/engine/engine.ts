import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { SyncAccount, SyncStatus } from "../../../schemas/sync.ts";
import { type Progress, toProblem } from "../../core/operation/index.ts";
import { syncFiles } from "../../core/sync-scope/index.ts";
import { PidFile } from "../../platform/filesystem/index.ts";
import type { Log } from "../../storage/log/index.ts";
import { runMaintenance } from "../../storage/maintenance/index.ts";
import type { Views } from "../../storage/views/index.ts";
import { getActiveSyncAccount, withRemote } from "./account.ts";
import { SyncCycle } from "./sync-cycle.ts";
import { SyncState } from "./sync-state.ts";
import { BULK_EVENT_THRESHOLD, type SyncConnection, type SyncStats } from "./transfer.ts";

/** The intervals at which a watcher polls the local log and the remote without a notification. */
const LOCAL_POLL_MS = 500;
const REMOTE_POLL_MS = 30_000;
/** Batches a burst of writes into one sync cycle. */
const CYCLE_DELAY_MS = 10;
/** Throttles PID file renewal, so that a cycle per note does not also cost a file write. */
const PID_FILE_RENEWAL_MS = 20_000;
const RETRY_MS = { initial: 250, max: 15_000 };

/** Runs sync cycles for one home, and records the result of the last one in the status file. */
export class SyncEngine {
  readonly #log: Log;
  readonly #views: Views;
  #receivedSinceMaintenance = 0;

  constructor(log: Log, views: Views) {
    this.#log = log;
    this.#views = views;
  }

  syncOnce(
    syncAccount: SyncAccount,
    onProgress?: (progress: Progress) => void,
    signal?: AbortSignal,
  ): Promise<SyncStats> {
    return this.#withConnection(
      syncAccount,
      (connection) => this.#runCycle(connection, false, onProgress),
      signal,
    );
  }

  /** Syncs continuously until `stop` is aborted or sync is disabled. Retries failures with backoff. */
  async watch(
    stop: AbortSignal,
    report: (outcome: SyncStats | Error) => void,
    abortSignal?: AbortSignal,
  ): Promise<void> {
    const pidFile = new PidFile(this.#log.home, "sync");
    let renewedAt = Number.NEGATIVE_INFINITY;
    const renewPidFile = () => {
      if (performance.now() - renewedAt < PID_FILE_RENEWAL_MS) return;
      pidFile.writePid(process.pid);
      renewedAt = performance.now();
    };
    let retryMs = RETRY_MS.initial;
    for (
      let syncAccount = getActiveSyncAccount(this.#log.home);
      syncAccount && !stop.aborted;
      syncAccount = getActiveSyncAccount(this.#log.home)
    ) {
      const currentAccount = syncAccount;
      renewPidFile();
      try {
        await this.#withConnection(
          currentAccount,
          async (connection) => {
            for await (const _ of this.#generateSyncTriggers(connection, currentAccount, stop)) {
              report(await this.#runCycle(connection, true));
              retryMs = RETRY_MS.initial;
              renewPidFile();
              await this.runMaintenanceIfDue();
            }
          },
          abortSignal,
        );
      } catch (error) {
        report(error instanceof Error ? error : new Error(String(error)));
        // Adds jitter, so that devices do not all reconnect to a restarted relay at once.
        await sleep(retryMs * (0.5 + Math.random()), undefined, { signal: stop }).catch(() => {});
        retryMs = Math.min(retryMs * 2, RETRY_MS.max);
      }
    }
    pidFile.release();
    if (getActiveSyncAccount(this.#log.home)) this.#recordStatus({ live: false });
  }

  /** Yields immediately, then on each local or remote change, and checks a last time after `stop` aborts. */
  async *#generateSyncTriggers(
    { remote }: SyncConnection,
    syncAccount: SyncAccount,
    stop: AbortSignal,
  ): AsyncGenerator<void> {
    const { catalog, home } = this.#log;
    let hasRemoteChanges = true;
    let wake = () => {};
    remote.watch(() => {
      hasRemoteChanges = true;
      wake();
    });
    // The file watcher only reduces polling latency, so a failure to create it is ignored.
    const watcher = (() => {
      try {
        return fs.watch(home, () => wake()).on("error", () => {});
      } catch {
        return undefined;
      }
    })();
    try {
      for (let revision = -1, polledAt = 0, isLast = false; !isLast;) {
        isLast = stop.aborted;
        if (!isDeepStrictEqual(getActiveSyncAccount(home), syncAccount)) return;
        catalog.refresh();
        if (
          hasRemoteChanges ||
          catalog.revision !== revision ||
          performance.now() - polledAt > REMOTE_POLL_MS
        ) {
          [hasRemoteChanges, revision, polledAt] = [false, catalog.revision, performance.now()];
          yield;
          await sleep(CYCLE_DELAY_MS);
        } else if (!isLast) {
          const { promise, resolve } = Promise.withResolvers<void>();
          using _timer = setTimeout(resolve, LOCAL_POLL_MS);
          wake = resolve;
          await promise;
        }
      }
    } finally {
      watcher?.close();
    }
  }

  async #withConnection<T>(
    syncAccount: SyncAccount,
    work: (connection: SyncConnection) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const log = this.#log;
    const views = this.#views;
    try {
      return await withRemote(
        syncAccount,
        (remote, key) => work({ log, views, remote, key, syncState: new SyncState(log, syncAccount) }),
        signal,
      );
    } catch (error) {
      this.#recordStatus({ tried_at: Date.now(), problem: toProblem(error, log.home).message, live: false });
      throw error;
    }
  }

  async #runCycle(
    connection: SyncConnection,
    live: boolean,
    onProgress?: (progress: Progress) => void,
  ): Promise<SyncStats> {
    const stats = await this.#views.retryOnCorruptSnapshot(() => new SyncCycle(connection, onProgress).run());
    this.#receivedSinceMaintenance += stats.received;
    this.#recordStatus({
      synced_at: Date.now(),
      tried_at: Date.now(),
      problem: undefined,
      ...(live && { live }),
    });
    return stats;
  }

  /** Writes snapshots after a large pull, so that the next reader does not replay the received events. */
  async runMaintenanceIfDue(): Promise<void> {
    if (this.#receivedSinceMaintenance < BULK_EVENT_THRESHOLD) return;
    this.#receivedSinceMaintenance = 0;
    await runMaintenance(this.#log, this.#views);
  }

  #recordStatus(change: SyncStatus): void {
    const file = syncFiles.status(this.#log.home);
    try {
      file.write({ ...file.read(), ...change });
    } catch {
      // On a full or read-only disk, report the sync cycle's error instead of this one.
    }
  }
}
