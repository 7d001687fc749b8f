import { randomBytes } from "node:crypto";
import { derivePublicKey } from "../../src/sync/protocol/index.ts";
import { AccountKey, connectRemote, generateSecret, type Remote } from "../../src/sync/remote/index.ts";

const DEVICES_PER_ACCOUNT = 5;
/** Approximate sizes of a 1,000-note segment and of one note. To the relay, random bytes equal ciphertext. */
const BYTES = { segment: 600_000, note: 600 };

async function createAccountDevices(relay: string, token: string): Promise<Remote[]> {
  const authClient = await connectRemote({ relay });
  const key = new AccountKey(generateSecret());
  const recoverySecret = generateSecret();
  const devices: Remote[] = [];
  for (let n = 0; n < DEVICES_PER_ACCOUNT; n++) {
    const credentials = { account: key.id, seed: generateSecret(), name: randomBytes(40) };
    await (n === 0
      ? authClient.signUp(credentials, derivePublicKey(recoverySecret), token)
      : authClient.recover(credentials, recoverySecret));
    const device = await authClient.logIn(key.id, credentials.seed);
    devices.push(device);
    const chunks = [randomBytes(n === 0 ? BYTES.segment : BYTES.note)];
    await device.store({ doc: key.deriveId(String(n)), header: randomBytes(100), chunks, purging: false });
    for (const { doc } of await device.list()) await device.fetch(doc);
  }
  return devices;
}

/** Connects at least `deviceCount` devices, 10 accounts at a time. Each stores a chunk and fetches its account. */
export async function connectLoadClients(
  relay: string,
  token: string,
  deviceCount: number,
): Promise<Remote[]> {
  const devices: Remote[] = [];
  while (devices.length < deviceCount)
    devices.push(
      ...(await Promise.all(Array.from({ length: 10 }, () => createAccountDevices(relay, token)))).flat(),
    );
  return devices;
}
