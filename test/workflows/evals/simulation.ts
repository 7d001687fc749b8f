/** Synthetic job results for gate tests. */
import { policyFile } from "../../../schemas/eval-files.ts";
import { evaluateGate } from "../../../src/workflows/evals/gate/gate.ts";

function createTrialResult(value) {
  if (typeof value === "string") return { outcome: value, metrics: {} };
  return { outcome: "scored", metrics: typeof value === "number" ? { reward: value } : value };
}

/** `tasks` lists each task's repeats. A repeat is a reward, a metrics object, or the outcome of an unscored trial. */
export function createJobResults(digest, tasks, overrides = {}) {
  const trials = tasks.flatMap((repeats, task) =>
    [repeats].flat().map((value) => ({ task: `t${task}`, ...createTrialResult(value) })),
  );
  const sampleScores = {
    id: digest,
    kind: "tasks",
    status: "completed",
    repeats: 1,
    candidate: { id: "c", digest },
  };
  return { job: { ...sampleScores, tasks: tasks.map((_, task) => `t${task}`), ...overrides }, trials };
}

export const decideGate = (baselineScores, candidateScores, policy = {}, overrides = {}) =>
  evaluateGate(
    createJobResults("old", baselineScores),
    createJobResults("new", candidateScores, overrides),
    policyFile.parse(policy),
  );

const SCORES = {
  binary: (skill, nextRandom) => Number(nextRandom() < skill),
  continuous: (skill, nextRandom) => skill + nextRandom() - 0.5,
};

/** Returns the fraction of comparisons that promote a candidate better by `edge`, on tasks of mixed difficulty. */
export function measurePromotionRate({ tasks, repeats, scores, edge, rounds }) {
  let state = 20_260_105;
  const nextRandom = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  let promoted = 0;
  for (let round = 0; round < rounds; round++) {
    const skills = Array.from({ length: tasks }, () => 0.2 + 0.5 * nextRandom());
    const sampleScores = (gain) =>
      skills.map((skill) => Array.from({ length: repeats }, () => SCORES[scores](skill + gain, nextRandom)));
    if (decideGate(sampleScores(0), sampleScores(edge)).decision === "PROMOTE") promoted++;
  }
  return promoted / rounds;
}
