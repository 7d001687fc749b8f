import { PROJECTS } from "../../../schemas/projects.ts";
import { readSyncScope, syncFiles } from "../../core/sync-scope/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import type { Log } from "../../storage/log/index.ts";
import { describeLocation } from "../remote/index.ts";
import { SyncState } from "./sync-state.ts";

export interface SyncSummary {
  enabled: boolean;
  through?: string;
  /** The number of events in the sync scope that are not confirmed on the remote. */
  unsent: number;
  synced_at: string | null;
  /** The error message of the last attempt, if it failed. */
  problem?: string | undefined;
}

/** Reads only local state. */
export function summarizeSync(log: Log): SyncSummary {
  const syncAccount = syncFiles.account(log.home).read();
  if (!syncAccount) return { enabled: false, unsent: 0, synced_at: null };
  const { synced_at, problem } = syncFiles.status(log.home).read() ?? {};
  const { streams } = readSyncScope(log.home);
  const syncState = new SyncState(log, syncAccount);
  log.catalog.refresh();
  const syncedSegments = [...log.catalog.listSegments()].filter(
    ({ stream }) => stream === PROJECTS || streams.includes(stream),
  );
  return {
    enabled: !syncAccount.disabled,
    through: describeLocation(syncAccount.location),
    unsent: syncedSegments.reduce((sum, segment) => sum + syncState.countUnsentEntries(segment), 0),
    synced_at: synced_at ? formatIsoTime(synced_at) : null,
    problem,
  };
}
