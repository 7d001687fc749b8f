import * as z from "zod";
import { computeFeatureMetrics, type Feature, worklogView } from "../../../projections/worklog/index.ts";
import { asOf, definePagingFields, projectFilter, time } from "../../../schemas/fields.ts";
import type { FeatureStatus } from "../../../schemas/worklog.ts";
import { defineOperation, measureJsonBytes, paginateRows } from "../../core/operation/index.ts";
import { formatIsoTime, parseTime } from "../../platform/text/index.ts";
import { classificationFields } from "./fields.ts";
import { CONTEXT_TOOL, resolveProjectFilter } from "./find.ts";
import { listFeatureModels, toFeatureSummary } from "./rows.ts";

type MeasuredFeature = ReturnType<typeof computeFeatureMetrics> & { feature: Feature };

const MIN_SAMPLES = 5;
const MAX_MODELS = 20;

const sumValues = (
  measuredFeatures: MeasuredFeature[],
  getValue: (measured: MeasuredFeature) => number | boolean,
) => measuredFeatures.reduce((sum, measured) => sum + Number(getValue(measured)), 0);

/** Computes nearest-rank percentiles of the cycle time of the shipped features. */
function computeCyclePercentiles(measuredFeatures: MeasuredFeature[]) {
  const cycles = Float64Array.from(
    measuredFeatures.filter(({ feature }) => feature.status === "shipped"),
    (measured) => measured.cycle_seconds,
  ).sort();
  const getPercentile = (fraction: number) => cycles[Math.floor((cycles.length - 1) * fraction + 0.5)] ?? 0;
  return {
    samples: cycles.length,
    p50_cycle_seconds: getPercentile(0.5),
    p80_cycle_seconds: getPercentile(0.8),
  };
}

/** A feature counts in full for each model that worked on it. */
function summarizeModels(measuredFeatures: MeasuredFeature[]) {
  const groups = new Map<string | null, MeasuredFeature[]>();
  for (const measured of measuredFeatures) {
    const models = listFeatureModels(measured.feature);
    for (const model of models.length > 0 ? models : [null]) {
      const group = groups.get(model) ?? [];
      group.push(measured);
      groups.set(model, group);
    }
  }
  return [...groups]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MAX_MODELS)
    .map(([model, modelFeatures]) => {
      const { samples, ...cycles } = computeCyclePercentiles(modelFeatures);
      return {
        model,
        features: modelFeatures.length,
        sessions: sumValues(
          modelFeatures,
          ({ feature }) =>
            (model === null
              ? feature.sessions
              : feature.models.filter((modelUse) => modelUse.model === model && modelUse.session)
            ).length,
        ),
        shipped: samples,
        ...cycles,
        reopen_count: sumValues(modelFeatures, (measured) => measured.reopen_count),
      };
    });
}

function computeTotals(measuredFeatures: MeasuredFeature[]) {
  const countStatus = (status: FeatureStatus) =>
    sumValues(measuredFeatures, ({ feature }) => feature.status === status);
  const budgeted = measuredFeatures.filter(({ feature }) => feature.budget_seconds);
  const { samples, ...cycles } = computeCyclePercentiles(measuredFeatures);
  return {
    active_count: countStatus("active"),
    blocked_count: countStatus("blocked"),
    verified_count: countStatus("verified"),
    shipped_count: samples,
    cancelled_count: countStatus("cancelled"),
    ...cycles,
    total_sessions: sumValues(measuredFeatures, (measured) => measured.session_count),
    total_scope_added: sumValues(measuredFeatures, (measured) => measured.scope_added),
    budget: {
      features: budgeted.length,
      over_budget: sumValues(budgeted, (measured) => Boolean(measured.over_budget_seconds)),
      budget_seconds: sumValues(budgeted, ({ feature }) => feature.budget_seconds ?? 0),
      spent_seconds: sumValues(budgeted, (measured) => measured.cycle_seconds),
    },
    rework: {
      features: sumValues(measuredFeatures, (measured) => measured.reopen_count > 0),
      reopen_count: sumValues(measuredFeatures, (measured) => measured.reopen_count),
      seconds: sumValues(measuredFeatures, (measured) => measured.rework_seconds),
    },
    by_model: summarizeModels(measuredFeatures),
  };
}

export const getWorklogReport = defineOperation({
  description:
    "Report cycle times, time against budget, rework and models for the features worked on lately.",
  input: z.strictObject({
    since: time.default("7d").describe("Those updated from this time on"),
    project: projectFilter,
    ...definePagingFields(50),
    ...asOf,
  }),
  permission: CONTEXT_TOOL,
  library: "worklogReport",
  web: "report",
  cli: {
    path: "worklog report",
    section: "Worklog",
    verbDescription: "Report on features, and estimate the next.",
    example: "harbor worklog report --since 30d --project .",
  },
  async run(input, context) {
    const worklog = await context.read(worklogView, input.as_of);
    const now = await context.getReferenceTime(input.as_of);
    const since = await parseTime(input.since, "since", now);
    const measuredFeatures = worklog
      .listFeatures({
        projects: await resolveProjectFilter(input.project, worklog, context),
        updatedFrom: since,
      })
      .map((feature) => ({ feature, ...computeFeatureMetrics(feature, now) }));
    const totals = {
      since: formatIsoTime(since),
      generated_at: formatIsoTime(now),
      ...computeTotals(measuredFeatures),
    };
    const rows = measuredFeatures
      .slice(input.offset, input.offset + input.limit + 1)
      .map((measured) => ({ ...measured, feature: toFeatureSummary(measured.feature) }));
    const { data: features, meta } = paginateRows(rows, {
      ...input,
      budget: input.budget - measureJsonBytes(totals) / 4,
    });
    return { data: [{ ...totals, features }], meta: { total: measuredFeatures.length, ...meta } };
  },
});

export const estimateCycleTime = defineOperation({
  description: "Estimate a cycle time from the shipped features of the same kind.",
  input: z.strictObject({ project: projectFilter, ...classificationFields, ...asOf }),
  permission: CONTEXT_TOOL,
  library: "worklogEstimate",
  cli: {
    path: "worklog estimate",
    section: "Worklog",
    example: "harbor worklog estimate --type bug --size M",
  },
  async run({ as_of, ...input }, context) {
    const worklog = await context.read(worklogView, as_of);
    const projects = await resolveProjectFilter(input.project, worklog, context);
    const similarFeatures = worklog.listFeatures({ ...input, projects, status: "shipped" });
    const cycles = computeCyclePercentiles(
      similarFeatures.map((feature) => ({ feature, ...computeFeatureMetrics(feature, feature.since) })),
    );
    const hint = `The estimate is unreliable with fewer than ${MIN_SAMPLES} shipped features of this kind.`;
    return { data: [{ ...input, ...cycles }], meta: cycles.samples < MIN_SAMPLES ? { hint } : {} };
  },
});
