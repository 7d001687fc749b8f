import { formatCount, formatRelativeTime } from "../src/platform/text/index.ts";
import type { SyncSummary } from "../src/sync/engine/index.ts";

export function formatSyncStatus({ enabled, through, unsent, synced_at, problem }: SyncSummary): string {
  if (!through) return "off";
  const last = synced_at
    ? `last synced ${formatRelativeTime(Date.parse(synced_at), Date.now())}`
    : "never synced";
  const failure = enabled && problem ? `; the last attempt failed: ${problem}` : "";
  return `${enabled ? "through" : "disabled; was through"} ${through}, ${last}, ${formatCount(unsent, "event")} unsent${failure}`;
}
