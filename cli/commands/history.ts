import { setTimeout as sleep } from "node:timers/promises";
import {
  type Change,
  followLog,
  type LogRow,
  listChanges,
  listLog,
  rebuildViews,
  verifyHome,
} from "../../src/memory/history/index.ts";
import { formatCount, truncateText } from "../../src/platform/text/index.ts";
import { type CommandContext, createCommand, type Input } from "../command.ts";
import { formatTable } from "../table.ts";

const POLL_MS = 150;

function formatLogRow(row: LogRow): string {
  const overflowText = row.entity_count ? ` and ${row.entity_count - row.entities.length} more` : "";
  const flags = [
    row.void && `VOID: ${row.void}`,
    row.unknown && "(from a later version)",
    row.future && "(future timestamp)",
  ];
  return [
    row.at,
    row.id,
    truncateText(row.author ?? "-", 40),
    truncateText(row.type, 60),
    row.entities.join(" ") + overflowText,
    row.summary,
    ...flags,
  ]
    .filter(Boolean)
    .join("  ");
}

function formatChange({ change, id, topic, note, replaces, was }: Change): string {
  const line = `${change.padEnd(9)} ${id}${topic === undefined ? "" : `  ${truncateText(topic, 60)}: ${note}`}`;
  return replaces ? `${line}\n      was ${replaces}${was ? `  ${was}` : ""}` : line;
}

/** Returns only on an error. With --json, each batch is one envelope per line. */
async function followEvents(input: Input, { call, printEnvelope }: CommandContext) {
  for (let cursor: number | undefined; ;) {
    const { data, meta, errors } = await call(followLog, { ...input, cursor });
    if (errors.length > 0) return { data: [], meta: {}, errors };
    if (data.length > 0) await printEnvelope({ data, meta: {}, errors });
    cursor = meta.cursor;
    if (!meta.has_more) await sleep(POLL_MS);
  }
}

export const commands = {
  log: createCommand(listLog, {
    flags: { "-f, --follow": "Keep printing events as they arrive, oldest first" },
    run: ({ follow: isFollowing, ...input }, terminal) =>
      isFollowing ? followEvents(input, terminal) : terminal.call(listLog, input),
    text: ({ data }) => data.map(formatLogRow).join("\n") || "No events found.",
  }),
  diff: createCommand(listChanges, {
    text: ({ data }) => data.map(formatChange).join("\n") || "Nothing changed.",
  }),
  "audit verify": createCommand(verifyHome, {
    text: async ({ data, meta }) =>
      `${data.length > 0 ? await formatTable(data) : "The log is empty."}\n${meta.faults ? formatCount(meta.faults, "fault") : "No faults"} found.`,
  }),
  rebuild: createCommand(rebuildViews, {
    text: ({ data }) =>
      data.map(({ view, events }) => `Rebuilt ${view} from ${formatCount(events, "event")}.`).join("\n"),
  }),
};
