/** Formats runs for the commands and the dashboard. */
import {
  formatRunCost,
  type Review,
  type RunRow,
  type RunStatus,
  type TaskReview,
} from "../src/workflows/runs/index.ts";
import { formatTable } from "./table.ts";

export const GUIDE = `A run gives the tasks in BACKLOG.md to a coding agent, and merges checked work
into a branch of its own. It never pushes, and changes neither your branch nor your backlog.

  harbor run init        write .manager/config.json and a sample backlog
  harbor run preflight   suggest checks; --run-checks tries the configured ones
  harbor run check       say whether a run can start
  harbor run start       work through the backlog; --detach in the background
  harbor run status      see where the newest run is
  harbor run stop        pause it; "resume" goes on, also after a crash
  harbor run questions   see what it needs to know; "answer" and "retry" unblock a task
  harbor run review      read the evidence; --html writes one page

Only start, resume, doctor and compare --live call a model. A worktree is not a sandbox.
Exit codes: 0 complete, 1 failed, 2 bad usage, 3 paused or blocked.`;

const indentText = (text: string) => text.trimEnd().replace(/^/gm, "    ");
const joinLines = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join("\n");

export const formatUsage = ({ provider, model, usage, call_limit }: RunRow): string =>
  `${[provider, model].filter(Boolean).join(" ")} · ${usage.agent_calls} of ${call_limit ?? "?"} calls · cost ${formatRunCost(usage)}`;

const formatHeader = (run: RunRow) =>
  joinLines(
    `Run ${run.id} is ${run.status}: ${run.completed} of ${run.total} tasks complete`,
    run.stop_reason && `Reason  ${run.stop_reason}`,
    `Branch  ${run.branch}`,
    `Agent   ${formatUsage(run)}`,
  );

export const formatRunStatus = async (run: RunStatus): Promise<string> =>
  `${formatHeader(run)}\n\n${await formatTable(run.tasks, ["id", "title", "status", "blocked_reason", "next_action"])}`;

export const formatCommandRecord = (record: Omit<TaskReview["commands"][number], "purpose">): string =>
  joinLines(
    `$ ${record.command}  (${record.timed_out ? "timed out" : `exit ${record.exit_code}`})`,
    record.output && indentText(record.output),
  );

export const formatEvidence = (task: TaskReview): string =>
  joinLines(
    `${task.id}: ${task.title}`,
    [task.status, task.verdict, task.level, task.judged_checkpoint?.slice(0, 12), task.label]
      .filter(Boolean)
      .join(" · "),
    task.blocked_reason && `Blocked: ${task.blocked_reason}`,
    task.summary,
    ...task.problems.map((problem) => `Problem: ${problem}`),
    ...task.criteria.map(({ id, status, text, evidence }) =>
      joinLines(`${id} ${status}  ${text}`, evidence && indentText(evidence)),
    ),
    ...task.commands.map((record) => `${record.purpose} ${formatCommandRecord(record)}`),
    ...task.artifacts.map(({ path, digest }) => `Artifact: ${path}, kept as evidence/${digest}`),
    ...task.risks.map((risk) => `Risk: ${risk}`),
    ...task.feedback.map(
      ({ outcome, minutes, note }) => `Feedback: ${outcome} after ${minutes} min. ${note ?? ""}`,
    ),
    ...task.changes.map(({ path, flags, diff }) => joinLines([path, ...flags].join("  "), indentText(diff))),
  );

export const formatReview = (run: Review): string =>
  [
    formatHeader(run),
    ...run.tasks.map(formatEvidence),
    ...run.code_reviews.map(({ commit, verdict, summary, findings }) =>
      joinLines(
        `Code review at ${commit.slice(0, 12)}: ${verdict}. ${summary}`,
        ...findings.map(({ severity, title, evidence }) => indentText(`${severity} ${title}: ${evidence}`)),
      ),
    ),
  ].join("\n\n");

export const formatFindings = (checks: { status: string; name: string; detail: string }[]): string =>
  joinLines(...checks.map(({ status, name, detail }) => `${status.padEnd(9)}${name.padEnd(13)}${detail}`));

type Commands = Record<"setup_commands" | "verification_commands", string[]>;

export const formatSuggestions = ({
  configured,
  suggested,
}: Record<"configured" | "suggested", Commands>): string =>
  Object.entries({ Configured: configured, Suggested: suggested })
    .map(([title, commands]) => `${title}: ${JSON.stringify(commands, null, 2)}`)
    .join("\n");
