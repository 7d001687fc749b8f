import { type Envelope, HarborError } from "../../schemas/envelope.ts";
import type { SyncScope } from "../../schemas/sync.ts";
import * as cloud from "../../src/admin/cloud/index.ts";
import { formatCount, formatRelativeTime } from "../../src/platform/text/index.ts";
import { createCommand } from "../command.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { formatSize } from "../output.ts";
import { formatSyncStatus } from "../sync-line.ts";
import { formatTable } from "../table.ts";

const joinLines = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n");
const formatAge = (time: string) => formatRelativeTime(Date.parse(time), Date.now());

function formatEnrollment({ data: [row], meta }: Envelope<cloud.Enrollment, { preview: true }>): string {
  if (!row || meta.preview) return "";
  return joinLines(
    `This device is ${row.device} in the account ${row.account}, through ${row.through}.`,
    row.sent !== undefined && `Sent ${formatCount(row.sent, "event")} and received ${row.received}.`,
    row.kept_local && `Not synced: ${row.kept_local.join(", ")}.`,
    row.unreadable_directories &&
      `Events that never synced need the lost home key. They are preserved in ${row.unreadable_directories.join(", ")}.`,
    row.recovery_code &&
      `\nThe recovery code is shown only once, and no device stores it. It gives access to the account, so store it like a password:\n\n${row.recovery_code}\n`,
  );
}

const formatSyncScope = ({ streams, excluded_projects }: SyncScope) =>
  joinLines(
    `Streams   ${streams.join(", ") || "none"}`,
    `Excluded  ${excluded_projects.join(", ") || "no project"}`,
  );

function formatDeviceState(isRevoked?: boolean, isCurrent?: boolean): string {
  if (isRevoked) return "revoked";
  return isCurrent ? "this device" : "";
}

/** Returns the answer in lower case, or an empty string if the user aborts the prompt. */
async function promptUser(question: string): Promise<string> {
  const { createInterface } = await import("node:readline/promises");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return (await terminal.question(question)).trim().toLowerCase();
  } catch (error) {
    if (error instanceof Error && error.name === "AbortError") return "";
    throw error;
  } finally {
    terminal.close();
  }
}

/** Returns the value for `keep_local`. Throws if the user cancels. */
async function askToKeepNotesLocal(noteCount: number): Promise<boolean> {
  const answer = await promptUser(
    `This device has ${formatCount(noteCount, "note")}. Joining can upload its notes, their history and its skills to every device of the account.\nUpload them, keep them on this device, or cancel? [u/k/C] `,
  );
  if (["u", "upload", "y", "yes"].includes(answer)) return false;
  if (["k", "keep"].includes(answer)) return true;
  throw new HarborError(
    "refused",
    "The join was cancelled, and nothing was uploaded",
    "Repeat it with --confirm to upload the notes, or with --keep-local to keep them on this device.",
  );
}

const createEnrollCommand = (operation: typeof cloud.joinAccount | typeof cloud.recoverAccount) =>
  createCommand(operation, {
    async run(input, { call, format, runtime, caller }) {
      const isInteractive = process.stdin.isTTY && format === "text";
      if (isInteractive && !input.confirm && !input.keep_local) {
        const noteCount = await runtime.withContext(caller, cloud.countNotesToUpload);
        if (noteCount !== undefined)
          return call(operation, { ...input, keep_local: await askToKeepNotesLocal(noteCount) });
      }
      const firstReply = await call(operation, input);
      const canPrompt = firstReply.meta.preview && isInteractive;
      return canPrompt &&
        (await promptUser(`${firstReply.errors[0]?.message}. Continue? [y/N] `)).startsWith("y")
        ? call(operation, { ...input, confirm: true })
        : firstReply;
    },
    text: formatEnrollment,
  });

const createScopeCommand = (operation: typeof cloud.includeInSync | typeof cloud.excludeFromSync) =>
  createCommand(operation, { text: ({ data }) => data.map(formatSyncScope).join("") });

export const commands = {
  "cloud enable": createCommand(cloud.enableSync, {
    // Ctrl-C aborts only the first sync, so that the recovery code is still printed.
    run: (input, { runtime, caller }) =>
      runtime.call(cloud.enableSync, input, { ...caller, signal: createInterruptSignal() }),
    text: formatEnrollment,
  }),
  "cloud invite": createCommand(cloud.createInvite, {
    text: ({ data }) =>
      data
        .map(
          ({ code, expires_at }) =>
            `Run this on the other device. It works once, until ${expires_at}:\n\nharbor cloud join ${code}`,
        )
        .join(""),
  }),
  "cloud join": createEnrollCommand(cloud.joinAccount),
  "cloud recover": createEnrollCommand(cloud.recoverAccount),
  "cloud status": createCommand(cloud.getCloudStatus, {
    text: ({ data }) =>
      data
        .map((row) =>
          joinLines(
            `Sync      ${formatSyncStatus(row)}`,
            row.device && `Device    ${row.device} in the account ${row.account}`,
            formatSyncScope(row),
          ),
        )
        .join(""),
  }),
  "cloud devices": createCommand(cloud.listDevices, {
    text: async ({ data, meta }) =>
      joinLines(
        await formatTable(
          data.map(({ id, name, added_at, seen_at, revoked, current }) => ({
            id,
            name,
            added: formatAge(added_at),
            seen: formatAge(seen_at),
            state: formatDeviceState(revoked, current),
          })),
        ),
        meta.quota_bytes !== undefined &&
          `${formatSize(meta.used_bytes ?? 0)} of ${formatSize(meta.quota_bytes)} used.`,
      ),
  }),
  "cloud revoke": createCommand(cloud.revokeDevice, {
    text: ({ data: [row] }) => `Revoked ${row?.id} (${row?.name}).`,
  }),
  "cloud disable": createCommand(cloud.disableSync, {
    text: ({ data }) => data.map((row) => `Sync is ${formatSyncStatus(row)}.`).join(""),
  }),
  "cloud include": createScopeCommand(cloud.includeInSync),
  "cloud exclude": createScopeCommand(cloud.excludeFromSync),
  login: createEnrollCommand(cloud.joinAccount),
  whoami: createCommand(cloud.showIdentity, {
    text: ({ data: [row] }) =>
      row?.account
        ? `${row.device} in the account ${row.account}, through ${row.through}`
        : "This device has no sync account.",
  }),
};
