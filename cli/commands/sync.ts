import { createShare, listShares, revokeShare } from "../../src/admin/shares/index.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import { runSync, watchSync } from "../../src/sync/engine/index.ts";
import { createCommand } from "../command.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { formatTable } from "../table.ts";

const listCommand = createCommand(listShares, {
  run: (_input, { call }) => call(listShares, {}),
  text: ({ data }) => (data.length > 0 ? formatTable(data) : "Nothing is shared."),
});

const revokeCommand = createCommand(revokeShare, {
  run: ({ revoke }, { call }) => call(revokeShare, { id: revoke }),
  text: ({ data: [row] }) => `Revoked ${row?.id}.`,
});

export const commands = {
  sync: createCommand(runSync, {
    flags: { "--watch": "Sync continuously until interrupted" },
    async run({ watch: isWatching }, { call, printEnvelope, runtime }) {
      if (!isWatching) return call(runSync, {});
      await watchSync(runtime.resources, createInterruptSignal(), (envelope) => void printEnvelope(envelope));
      return undefined;
    },
    text: ({ data: [row] }) =>
      `Up to date: sent ${formatCount(row?.sent ?? 0, "event")} and received ${row?.received}.`,
  }),

  share: createCommand(createShare, {
    flags: { "--list": "List the active shares", "--revoke <id>": "Revoke a share" },
    modes: { list: listCommand, revoke: revokeCommand },
    text: ({ data }) =>
      data
        .map(
          ({ id, notes, token, expires_at }) =>
            `${id} holds ${formatCount(notes, "note")}. Until ${expires_at}, anyone can run:\n\nharbor import ${token}`,
        )
        .join(""),
  }),
};
