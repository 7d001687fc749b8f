type Unit = "ms" | "s" | "MB" | "notes/s" | "calls/s" | "tokens" | "share" | "";

export interface Check {
  target: string;
  met: boolean;
}

export interface Metric {
  name: string;
  unit: Unit;
  harbor: number;
  /** Baseline values by name. The ratio is computed against the first. */
  beside?: Record<string, number>;
  check?: Check | undefined;
}

export interface SectionResult {
  figures: Metric[];
  remarks: string[];
}

export interface Report extends SectionResult {
  section: string;
  failure?: string;
}

export function checkMaxRatio(factor: number, harbor: number, baseline: number): Check {
  const target = factor < 1 ? `${1 / factor}x faster` : `at most ${factor}x`;
  return { target, met: harbor <= baseline * factor };
}

export function checkLimit(limit: number, unit: string, value: number, prefix = "at most"): Check {
  return { target: `${prefix} ${limit} ${unit}`, met: value <= limit };
}

export function formatCount(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

export function logProgress(message: string): void {
  console.error(`… ${message}`);
}

function formatValue(value: number | undefined, unit: Unit): string {
  if (value === undefined) return "";
  if (unit === "share") return value.toFixed(3);
  if (unit === "") return formatCount(value);
  return `${value >= 100 ? formatCount(value) : value.toFixed(value >= 10 ? 1 : 2)} ${unit}`;
}

function formatRatio({ harbor, beside = {}, unit }: Metric): string {
  const [baseline] = Object.values(beside);
  if (!baseline) return "";
  const isFaster = (unit === "ms" || unit === "s") && harbor > 0 && harbor <= baseline / 2;
  return isFaster ? `${(baseline / harbor).toFixed(1)}x faster` : `${(harbor / baseline).toFixed(2)}x`;
}

function formatCheckResult(check: Check | undefined): string {
  if (!check) return "";
  return check.met ? "yes" : "NO";
}

/** Formats `metrics` as a Markdown table that can be pasted into the documentation. */
function formatTable(metrics: Metric[]): string[] {
  const baselineNames = [...new Set(metrics.flatMap((metric) => Object.keys(metric.beside ?? {})))];
  const header = ["Figure", "Harbor", ...baselineNames, "Ratio", "Target", "Met"];
  const rows = metrics.map((metric) => [
    metric.name,
    formatValue(metric.harbor, metric.unit),
    ...baselineNames.map((baseline) => formatValue(metric.beside?.[baseline], metric.unit)),
    formatRatio(metric),
    metric.check?.target ?? "",
    formatCheckResult(metric.check),
  ]);
  const widths = header.map((title, column) =>
    Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  return [header, widths.map((width) => "-".repeat(width)), ...rows].map(
    (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`,
  );
}

export function formatReport({ section, figures: metrics, remarks, failure }: Report): string {
  const blocks = [
    `## ${section}`,
    metrics.length > 0 && formatTable(metrics).join("\n"),
    remarks.map((remark) => `- ${remark}`).join("\n"),
    failure && `FAILED: ${failure}`,
  ];
  return blocks.filter(Boolean).join("\n\n");
}

export function formatSummary(reports: Report[]): string {
  const checks = reports.flatMap((report) => report.figures.flatMap(({ check }) => check ?? []));
  const failed = reports.filter((report) => report.failure).map((report) => report.section);
  const summary = `${checks.filter((check) => check.met).length} of ${checks.length} targets met.`;
  return failed.length > 0 ? `${summary} Failed: ${failed.join(", ")}.` : summary;
}
