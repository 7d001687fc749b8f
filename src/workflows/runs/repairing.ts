/** Handles a failed attempt: retries, diagnoses and starts a new session, or blocks the task. */
import type { Task } from "../../../projections/runs/index.ts";
import { requestJson } from "./calls.ts";
import type { Driver } from "./driver.ts";
import { ensureTaskWorktree } from "./implementing.ts";
import { getLastFailure } from "./judging.ts";
import { TaskBlock } from "./pause.ts";
import { buildPrompt } from "./prompts.ts";
import { storeEvidenceJson } from "./record.ts";
import { diagnosisReply, triageReply } from "./replies.ts";

async function diagnoseFailure(driver: Driver, task: Task): Promise<string> {
  const cwd = await ensureTaskWorktree(driver, task);
  const promptParts = {
    Plan: driver.loadText(task.plan),
    "Why the last attempt failed": getLastFailure(driver, task),
  };
  const { role, question } = await requestJson(
    driver,
    { role: "triage", task, cwd, prompt: buildPrompt("triage", task, promptParts) },
    triageReply,
  );
  const prompt = buildPrompt("diagnosis", task, { ...promptParts, [`Your question, as ${role}`]: question });
  return storeEvidenceJson(
    driver.evidence,
    await requestJson(driver, { role: "diagnosis", task, cwd, prompt }, diagnosisReply),
  );
}

export async function requeueTask(driver: Driver, task: Task): Promise<void> {
  const { repeated_failure_limit, max_fix_attempts_before_restart, max_fresh_implementer_generations } =
    driver.config;
  const createBlock = (kind: string, reason: string) =>
    new TaskBlock(
      task.id,
      kind,
      [reason, getLastFailure(driver, task)?.problems[0]].filter(Boolean).join(": "),
    );
  if (task.repeats >= repeated_failure_limit)
    throw createBlock("no_progress", `it failed ${task.repeats} times in the same way on the same files`);
  const isSessionExhausted = task.failures > max_fix_attempts_before_restart;
  if (isSessionExhausted && task.generation >= max_fresh_implementer_generations)
    throw createBlock("qa_generation_limit", `it still fails in session ${task.generation}`);
  await driver.recordEvent("run.task_returned", {
    task: task.id,
    diagnosis: isSessionExhausted ? await diagnoseFailure(driver, task) : undefined,
  });
}
