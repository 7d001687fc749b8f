import os from "node:os";
import * as z from "zod";
import { name } from "../../../schemas/fields.ts";
import { derivePublicKey } from "../../sync/protocol/index.ts";
import type { AccountKey } from "../../sync/remote/index.ts";

const deviceNamePayload = z.object({ name: z.string() });

export const deviceNameField = name.optional().describe("This device's name (default: its host name)");

/** Returns the display ID of a device, which is a prefix of `publicKey`. */
export const formatDeviceId = (publicKey: string): string => `dev_${publicKey.slice(0, 12)}`;

export const buildDeviceCredentials = (key: AccountKey, seed: string, requestedName: string | undefined) => ({
  account: key.id,
  seed,
  name: key.encrypt(derivePublicKey(seed), { name: requestedName ?? os.hostname() }),
});

export const decryptDeviceName = (key: AccountKey, device: { device: string; name: Uint8Array }): string =>
  key.decrypt(device.device, deviceNamePayload, device.name)?.name ?? "(unnamed)";
