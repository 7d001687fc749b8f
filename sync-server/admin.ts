import { HarborError } from "../schemas/envelope.ts";
import { opaqueId } from "../schemas/relay.ts";
import type { Store } from "./store/index.ts";

export interface AccountSummary {
  account: string;
  devices: number;
  bytes: number;
  created_at: string;
  seen_at: string;
}

export async function listAccounts(store: Store): Promise<AccountSummary[]> {
  const summaries: AccountSummary[] = [];
  for (const account of await store.listAccounts()) {
    await store.withAccount(account, async (accountStore) => {
      const record = await accountStore.readRecord();
      if (!record) return;
      const devices = Object.values(record.devices);
      summaries.push({
        account,
        devices: devices.filter(({ revoked }) => !revoked).length,
        bytes: await accountStore.getUsedBytes(),
        created_at: new Date(record.created_at).toISOString(),
        seen_at: new Date(Math.max(...devices.map(({ seen_at }) => seen_at))).toISOString(),
      });
    });
  }
  return summaries;
}

/** Safe while a relay is running: it rejects the account's next request. */
export async function removeAccount(store: Store, account: string): Promise<void> {
  const notFoundError = new HarborError(
    "not_found",
    "account: the relay has no such account",
    '"harbor relay accounts" lists them.',
  );
  if (!opaqueId.safeParse(account).success) throw notFoundError;
  await store.withAccount(account, async (accountStore) => {
    if (!(await accountStore.readRecord())) throw notFoundError;
    await accountStore.deleteAccount();
  });
  await store.publishChange(account);
}
