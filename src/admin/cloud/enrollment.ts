import * as z from "zod";
import type { SyncAccount } from "../../../schemas/sync.ts";
import { type Context, type Reply, toProblem } from "../../core/operation/index.ts";
import { syncFiles } from "../../core/sync-scope/index.ts";
import { listQuarantinedLogs, salvageQuarantinedLogs } from "../../storage/log/index.ts";
import { syncNow, withRemote } from "../../sync/engine/index.ts";
import { derivePublicKey } from "../../sync/protocol/index.ts";
import { AccountKey, describeLocation } from "../../sync/remote/index.ts";
import { shareVaultKey } from "../../tools/vault/index.ts";
import { buildDeviceCredentials, deviceNameField, formatDeviceId } from "./identity.ts";
import { salvageQuarantinedSnapshots } from "./snapshot-salvage.ts";

export const locationFields = {
  relay: z.string().max(2000).optional().describe("The relay's URL"),
  dir: z.string().max(2000).optional().describe("A directory that is shared between the devices"),
  insecure: z.boolean().optional().describe("Allow unencrypted ws:// to a non-loopback host"),
  name: deviceNameField,
};

export interface Enrollment {
  account: string;
  device?: string;
  through: string;
  sent?: number;
  received?: number;
  /** Returned only once. No device stores it. */
  recovery_code?: string;
  /** The streams and projects that the account's other devices do not sync. */
  kept_local?: string[];
  /** Directories with log segments that never synced and that only the lost home key decrypts. */
  unreadable_directories?: string[];
}

export type EnrollmentReply = Reply<Enrollment, { preview?: true; notes?: number; leaves?: string }>;

/** Syncs, then restores and uploads the unsent events of any quarantined log. */
async function syncAndSalvage(
  context: Context,
): Promise<Pick<Enrollment, "sent" | "received" | "unreadable_directories">> {
  const { log } = context;
  const firstSync = await syncNow(context);
  if (listQuarantinedLogs(log.home).length === 0) return firstSync;
  await salvageQuarantinedLogs(log);
  await salvageQuarantinedSnapshots(context);
  const secondSync = await syncNow(context);
  const directories = listQuarantinedLogs(log.home);
  return {
    sent: firstSync.sent + secondSync.sent,
    received: firstSync.received + secondSync.received,
    ...(directories.length > 0 && { unreadable_directories: directories }),
  };
}

/** Saves `membership` and runs the first sync. If that fails, enrolment persists and the reply has both. */
export async function finishEnrollment(
  syncAccount: SyncAccount,
  name: string | undefined,
  context: Context,
): Promise<EnrollmentReply & { data: [Enrollment] }> {
  const { log } = context;
  const file = syncFiles.account(log.home);
  const replica = await log.createReplica();
  const previous = file.read();
  if (previous && previous.key !== syncAccount.key) replica.closeSegments();
  file.write(syncAccount);
  syncFiles.status(log.home).delete();
  const row = {
    account: new AccountKey(syncAccount.key).id,
    device: formatDeviceId(derivePublicKey(syncAccount.seed)),
    through: describeLocation(syncAccount.location),
  };
  const keepsName = previous?.seed === syncAccount.seed && name === undefined;
  const renameRequest = keepsName
    ? Promise.resolve()
    : withRemote(syncAccount, (remote, key) =>
        remote.rename(buildDeviceCredentials(key, syncAccount.seed, name).name),
      );
  return renameRequest
    .then(() => shareVaultKey(context))
    .then(() => syncAndSalvage(context))
    .then(
      (synced) => ({ data: [{ ...row, ...synced }] }),
      (error) => {
        const problem = toProblem(error, log.home);
        const hint =
          `${problem.hint ?? ""} This device is in the account; run "harbor sync" to retry.`.trim();
        return { data: [row], errors: [{ ...problem, hint }] };
      },
    );
}
