import type { Envelope } from "../../schemas/envelope.ts";
import { DEFAULT_KIND } from "../../schemas/memory.ts";
import { type CombinedRecallMeta, recall } from "../../src/app/recall.ts";
import {
  forgetNotes,
  pinNotes,
  purgeEntities,
  type RecalledNote,
  rememberNote,
  restoreNotes,
  unpinNotes,
} from "../../src/memory/notes/index.ts";
import { formatCount, formatRelativeTime } from "../../src/platform/text/index.ts";
import { createCommand } from "../command.ts";
import { readNoteStream } from "../note-input.ts";
import { formatRedactionNotice } from "../output.ts";
import { formatToolResult } from "../result-text.ts";
import { formatTable } from "../table.ts";

const joinWords = (words: unknown) => (Array.isArray(words) ? words.join(" ") : "");
const indentText = (text: string) => text.replace(/^(?=.)/gm, "  ");

async function readNoteText(words: string): Promise<string> {
  if (words !== "-" && (words || process.stdin.isTTY)) return words;
  return (await readNoteStream(process.stdin)).replace(/\r?\n$/, "");
}

function formatNote(row: RecalledNote): string {
  const facts = [
    row.type && `${row.type} ${row.part}`,
    row.topic,
    row.kind !== DEFAULT_KIND && row.kind,
    row.author,
    formatRelativeTime(Date.parse(row.created_at), Date.now()),
    row.global ? "global" : row.project,
    row.branch,
    row.connector,
    row.pinned && "pinned",
  ];
  const formatRelation = (label: string, ids?: string[]) => (ids ? [`${label} ${ids.join(", ")}`] : []);
  const remarks = [
    ...formatRelation("files", row.files),
    ...formatRelation("CONFLICT with", row.conflicts_with),
    ...formatRelation("superseded by", row.superseded_by),
    ...formatRelation(`found only through its ${row.via?.relation} neighbour`, row.via && [row.via.id]),
    ...(row.neighbours?.map(
      ({ relation, id, topic, note }) => `${relation.replace("_", " ")} ${id}  ${topic}: ${note}`,
    ) ?? formatRelation("refs", row.refs)),
    ...(row.explain
      ? [
          `score ${row.score}: ${Object.entries(row.explain)
            .map((part) => part.join(" "))
            .join(", ")}`,
        ]
      : []),
  ];
  return [
    `${row.id}  ${facts.filter(Boolean).join(" · ")}`,
    indentText(row.note.trimEnd()),
    ...remarks.map((remark) => `  ↳ ${remark}`),
  ].join("\n");
}

const isNote = (row: unknown): row is RecalledNote =>
  typeof row === "object" && row !== null && "note" in row;

function formatRecall(envelope: Envelope<unknown, CombinedRecallMeta>): string | Promise<string> {
  const { data, meta } = envelope;
  if (meta.source) return formatToolResult(envelope);
  const results = meta.recalls ?? data.filter((row) => !isNote(row));
  if (results.length > 0) return formatTable(results.map((row) => Object(row)));
  return data.filter(isNote).map(formatNote).join("\n\n") || "No notes found.";
}

const createAffectedFormatter =
  (verb: string) =>
  ({ data, meta }: Envelope<{ id: string }, { count: number }>) =>
    `${verb} ${meta.count === 1 ? data[0]?.id : formatCount(meta.count ?? 0, "note")}.`;

const recallCommand = createCommand(recall, {
  flags: { "--search <words>": "Same as the query argument", "--list": "Same as an empty query" },
  run: ({ query, search = "", list, ...flags }, { call }) =>
    call(recall, { ...flags, query: `${joinWords(query)} ${search}` }),
  text: formatRecall,
});

export const commands = {
  remember: createCommand(rememberNote, {
    run: async (input, { call }) =>
      call(rememberNote, { ...input, note: await readNoteText(joinWords(input.note)) }),
    text: ({ data: [saved], meta }) =>
      [
        `${saved?.duplicate ? "Already saved as" : "Saved"} ${saved?.id} (${saved?.topic})${saved?.supersedes ? `, superseding ${saved.supersedes.join(", ")}` : ""}.`,
        ...formatRedactionNotice(meta.redacted),
        ...(meta.similar ?? []).map(({ id, topic, note }) => `Similar: ${id}  ${topic}: ${note}`),
      ].join("\n"),
  }),

  recall: recallCommand,
  search: recallCommand,

  forget: createCommand(forgetNotes, {
    omittedInputs: ["id"],
    flags: {
      "--purge": "Erase it from every file, with its versions and copies; takes any id that log shows",
      "--permanent": "The same as --purge",
    },
    run: ({ purge: isPurge, permanent, ...input }, { call }) =>
      call(isPurge || permanent ? purgeEntities : forgetNotes, input),
    text(envelope) {
      const { data, meta } = envelope;
      if (meta.preview)
        return data.map(({ id, topic = "(forgotten)", note = "" }) => `${id}  ${topic}: ${note}`).join("\n");
      if (meta.restore) return `${createAffectedFormatter("Forgot")(envelope)} To undo: ${meta.restore}`;
      if (meta.count === 1) return createAffectedFormatter("Purged")(envelope);
      return [`Purged ${meta.count} items:`, ...data.map(({ id, kind }) => `${id}  ${kind}`)].join("\n");
    },
  }),

  restore: createCommand(restoreNotes, {
    text: createAffectedFormatter("Restored"),
  }),
  pin: createCommand(pinNotes, {
    text: createAffectedFormatter("Pinned"),
  }),
  unpin: createCommand(unpinNotes, {
    text: createAffectedFormatter("Unpinned"),
  }),
};
