import type { Envelope } from "../../schemas/envelope.ts";
import { formatDuration, truncateText } from "../../src/platform/text/index.ts";
import {
  bindFeatureSession,
  blockFeature,
  cancelFeature,
  checkpointFeature,
  type FeatureDetail,
  finalizeCheckpoint,
  getFeatureContext,
  listFeatures,
  recordScopeDecision,
  reopenFeature,
  resumeFeature,
  shipFeature,
  showFeature,
  startFeature,
  verifyFeature,
} from "../../src/workflows/worklog/index.ts";
import { createCommand } from "../command.ts";
import { formatTable } from "../table.ts";

const joinParts = (parts: unknown[], separator = "  ") => parts.filter(Boolean).join(separator);
const formatSection = (title: string, lines: string[]) =>
  lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];

function formatFeature(feature: FeatureDetail): string {
  const spans = Object.entries({
    budget: feature.budget_seconds,
    blocked: feature.blocked_seconds,
    "verified to shipped": feature.verification_lag_seconds,
    rework: feature.rework_seconds,
  }).map(([label, seconds]) => seconds && `${label} ${formatDuration(seconds)}`);
  return [
    `${feature.id}  ${truncateText(feature.title, 500)}`,
    joinParts(
      [
        feature.status,
        feature.project,
        feature.type,
        feature.size,
        `cycle ${formatDuration(feature.cycle_seconds)}`,
        ...spans,
      ],
      " · ",
    ),
    ...formatSection(
      "Timeline",
      feature.events.map((event) =>
        joinParts([
          event.created_at,
          event.kind,
          event.note && truncateText(event.note, 300),
          event.commit_sha && `@ ${event.commit_sha.slice(0, 12)}`,
          event.void && `VOID: ${event.void}`,
        ]),
      ),
    ),
    ...formatSection(
      "Sessions",
      feature.sessions.map((entry) =>
        joinParts([entry.session_id, entry.source, entry.model_name, entry.branch]),
      ),
    ),
    ...formatSection(
      "Summaries",
      feature.checkpoint_summaries.flatMap((entry) => [
        `${entry.base_sha.slice(0, 12)}..${entry.head_sha.slice(0, 12)}  ${truncateText(entry.outcome, 1000)}`,
        ...Object.entries({
          decided: entry.decisions,
          checked: entry.verification,
          left: entry.remaining,
        }).flatMap(([label, items]) => items.map((item) => `  ${label}: ${truncateText(item, 300)}`)),
      ]),
    ),
    ...formatSection(
      "Notes",
      feature.notes.map(({ id, topic, note }) => `${id}  ${truncateText(topic, 60)}: ${note}`),
    ),
  ].join("\n");
}

const createMoveFormatter =
  (moveName: string) =>
  ({ data: [row] }: Envelope<{ id: string; status: string }>) =>
    `${row?.id}: recorded ${moveName} (status: ${row?.status})`;

const finalizeCommand = createCommand(finalizeCheckpoint, {
  text: ({ data: [row] }) =>
    `Summarized ${row?.feature_id} at ${row?.base_sha.slice(0, 12)}..${row?.head_sha.slice(0, 12)}`,
});

export const commands = {
  "feature start": createCommand(startFeature, {
    run: (input, { call }) => call(startFeature, { ...input, title: [input.title].flat().join(" ") }),
    text: ({ data: [row] }) => `Started ${row?.id} [${row?.project}] ${row?.title}`,
  }),
  "feature list": createCommand(listFeatures, {
    text: ({ data }) =>
      data.length > 0
        ? formatTable(
            data.map((row) => ({ ...row, cycle: formatDuration(row.cycle_seconds) })),
            ["id", "project", "status", "size", "cycle", "title"],
          )
        : "No features found.",
  }),
  "feature show": createCommand(showFeature, {
    text: ({ data }) => data.map(formatFeature).join(),
  }),
  "feature context": createCommand(getFeatureContext, {
    text({ data: [row] }) {
      if (row?.detail) return `Matched by ${row.match}.\n\n${formatFeature(row.detail)}`;
      return row?.candidates
        ? formatTable(row.candidates, ["id", "status", "title"])
        : "No open feature in this workspace.";
    },
  }),
  "feature bind": createCommand(bindFeatureSession, {
    text: ({ data: [row] }) => `Bound session ${row?.session_id} to ${row?.id}`,
  }),
  "feature checkpoint": createCommand(checkpointFeature, { text: createMoveFormatter("checkpoint") }),
  "feature block": createCommand(blockFeature, { text: createMoveFormatter("block") }),
  "feature resume": createCommand(resumeFeature, { text: createMoveFormatter("resume") }),
  "feature verify": createCommand(verifyFeature, { text: createMoveFormatter("verify") }),
  "feature ship": createCommand(shipFeature, { text: createMoveFormatter("ship") }),
  "feature reopen": createCommand(reopenFeature, { text: createMoveFormatter("reopen") }),
  "feature cancel": createCommand(cancelFeature, { text: createMoveFormatter("cancel") }),
  "feature checkpoint finalize": finalizeCommand,
  "feature scope": createCommand(recordScopeDecision, {
    text: ({ data: [row] }) => `${row?.id}: recorded the scope decision (status: ${row?.status})`,
  }),
  "checkpoint finalize": finalizeCommand,
};
