/** Converts a feature to a reply row. */

import {
  computeFeatureMetrics,
  type Feature,
  UNFINISHED_STATUSES,
} from "../../../projections/worklog/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";

export const listFeatureModels = ({ models }: Feature): string[] => [
  ...new Set(models.map(({ model }) => model)),
];

export function toFeatureSummary(feature: Feature) {
  const { id, project, title, type, size, budget_seconds, status } = feature;
  return {
    id,
    project,
    title,
    ...(type && { type }),
    ...(size && { size }),
    ...(budget_seconds ? { budget_seconds } : {}),
    status,
    created_at: formatIsoTime(feature.created_at),
    updated_at: formatIsoTime(feature.updated_at),
    ...(!UNFINISHED_STATUSES.includes(status) && { ended_at: formatIsoTime(feature.since) }),
  };
}

export const toFeatureRow = (feature: Feature, now: number) => ({
  ...toFeatureSummary(feature),
  ...computeFeatureMetrics(feature, now),
  models: listFeatureModels(feature),
});
