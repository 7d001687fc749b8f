/** Account management operations. */
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { listExcludedProjects, readSyncScope, syncFiles } from "../../core/sync-scope/index.ts";
import { formatIsoTime, quoteValue } from "../../platform/text/index.ts";
import { requireSyncAccount, summarizeSync, withRemote } from "../../sync/engine/index.ts";
import { derivePublicKey } from "../../sync/protocol/index.ts";
import { AccountKey, describeLocation } from "../../sync/remote/index.ts";
import { decryptDeviceName, formatDeviceId } from "./identity.ts";

const emptyInput = z.strictObject({});
export interface Identity {
  account: string | null;
  device?: string;
  through?: string;
}

function getIdentity(home: string): Identity {
  const syncAccount = syncFiles.account(home).read();
  if (!syncAccount) return { account: null };
  const { key, seed, location } = syncAccount;
  return {
    account: new AccountKey(key).id,
    device: formatDeviceId(derivePublicKey(seed)),
    through: describeLocation(location),
  };
}

export const showIdentity = defineOperation({
  description: "Show this home's account and device ids.",
  input: emptyInput,
  library: "whoami",
  cli: { path: "whoami", section: "Sync", example: "harbor whoami" },
  run: async (_input, { log }) => ({ data: [getIdentity(log.home)] }),
});

export const getCloudStatus = defineOperation({
  description:
    "Show the synced streams, the remote, the last sync and the unsent events, without network access.",
  input: emptyInput,
  library: "cloudStatus",
  cli: { path: "cloud status", section: "Sync", example: "harbor cloud status" },
  async run(_input, context) {
    const { log } = context;
    const excluded_projects = await listExcludedProjects(context, await context.resolveWorkspace());
    return {
      data: [
        { ...getIdentity(log.home), ...summarizeSync(log), ...readSyncScope(log.home), excluded_projects },
      ],
    };
  },
});

export const listDevices = defineOperation({
  description: "List the account's devices.",
  input: emptyInput,
  library: "cloudDevices",
  cli: { path: "cloud devices", section: "Sync", example: "harbor cloud devices" },
  run(_input, { log }) {
    const syncAccount = requireSyncAccount(log.home);
    return withRemote(syncAccount, async (remote, key) => {
      const { devices: remoteDevices, bytes, quota } = await remote.listDevices();
      const data = remoteDevices
        .sort((a, b) => a.added_at - b.added_at)
        .map((remoteDevice) => ({
          id: formatDeviceId(remoteDevice.device),
          name: decryptDeviceName(key, remoteDevice),
          added_at: formatIsoTime(remoteDevice.added_at),
          seen_at: formatIsoTime(remoteDevice.seen_at),
          revoked: remoteDevice.revoked,
          current: remoteDevice.device === derivePublicKey(syncAccount.seed),
        }));
      return { data, meta: { used_bytes: bytes, quota_bytes: quota } };
    });
  },
});

export const revokeDevice = defineOperation({
  description: "Revoke a device's access and cancel its invites. It keeps the data that it already has.",
  input: z.strictObject({ device: name.describe("Its id or name") }),
  library: "cloudRevoke",
  cli: {
    path: "cloud revoke",
    section: "Sync",
    arguments: "<device>",
    example: "harbor cloud revoke dev_3f9a0c7be412",
  },
  run({ device }, { log }) {
    const syncAccount = requireSyncAccount(log.home);
    return withRemote(syncAccount, async (remote, key) => {
      const matchingDevices = (await remote.listDevices()).devices.filter(
        (remoteDevice) =>
          formatDeviceId(remoteDevice.device) === device ||
          (!remoteDevice.revoked && decryptDeviceName(key, remoteDevice) === device),
      );
      const [target] = matchingDevices;
      const hint = 'Run "harbor cloud devices" to list the device ids.';
      if (!target)
        throw new HarborError("not_found", `device: ${quoteValue(device)} not found in the account`, hint);
      if (matchingDevices.length > 1)
        throw new HarborError(
          "conflict",
          `device: ${matchingDevices.length} devices are named ${quoteValue(device)}`,
          hint,
        );
      if (target.device === derivePublicKey(syncAccount.seed))
        throw new HarborError(
          "refused",
          "device: cannot revoke the current device",
          'Revoke it from another device, or run "harbor cloud disable".',
        );
      await remote.revoke(target.device);
      return {
        data: [{ id: formatDeviceId(target.device), name: decryptDeviceName(key, target), revoked: true }],
      };
    });
  },
});

export const disableSync = defineOperation({
  description: "Stop syncing on this device. Nothing is deleted, and enabling again resumes.",
  input: emptyInput,
  library: "cloudDisable",
  cli: { path: "cloud disable", section: "Sync", example: "harbor cloud disable" },
  async run(_input, { log }) {
    const file = syncFiles.account(log.home);
    const syncAccount = file.read();
    if (syncAccount && !syncAccount.disabled) file.write({ ...syncAccount, disabled: true });
    return { data: [summarizeSync(log)] };
  },
});
