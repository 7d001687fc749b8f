/** The messages that hooks send to an agent. Stored text appears only as escaped JSON. */
import type { Feature } from "../../../projections/worklog/index.ts";
import type { CommitRange } from "../../core/client-session/index.ts";
import { toEscapedJson } from "../../memory/brief/index.ts";
import { HANDOVER_TOPIC } from "../../memory/notes/index.ts";
import { truncateText } from "../../platform/text/index.ts";

const MAX_FEATURES = 5;

export const INDEXING_NOTICE =
  "Harbor, the memory that you share with other agents, is indexing its notes. " +
  "Call harbor_context (or run `harbor context`) before you start work.";

export const HANDOVER_REQUEST =
  "Harbor: nothing from this conversation is saved yet. Continue the task. Before your final answer, call " +
  `harbor_remember (or run \`harbor remember\`) with the topic "${HANDOVER_TOPIC}": what is done, what is ` +
  "left, and what the next agent needs to know. Do not change your answer because of this request.";

export const formatSessionNotice = (session: string): string =>
  `Other conversations may share this Harbor server, so give ${toEscapedJson({ session_id: session })} ` +
  "(in a shell, --session) when you save a note or work on a feature.";

export function formatFeatureNotice(features: Feature[]): string {
  if (features.length === 0) return "";
  return [
    "<harbor_feature>",
    features.length === 1
      ? "The feature that is being worked on here. harbor_feature_context has its history."
      : `${features.length} features are open here. If you work on one, bind to it with harbor_feature.`,
    ...features
      .slice(0, MAX_FEATURES)
      .map(({ id, title, status }) => toEscapedJson({ id, title: truncateText(title, 100), status })),
    "</harbor_feature>",
  ].join("\n");
}

export function formatCheckpointRequest({ id }: Feature, { base, head }: CommitRange): string {
  return (
    `Harbor: HEAD gained the commits ${base}..${head}. If they belong to the feature ${id}, summarize them ` +
    "before your final answer: call harbor_checkpoint_finalize (or run `harbor checkpoint finalize`) with " +
    "that feature, base and head, the outcome, the decisions, the checks that really ran, and what remains."
  );
}
