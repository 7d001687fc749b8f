import {
  addTurn,
  clearTurns,
  getConversationContext,
  listPendingTurns,
  summarizeTurns,
} from "../../src/memory/turns/index.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import { createCommand } from "../command.ts";
import { addIdentityFlags } from "../identity.ts";

const formatDialogue = (summary: string, turns: { user: string; assistant: string }[]) =>
  [
    summary && `Summary: ${summary}`,
    ...turns.map(({ user, assistant }) => `User: ${user}\nAssistant: ${assistant}`),
  ]
    .filter(Boolean)
    .join("\n\n");

export const commands = addIdentityFlags({
  "turn add": createCommand(addTurn, {
    text: ({ data: [row] }) => (row?.stored ? "Stored." : 'Not stored, because the strategy is "none".'),
  }),
  "turn context": createCommand(getConversationContext, {
    text: ({ data }) =>
      data.map((row) => formatDialogue(row.summary, row.recent_turns)).join() || "This session has no turns.",
  }),
  "turn pending": createCommand(listPendingTurns, {
    text: ({ data: [row] }) =>
      row
        ? `${formatDialogue(row.previous_summary, row.turns)}\n\nSummarize these with --through ${row.through}.`
        : "No turns are pending a summary.",
  }),
  "turn summarize": createCommand(summarizeTurns, {
    text: ({ data: [row] }) => `Stored; ${formatCount(row?.pending_turns ?? 0, "turn")} still pending.`,
  }),
  "turn clear": createCommand(clearTurns, {
    text: () => "Cleared.",
  }),
});
