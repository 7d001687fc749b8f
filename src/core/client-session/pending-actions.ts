/** Records a hook event and, without opening the log, determines whether the hook must print output. */
import { CommitTracker } from "./commits.ts";
import { Conversation } from "./conversation.ts";
import { DIALECTS, isDelivered } from "./dialects.ts";
import { removeExpiredSessions } from "./expiry.ts";
import type { HookCounts } from "./hook-counts.ts";
import type { HookPayload } from "./payload.ts";
import { type CommitRange, getCommitRange } from "./reflog.ts";
import { registerClientProcess } from "./session-resolver.ts";
import { claimOncePerInterval, claimStateFile, readStateFile } from "./state.ts";

/** The actions that a hook must execute. Each is assigned to one hook only, even if several are registered. */
export interface PendingActions {
  brief?: boolean;
  checkpoint?: CommitRange | undefined;
  handover?: boolean;
  /** Usage for the farm. It produces no output for the agent. */
  growth?: { tools: number; minutes: number; yields: boolean } | undefined;
}

/** Start events within this interval count as one. */
const START_DEDUPLICATION_MS = 10_000;

const isSubstantial = ({ commitCount, editCount, callCount }: HookCounts) =>
  commitCount > 0 || editCount >= 3 || callCount >= 10;

function needsBrief({ client, event, source }: HookPayload, conversation: Conversation): boolean {
  const { events, cachesBrief, briefInterval = Number.POSITIVE_INFINITY } = DIALECTS[client];
  if (cachesBrief) return event === "start";
  if (event === "start")
    return claimOncePerInterval(START_DEDUPLICATION_MS, conversation.getFilePath(`start-${source}`));
  const restartsAfterCompaction = !events.compact;
  if (restartsAfterCompaction || !isDelivered(client, event)) return false;
  const { briefCount, compactedSinceBrief, callsSinceBrief } = conversation.readCounts();
  const isBriefMissing = briefCount === 0 || compactedSinceBrief || callsSinceBrief >= briefInterval;
  return isBriefMissing && claimStateFile(conversation.getFilePath(`brief.${briefCount}`));
}

/** A brief that the client may discard is recorded as a lost context, so that a later event repeats it. */
function recordBrief({ client, event, source }: HookPayload, conversation: Conversation): void {
  const mayBeDiscarded = event === "start" && DIALECTS[client].isStartUnreliable?.(source);
  conversation.appendEntry({ event: mayBeDiscarded ? "compact" : "brief" });
}

/** Requests are sent only as context in the course of the work, never at the end of a turn. */
const canReceiveRequest = ({ client, event, isSubagent }: HookPayload): boolean =>
  event !== "start" && !isSubagent && isDelivered(client, event);

function claimCommitRange(payload: HookPayload, conversation: Conversation): CommitRange | undefined {
  const { event, source, directory, mayCommit } = payload;
  const tracker = CommitTracker.open(directory, conversation);
  // Commits created while the conversation was closed are not attributed to it.
  if (event === "start" && source !== "compact") tracker?.skipToEnd();
  if (!canReceiveRequest(payload)) return undefined;
  const commits = tracker?.claimNewCommits(mayCommit) ?? [];
  for (const { id } of commits) conversation.appendEntry({ event: "commit", id });
  return getCommitRange(commits);
}

function needsHandover(payload: HookPayload, conversation: Conversation): boolean {
  const markerFile = conversation.getFilePath("handover");
  // The marker spares every later tool hook from reading the counts.
  if (!canReceiveRequest(payload) || readStateFile(markerFile) !== undefined) return false;
  const counts = conversation.readCounts();
  return isSubstantial(counts) && claimStateFile(markerFile) && !counts.hasSaved;
}

/** Reports usage at the first tool call, at the end of a turn if the call count has doubled, and at session end. */
function claimFarmUsage({ event }: HookPayload, conversation: Conversation): PendingActions["growth"] {
  if (event === "tool")
    return claimStateFile(conversation.getFilePath("seed"))
      ? { tools: 1, minutes: 0, yields: false }
      : undefined;
  if (event !== "stop" && event !== "end") return undefined;
  const { callCount, turnCount, startedAt, lastEventAt } = conversation.readCounts();
  const isUnreported =
    callCount + turnCount > 0 &&
    claimStateFile(conversation.getFilePath(`crop.${event === "end" ? "end" : 32 - Math.clz32(callCount)}`));
  return isUnreported
    ? { tools: callCount, minutes: (lastEventAt - startedAt) / 60_000, yields: true }
    : undefined;
}

export function recordHookEvent(payload: HookPayload, home: string): PendingActions {
  const { session, event, source, tool, callId } = payload;
  if (!session) return { brief: event === "start" };
  const conversation = Conversation.fromSession(home, session);
  const pendingActions: PendingActions = {};
  let isDecided = false;
  try {
    const { client, model } = payload;
    conversation.writeMetadata({ session, client, model, folder: payload.directory, ended: event === "end" });
    conversation.appendEntry({ event, name: event === "start" ? source : tool, id: callId });
    registerClientProcess(home, session, payload);
    pendingActions.brief = needsBrief(payload, conversation);
    isDecided = true;
    if (pendingActions.brief) recordBrief(payload, conversation);
    pendingActions.checkpoint = claimCommitRange(payload, conversation);
    pendingActions.handover = needsHandover(payload, conversation);
    pendingActions.growth = claimFarmUsage(payload, conversation);
    if (event === "start") removeExpiredSessions(home);
  } catch {
    // If the home is full or read-only, a duplicate context brief is preferable to none.
    if (!isDecided) pendingActions.brief = event === "start";
  }
  return pendingActions;
}
