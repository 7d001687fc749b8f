/** Converts a trial into a regression task or a note. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { slug } from "../../../schemas/eval-files.ts";
import { name } from "../../../schemas/fields.ts";
import { type Context, defineOperation, parseInput } from "../../core/operation/index.ts";
import { rememberNote } from "../../memory/notes/index.ts";
import { dataset, dir, jobId, resolveEvalPath, trialNumber } from "./fields.ts";
import { readJobResults, readTrialEvidence, requireTrial } from "./jobs/index.ts";

const trialFields = { job: jobId.describe("The job"), trial: trialNumber.describe("The trial's number") };

async function readTrialFindings(id: string, selectedTrial: number, context: Context) {
  const results = await readJobResults(id, context);
  const trial = requireTrial(results, selectedTrial);
  const evidence = readTrialEvidence(context.home, trial);
  if (!evidence)
    throw new HarborError("not_found", `The evidence of trial ${selectedTrial} was changed or deleted`);
  const unmetCriteria = evidence.criteria?.filter(({ score }) => score !== null && score < 1) ?? [];
  return { job: results.job, trial, evidence, unmetCriteria };
}

export const draftRegressionTask = defineOperation({
  description: "Draft a regression task from a trial: its request and criteria, never its answer.",
  input: z.strictObject({
    ...trialFields,
    name: slug.optional().describe("The new task's name"),
    dir,
    dataset,
  }),
  library: "evalRegress",
  cli: {
    path: "eval regress",
    section: "Worklog",
    arguments: "<job> <trial>",
    example: "harbor eval regress job_4k2x9q7w1m3b 2 --name flaky-login",
  },
  async run(input, context) {
    const { trial, evidence, unmetCriteria } = await readTrialFindings(input.job, input.trial, context);
    if (!evidence.instruction)
      throw new HarborError("refused", `Trial ${input.trial} has no recorded instruction`);
    const task = input.name ?? trial.task;
    const directory = path.join(resolveEvalPath(context, input.dir, "dataset", input.dataset), task);
    if (fs.existsSync(directory))
      throw new HarborError("conflict", `${directory} already exists`, "Set name to a different task name.");
    const criteria = JSON.stringify(unmetCriteria.map(({ id }) => id));
    fs.mkdirSync(directory, { recursive: true });
    fs.writeFileSync(path.join(directory, "instruction.md"), `${evidence.instruction}\n`);
    fs.writeFileSync(
      path.join(directory, "task.toml"),
      `[metadata]\nsource = "${input.job}/${trial.trial}"\ncriteria = ${criteria}\n`,
    );
    const hint = 'Read the draft, add its starting files and tests, and then run "harbor eval snapshot".';
    return { data: [{ task, path: directory }], meta: { hint } };
  },
});

export const saveTrialNote = defineOperation({
  description: "Save a trial's unmet criteria as a note, which syncs like any other note.",
  input: z.strictObject({ ...trialFields, topic: name.default("evaluation").describe("The note's topic") }),
  library: "evalNote",
  cli: {
    path: "eval note",
    section: "Worklog",
    arguments: "<job> <trial>",
    example: "harbor eval note job_4k2x9q7w1m3b 2",
  },
  async run(input, context) {
    const { job, trial, evidence, unmetCriteria } = await readTrialFindings(input.job, input.trial, context);
    const lines = unmetCriteria.map((finding) =>
      `${finding.id} (${finding.score}): ${finding.reason} ${finding.recommendation ?? ""}`.trim(),
    );
    if (evidence.problem) lines.push(evidence.problem);
    if (lines.length === 0) throw new HarborError("not_found", `Trial ${trial.trial} has no finding to save`);
    const text = [
      `An evaluator's finding on ${trial.task} (${job.id}, trial ${trial.trial}):`,
      ...lines,
    ].join("\n");
    return rememberNote.run(parseInput(rememberNote.input, { topic: input.topic, note: text }), context);
  },
});
