import type { ChartConfiguration } from "chart.js";
import type { Row } from "../../api.ts";
import { formatDuration, formatShortDate } from "../../format.ts";
import { buildFeatureHref } from "../../route.ts";
import { resolveColor } from "../../theme.ts";

type Report = Row<"report">;

const DAY_SECONDS = 86_400;
const TICK_STEPS = [
  1,
  10,
  60,
  600,
  3600,
  DAY_SECONDS / 4,
  DAY_SECONDS,
  2 * DAY_SECONDS,
  7 * DAY_SECONDS,
  30 * DAY_SECONDS,
];

/** Builds an axis in seconds, with ticks at whole minutes, hours or days. */
const buildDurationAxis = (maxSeconds: number) => ({
  beginAtZero: true,
  border: { display: false },
  ticks: {
    stepSize: TICK_STEPS.find((step) => maxSeconds / step <= 7),
    callback: (seconds: string | number) => (seconds ? formatDuration(Number(seconds)) : "0"),
  },
});

/** Builds a scatter chart with one point per shipped feature. Clicking a point opens its receipt. */
export function buildShippedChart(report: Report): ChartConfiguration {
  const points = report.features
    .filter(({ feature }) => feature.status === "shipped")
    .map((row) => ({ ...row, x: Date.parse(row.feature.ended_at ?? ""), y: row.cycle_seconds }));
  const groups = [
    { label: "Shipped", tone: "green", data: points.filter((point) => !point.over_budget_seconds) },
    { label: "Over budget", tone: "red", data: points.filter((point) => point.over_budget_seconds) },
  ];
  const getPoint = (element: { datasetIndex: number; index: number }) =>
    groups[element.datasetIndex]?.data[element.index];
  const max = Date.parse(report.generated_at) + DAY_SECONDS * 500;
  const min = Math.min(max - 6 * DAY_SECONDS * 1000, ...points.map(({ x }) => x - DAY_SECONDS * 500));
  const buildReferenceLine = (label: string, y: number, borderDash: number[]) => ({
    type: "line" as const,
    label,
    data: [min, max].map((x) => ({ x, y })),
    borderColor: resolveColor("muted"),
    borderWidth: 1,
    borderDash,
    pointStyle: "line" as const,
    pointRadius: 0,
    pointHitRadius: 0,
  });
  return {
    type: "scatter",
    data: {
      datasets: [
        ...groups.map(({ label, tone, data }) => ({
          label,
          data: data.map(({ x, y }) => ({ x, y })),
          backgroundColor: resolveColor(tone),
          pointStyle: tone === "red" ? "triangle" : "circle",
          borderWidth: 0,
          pointRadius: (points.length > 150 ? 2.5 : 5) * (tone === "red" ? 1.3 : 1),
          pointHoverRadius: 7,
        })),
        buildReferenceLine("P50", report.p50_cycle_seconds, []),
        buildReferenceLine("P80", report.p80_cycle_seconds, [4, 4]),
      ],
    },
    options: {
      scales: {
        x: {
          min,
          max,
          grid: { display: false },
          ticks: { count: 6, maxRotation: 0, callback: (time) => formatShortDate(time) },
        },
        y: buildDurationAxis(Math.max(...points.map(({ y }) => y))),
      },
      plugins: {
        tooltip: {
          callbacks: {
            label: ({ datasetIndex, dataIndex, parsed, dataset }) =>
              `${getPoint({ datasetIndex, index: dataIndex })?.feature.title.slice(0, 60) ?? dataset.label}: ${formatDuration(parsed.y ?? 0)}`,
          },
        },
      },
      onClick(_, [hit]) {
        const point = hit && getPoint(hit);
        if (point) location.hash = buildFeatureHref(point.feature.id);
      },
    },
  };
}

export function buildModelChart({ by_model }: Report): ChartConfiguration {
  const models = by_model.filter(({ shipped }) => shipped > 0).slice(0, 6);
  const buildBarDataset = (label: string, tone: string, data: number[]) => ({
    label,
    data,
    backgroundColor: resolveColor(tone),
    borderRadius: 4,
    maxBarThickness: 22,
    categoryPercentage: 0.6,
  });
  return {
    type: "bar",
    data: {
      labels: models.map(({ model }) => model?.slice(0, 24) ?? "unknown"),
      datasets: [
        buildBarDataset(
          "P50",
          "accent",
          models.map((row) => row.p50_cycle_seconds),
        ),
        buildBarDataset(
          "P80",
          "accent-pale",
          models.map((row) => row.p80_cycle_seconds),
        ),
      ],
    },
    options: {
      indexAxis: "y",
      scales: {
        x: buildDurationAxis(Math.max(...models.map((row) => row.p80_cycle_seconds))),
        y: { grid: { display: false } },
      },
      plugins: {
        tooltip: {
          callbacks: { label: ({ dataset, parsed }) => `${dataset.label}: ${formatDuration(parsed.x ?? 0)}` },
        },
      },
    },
  };
}
