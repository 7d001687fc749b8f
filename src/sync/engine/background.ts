import type { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { syncFiles } from "../../core/sync-scope/index.ts";
import { startJob } from "../../platform/background-process.ts";
import { logError } from "../../platform/debug.ts";
import { PidFile } from "../../platform/filesystem/index.ts";
import { formatIsoTime, formatRelativeTime } from "../../platform/text/index.ts";
import type { Log } from "../../storage/log/index.ts";
import { getActiveSyncAccount } from "./account.ts";

/** With nothing to send, a call starts a sync only if the last attempt is at least this old. */
const IDLE_SYNC_INTERVAL_MS = 60_000;
/** The minimum delay after a failed sync, even if there are new writes. */
const FAILURE_BACKOFF_MS = 10_000;
const DEBOUNCE_MS = 200;
const TAKEOVER_POLL_MS = 1000;
/** Reserves 50 ms of a 500 ms budget for spawning the child and the final status read. */
const PULL_TIMEOUT_MS = 450;

/** Spawns the sync process, unless sync is disabled or already running, or `home` is not writable. */
function startSync(home: string, mode: "once" | "watch"): ChildProcess | undefined {
  try {
    const pidFile = new PidFile(home, "sync");
    if (!getActiveSyncAccount(home) || pidFile.isProcessRunning()) return undefined;
    fs.accessSync(home, fs.constants.W_OK);
    return startJob(pidFile, "#sync", [mode], mode === "watch" ? "pipe" : "ignore");
  } catch (error) {
    logError("Starting background sync", error);
    return undefined;
  }
}

/** Waits up to `PULL_TIMEOUT_MS` for a sync. Returns the last sync time, or undefined if sync is disabled. */
export async function pullWithTimeout(
  home: string,
  mayStart: boolean,
): Promise<number | "never" | undefined> {
  const startedAt = Date.now();
  const file = syncFiles.status(home);
  const pidFile = new PidFile(home, "sync");
  try {
    if (!getActiveSyncAccount(home)) return undefined;
  } catch {
    return "never";
  }
  const isWatched = pidFile.isProcessRunning() && file.read()?.live === true;
  if (!isWatched && mayStart) startSync(home, "once");
  while (
    !isWatched &&
    pidFile.isProcessRunning() &&
    (file.read()?.tried_at ?? 0) < startedAt &&
    Date.now() - startedAt < PULL_TIMEOUT_MS
  )
    await sleep(10);
  return file.read()?.synced_at ?? "never";
}

/** Runs `pullWithTimeout`, and returns the brief's `last_synced` text. Undefined if sync is disabled. */
export async function pullAndDescribeLastSync(home: string, mayStart: boolean): Promise<string | undefined> {
  const startedAt = Date.now();
  const syncedAt = await pullWithTimeout(home, mayStart);
  if (syncedAt === undefined || syncedAt === "never") return syncedAt;
  const { problem, live, tried_at = 0 } = syncFiles.status(home).read() ?? {};
  const isRunning = new PidFile(home, "sync").isProcessRunning();
  const hasTimedOut =
    syncedAt < startedAt && Date.now() - startedAt >= PULL_TIMEOUT_MS && !(live && isRunning);
  const hasFailed = problem !== undefined && (tried_at >= startedAt || !hasTimedOut);
  if (!hasTimedOut && !hasFailed) return formatRelativeTime(syncedAt, Date.now());
  const cause = hasFailed ? "the last attempt failed" : "waiting for a sync timed out";
  return `${formatIsoTime(syncedAt)}; ${cause}, so newer notes may be missing`;
}

/** Schedules sync in child processes, so that the calling process does no network I/O for it. */
export class BackgroundSync {
  readonly #log: Log;
  #timer: NodeJS.Timeout | undefined;
  #takeoverTimer: NodeJS.Timeout | undefined;
  #watcher: ChildProcess | undefined;
  #lastCommitCount = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  scheduleSync(): void {
    if (!this.#takeoverTimer) this.#timer ??= setTimeout(() => this.#startIfDue(), DEBOUNCE_MS).unref();
  }

  /** For servers. If several share a home, one runs the watcher and the others poll to take over. */
  startWatcher(): void {
    const ensureWatcher = () => {
      // The PID file is advisory, so also track the child: a second watcher would duplicate every upload.
      this.#watcher ??= startSync(this.#log.home, "watch")?.once("close", () => {
        this.#watcher = undefined;
      });
    };
    this.#takeoverTimer = setInterval(ensureWatcher, TAKEOVER_POLL_MS).unref();
    setTimeout(ensureWatcher, DEBOUNCE_MS).unref();
  }

  close(): void {
    const isUsed = this.#timer ?? this.#takeoverTimer;
    clearInterval(this.#takeoverTimer);
    this.#watcher?.stdin?.destroy();
    if (isUsed) this.#startIfDue();
  }

  #startIfDue(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const { home, commitCount } = this.#log;
    try {
      const { tried_at = 0, problem } = syncFiles.status(home).read() ?? {};
      const delayAfterWriteMs = problem ? FAILURE_BACKOFF_MS : 0;
      const minIntervalMs = commitCount > this.#lastCommitCount ? delayAfterWriteMs : IDLE_SYNC_INTERVAL_MS;
      if (Math.abs(Date.now() - tried_at) < minIntervalMs) return;
    } catch {
      return;
    }
    this.#lastCommitCount = commitCount;
    startSync(home, "once");
  }
}
