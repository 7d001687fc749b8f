/** Builds a feature's detail: its metrics and its full history. */
import { notesView } from "../../../projections/notes/index.ts";
import { type Feature, type FeatureEntry, worklogView } from "../../../projections/worklog/index.ts";
import { stampToMillis } from "../../../schemas/event.ts";
import {
  type Context,
  estimateTokenBytes,
  measureJsonBytes,
  RESERVED_BYTES,
} from "../../core/operation/index.ts";
import { formatIsoTime, truncateText } from "../../platform/text/index.ts";
import { toFeatureRow } from "./rows.ts";

type SummaryEntry = Extract<FeatureEntry, { type: "feature.summarized" }>;

const formatEntryTime = ({ stamp }: FeatureEntry) => formatIsoTime(stampToMillis(stamp));

/** Returns the latest summary of each commit range, in the order in which the ranges were first summarized. */
export function listCheckpointSummaries(entries: FeatureEntry[]) {
  const ranges = new Map<string, { id: string; last: SummaryEntry }>();
  for (const last of entries) {
    if (last.type !== "feature.summarized" || last.void) continue;
    const range = JSON.stringify([last.data.repo, last.data.base, last.data.head]);
    ranges.set(range, { id: ranges.get(range)?.id ?? last.id, last });
  }
  return [...ranges.values()].map(({ id, last }) => {
    const { repo, base, head, outcome, decisions, verification, remaining, source, model } = last.data;
    return {
      id,
      feature_id: last.data.id,
      repo_path: repo,
      base_sha: base,
      head_sha: head,
      outcome,
      decisions,
      verification,
      remaining,
      session_id: last.session,
      source,
      model_name: model,
      generated_at: formatEntryTime(last),
    };
  });
}

function getEventNote({ data }: FeatureEntry): string | undefined {
  if ("decision" in data) return `${data.decision}: ${data.text}`;
  return "note" in data ? data.note : undefined;
}

const listTimelineEvents = (entries: FeatureEntry[]) =>
  entries.flatMap((entry) => {
    const { type, data } = entry;
    if (type === "feature.bound" || type === "feature.summarized") return [];
    return {
      id: entry.id,
      kind: type.replace(/^feature\.|(?<=checkpoint)ed$|(?<=scope)d$/g, ""),
      note: getEventNote(entry),
      commit_sha: "commit" in data ? data.commit : undefined,
      author: entry.author,
      session_id: entry.session,
      created_at: formatEntryTime(entry),
      void: entry.void,
    };
  });

/** Removes the oldest row of the largest list until `lists` fit `maxBytes`. Returns the number of rows removed. */
function trimLists(lists: unknown[][], maxBytes: number): number {
  const parts = lists.map((rows) => ({ rows, size: measureJsonBytes(rows), dropped: 0 }));
  while (parts.reduce((sum, { size }) => sum + size, 0) > maxBytes) {
    const largest = parts.reduce((a, b) => (b.size > a.size ? b : a));
    if (largest.dropped === largest.rows.length) break;
    largest.size -= measureJsonBytes(largest.rows[largest.dropped++]) + 1;
  }
  return parts.reduce((sum, { rows, dropped }) => sum + rows.splice(0, dropped).length, 0);
}

export async function buildFeatureDetail(
  feature: Feature,
  { budget, as_of }: { budget: number; as_of?: string | undefined },
  context: Context,
) {
  const entries = (await context.read(worklogView, as_of)).stateMachine.listEntries(feature.id);
  const session_id = feature.sessions
    .flatMap(({ session, external_session }) => [session, external_session ?? []])
    .flat();
  const notes =
    session_id.length > 0
      ? (await context.read(notesView, as_of)).listNewest({ session_id }, Math.ceil(budget / 20))
      : [];
  const row = toFeatureRow(feature, await context.getReferenceTime(as_of));
  const lists = {
    events: listTimelineEvents(entries),
    sessions: feature.sessions.map(({ session, source, model, external_session, repo, branch, at }) => ({
      session_id: session,
      source,
      model_name: model,
      external_session_id: external_session,
      repo_path: repo,
      branch,
      bound_at: formatIsoTime(at),
    })),
    scope: entries.flatMap((entry) =>
      entry.type === "feature.scoped" && !entry.void
        ? { decision: entry.data.decision, text: entry.data.text, created_at: formatEntryTime(entry) }
        : [],
    ),
    checkpoint_summaries: listCheckpointSummaries(entries),
    notes: notes.reverse().map(({ id, topic, note, author, created_at }) => ({
      id,
      topic,
      note: truncateText(note, 200),
      author,
      created_at: formatIsoTime(created_at),
    })),
  };
  const omitted = trimLists(
    Object.values(lists),
    estimateTokenBytes(budget) - RESERVED_BYTES - measureJsonBytes(row) - 100,
  );
  const meta =
    omitted > 0
      ? { omitted, hint: "The oldest entries were omitted; raise the budget to include them." }
      : {};
  return { detail: { ...row, ...lists }, meta };
}

export type FeatureDetail = Awaited<ReturnType<typeof buildFeatureDetail>>["detail"];
