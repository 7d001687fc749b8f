/** A job that runs an evaluator on answers with known scores. The labels are never staged. */
import path from "node:path";
import { HarborError } from "../../../../schemas/envelope.ts";
import { type Truth, truthFile } from "../../../../schemas/eval-files.ts";
import type { Log } from "../../../storage/log/index.ts";
import { computeDigest } from "../digest.ts";
import { createInvalidFileError, readYaml } from "../directory-snapshot.ts";
import type { JobRequest, PreparedJob } from "../job.ts";
import { createEvalScrubber } from "../privacy.ts";
import { getProgramVariables, requireInstalled } from "../programs.ts";
import { createBareTask } from "./dataset.ts";
import { buildJudgeTerms, type Evaluator, loadEvaluator } from "./evaluator.ts";
import { hostEnvironment } from "./execution-environment.ts";
import { runTrial } from "./trial.ts";

function requireIndependent({ source, cases }: Truth, file: string, evaluator: Evaluator): void {
  const createRefusal = (message: string) => new HarborError("refused", message);
  if (evaluator.usesTests)
    throw createRefusal("The evaluator has no criteria to compare: it runs each task's tests");
  if (file.startsWith(path.join(evaluator.files.directory, path.sep)))
    throw createRefusal(
      `${file} is inside the evaluator's directory, where the evaluator could read the labels`,
    );
  if (source.model && source.model === evaluator.model)
    throw createRefusal(`${source.model} cannot be scored against its own labels`);
  const expectedLabels = evaluator.criteria
    .map(({ id }) => id)
    .sort()
    .join(", ");
  const mismatchedCase = cases.find(({ labels }) => Object.keys(labels).sort().join(", ") !== expectedLabels);
  if (mismatchedCase)
    throw createInvalidFileError(
      file,
      `the case ${mismatchedCase.id} must have exactly the labels ${expectedLabels}`,
    );
}

export async function prepareCalibration(
  request: JobRequest<"meta">,
  log: Log,
): Promise<PreparedJob & { truth: Truth }> {
  const evaluator = await loadEvaluator(request.evaluator);
  const truth = await readYaml(request.truth, truthFile);
  requireIndependent(truth, request.truth, evaluator);
  requireInstalled(evaluator, "evaluator", evaluator.files);
  const scrub = await createEvalScrubber(log, getProgramVariables(evaluator));
  return {
    truth,
    scrub,
    job: {
      tasks: truth.cases.map(({ id }) => id),
      dataset: { id: truth.id, version: truth.version, digest: computeDigest("truth", truth) },
      evaluator: evaluator.identity,
      environment: hostEnvironment.fingerprint,
    },
    terms: buildJudgeTerms(evaluator, truth.cases.length * request.repeats),
    createWorker: async (jobContext) => ({
      runTrial(index) {
        const { instruction = "", output = "", metadata } = truth.cases[index] ?? {};
        // The case id is replaced, because it often reveals the label.
        const task = createBareTask("case", instruction, metadata);
        return runTrial(
          task,
          { executionEnvironment: hostEnvironment, evaluator, scrub, jobContext },
          async () => ({
            outcome: "unscored",
            output,
          }),
        );
      },
    }),
  };
}
