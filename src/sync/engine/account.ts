import { HarborError } from "../../../schemas/envelope.ts";
import type { SyncAccount } from "../../../schemas/sync.ts";
import { syncFiles } from "../../core/sync-scope/index.ts";
import { AccountKey, connectRemote, type Remote } from "../remote/index.ts";

/** Returns undefined unless sync is enabled. */
export function getActiveSyncAccount(home: string): SyncAccount | undefined {
  const syncAccount = syncFiles.account(home).read();
  return syncAccount?.disabled ? undefined : syncAccount;
}

export function requireSyncAccount(home: string): SyncAccount {
  const syncAccount = getActiveSyncAccount(home);
  if (syncAccount) return syncAccount;
  throw new HarborError(
    "conflict",
    "Sync is not enabled on this device",
    'Run "harbor cloud enable", or "harbor cloud join" with an invite.',
  );
}

export async function withRemote<T>(
  syncAccount: SyncAccount,
  work: (remote: Remote, key: AccountKey) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const key = new AccountKey(syncAccount.key);
  const remote = await (await connectRemote(syncAccount.location, signal)).logIn(key.id, syncAccount.seed);
  try {
    return await work(remote, key);
  } finally {
    remote.close();
  }
}
