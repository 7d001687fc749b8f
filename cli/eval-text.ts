/** Formats evaluations for a terminal. A missing score is a dash. */

import { formatCount, truncateText } from "../src/platform/text/index.ts";
import type * as evals from "../src/workflows/evals/index.ts";
import { formatSize } from "./output.ts";
import { formatTable } from "./table.ts";

type OperationRow<Declared extends { run(...input: never[]): Promise<{ data: unknown[] }> }> = Awaited<
  ReturnType<Declared["run"]>
>["data"][number];

export const joinLines = (...parts: unknown[]): string => parts.flat().filter(Boolean).join("\n");
export const formatFigure = (value: number | null | undefined): string =>
  String(value?.toFixed(3).replace(/\.?0+$/, "") ?? "-");

const formatPairs = (values: object, formatPair: (name: string, value: number) => string) =>
  Object.entries(values)
    .map(([name, value]) => formatPair(name, value))
    .join(", ");
const formatScores = (metrics: object) =>
  formatPairs(metrics, (name, value) => `${name} ${formatFigure(value)}`);
const formatIndented = (title: string, text: string | undefined) =>
  text?.trim() && `\n${title}\n${text.trim().replace(/^/gm, "  ")}`;

export function formatJob(job: evals.JobRow): string {
  if (job.wiring === "ok")
    return `${job.id}: wiring OK. The candidate starts and answers; this says nothing of its quality.`;
  const outcomes = formatPairs(job.outcomes, (outcome, count) => `${count} ${outcome}`);
  return joinLines(
    [job.id, job.kind, job.status, job.name, job.candidate?.id, job.candidate?.model]
      .filter(Boolean)
      .join("  "),
    `${job.done} of ${formatCount(job.planned, "trial")}${outcomes && `: ${outcomes}`}`,
    formatScores(job.metrics),
    job.problem,
    job.status === "running" && `It is running in the background. "harbor eval show ${job.id}" follows it.`,
  );
}

export const formatTrialTable = (trials: OperationRow<typeof evals.showJob>["trials"]) =>
  trials.length > 0 &&
  formatTable(
    trials.map((trial) => ({ ...trial, scores: formatScores(trial.metrics) || "-" })),
    ["trial", "task", "repeat", "outcome", "scores"],
  );

export const formatTrial = ({
  job,
  trial,
  task,
  outcome,
  metrics,
  evidence,
}: OperationRow<typeof evals.showTrial>) =>
  joinLines(
    `${job} trial ${trial}  ${task}  ${outcome}  ${formatScores(metrics)}`,
    evidence?.problem,
    evidence?.criteria?.map((entry) =>
      formatIndented(
        `${entry.id}: ${entry.score ?? entry.status}  ${truncateText(entry.evidence_refs.join(" "), 200)}`.trim(),
        joinLines(entry.reason, entry.recommendation),
      ),
    ),
    formatIndented("Instruction", evidence?.instruction),
    formatIndented("Output", evidence?.output),
    formatIndented("Log", evidence?.log),
    evidence?.steps?.map((step) =>
      formatIndented(
        `${step.ref} ${step.role}${step.failed ? " (failed)" : ""}`,
        joinLines(step.text, step.result),
      ),
    ),
  );

const INDEPENDENCE = {
  independent: "",
  same_model: " (it did some of this work itself)",
  unknown: " (it may be the model that did the work)",
};

/** Prints each term on one line, so that a name containing a newline cannot forge another term. */
export async function formatPreview({
  sessions,
  independence = "independent",
  ...preview
}: evals.Preview): Promise<string> {
  const terms = {
    Runs: preview.runs,
    Judge: preview.judge + INDEPENDENCE[independence],
    Sends: preview.sends,
    "Costs at most": preview.cost_bound,
    Keeps: preview.keeps,
  };
  const rows = sessions?.map((entry) => ({ ...entry, sent: formatSize(entry.bytes) }));
  const columns = ["id", "client", "models", "ended_at", "requests", "tool_calls", "skipped_lines", "sent"];
  return joinLines(
    rows &&
      `${await formatTable(rows, columns)}\nThese are the newest that qualify, not a sample of all your sessions.\n`,
    Object.entries(terms).map(([name, text]) => text && `${name}: ${text.replace(/\s+/g, " ")}`),
  );
}

export async function formatGateReport(report: OperationRow<typeof evals.compareEvalJobs>): Promise<string> {
  const interval = report.interval?.map(formatFigure).join(" to ") ?? "none";
  const rows = report.pairs.map(({ task, baseline, candidate, gain }) => ({
    task,
    baseline: formatFigure(baseline),
    candidate: formatFigure(candidate),
    gain: formatFigure(gain),
  }));
  return joinLines(
    report.decision,
    report.reasons.map(({ code, message }) => `  ${code}: ${message}`),
    report.comparable && [
      `Gain in ${report.metric}: ${formatFigure(report.gain)} (${formatFigure(report.confidence * 100)}% interval: ${interval}); ${report.improved} improved, ${report.regressed} regressed`,
      `Policy: ${report.policy}. Nothing was deployed.\n`,
    ],
    rows.length > 0 && (await formatTable(rows)),
  );
}

export const formatProposal = (proposal: OperationRow<typeof evals.proposeEvalChange>) =>
  joinLines(
    `${proposal.root_cause}.`,
    proposal.evidence_refs.map((entry) =>
      `  trial ${entry.trial} (${entry.task}): ${entry.reason} ${entry.recommendation}`.trimEnd(),
    ),
    `Change: ${proposal.mutation_surface}`,
    `Expect: ${proposal.expected_metric_effect}`,
    `Do not change: ${proposal.forbidden_surface}`,
    proposal.guardrails.length > 0 && `Guard: ${proposal.guardrails.join(", ")}`,
    `Roll back if: ${proposal.rollback_condition}`,
    `Next: ${proposal.next_experiment}`,
  );

export const formatMetaReport = async (row: OperationRow<typeof evals.runMetaEval>) =>
  joinLines(
    `${row.reliable ? "Reliable" : "Not shown to be reliable"} against ${row.source} labels (${row.job})`,
    row.reasons.map((reason) => `  ${reason}`),
    formatScores({ ESF: row.esf, SCE: row.sce, RCR: row.rcr, coverage: row.coverage }),
    row.disagreed > 0 &&
      (await formatTable(row.disagreements, ["case", "repeat", "criterion", "truth", "observed"])),
  );
