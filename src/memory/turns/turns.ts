/** Conversation memory, for agents whose host does not store their turns. */
import * as z from "zod";
import { type Turn, type Turns, turnsView } from "../../../projections/turns.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { MAX_NOTE_BYTES } from "../../../schemas/fields.ts";
import { STRATEGIES } from "../../../schemas/turns.ts";
import { loadConfig } from "../../core/config.ts";
import { getSessionKey, requireIdentity } from "../../core/identity.ts";
import {
  type Context,
  createEventDraft,
  defineOperation,
  multiplexOperations,
  sliceWithinBytes,
} from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";

const TOOL = { name: "harbor_conversation", effect: "adds" } as const;
/** A rolling summary keeps this many of the latest turns verbatim. */
const VERBATIM_TURN_COUNT = 4;
/** The token limit of one summarization request. A larger backlog is processed in batches. */
const BATCH_TOKENS = 8000;

const text = z
  .string()
  .max(MAX_NOTE_BYTES)
  .overwrite((value) => value.toWellFormed());
const strategy = z.enum(STRATEGIES).optional().describe("Overrides the configured strategy");

const estimateTokens = (part: string) => Math.floor(Buffer.byteLength(part) / 4) + 1;
const estimateTurnTokens = ({ user, assistant }: Omit<Turn, "stamp">) =>
  estimateTokens(user) + estimateTokens(assistant);
const truncateToTokens = (part: string, tokens: number) =>
  estimateTokens(part) <= tokens ? part : `${sliceWithinBytes(part, 0, Math.max(8, 4 * tokens - 8))}…`;
const omitStamp = ({ user, assistant }: Turn) => ({ user, assistant });

function truncateTurn(turn: Omit<Turn, "stamp">, tokens: number) {
  const user = truncateToTokens(
    turn.user,
    Math.max(Math.floor(tokens / 2), tokens - estimateTokens(turn.assistant)),
  );
  return { user, assistant: truncateToTokens(turn.assistant, tokens - estimateTokens(user)) };
}

async function openConversation(name: string, context: Context) {
  const conversation = getSessionKey(await requireIdentity(name, context));
  const { strategy, budget_tokens } = (await loadConfig(context)).memory;
  const overrides = context.caller.memory;
  return {
    conversation,
    turns: await context.read(turnsView),
    defaults: {
      strategy: overrides?.strategy ?? strategy,
      budget: overrides?.budget_tokens ?? budget_tokens,
    },
  };
}

/** Returns the oldest batch of unsummarized turns, excluding the latest `VERBATIM_TURN_COUNT`. */
function getBacklog(conversation: string, turns: Turns) {
  const { summary, through } = turns.getSummary(conversation);
  const waiting = Math.max(0, turns.countTurns(conversation, through) - VERBATIM_TURN_COUNT);
  const batch: Turn[] = [];
  let remainingTokens = BATCH_TOKENS;
  for (const turn of turns.iterateTurns(conversation, through, "ASC")) {
    remainingTokens -= estimateTurnTokens(turn);
    if (batch.length === waiting || (remainingTokens < 0 && batch.length > 0)) break;
    batch.push(turn);
  }
  return { previous_summary: summary, turns: batch.map(omitStamp), through: batch.at(-1)?.stamp, waiting };
}

async function redactText(value: string, context: Context): Promise<string> {
  return (await createRedactor(context, value)).redactText(value);
}

/** Returns the number of turns still pending. After a failure, the next turn retries. */
async function summarizeBacklog(conversation: string, context: Context): Promise<number> {
  for (;;) {
    const { through, waiting, ...request } = getBacklog(conversation, await context.read(turnsView));
    const { memory } = context.caller;
    if (!through || !memory?.summarize) return waiting;
    let summary: string;
    try {
      summary = text
        .trim()
        .min(1)
        .parse(await memory.summarize(request));
    } catch (error) {
      context.warnings.add(
        `The summarizer failed, so the turns remain pending: ${error instanceof z.ZodError ? "it returned no text" : redactCredentials(String(error)).text}`,
      );
      return waiting;
    }
    await context.commit([
      createEventDraft("turn.summarized", {
        conversation,
        summary: await redactText(summary, context),
        through,
      }),
    ]);
  }
}

const getLastStamp = (conversation: string, turns: Turns): number | undefined => {
  const [last] = turns.iterateTurns(conversation, 0, "DESC");
  return last?.stamp;
};

export const addTurn = defineOperation({
  description: "Store a turn of this session's conversation.",
  input: z.strictObject({
    user_message: text.describe("What the user said"),
    assistant_response: text.describe("What the agent answered"),
    strategy,
  }),
  permission: TOOL,
  library: "addTurn",
  cli: {
    path: "turn add",
    section: "Agents",
    verbDescription: "Keep a headless agent's conversation.",
    arguments: "<user_message> <assistant_response>",
    example: 'harbor turn add "Where is my order?" "It ships today." --session chat-7',
  },
  async run({ user_message: user, assistant_response: assistant, ...input }, context) {
    const { conversation, turns, defaults } = await openConversation("addTurn", context);
    const selectedStrategy = input.strategy ?? defaults.strategy;
    if (selectedStrategy !== "none")
      await context.commit([
        createEventDraft(
          "turn.added",
          {
            conversation,
            user: await redactText(user, context),
            assistant: await redactText(assistant, context),
          },
          { after: getLastStamp(conversation, turns) },
        ),
      ]);
    const pending =
      selectedStrategy === "rolling_summary"
        ? await context.withLock(conversation, () =>
            context.runAfterEffect(() => summarizeBacklog(conversation, context)),
          )
        : 0;
    const meta =
      pending > 0 && !context.caller.memory?.summarize
        ? { hint: 'Older turns need a summary: get them with "pending", and submit it with "summarize".' }
        : {};
    return {
      data: [{ strategy: selectedStrategy, stored: selectedStrategy !== "none", pending_turns: pending }],
      meta,
    };
  },
});

export const getConversationContext = defineOperation({
  description: "Get the conversation so far, within a budget.",
  input: z.strictObject({
    strategy,
    budget_tokens: z.int().min(50).optional().describe("Size in tokens, if not the configured one"),
  }),
  permission: { ...TOOL, effect: "reads" },
  library: "getContext",
  cli: {
    path: "turn context",
    section: "Agents",
    example: "harbor turn context --session chat-7 --budget 1000",
    flagNames: { budget_tokens: "budget" },
  },
  async run(input, context) {
    const { conversation, turns, defaults } = await openConversation("getContext", context);
    const [selectedStrategy, budget] = [
      input.strategy ?? defaults.strategy,
      input.budget_tokens ?? defaults.budget,
    ];
    const covered =
      selectedStrategy === "rolling_summary"
        ? turns.getSummary(conversation)
        : {
            summary: "",
            through:
              selectedStrategy === "none" ? Number.MAX_SAFE_INTEGER : turns.getClearedStamp(conversation),
          };
    const summary = truncateToTokens(covered.summary, Math.floor(budget / 2));
    let tokens = summary ? estimateTokens(summary) : 0;
    let isTruncated = summary !== covered.summary;
    const recent_turns: Omit<Turn, "stamp">[] = [];
    for (const turn of turns.iterateTurns(conversation, covered.through, "DESC")) {
      const remainingTokens = budget - tokens;
      if (estimateTurnTokens(turn) > remainingTokens && recent_turns.length > 0) break;
      // The newest turn is truncated instead of dropped.
      isTruncated ||= estimateTurnTokens(turn) > remainingTokens;
      const shown = truncateTurn(turn, remainingTokens);
      recent_turns.unshift(shown);
      tokens += estimateTurnTokens(shown);
    }
    const omitted = turns.countTurns(conversation, covered.through) - recent_turns.length;
    const meta =
      omitted > 0 || isTruncated
        ? { omitted, hint: "Older turns are omitted or truncated; raise budget_tokens to include them." }
        : {};
    return { data: [{ strategy: selectedStrategy, summary, recent_turns, tokens }], meta };
  },
});

export const listPendingTurns = defineOperation({
  description: "List the turns that need a summary, for a caller that writes summaries itself.",
  input: z.strictObject({}),
  permission: { ...TOOL, effect: "reads" },
  library: "pendingTurns",
  cli: { path: "turn pending", section: "Agents", example: "harbor turn pending --session chat-7" },
  async run(_input, context) {
    const { conversation, turns } = await openConversation("pendingTurns", context);
    const batch = getBacklog(conversation, turns);
    // A batch exceeds its budget only if it is a single long turn.
    const isTruncated = batch.turns.some((turn) => estimateTurnTokens(turn) > BATCH_TOKENS);
    return {
      data: batch.through
        ? [
            {
              ...batch,
              turns: isTruncated ? batch.turns.map((turn) => truncateTurn(turn, BATCH_TOKENS)) : batch.turns,
            },
          ]
        : [],
      meta: isTruncated
        ? { hint: 'The turn is truncated; "context" with a larger budget_tokens returns all of it.' }
        : {},
    };
  },
});

export const summarizeTurns = defineOperation({
  description: "Replace the previous summary and the pending turns with a new summary.",
  input: z.strictObject({
    summary: text.trim().min(1).describe("The summary"),
    through: z.int().describe("The through value of the pending turns"),
  }),
  permission: TOOL,
  library: "summarizeTurns",
  cli: {
    path: "turn summarize",
    section: "Agents",
    arguments: "<summary>",
    example: 'harbor turn summarize "The order ships today." --through 1772442000000000 --session chat-7',
  },
  async run({ summary, through }, context) {
    const { conversation, turns } = await openConversation("summarizeTurns", context);
    const [lastTurn] = turns.iterateTurns(conversation, through - 1, "ASC");
    if (lastTurn?.stamp !== through || through <= turns.getSummary(conversation).through)
      throw new HarborError(
        "conflict",
        `through: ${through} does not identify a pending turn`,
        "Request the pending turns again.",
      );
    await context.commit([
      createEventDraft("turn.summarized", {
        conversation,
        summary: await redactText(summary, context),
        through,
      }),
    ]);
    const backlog = await context.runAfterEffect(async () =>
      getBacklog(conversation, await context.read(turnsView)),
    );
    return { data: [{ pending_turns: backlog.waiting }] };
  },
});

export const clearTurns = defineOperation({
  description: "Reset this session's conversation. The turns remain in the log.",
  input: z.strictObject({}),
  permission: TOOL,
  library: "clearTurns",
  cli: { path: "turn clear", section: "Agents", example: "harbor turn clear --session chat-7" },
  async run(_input, context) {
    const { conversation, turns } = await openConversation("clearTurns", context);
    const through = getLastStamp(conversation, turns);
    if (through) await context.commit([createEventDraft("turn.cleared", { conversation, through })]);
    return { data: [{ cleared: true }] };
  },
});

export const conversationTool = multiplexOperations(
  {
    description: "Keep this conversation's turns, and get them back within a budget.",
    mcp: { ...TOOL, group: "conversation" },
  },
  {
    add: addTurn,
    context: getConversationContext,
    pending: listPendingTurns,
    summarize: summarizeTurns,
    clear: clearTurns,
  },
  {
    user_message: z.string().optional().describe("For add"),
    assistant_response: z.string().optional().describe("For add"),
    summary: z.string().optional().describe("For summarize"),
    through: z.int().optional().describe("For summarize, from pending"),
    budget_tokens: z.int().optional().describe("For context"),
  },
);
