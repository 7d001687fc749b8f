/**
 * The background sync process, so that no reply waits for a relay or a large pull.
 * In "watch" mode it runs until stdin closes, which happens when the parent server exits.
 */

import { logDebug, logError } from "../../platform/debug.ts";
import { PidFile } from "../../platform/filesystem/index.ts";
import { Log } from "../../storage/log/index.ts";
import { Views } from "../../storage/views/index.ts";
import { getActiveSyncAccount } from "./account.ts";
import { SyncEngine } from "./engine.ts";

const SHUTDOWN_TIMEOUT_MS = 5000;
const MAX_RUN_MS = 10 * 60_000;

const [home = "", mode] = process.argv.slice(2);
const log = new Log(home);
const engine = new SyncEngine(log, new Views(log));

function logSyncResult(result: object): void {
  if (result instanceof Error) logError("Sync", result);
  else logDebug(`Sync finished: ${JSON.stringify(result)}`);
}

function runWatcher(): Promise<void> {
  const [stop, forcedAbort] = [new AbortController(), new AbortController()];
  process.stdin.resume().on("close", () => {
    stop.abort();
    setTimeout(() => forcedAbort.abort(), SHUTDOWN_TIMEOUT_MS);
  });
  return engine.watch(stop.signal, logSyncResult, forcedAbort.signal);
}

/** Repeats while the log changes: a concurrent writer sees the PID file and starts no sync of its own. */
async function syncUntilIdle(): Promise<void> {
  const pidFile = new PidFile(home, "sync");
  const deadline = AbortSignal.timeout(MAX_RUN_MS);
  for (let syncAccount = getActiveSyncAccount(home); syncAccount; syncAccount = getActiveSyncAccount(home)) {
    // A watcher, or a later sync, has taken over.
    if (pidFile.isProcessRunning()) return;
    log.catalog.refresh();
    const { revision } = log.catalog;
    pidFile.writePid(process.pid);
    await engine
      .syncOnce(syncAccount, undefined, deadline)
      .then(logSyncResult)
      .then(() => engine.runMaintenanceIfDue())
      .finally(() => pidFile.release());
    log.catalog.refresh();
    if (log.catalog.revision === revision || deadline.aborted) return;
  }
}

// A failure is recorded in the status file, which `harbor status` shows.
void (mode === "watch" ? runWatcher() : syncUntilIdle())
  .catch((error) => logError("Sync", error))
  .finally(() => process.exit());
