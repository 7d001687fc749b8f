/** Enrols a device in an existing account, with an invite code or the recovery code. */
import { createHmac } from "node:crypto";
import fs from "node:fs";
import * as z from "zod";
import { notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { time } from "../../../schemas/fields.ts";
import { LOCAL_STREAMS, OPTIONAL_STREAMS, syncScope } from "../../../schemas/sync.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import { readSyncScope, syncFiles } from "../../core/sync-scope/index.ts";
import { formatCount, formatIsoTime } from "../../platform/text/index.ts";
import { isKeyLost, type Log, quarantineLog } from "../../storage/log/index.ts";
import { mergeExclusions, requireSyncAccount, withRemote } from "../../sync/engine/index.ts";
import { derivePublicKey } from "../../sync/protocol/index.ts";
import {
  AccountKey,
  BlobKey,
  connectRemote,
  describeLocation,
  generateSecret,
  inviteCode,
  parseTtlSeconds,
  recoveryCode,
  resolveLocation,
} from "../../sync/remote/index.ts";
import { type EnrollmentReply, finishEnrollment, locationFields } from "./enrollment.ts";
import { moveMemoryToLocalStream } from "./existing-notes.ts";
import { buildDeviceCredentials } from "./identity.ts";

const joinInput = z.strictObject({
  code: z.string().min(1).max(5000).describe("The code"),
  ...locationFields,
  confirm: z
    .boolean()
    .optional()
    .describe("Upload this device's notes without asking, even if it is in another account"),
  keep_local: z.boolean().optional().describe("On a first join, keep the existing notes on this device"),
});

const invitePayload = z.object({ key: z.string(), recovery: z.string(), placement: syncScope });

/** Runs before the remote is contacted, so that a failure here does not enrol the device. */
function validateHome(log: Log, keepLocal: boolean | undefined): void {
  if (keepLocal && syncFiles.account(log.home).read())
    throw new HarborError(
      "invalid_input",
      "keep_local: applies only to a first join, and this device already has an account",
      'To upload no notes, run "harbor cloud exclude memory" first.',
    );
  if (isKeyLost(log)) fs.accessSync(log.home, fs.constants.W_OK);
  else log.requireAccount();
}

/** Runs after the remote has accepted the code, so that an invalid code changes nothing. */
async function prepareLog(context: Context, keepLocal: boolean | undefined): Promise<void> {
  if (isKeyLost(context.log)) quarantineLog(context.log);
  else if (keepLocal) await moveMemoryToLocalStream(context);
}

/** Deterministic for a home and an invite, so that a join whose response was lost can be retried. */
function deriveDeviceSeed(log: Log, inviteSecret: string): string {
  const { key, device } = isKeyLost(log)
    ? { key: syncFiles.account(log.home).read()?.seed ?? generateSecret(), device: "" }
    : log.requireAccount();
  return createHmac("sha256", key).update(`${device} ${inviteSecret}`).digest("hex");
}

/** Returns a preview if joining `account` would leave another account without confirmation, else undefined. */
async function previewMerge(
  account: string,
  locationText: string,
  isConfirmed: boolean | undefined,
  context: Context,
): Promise<EnrollmentReply | undefined> {
  const current = syncFiles.account(context.home).read();
  const currentAccountId = current && new AccountKey(current.key).id;
  if (!currentAccountId || currentAccountId === account || isConfirmed || isKeyLost(context.log))
    return undefined;
  const notes = (await context.read(notesView)).size;
  const message = `This device is in the account ${currentAccountId}. Joining ${account} leaves that account and uploads this device's history, with ${formatCount(notes, "note")}`;
  return {
    data: [{ account, through: locationText }],
    meta: { preview: true, notes, leaves: currentAccountId },
    errors: [{ code: "conflict", message, hint: "Nothing has changed. Repeat with confirm to proceed." }],
  };
}

const listUnsyncedData = (streams: string[], projects: string[]) => [
  ...OPTIONAL_STREAMS.filter((stream) => !streams.includes(stream)),
  ...LOCAL_STREAMS.filter((stream) => !stream.endsWith("_local")),
  ...projects.map((project) => `project ${project}`),
];

export const createInvite = defineOperation({
  description:
    "Create a single-use code that adds a device to the account. It works while this device is offline.",
  input: z.strictObject({ ttl: time.default("1h").describe("How long the code is valid") }),
  library: "cloudInvite",
  cli: { path: "cloud invite", section: "Sync", example: "harbor cloud invite --ttl 1d" },
  async run({ ttl }, { log }) {
    const syncAccount = requireSyncAccount(log.home);
    const { location, key, recovery } = syncAccount;
    const secret = generateSecret();
    const blobKey = new BlobKey(secret);
    const request = {
      drop: blobKey.id,
      seconds: await parseTtlSeconds(ttl),
      enrols: true,
      label: new Uint8Array(1),
      body: blobKey.encrypt("invite", { key, recovery, placement: readSyncScope(log.home) }),
    };
    return withRemote(syncAccount, async (remote, account) => {
      const expiresAt = await remote.putBlob(request);
      return {
        data: [
          {
            code: inviteCode.encode({ location, account: account.id, secret }),
            expires_at: formatIsoTime(expiresAt),
          },
        ],
      };
    });
  },
});

export const recoverAccount = defineOperation({
  description: "Join an account with its recovery code, if no device is available to create an invite.",
  input: joinInput,
  library: "cloudRecover",
  cli: {
    path: "cloud recover",
    section: "Sync",
    arguments: "<code>",
    example: "harbor cloud recover hbr_…",
    isBulk: true,
  },
  async run(input, context): Promise<EnrollmentReply> {
    const code = recoveryCode.decode(input.code, "code");
    const location = resolveLocation(input, context.caller.workingDirectory, code.location);
    const key = new AccountKey(code.account);
    const preview = await previewMerge(key.id, describeLocation(location), input.confirm, context);
    if (preview) return preview;
    const seed = generateSecret();
    validateHome(context.log, input.keep_local);
    await (await connectRemote(location)).recover(buildDeviceCredentials(key, seed, input.name), code.secret);
    await prepareLog(context, input.keep_local);
    const reply = await finishEnrollment(
      { location, key: code.account, seed, recovery: derivePublicKey(code.secret) },
      input.name,
      context,
    );
    const receivedStreams = [...context.log.catalog.listSegments()]
      .filter(({ device }) => device !== context.log.account?.device)
      .map(({ stream }) => stream);
    reply.data[0].kept_local = [
      ...listUnsyncedData([...receivedStreams, ...readSyncScope(context.home).streams], []),
      "notes of excluded projects",
    ];
    return reply;
  },
});

export const joinAccount = defineOperation({
  description: "Join an account with an invite code, and merge this device's history with the account's.",
  input: joinInput,
  library: "cloudJoin",
  cli: [
    {
      path: "cloud join",
      section: "Sync",
      arguments: "<code>",
      example: "harbor cloud join hbi_…",
      isBulk: true,
    },
    {
      path: "login",
      section: "Sync",
      arguments: "<code>",
      example: "harbor login hbi_…   (the same as cloud join)",
      isBulk: true,
    },
  ],
  async run(input, context): Promise<EnrollmentReply> {
    if (recoveryCode.matches(input.code)) return recoverAccount.run(input, context);
    const code = inviteCode.decode(input.code, "code");
    const location = resolveLocation(input, context.caller.workingDirectory, code.location);
    const preview = await previewMerge(code.account, describeLocation(location), input.confirm, context);
    if (preview) return preview;
    const blobKey = new BlobKey(code.secret);
    validateHome(context.log, input.keep_local);
    const seed = deriveDeviceSeed(context.log, code.secret);
    const { body } = await (await connectRemote(location)).claim(
      { account: code.account, seed },
      blobKey.id,
      "invite code",
    );
    const payload = blobKey.decrypt("invite", invitePayload, body);
    if (!payload)
      throw new HarborError(
        "damaged",
        "Cannot decrypt the invite: it is corrupt or was modified",
        "Request a new invite.",
      );
    await prepareLog(context, input.keep_local);
    const inviterScope = payload.placement;
    mergeExclusions(context.log, inviterScope);
    const reply = await finishEnrollment(
      { location, key: payload.key, seed, recovery: payload.recovery },
      input.name,
      context,
    );
    reply.data[0].kept_local = listUnsyncedData(inviterScope.streams, inviterScope.excluded_projects);
    return reply;
  },
});
