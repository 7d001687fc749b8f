import path from "node:path";
import { type EvaluatorFile, evaluatorFile } from "../../../../schemas/eval-files.ts";
import type { Identity } from "../../../../schemas/evals.ts";
import type { Scrubber } from "../../../platform/redaction/index.ts";
import { formatCount } from "../../../platform/text/index.ts";
import { DirectorySnapshot } from "../directory-snapshot.ts";
import type { ConsentTerms, JobContext } from "../job.ts";
import { callJudge } from "../judge.ts";
import { truncateMiddle } from "../privacy.ts";
import {
  buildAgent,
  buildArgv,
  describeProcessFailure,
  describeProgram,
  getProgramVariables,
} from "../programs.ts";
import { readVerdict, type TrialResult } from "../verdict.ts";
import type { Task } from "./dataset.ts";
import type { TrialEnvironment } from "./execution-environment.ts";
import { runVerifier, VERIFIER_SCRIPT } from "./verifier.ts";

const MAX_JUDGED_LENGTH = 60_000;

export interface Evaluator extends EvaluatorFile {
  identity: Identity;
  files: DirectorySnapshot;
  /** True if the evaluator has no program and runs each task's tests instead. */
  usesTests: boolean;
}

export async function loadEvaluator(directory: string): Promise<Evaluator> {
  const files = DirectorySnapshot.read(directory);
  const declared = await files.readYaml("evaluator.yaml", evaluatorFile);
  const { id, version, model, criteria } = declared;
  return {
    ...declared,
    files,
    usesTests: criteria.length === 0,
    identity: { id, version, model, digest: files.digest },
  };
}

export const buildJudgeTerms = (evaluator: Evaluator, trialCount: number): ConsentTerms => ({
  judge: evaluator.usesTests ? `each task's ${VERIFIER_SCRIPT}` : describeProgram(evaluator),
  ...(evaluator.kind === "judge"
    ? {
        sends: "Each instruction and answer, redacted, to the judge.",
        cost_bound: `${formatCount(trialCount, "call")} of the judge`,
      }
    : { sends: "Nothing to a judge.", cost_bound: "no call of a judge" }),
});

export interface Submission {
  task: Task;
  output: string;
  trialEnvironment: TrialEnvironment;
  directory: string;
  scrub: Scrubber;
  jobContext: JobContext;
}

/** The evaluator's files must already be staged in the trial's `evaluator` subdirectory. */
export async function evaluateSubmission(evaluator: Evaluator, submission: Submission): Promise<TrialResult> {
  const { task, output, trialEnvironment, directory, scrub, jobContext } = submission;
  const { criteria, files } = evaluator;
  const timeoutMs = evaluator.timeout_sec * 1000;
  const env = getProgramVariables(evaluator);
  if (evaluator.usesTests) return runVerifier(task, trialEnvironment, directory, env);
  if (evaluator.kind === "judge") {
    const parts = Object.entries({
      instruction: task.instruction,
      expected: await task.files.readText("tests/expected.md"),
      output,
    });
    const record = parts.flatMap(([ref, text]) =>
      text === undefined ? [] : { ref, text: truncateMiddle(scrub(text), MAX_JUDGED_LENGTH) },
    );
    const judge = buildAgent(evaluator, files, path.join(directory, "evaluator"));
    return callJudge(judge, {
      criteria,
      record,
      citableRefs: record.map(({ ref }) => ref),
      timeoutMs,
      ...jobContext,
    });
  }
  const input = JSON.stringify({
    task: { id: task.id, instruction: task.instruction, metadata: task.settings.metadata },
    candidate_output: output,
    criteria,
  });
  const processResult = await trialEnvironment.run(
    buildArgv(evaluator, files, `${trialEnvironment.root}/evaluator`),
    {
      env,
      input,
      timeoutMs,
    },
  );
  const failure = describeProcessFailure(processResult);
  return failure
    ? { outcome: "evaluator_failed", problem: `The evaluator ${failure}`, log: processResult.stderr }
    : readVerdict(processResult.stdout, criteria);
}
