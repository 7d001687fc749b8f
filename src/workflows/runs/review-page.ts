/** Renders a review as one HTML file without scripts or external resources. The template escapes every value. */
import { html, raw } from "hono/html";
import { type CommandRecord, hasFailed } from "./checks.ts";
import type { CodeReview } from "./replies.ts";
import type { Review, TaskReview } from "./review.ts";
import { formatRunCost } from "./rows.ts";

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; border-bottom: 1px solid #8884 }
th, td:first-child { overflow-wrap: normal }
details { border: 1px solid #8884; border-radius: 6px; margin: .6rem 0; padding: .4rem .8rem }
summary { cursor: pointer; font-weight: 600 }
pre { font: 13px/1.45 ui-monospace, monospace; white-space: pre-wrap }
ins, del { display: block; text-decoration: none }
ins { background: #2da44e33 } del { background: #cf222e33 }
mark { border-radius: 4px; padding: 0 .3rem; margin-left: .4rem }`;

type Cell = string | number | null;

const renderTable = (headers: string[], rows: Cell[][]) =>
  rows.length > 0 &&
  html`<table><tr>${headers.map((header) => html`<th>${header}</th>`)}</tr>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</table>`;

const renderProperties = (properties: Record<string, Cell>) =>
  html`<table>${Object.entries(properties).map(([label, value]) => value && html`<tr><th>${label}</th><td>${value}</td></tr>`)}</table>`;

const renderList = (title: string, items: string[]) =>
  items.length > 0 && html`<h3>${title}</h3><ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;

const renderDetails = (title: string, text: string | null) =>
  text && html`<details><summary>${title}</summary><pre>${text}</pre></details>`;

const renderCommand = (record: CommandRecord & { purpose?: string }) =>
  html`<details ${hasFailed(record) && "open"}><summary>${record.purpose} <code>${record.command}</code>:
${record.timed_out ? "timed out" : `exit ${record.exit_code}`}, ${record.duration_seconds} s</summary>
<pre>${record.output_truncated && "[earlier output truncated]\n"}${record.output || "No output."}</pre></details>`;

const renderFindings = (findings: CodeReview["findings"]) =>
  renderTable(
    ["Severity", "Finding", "Evidence"],
    findings.map(({ severity, title, evidence }) => [severity, title, evidence]),
  );

function renderDiffLine(line: string): ReturnType<typeof html> | string {
  if (line.startsWith("+")) return html`<ins>${line}</ins>`;
  if (line.startsWith("-")) return html`<del>${line}</del>`;
  return `${line}\n`;
}

const renderTaskSection = (
  task: TaskReview,
) => html`<details open><summary>${task.id}: ${task.title} (${task.status})</summary>
${renderProperties({ Verdict: task.verdict, Verification: task.level, Checkpoint: task.judged_checkpoint, Merge: task.merge_commit, Summary: task.summary, Failure: task.label })}
${renderList("Problems", task.problems)}
<h3>Criteria</h3>
${renderTable(
  ["Id", "Criterion", "Status", "Evidence"],
  task.criteria.map(({ id, text, status, evidence }) => [id, text, status, evidence]),
)}
${renderDetails("Agreement", JSON.stringify(task.agreement, null, 2))}${renderDetails("Plan", task.plan)}
${task.commands.length > 0 && html`<h3>Commands</h3>${task.commands.map(renderCommand)}`}
${renderList(
  "Artifacts",
  task.artifacts.map(({ path, digest }) => `${path}, kept as evidence/${digest}`),
)}
${renderList("Risks", task.risks)}${renderFindings(task.findings)}
${renderList(
  "Feedback",
  task.feedback.map(({ outcome, minutes, note }) => `${outcome} after ${minutes} min. ${note ?? ""}`),
)}
${task.changes.length > 0 && html`<h3>Changes</h3>`}
${task.changes.map(({ path, flags, diff }) => html`<details open><summary>${path}${flags.map((flag) => html`<mark>${flag}</mark>`)}</summary><pre>${diff.split("\n").map(renderDiffLine)}</pre></details>`)}
</details>`;

export const renderReviewPage = async (run: Review): Promise<string> =>
  String(
    await html`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Run ${run.id}</title><style>${raw(STYLE)}</style>
<h1>Run ${run.id}</h1>
${renderProperties({
  Status: `${run.status}, ${run.completed} of ${run.total} tasks complete, as of ${run.updated_at}`,
  Reason: run.stop_reason,
  Branch: `${run.branch}, from ${run.base}`,
  Agent: [run.provider, run.model].filter(Boolean).join(", "),
  Usage: `${run.usage.agent_calls} calls; cost ${formatRunCost(run.usage)}`,
})}
<h2>Tasks</h2>
${renderTable(
  ["Id", "Title", "Status", "Blocked", "Next"],
  run.tasks.map((task) => [task.id, task.title, task.status, task.blocked_reason, task.next_action]),
)}
${run.tasks.map(renderTaskSection)}
${run.code_reviews.length > 0 && html`<h2>Code reviews</h2>`}
${run.code_reviews.map(({ commit, verdict, summary, findings }) => html`<h3>${verdict} at ${commit.slice(0, 12)}</h3><p>${summary}</p>${renderFindings(findings)}`)}
${run.baseline && html`<h2>Before any change: ${run.baseline.status}</h2>${run.baseline.commands.map(renderCommand)}`}
</html>
`,
  );
