/** Evaluations whose programs are shell scripts, which start in a few milliseconds. */
import path from "node:path";
import { expect } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";

const REWARD_THE_ANSWER = 'cp "$HARBOR_AGENT_LOG_DIR/output.txt" "$HARBOR_VERIFIER_LOG_DIR/reward.txt"';

/** Creates an evaluation. Each task's instruction is its name, and its reward is the candidate's output. */
export async function createEvalProject(tasks: string[], files = {}, options = {}) {
  const cwd = createTempDirectory();
  const writeEvalFile = (name, text) => writeFile(path.join(cwd, "evals"), name, text);
  const writeCandidate = (script) => writeEvalFile("candidate/agent.sh", `task=$(cat)\n${script}\n`);
  for (const task of tasks) {
    writeEvalFile(`dataset/${task}/instruction.md`, task);
    writeEvalFile(`dataset/${task}/tests/test.sh`, REWARD_THE_ANSWER);
  }
  writeEvalFile("candidate/candidate.yaml", "id: c\ncommand: sh agent.sh");
  writeEvalFile("evaluator/evaluator.yaml", "id: e\nkind: script");
  writeCandidate("echo 1");
  for (const [name, text] of Object.entries(files)) writeEvalFile(name, text);
  const harbor = await openTestLibrary({ cwd, ...options });
  await expectRows(harbor.evalSnapshot());
  async function runJob(input = {}) {
    const [job] = await expectRows(harbor.evalRun(input));
    expect(job.status).toBe("completed");
    return job;
  }
  const listTrials = async (job) => (await expectRows(harbor.evalShow({ job })))[0].trials;
  const readEvidence = async (job, trial = 1) =>
    (await expectRows(harbor.evalTrial({ job, trial })))[0].evidence;
  return { cwd, harbor, writeEvalFile, writeCandidate, runJob, listTrials, readEvidence };
}

/** In `scores`, a number is a score and a string is an abstention status. */
export const createVerdict = (scores, ref = "output") => ({
  criteria: Object.entries(scores).map(([id, score]) => ({
    id,
    reason: `because of ${id}`,
    recommendation: `fix ${id}`,
    evidence_refs: [ref],
    ...(typeof score === "string" ? { status: score, score: null, evidence_refs: null } : { score }),
  })),
});

export const buildJudgeFile = (program, overrides = {}) =>
  JSON.stringify({
    id: "e",
    kind: "judge",
    command: [program],
    criteria: [{ id: "right", label: "It is right" }],
    ...overrides,
  });
