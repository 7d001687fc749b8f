export { requireSyncAccount, withRemote } from "./account.ts";
export { BackgroundSync, pullAndDescribeLastSync, pullWithTimeout } from "./background.ts";
export { type Exclusions, exclusionsSchema, mergeExclusions, readExclusions } from "./exclusions.ts";
export { listActiveShares } from "./shares.ts";
export { type SyncSummary, summarizeSync } from "./summary.ts";
export { runSync, type SyncCounts, syncNow, watchSync } from "./sync.ts";
