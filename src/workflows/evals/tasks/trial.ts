/** Runs one task, from an empty directory to a verdict. */
import fs from "node:fs";
import path from "node:path";
import { listDirectory, removePath } from "../../../platform/filesystem/index.ts";
import type { Scrubber } from "../../../platform/redaction/index.ts";
import type { DirectorySnapshot } from "../directory-snapshot.ts";
import type { JobContext } from "../job.ts";
import type { TrialResult } from "../verdict.ts";
import type { Task } from "./dataset.ts";
import { type Evaluator, evaluateSubmission } from "./evaluator.ts";
import type { ExecutionEnvironment, TrialEnvironment } from "./execution-environment.ts";

const TRIAL_DIRECTORIES = ["home", "tests", "logs/agent", "logs/verifier", "logs/artifacts"];
const DEPENDENCIES = ["node_modules", ".venv"];

export interface TrialOptions {
  executionEnvironment: ExecutionEnvironment;
  /** If undefined, the answer stays unscored. */
  evaluator: Evaluator | undefined;
  scrub: Scrubber;
  jobContext: JobContext;
}

/** Writes `files` to `target`. Installed dependencies are too large to snapshot: they are linked, and the lock file identifies them. */
export function stageProgram(files: DirectorySnapshot, target: string): void {
  files.writeFiles(target);
  for (const name of DEPENDENCIES) {
    const installed = path.join(files.directory, name);
    if (fs.existsSync(installed)) fs.symlinkSync(installed, path.join(target, name), "junction");
  }
}

/** Empties `directory` in place, because a container has it mounted. Recreates it if a link has replaced it. */
function emptyDirectory(directory: string): void {
  if (!fs.lstatSync(directory, { throwIfNoEntry: false })?.isDirectory()) removePath(directory);
  for (const name of listDirectory(directory)) removePath(path.join(directory, name));
  fs.mkdirSync(directory, { recursive: true });
}

export function runTrial(
  task: Task,
  { executionEnvironment, evaluator, scrub, jobContext }: TrialOptions,
  produceAnswer: (trialEnvironment: TrialEnvironment, directory: string) => Promise<TrialResult>,
): Promise<TrialResult> {
  return jobContext.tempDirectory.withSubdirectory(async (directory) => {
    const resolvePath = (name: string) => path.join(directory, name);
    for (const name of TRIAL_DIRECTORIES) fs.mkdirSync(resolvePath(name), { recursive: true });
    const trialEnvironment = await executionEnvironment.open(task, directory, jobContext);
    try {
      const answer = { instruction: task.instruction, ...(await produceAnswer(trialEnvironment, directory)) };
      const { outcome, output = "" } = answer;
      if (outcome !== "unscored" || !evaluator) return answer;
      // Stage the tests only after the candidate has finished, and delete any reward file that it wrote.
      if (!fs.lstatSync(resolvePath("logs"), { throwIfNoEntry: false })?.isDirectory())
        removePath(resolvePath("logs"));
      for (const name of ["tests", "evaluator", "logs/verifier", "logs/agent"])
        emptyDirectory(resolvePath(name));
      task.files.getSubdirectory("tests").writeFiles(resolvePath("tests"));
      stageProgram(evaluator.files, resolvePath("evaluator"));
      fs.writeFileSync(resolvePath("logs/agent/output.txt"), output, { flag: "wx" });
      const verdict = await evaluateSubmission(evaluator, {
        task,
        output,
        trialEnvironment,
        directory,
        scrub,
        jobContext,
      });
      return { ...answer, ...verdict, log: [answer.log, verdict.log].filter(Boolean).join("\n") };
    } finally {
      await trialEnvironment.close();
    }
  });
}
