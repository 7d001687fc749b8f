import * as z from "zod";
import { defineOperation } from "../../core/operation/index.ts";
import { syncFiles } from "../../core/sync-scope/index.ts";
import { derivePublicKey } from "../../sync/protocol/index.ts";
import {
  AccountKey,
  connectRemote,
  generateSecret,
  recoveryCode,
  resolveLocation,
} from "../../sync/remote/index.ts";
import { type EnrollmentReply, finishEnrollment, locationFields } from "./enrollment.ts";
import { buildDeviceCredentials } from "./identity.ts";

export const enableSync = defineOperation({
  description:
    "Create an account and start syncing. If the device has one, resume sync or change the remote.",
  input: z.strictObject({
    ...locationFields,
    token: z.string().trim().max(1024).optional().describe("The relay's signup token"),
    new_account: z.boolean().optional().describe("Leave the current account and create one with a new key"),
  }),
  library: "cloudEnable",
  cli: {
    path: "cloud enable",
    section: "Sync",
    verbDescription: "Set up sync between your devices, and manage the account.",
    example:
      "harbor cloud enable --relay wss://relay.example.com --token <signup token>   (or --dir ~/Dropbox/harbor)",
    isBulk: true,
  },
  async run(input, context): Promise<EnrollmentReply> {
    const current = syncFiles.account(context.home).read();
    const location = resolveLocation(input, context.caller.workingDirectory, current?.location);
    const existingAccount = input.new_account ? undefined : current;
    const recoverySeed = generateSecret();
    const { key, seed, recovery } = existingAccount ?? {
      key: generateSecret(),
      seed: generateSecret(),
      recovery: derivePublicKey(recoverySeed),
    };
    // Runs before signup, so that an unwritable home does not leave an orphaned account on the remote.
    context.log.requireAccount();
    const authClient = await connectRemote(location);
    const credentials = buildDeviceCredentials(new AccountKey(key), seed, input.name);
    if (existingAccount && "relay" in location && !input.token)
      (await authClient.logIn(credentials.account, seed)).close();
    else await authClient.signUp(credentials, recovery, input.token);
    const reply = await finishEnrollment({ location, key, seed, recovery }, input.name, context);
    if (!existingAccount)
      reply.data[0].recovery_code = recoveryCode.encode({ location, account: key, secret: recoverySeed });
    return reply;
  },
});
