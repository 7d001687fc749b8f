import { checkMaxRatio, formatCount, type Metric } from "../report.ts";
import type { Results } from "../subject.ts";

export interface LatencyMeasurement {
  size: number;
  harborResults: Results;
  peer: Results;
  slowPeer: Results;
  recallProcess: number;
  rememberProcess: number;
}

interface MetricDefinition {
  name: string;
  unit?: Metric["unit"];
  getHarborValue(measurement: LatencyMeasurement): number;
  baselineKey: Exclude<keyof Results, "name">;
  /** Set only for medians: server-memory has too few samples for other statistics. */
  includesSlowPeer?: true;
  /** The maximum ratio of Harbor's value to the peer's, by note count. */
  maxRatios: Record<number, number>;
}

const MAX_GROWTH_RATIO = 1.5;

const METRIC_DEFINITIONS: MetricDefinition[] = [
  {
    name: "Recall",
    getHarborValue: ({ harborResults }) => harborResults.recall,
    baselineKey: "recall",
    includesSlowPeer: true,
    maxRatios: { 10000: 1 / 2, 100000: 1 / 5 },
  },
  {
    name: "Recall p95 against their median",
    getHarborValue: ({ harborResults }) => harborResults.recallP95,
    baselineKey: "recall",
    maxRatios: { 100000: 1 },
  },
  {
    name: "Remember",
    getHarborValue: ({ harborResults }) => harborResults.remember,
    baselineKey: "remember",
    includesSlowPeer: true,
    maxRatios: { 1000: 4, 10000: 4, 100000: 4 },
  },
  {
    name: "Remember p95",
    getHarborValue: ({ harborResults }) => harborResults.rememberP95,
    baselineKey: "rememberP95",
    maxRatios: {},
  },
  {
    name: "Start to first answer",
    getHarborValue: ({ harborResults }) => harborResults.start,
    baselineKey: "start",
    includesSlowPeer: true,
    maxRatios: { 100000: 1.5 },
  },
  {
    name: "`recall` process against their start",
    getHarborValue: ({ recallProcess }) => recallProcess,
    baselineKey: "start",
    maxRatios: { 10000: 1.25 },
  },
  {
    name: "`remember` process against their start",
    getHarborValue: ({ rememberProcess }) => rememberProcess,
    baselineKey: "start",
    maxRatios: { 10000: 1.25 },
  },
  {
    name: "Server memory",
    unit: "MB",
    getHarborValue: ({ harborResults }) => harborResults.megabytes,
    baselineKey: "megabytes",
    maxRatios: { 100000: 1.6 },
  },
];

function buildMetric(definition: MetricDefinition, measurement: LatencyMeasurement): Metric {
  const { size, peer, slowPeer } = measurement;
  const harbor = definition.getHarborValue(measurement);
  const limit = definition.maxRatios[size];
  const baselines = definition.includesSlowPeer ? [peer, slowPeer] : [peer];
  return {
    name: `${definition.name}, ${formatCount(size)} notes`,
    unit: definition.unit ?? "ms",
    harbor,
    beside: Object.fromEntries(
      baselines.map((baseline) => [baseline.name, baseline[definition.baselineKey]]),
    ),
    check: limit ? checkMaxRatio(limit, harbor, peer[definition.baselineKey]) : undefined,
  };
}

function buildScalingMetrics([smallest, ...larger]: LatencyMeasurement[]): Metric[] {
  const largest = larger.at(-1);
  if (!smallest || !largest) return [];
  const [before, after] = [smallest.harborResults.remember, largest.harborResults.remember];
  return [
    {
      name: `Remember stays flat to ${formatCount(largest.size)} notes`,
      unit: "ms",
      harbor: after,
      beside: { [`Harbor at ${formatCount(smallest.size)}`]: before },
      check: checkMaxRatio(MAX_GROWTH_RATIO, after, before),
    },
  ];
}

export function buildLatencyMetrics(bySize: LatencyMeasurement[]): Metric[] {
  const rows = METRIC_DEFINITIONS.flatMap((definition) =>
    bySize.map((measurement) => buildMetric(definition, measurement)),
  );
  return [...rows, ...buildScalingMetrics(bySize)];
}
