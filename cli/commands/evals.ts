import { createInterface } from "node:readline/promises";
import { type Envelope, HarborError } from "../../schemas/envelope.ts";
import { formatCount } from "../../src/platform/text/index.ts";
import * as evals from "../../src/workflows/evals/index.ts";
import { type CommandContext, createCommand } from "../command.ts";
import {
  formatFigure,
  formatGateReport,
  formatJob,
  formatMetaReport,
  formatPreview,
  formatProposal,
  formatTrial,
  formatTrialTable,
  joinLines,
} from "../eval-text.ts";
import { printDiagnostic } from "../output.ts";
import { createInterruptibleRun, requirePassingResult } from "../run-wrappers.ts";
import { formatTable } from "../table.ts";

const formatRows =
  <Row>(formatRow: (row: Row) => string | Promise<string>) =>
  async ({ data }: Envelope<Row>) =>
    joinLines(await Promise.all(data.map(formatRow)));

const isNotCancelled = ({ status }: evals.JobRow) => status !== "cancelled";

/** There is no flag to skip the prompt, because an agent could pass it. */
async function requireConsent(preview: evals.Preview): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new HarborError(
      "refused",
      "Only a person at a terminal can approve an evaluation",
      `Ask the user to run: harbor eval approve ${preview.token}`,
    );
  printDiagnostic(await formatPreview(preview));
  process.stderr.write("Continue? [y/N] ");
  for await (const answer of createInterface({ input: process.stdin })) {
    process.stdin.unref();
    if (/^y(es)?$/i.test(answer.trim())) return;
    break;
  }
  throw new HarborError("refused", "The evaluation was not approved; nothing was run or sent");
}

/** Prompts for consent to the preview, records the approval and returns its token. */
async function approvePreview(
  previewReply: Envelope<evals.Preview>,
  { call }: CommandContext,
): Promise<string> {
  const [preview] = previewReply.data;
  if (preview) await requireConsent(preview);
  const [problem] = preview
    ? (await call(evals.approveEval, { token: preview.token })).errors
    : previewReply.errors;
  if (problem) throw new HarborError(problem.code, problem.message, problem.hint);
  return preview?.token ?? "";
}

const previewCommand = createCommand(evals.previewEval, {
  run: ({ preview: _, ...input }, { call }) => call(evals.previewEval, input),
  text: formatRows(formatPreview),
});

const showTrialCommand = createCommand(evals.showTrial, { text: formatRows(formatTrial) });

export const commands = {
  "eval sessions": {
    ...createCommand(evals.startEval, {
      verbDescription: "Diagnose past agent sessions, and prove that one change helped.",
      example: "harbor eval sessions --judge codex --since 1w",
      flags: { "--preview": "Stop after the preview" },
      modes: { preview: previewCommand },
      run: async (input, terminal) =>
        terminal.call(evals.startEval, {
          token: await approvePreview(await terminal.call(evals.previewEval, input), terminal),
        }),
      text: formatRows(formatJob),
    }),
    operation: {
      description: "Have a model judge your last sessions, after a preview.",
      input: evals.sessionFields,
    },
  },
  "eval approve": createCommand(evals.approveEval, {
    run: async (input, terminal) => {
      const token = await approvePreview(await terminal.call(evals.reviewEvalPreview, input), terminal);
      return { data: [{ token, approved: true }], meta: {}, errors: [] };
    },
    text: formatRows(
      ({ token }) => `Approved. The agent can start it now, and so can "harbor eval start ${token}".`,
    ),
  }),
  "eval start": createCommand(evals.startEval, {
    text: formatRows(formatJob),
  }),
  "eval init": createCommand(evals.initEval, {
    text: formatRows(({ path, tasks }) => `Wrote an example of ${formatCount(tasks, "task")} to ${path}`),
  }),
  "eval snapshot": createCommand(evals.snapshotEvalDataset, {
    text: formatRows(
      (row) => `${row.dataset_id} version ${row.version}: ${formatCount(row.tasks, "task")}, ${row.digest}`,
    ),
  }),
  "eval doctor": createCommand(evals.diagnoseEval, {
    text: formatRows(({ ready, findings, baselines, cost_bound }) =>
      joinLines(
        findings.map(({ level, code, message }) => `${level} ${code}: ${message}`),
        ready && `Ready: ${cost_bound}.\nBaselines: ${baselines.join(", ") || "none yet"}`,
      ),
    ),
  }),
  "eval quick": createCommand(evals.runQuickEval, {
    run: createInterruptibleRun(evals.runQuickEval),
    text: formatRows(formatJob),
  }),
  "eval run": createCommand(evals.runEval, {
    run: requirePassingResult(createInterruptibleRun(evals.runEval), isNotCancelled),
    text: formatRows(formatJob),
  }),
  "eval list": createCommand(evals.listEvalJobs, {
    text: ({ data }) =>
      data.length > 0
        ? formatTable(
            data.map((job) => ({
              id: job.id,
              kind: job.kind,
              status: job.status,
              name: job.name,
              model: job.candidate?.model,
              scored: job.wiring ? "-" : `${job.outcomes.scored ?? 0}/${job.planned}`,
              reward: formatFigure(job.metrics.reward),
              started_at: job.started_at,
            })),
          )
        : "No jobs found.",
  }),
  "eval show": createCommand(evals.showJob, {
    flags: { "--trial <n>": "Show this trial's evidence" },
    modes: { trial: showTrialCommand },
    text: formatRows(async (job) => joinLines(formatJob(job), await formatTrialTable(job.trials))),
  }),
  "eval compare": createCommand(evals.compareEvalJobs, {
    run: requirePassingResult(
      (input, { call }) => call(evals.compareEvalJobs, input),
      ({ decision }) => decision === "PROMOTE",
    ),
    text: formatRows(formatGateReport),
  }),
  "eval propose": createCommand(evals.proposeEvalChange, {
    text: formatRows(formatProposal),
  }),
  "eval meta": createCommand(evals.runMetaEval, {
    run: requirePassingResult(createInterruptibleRun(evals.runMetaEval), ({ reliable }) => reliable),
    text: formatRows(formatMetaReport),
  }),
  "eval regress": createCommand(evals.draftRegressionTask, {
    text: formatRows(({ path }) => `Drafted ${path}`),
  }),
  "eval note": createCommand(evals.saveTrialNote, {
    text: formatRows(({ id }) => `Saved ${id}`),
  }),
  "eval reference": createCommand(evals.createEvalReference, {
    text: formatRows(({ token }) => token),
  }),
  "eval resolve": createCommand(evals.resolveEvalReference, {
    text: formatRows(async ({ job, trials }) =>
      joinLines(`${job.id}  ${job.kind}`, await formatTrialTable(trials)),
    ),
  }),
  "eval resume": createCommand(evals.resumeEval, {
    run: requirePassingResult(createInterruptibleRun(evals.resumeEval), isNotCancelled),
    text: formatRows(formatJob),
  }),
  "eval cancel": createCommand(evals.cancelEval, {
    text: formatRows(({ id, status }) => `${id} is ${status === "running" ? "stopping" : status}.`),
  }),
  "eval prune": createCommand(evals.pruneEvalEvidence, {
    text: formatRows(({ pruned }) => `Deleted the evidence of ${formatCount(pruned, "trial")}.`),
  }),
};
