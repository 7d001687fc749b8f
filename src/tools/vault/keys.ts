/** Encrypts each secret with a key of the device that stored it, in addition to the log's own encryption. */
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { CREDENTIALS, type CredentialData, vaultEvents, vaultFile } from "../../../schemas/vault.ts";
import { type Context, createEventDraft } from "../../core/operation/index.ts";
import { readSyncScope, syncFiles } from "../../core/sync-scope/index.ts";
import { createFileExclusively, createRandomId, ignoreMissingFile } from "../../platform/filesystem/index.ts";
import { parseJson } from "../../platform/json/index.ts";
import { decryptBytes, encryptBytes, type Log } from "../../storage/log/index.ts";
import { AccountKey } from "../../sync/remote/index.ts";
import { readVaultEvents } from "./credentials.ts";
import { readKeychain, writeKeychain } from "./keychain.ts";

const VAULT_FILE = "vault.json";
const sharedKeySchema = z.object({ key: z.string() });

type Binding = Omit<CredentialData, "key" | "sealed">;

/** The associated data binds a secret to its id, name, hosts and header: changing any fails decryption. */
const buildAssociatedData = ({ id, name, hosts, header }: Binding) =>
  JSON.stringify([id, name, hosts, header]);

export function readDeviceKey(home: string): z.infer<typeof vaultFile> | undefined {
  const file = path.join(home, VAULT_FILE);
  const text = ignoreMissingFile(() => fs.readFileSync(file, "utf8"));
  const deviceKey = vaultFile.safeParse(parseJson(text ?? "")).data;
  if (deviceKey || text === undefined) return deviceKey;
  throw new HarborError(
    "damaged",
    `${file} is damaged`,
    "Restore it from a backup, or delete it and store the credentials again.",
  );
}

function readAccountKey(home: string): AccountKey | undefined {
  const membership = syncFiles.account(home).read();
  return membership && new AccountKey(membership.key);
}

/** The key `id` as hex, if `vault.json` or a `vault.shared` event holds it. */
async function findKeyInHome(id: string, log: Log): Promise<string | undefined> {
  const deviceKey = readDeviceKey(log.home);
  if (deviceKey?.id === id && deviceKey.key) return deviceKey.key;
  const account = readAccountKey(log.home);
  const shared = (await readVaultEvents(log, vaultEvents["vault.shared"])).find(
    (entry) => entry.key === id && entry.account === account?.id,
  );
  return shared && account?.decrypt(id, sharedKeySchema, Buffer.from(shared.sealed, "base64"))?.key;
}

/** Whether `decryptCredential` would read the keychain for `credential`. */
export async function needsKeychain({ key }: CredentialData, log: Log): Promise<boolean> {
  return readDeviceKey(log.home)?.id === key && (await findKeyInHome(key, log)) === undefined;
}

async function loadVaultKey(id: string, log: Log): Promise<Buffer> {
  const deviceKey = readDeviceKey(log.home);
  const key =
    (await findKeyInHome(id, log)) ??
    (deviceKey?.id === id ? await readKeychain(id).catch((error: Error) => error) : undefined);
  if (typeof key === "string") return Buffer.from(key, "hex");
  throw deviceKey?.id === id
    ? new HarborError(
        "auth_required",
        `Cannot read the vault key from the system keychain${key ? ` (${key.message})` : ""}`,
        `Unlock the keychain; on Linux, pass DBUS_SESSION_BUS_ADDRESS on to this process. If the key is lost, delete ${path.join(log.home, VAULT_FILE)} and store the credentials again.`,
      )
    : new HarborError(
        "auth_required",
        `The credential is encrypted with the key ${id}, which this device does not have`,
        'Store it again here with "harbor auth".',
      );
}

async function ensureDeviceKey(log: Log): Promise<string> {
  log.requireAccount();
  if (!readDeviceKey(log.home)) {
    const [id, key] = [`key_${createRandomId()}`, randomBytes(32).toString("hex")];
    const record = (await writeKeychain(id, key)) ? { id } : { id, key };
    createFileExclusively(log.home, VAULT_FILE, Buffer.from(JSON.stringify(record)));
  }
  return readDeviceKey(log.home)?.id ?? "";
}

export async function encryptCredential(binding: Binding, secret: string, log: Log): Promise<CredentialData> {
  const key = await ensureDeviceKey(log);
  const sealed = encryptBytes(
    await loadVaultKey(key, log),
    buildAssociatedData(binding),
    Buffer.from(secret),
  );
  return { ...binding, key, sealed: Buffer.from(sealed).toString("base64") };
}

export async function decryptCredential(credential: CredentialData, log: Log): Promise<string> {
  const key = await loadVaultKey(credential.key, log);
  const secret = decryptBytes(key, buildAssociatedData(credential), Buffer.from(credential.sealed, "base64"));
  if (secret) return secret.toString();
  throw new HarborError(
    "damaged",
    `Cannot decrypt credential "${credential.name}" with key ${credential.key}: authentication failed`,
    'Store it again with "harbor auth".',
  );
}

/** If credentials are synced, shares this device's vault key with the account's other devices. Idempotent. */
export async function shareVaultKey(context: Context): Promise<void> {
  const { log } = context;
  const account = readSyncScope(log.home).streams.includes(CREDENTIALS) && readAccountKey(log.home);
  const id = account && readDeviceKey(log.home)?.id;
  if (!account || !id) return;
  const shared = await readVaultEvents(log, vaultEvents["vault.shared"]);
  if (shared.some((entry) => entry.key === id && entry.account === account.id)) return;
  const sealed = Buffer.from(account.encrypt(id, { key: (await loadVaultKey(id, log)).toString("hex") }));
  await context.commit([
    createEventDraft("vault.shared", { key: id, account: account.id, sealed: sealed.toString("base64") }),
  ]);
}
