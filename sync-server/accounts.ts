/** Account access and device management. The caller has already verified each request's signature. */
import { hash, timingSafeEqual } from "node:crypto";
import { type CallReply, type CallRequest, RelayRejectionError } from "../schemas/relay.ts";
import { MAX_DEVICES } from "./limits.ts";
import type { Handlers } from "./request-context.ts";
import { claimBlob, deleteBlobs } from "./shared-blobs.ts";
import type { AccountRecord, AccountStore } from "./store/index.ts";

const SEEN_PRECISION_MS = 60_000;

export function requireMember(record: AccountRecord | undefined, device: string): AccountRecord {
  if (!record) throw new RelayRejectionError("unknown_account");
  const deviceRecord = record.devices[device];
  if (!deviceRecord) throw new RelayRejectionError("unknown_device");
  if (deviceRecord.revoked) throw new RelayRejectionError("revoked");
  return record;
}

function enrollDevice(record: AccountRecord, device: string, name: Uint8Array, now: number): void {
  if (record.devices[device]?.revoked) throw new RelayRejectionError("revoked");
  const devices = Object.values(record.devices);
  if (devices.filter(({ revoked }) => !revoked).length >= MAX_DEVICES || devices.length >= MAX_DEVICES * 10)
    throw new RelayRejectionError("too_many");
  record.devices[device] ??= {
    name: Buffer.from(name).toString("base64"),
    added_at: now,
    seen_at: now,
    revoked: false,
  };
}

const hashToken = (text: string) => hash("sha256", text, "buffer");

export type AuthCall = "signup" | "login" | "recover" | "claim";

export const authHandlers: {
  [Name in AuthCall]: (
    request: CallRequest<Name>,
    context: { accountStore: AccountStore; now: number; signupToken: string },
  ) => Promise<CallReply<Name>>;
} = {
  async signup({ token, device, name, recovery }, { accountStore, now, signupToken }) {
    if (!timingSafeEqual(hashToken(token), hashToken(signupToken)))
      throw new RelayRejectionError("bad_token");
    const existing = await accountStore.readRecord();
    // The signup token authorizes creating an account, not joining an existing one.
    if (existing && !existing.devices[device]) throw new RelayRejectionError("account_exists");
    const record = existing ?? { created_at: now, recovery, devices: {}, drops: {} };
    enrollDevice(record, device, name, now);
    await accountStore.saveRecord(record);
    return {};
  },

  async login({ device }, { accountStore, now }) {
    const record = requireMember(await accountStore.readRecord(), device);
    const deviceRecord = record.devices[device];
    if (deviceRecord && now - deviceRecord.seen_at > SEEN_PRECISION_MS) {
      deviceRecord.seen_at = now;
      await accountStore.saveRecord(record);
    }
    return {};
  },

  async recover({ device, enrols, name }, { accountStore, now }) {
    const record = await accountStore.readRecord();
    if (record?.recovery !== device) throw new RelayRejectionError("unknown_account");
    enrollDevice(record, enrols, name, now);
    await accountStore.saveRecord(record);
    return {};
  },

  async claim({ drop, device }, { accountStore, now }) {
    const record = await accountStore.readRecord();
    if (!record) throw new RelayRejectionError("unknown_drop");
    const { body, enrols, claims } = await claimBlob(accountStore, record, drop, device, now);
    if (enrols) enrollDevice(record, device, new Uint8Array(), now);
    await accountStore.saveRecord(record);
    return { body, claims };
  },
};

export const deviceHandlers: Handlers<"devices" | "rename" | "revoke"> = {
  async devices(_request, { accountStore, record, limits }) {
    const devices = Object.entries(record.devices).map(([device, deviceRecord]) => ({
      ...deviceRecord,
      device,
      name: Buffer.from(deviceRecord.name, "base64"),
    }));
    return { devices, bytes: await accountStore.getUsedBytes(), quota: limits.quotaBytes };
  },

  async rename({ name }, { accountStore, record, device }) {
    const deviceRecord = record.devices[device];
    if (deviceRecord) deviceRecord.name = Buffer.from(name).toString("base64");
    await accountStore.saveRecord(record);
    return {};
  },

  async revoke({ device }, { accountStore, record, markChanged }) {
    const deviceRecord = record.devices[device];
    if (!deviceRecord) throw new RelayRejectionError("unknown_device");
    deviceRecord.revoked = true;
    await deleteBlobs(accountStore, record, ({ by, enrols }) => by === device && enrols);
    markChanged();
    return {};
  },
};
