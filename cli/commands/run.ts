import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import type * as z from "zod";
import { HarborError } from "../../schemas/envelope.ts";
import { type Operation, type Progress, parseInput } from "../../src/core/operation/index.ts";
import * as runs from "../../src/workflows/runs/index.ts";
import { type Command, createCommand } from "../command.ts";
import { createInterruptSignal } from "../interrupt.ts";
import { printDiagnostic } from "../output.ts";
import {
  formatCommandRecord,
  formatFindings,
  formatReview,
  formatRunStatus,
  formatSuggestions,
  GUIDE,
} from "../run-text.ts";
import { createInterruptibleRun, requirePassingResult } from "../run-wrappers.ts";
import { formatTable } from "../table.ts";

const stepProgress = {
  onProgress: ({ step, done, total }: Progress) => printDiagnostic(`[${done}/${total}] ${step}`),
};

const createRunCommand = <In extends z.ZodObject>(
  operation: Operation<In, runs.RunStatus, { hint?: string }>,
) =>
  createCommand(operation, {
    run: requirePassingResult(
      createInterruptibleRun(operation, stepProgress),
      ({ status }) => status === "complete" || status === "running",
    ),
    text: ({ data: [run] }) => (run ? formatRunStatus(run) : ""),
  });

const dashboardCommand: Command = {
  operation: {
    description: "Monitor and control runs in a dashboard. Closing it does not stop a run.",
    input: runs.runInput,
  },
  verbDescription: "Have coding agents work through a backlog, checked before anything merges.",
  example: "harbor run",
  async run(input, { caller, format }) {
    const options = parseInput(runs.runInput, input);
    if (!process.stdin.isTTY || !process.stdout.isTTY || format === "json")
      throw new HarborError(
        "invalid_input",
        "The dashboard needs a terminal",
        'Use "harbor run status", or see "harbor run guide".',
      );
    const program = createRequire(import.meta.url).resolve("#dashboard");
    const child = spawn(process.execPath, [program, JSON.stringify({ ...options, role: caller.role })], {
      stdio: "inherit",
    });
    createInterruptSignal().addEventListener("abort", () => child.kill());
    const [code] = await once(child, "exit");
    return code ?? 1;
  },
  text: () => "",
};

const guideCommand: Command = {
  operation: {
    description: "Explain backlog runs in a few lines.",
    input: runs.runInput.pick({ repo: true }),
  },
  example: "harbor run guide",
  run: async () => ({ data: [{ guide: GUIDE }], meta: {}, errors: [] }),
  text: () => GUIDE,
};

const startCommand = createRunCommand(runs.startRun);
const listCommand = createCommand(runs.listRuns, {
  text: ({ data }) =>
    data.length > 0
      ? formatTable(data, ["id", "status", "provider", "completed", "total", "blocked", "stop_reason"])
      : "There are no runs.",
});
const createAlias = (original: Command, name: string, example: string): Command => ({
  ...original,
  example,
  operation: { ...original.operation, description: `Alias of ${name}.` },
});

const formatTasks = ({ data }: { data: { id: string; status: string; next_action: string }[] }) =>
  data
    .map(({ id, status, next_action }) => `${id} is ${status}.${next_action && ` Next: ${next_action}.`}`)
    .join("\n");

export const commands = {
  run: dashboardCommand,
  "run init": createCommand(runs.initializeRunFiles, {
    text: ({ data }) => data.map(({ file, created }) => `${created ? "Wrote" : "Kept"} ${file}`).join("\n"),
  }),
  "run validate": createCommand(runs.validateBacklog, {
    text: ({ data }) =>
      formatTable(
        data.map((task) => ({ ...task, criteria: task.criteria.length })),
        ["id", "title", "priority", "status", "criteria", "waiting_on"],
      ),
  }),
  "run check": createCommand(runs.checkRunReadiness, {
    text: ({ data: [row] }) => formatFindings(row?.checks ?? []),
  }),
  "run doctor": createCommand(runs.checkRunAgent, {
    run: createInterruptibleRun(runs.checkRunAgent),
    text: ({ data: [row] }) => `The backlog is valid; the ${row?.provider} agent responded.`,
  }),
  "run preflight": createCommand(runs.runPreflight, {
    run: createInterruptibleRun(runs.runPreflight),
    text({ data: [row] }) {
      if (!row) return "";
      return row.result
        ? [...row.result.commands.map(formatCommandRecord), row.result.status].join("\n")
        : formatSuggestions(row);
    },
  }),
  "run contract": createCommand(runs.saveTaskAgreement, {
    text: ({ data: [row] }) => `Saved the agreement for ${row?.task} in ${row?.file}.`,
  }),
  "run start": startCommand,
  "run resume": createRunCommand(runs.resumeRun),
  "run stop": createCommand(runs.stopRun, {
    text: ({ data: [run] }) => `Run ${run?.id} is ${run?.status}.`,
  }),
  "run retry": createCommand(runs.retryTask, { text: formatTasks }),
  "run list": listCommand,
  "run status": createCommand(runs.getRunStatus, {
    text: ({ data: [run] }) => (run ? formatRunStatus(run) : ""),
  }),
  "run report": createCommand(runs.getRunReport, {
    text: ({ data: [run], meta }) => (meta.file ? `Wrote ${meta.file}` : JSON.stringify(run, null, 2)),
  }),
  "run review": createCommand(runs.reviewRun, {
    text({ data: [run], meta }) {
      if (meta.file) return `Wrote ${meta.file}`;
      return run ? formatReview(run) : "";
    },
  }),
  "run questions": createCommand(runs.listRunQuestions, {
    text: ({ data }) =>
      data.map(({ task, question, text }) => `${task} ${question}: ${text}`).join("\n") ||
      "No question is open.",
  }),
  "run answer": createCommand(runs.answerTaskQuestion, {
    text: formatTasks,
  }),
  "run feedback": createCommand(runs.recordTaskFeedback, {
    text: ({ data: [task] }) => `Recorded your verdict on ${task?.id}.`,
  }),
  "run cleanup": createCommand(runs.removeRunWorktrees, {
    text: ({ data }) =>
      data.map(({ removed }) => `Removed ${removed}`).join("\n") || "The run has no worktrees.",
  }),
  "run compare": createCommand(runs.compareRunModes, {
    run: createInterruptibleRun(runs.compareRunModes, stepProgress),
    text: ({ data }) => formatTable(data),
  }),
  "run tui": { ...dashboardCommand, example: "harbor run tui" },
  "run guide": guideCommand,
  "run manage": createAlias(startCommand, "start", "harbor run manage"),
  "run runs": createAlias(listCommand, "list", "harbor run runs"),
};
