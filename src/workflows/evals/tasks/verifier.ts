/** Runs a task's `tests/test.sh`. The result is the reward file that it writes, not its exit code. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { COMPLETION, metricName, REWARD } from "../../../../schemas/eval-files.ts";
import { quoteValue, readText } from "../../../platform/text/index.ts";
import { tryParseJson } from "../json.ts";
import { describeProcessFailure } from "../programs.ts";
import type { TrialResult } from "../verdict.ts";
import type { Task } from "./dataset.ts";
import type { TrialEnvironment } from "./execution-environment.ts";

export const VERIFIER_SCRIPT = "tests/test.sh";
const MAX_REWARD_BYTES = 16 << 10;

const metricsSchema = z
  .record(metricName, z.number("must be a number"), "must map names such as accuracy to numbers")
  .refine((values) => Object.keys(values).length > 0, "has no metric")
  .refine((values) => !(COMPLETION in values), `has ${COMPLETION}, which is the name of a built-in metric`);

/** Returns the metrics, or a string that describes why the reward file is invalid. */
async function readReward(directory: string): Promise<Record<string, number> | string> {
  const name = ["reward.json", "reward.txt"].find((fileName) =>
    fs.lstatSync(path.join(directory, fileName), { throwIfNoEntry: false })?.isFile(),
  );
  if (!name) return "wrote neither reward.json nor reward.txt";
  let text: string;
  try {
    text = await readText(fs.createReadStream(path.join(directory, name)), name, MAX_REWARD_BYTES);
  } catch (error) {
    return `wrote an unreadable reward file: ${error instanceof Error ? error.message : error}`;
  }
  if (name === "reward.json") {
    const value = tryParseJson(text);
    if (value === undefined) return "wrote a reward.json that is not JSON";
    const { data, error } = metricsSchema.safeParse(value);
    const { path: [key] = [], message } = error?.issues[0] ?? {};
    return (
      data ??
      `wrote a reward.json that ${key === undefined ? "" : `fails at ${quoteValue(String(key))}: it `}${message}`
    );
  }
  const reward = text.trim() ? Number(text) : Number.NaN;
  return Number.isFinite(reward) ? { [REWARD]: reward } : "wrote a reward.txt that is not one number";
}

export async function runVerifier(
  task: Task,
  trialEnvironment: TrialEnvironment,
  directory: string,
  env: Record<string, string>,
): Promise<TrialResult> {
  const script = (await task.files.readText(VERIFIER_SCRIPT)) ?? "";
  const [shebangProgram = "sh", ...args] = /^#!(.+)/.exec(script)?.[1]?.trim().split(/\s+/) ?? [];
  // Windows has no /bin, but the interpreter may be on PATH.
  const interpreter = process.platform === "win32" ? path.posix.basename(shebangProgram) : shebangProgram;
  const timeoutMs = task.settings.verifier.timeout_sec * 1000;
  const processResult = await trialEnvironment.run(
    [interpreter, ...args, `${trialEnvironment.root}/${VERIFIER_SCRIPT}`],
    { env, timeoutMs },
  );
  const log = processResult.stdout + processResult.stderr;
  if (processResult.terminationReason)
    return {
      outcome: "evaluator_failed",
      problem: `${VERIFIER_SCRIPT} ${describeProcessFailure(processResult)}`,
      log,
    };
  const reward = await readReward(path.join(directory, "logs", "verifier"));
  return typeof reward === "string"
    ? { outcome: "no_reward", problem: `${VERIFIER_SCRIPT} ${processResult.description} and ${reward}`, log }
    : { outcome: "scored", metrics: reward, log };
}
