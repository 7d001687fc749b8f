import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { stampToMillis } from "../../../schemas/event.ts";
import { CREDENTIALS, credentialName } from "../../../schemas/vault.ts";
import {
  type Context,
  createEventDraft,
  defineOperation,
  RECALL_PERMISSION,
} from "../../core/operation/index.ts";
import { readSyncScope } from "../../core/sync-scope/index.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";
import { buildAuthHeader, parseHost } from "../../platform/host-binding.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { erasePurgedData, findPurgeableSegment } from "../../storage/maintenance/index.ts";
import {
  type Credential,
  readCredentials,
  readCredentialVersions,
  requireCredential,
} from "./credentials.ts";
import { decryptCredential, encryptCredential, readDeviceKey, shareVaultKey } from "./keys.ts";

/** Redacting a shorter secret would corrupt unrelated text in replies. */
const MIN_SECRET_LENGTH = 4;
export const MAX_SECRET_LENGTH = 16_384;

/** Includes `get`, a subcommand in oSEAItic Harbor, so its users do not store a secret under that name by mistake. */
const RESERVED_NAMES = ["list", "status", "sync", "delete", "get"];

const credentialInput = z.strictObject({ name: credentialName.describe("The credential's name") });

function getKeyLocation(keyId: string, home: string): string {
  const deviceKey = readDeviceKey(home);
  if (deviceKey?.id !== keyId) return "another device";
  return deviceKey.key ? "file" : "keychain";
}

function toRow({ name, hosts, header, key, stamp }: Credential, { log }: Context) {
  return {
    name,
    hosts,
    auth_header: header,
    key_in: getKeyLocation(key, log.home),
    syncs: readSyncScope(log.home).streams.includes(CREDENTIALS),
    stored_at: formatIsoTime(stampToMillis(stamp)),
  };
}

async function eraseCredentials(credentials: Credential[], context: Context): Promise<void> {
  const { log, views } = context;
  const deletion = createEventDraft("credential.deleted", { ids: credentials.map(({ id }) => id) });
  await context.commit([deletion]);
  // The originating device must receive the deletion, even if this device does not sync credentials.
  const isForeign = credentials.some(({ device }) => device !== log.account?.device);
  if (isForeign && !readSyncScope(log.home).streams.includes(CREDENTIALS))
    await context.commit([{ ...deletion, stream: "memory" }]);
  await erasePurgedData(log, views);
}

export const storeCredential = defineOperation({
  description: "Store or replace a secret, which Harbor sends on behalf of agents and never shows.",
  input: z.strictObject({
    name: credentialInput.shape.name
      .refine((name) => !RESERVED_NAMES.includes(name), 'is reserved as a subcommand of "harbor auth"')
      .describe("The credential's name"),
    secret: z.string().trim().min(MIN_SECRET_LENGTH).max(MAX_SECRET_LENGTH),
    host: z
      .array(z.string().max(2000))
      .max(50)
      .meta({ parted: "words" })
      .optional()
      .describe(
        "Allowed hosts: host, host:port or *.domain. Without any, only the proxy and the connector of the same name can use it",
      ),
    auth_header: z
      .string()
      .max(200)
      .optional()
      .describe('The header and scheme; by default "Authorization: Bearer"'),
  }),
  library: "auth",
  cli: {
    path: "auth",
    section: "Tools",
    arguments: "[name]",
    example: "harbor auth github --host api.github.com   (asks for the secret, or reads it from a pipe)",
  },
  async run({ name, secret, host, auth_header }, context) {
    const { log } = context;
    const previousVersions = (await readCredentialVersions(log)).filter((entry) => entry.name === name);
    const previous = previousVersions.at(-1);
    const hosts = host ? [...new Set(host.map((entry) => parseHost(entry)))] : (previous?.hosts ?? []);
    const header = auth_header?.trim() ?? previous?.header ?? "Authorization: Bearer";
    buildAuthHeader(header, hosts.length > 0 ? secret : "");
    if (header.includes(secret))
      throw new HarborError("invalid_input", "auth_header must contain only the scheme, without the secret");
    const data = await encryptCredential(
      { id: `cred_${createRandomId()}`, name, hosts, header },
      secret,
      log,
    );
    await shareVaultKey(context);
    await context.commit([createEventDraft("credential.stored", data, { after: previous?.stamp })]);
    if (previous) await eraseCredentials(previousVersions, context);
    return { data: [toRow(await requireCredential(log, name), context)] };
  },
});

export const listCredentials = defineOperation({
  description: "List the credentials and their hosts.",
  input: z.strictObject({}),
  permission: { ...RECALL_PERMISSION, name: "harbor_http" },
  library: "authList",
  cli: { path: "auth list", section: "Tools", example: "harbor auth list" },
  run: async (_input, context) => ({
    data: (await readCredentials(context.log)).map((entry) => toRow(entry, context)),
  }),
});

export const showCredential = defineOperation({
  description: "Check that one or all credentials are stored and can be decrypted on this device.",
  input: credentialInput.partial(),
  library: "authStatus",
  cli: { path: "auth status", section: "Tools", arguments: "[name]", example: "harbor auth status github" },
  async run({ name }, context) {
    const { log } = context;
    const data = [];
    for (const entry of name ? [await requireCredential(log, name)] : await readCredentials(log)) {
      const problem = await decryptCredential(entry, log).then(
        () => undefined,
        (error: Error) => error.message,
      );
      data.push({ ...toRow(entry, context), usable: !problem, ...(problem && { problem }) });
    }
    return { data };
  },
});

export const deleteCredential = defineOperation({
  description: "Erase a credential from every file, and from the devices that it synced to.",
  input: credentialInput,
  library: "authDelete",
  cli: { path: "auth delete", section: "Tools", arguments: "<name>", example: "harbor auth delete github" },
  async run({ name }, context) {
    const credentials = (await readCredentialVersions(context.log)).filter((entry) => entry.name === name);
    if (credentials.length > 0) await eraseCredentials(credentials, context);
    else {
      // An interrupted deletion has already removed the name, so finish its purge here.
      if (await findPurgeableSegment(context.log, context.views))
        await erasePurgedData(context.log, context.views);
      throw new HarborError(
        "not_found",
        `name: credential ${name} not found`,
        'Run "harbor auth list" to see the stored credentials.',
      );
    }
    return { data: [{ name, deleted: true }] };
  },
});
