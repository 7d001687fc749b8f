/**
 * The loop is stateless. Each step is selected from the run's state, is idempotent, and ends by
 * recording an event, so resuming a run restarts the same loop.
 */
import { hash } from "node:crypto";
import { getTaskBlock, isMerged, type Run, type Task } from "../../../projections/runs/index.ts";
import { PRIORITIES } from "../../../schemas/runs.ts";
import { formatCount, truncateText } from "../../platform/text/index.ts";
import { listMissingRequirements } from "./checks.ts";
import { reviewMergedTasks } from "./code-review.ts";
import type { Driver } from "./driver.ts";
import { beginTask, implementTask } from "./implementing.ts";
import { judgeTask } from "./judging.ts";
import { mergeTask } from "./merging.ts";
import { Pause, TaskBlock } from "./pause.ts";
import { needsPlan, planTask, reviewPlan, selectPlanningBatch } from "./planning.ts";
import { storeEvidenceJson } from "./record.ts";
import { requeueTask } from "./repairing.ts";

/** Runs the checks before any model call, because a pre-existing failure would be attributed to every task. */
async function checkBaseline(driver: Driver): Promise<void> {
  const { config, run } = driver;
  const missing = listMissingRequirements(config);
  if (missing.length > 0) throw new Pause("environment", missing.join("; "));
  const commands = JSON.stringify([config.setup_commands, config.verification_commands]);
  const settings = hash("sha256", commands, "hex").slice(0, 16);
  if (run.baseline?.settings === settings && ["PASS", "UNVERIFIED"].includes(run.baseline.status)) return;
  const checkResult = await driver.worktrees.withTemporary("baseline", driver.tip, (cwd) =>
    driver.checks.runAll(cwd),
  );
  const { status, problem = "" } = checkResult;
  await driver.recordEvent("run.baseline_checked", {
    status,
    settings,
    evidence: storeEvidenceJson(driver.evidence, checkResult),
  });
  if (status === "ENVIRONMENT_BLOCKED") throw new Pause("environment", problem);
  if (status === "FAIL" && !config.allow_failing_baseline)
    throw new Pause(
      "baseline",
      `the checks fail before any change (allow_failing_baseline accepts that): ${problem}`,
    );
}

/** Lists the unblocked tasks: started ones first, then by priority and id. Unmerged fix tasks exclude all others. */
function listRunnableTasks(run: Run): Task[] {
  const unmergedTasks = run.tasks.filter((task) => !isMerged(task));
  const fixes = unmergedTasks.filter(({ is_fix }) => is_fix);
  const getRank = (task: Task) => (task.base ? -1 : PRIORITIES.indexOf(task.priority));
  return (fixes.length > 0 ? fixes : unmergedTasks)
    .filter((task) => !getTaskBlock(run, task))
    .sort((a, b) => getRank(a) - getRank(b) || a.id.localeCompare(b.id, "en", { numeric: true }));
}

function selectStep(driver: Driver, task: Task): typeof beginTask | undefined {
  if (getTaskBlock(driver.run, task) || needsPlan(driver, task)) return undefined;
  const isApproved = task.is_fix || task.approved_on === driver.tip;
  return {
    UNPLANNED: beginTask,
    PLANNING: undefined,
    PLAN_REVIEW: reviewPlan,
    READY: isApproved ? beginTask : reviewPlan,
    IMPLEMENTING: implementTask,
    QA: judgeTask,
    QA_FAIL: requeueTask,
    QA_PASSED: mergeTask,
    CODE_REVIEW: undefined,
    COMPLETE: undefined,
  }[task.status];
}

/** Executes the steps of task `id` until it is merged, is blocked or needs a plan. */
async function advanceTask(driver: Driver, id: string): Promise<void> {
  const { failed_reviews } = driver.run;
  if (driver.getTask(id).is_fix && failed_reviews > 1 + driver.config.max_code_review_fix_attempts)
    throw new TaskBlock(id, "code_review_limit", `the code has failed its review ${failed_reviews} times`);
  for (
    let step = selectStep(driver, driver.getTask(id));
    step;
    step = selectStep(driver, driver.getTask(id))
  ) {
    await step(driver, driver.getTask(id));
    await driver.pollRequests();
  }
}

/** Awaits all `promises` before rethrowing a `Pause`, so that no billed reply is lost. */
async function awaitTaskSteps(driver: Driver, promises: Promise<void>[]): Promise<void> {
  const errors = (await Promise.allSettled(promises)).flatMap((result) =>
    result.status === "rejected" ? [result.reason] : [],
  );
  for (const { task, kind, message } of errors.filter((error) => error instanceof TaskBlock))
    await driver.recordEvent("run.task_blocked", { task, kind, reason: message });
  for (const error of errors) if (!(error instanceof TaskBlock)) throw error;
}

/** Returns false if no task or review was runnable. */
async function runCycle(driver: Driver): Promise<boolean> {
  const { run, config } = driver;
  const queue = listRunnableTasks(run);
  const unreviewed = run.tasks.filter(({ status }) => status === "CODE_REVIEW");
  const canReview = unreviewed.length > 0 && !run.tasks.some((task) => task.is_fix && !isMerged(task));
  const isDue = run.failed_reviews > 0 || unreviewed.length >= config.qa_passes_per_code_review;
  // With `scheduler: "model"`, tasks that the model selected precede those that it skipped.
  const next = (config.scheduler === "model" && queue.find((task) => !needsPlan(driver, task))) || queue[0];
  if (canReview && (isDue || (!next && config.final_code_review)))
    await reviewMergedTasks(driver, unreviewed);
  else if (canReview && !next)
    await driver.recordEvent("run.code_reviewed", { commit: driver.tip, verdict: "SKIPPED" });
  else if (!next) return false;
  else if (!needsPlan(driver, next)) await awaitTaskSteps(driver, [advanceTask(driver, next.id)]);
  else {
    const batch = await selectPlanningBatch(
      driver,
      queue.filter((task) => needsPlan(driver, task)),
    );
    await awaitTaskSteps(
      driver,
      batch.map((task) => planTask(driver, task)),
    );
  }
  return true;
}

/** Returns when the run is complete, and throws a `Pause` otherwise. */
export async function processBacklog(driver: Driver): Promise<void> {
  await checkBaseline(driver);
  for (let cycles = 1; ; cycles++) {
    await driver.pollRequests();
    if (!(await runCycle(driver))) break;
    if (cycles >= driver.config.max_manager_cycles && listRunnableTasks(driver.run).length > 0)
      throw new Pause(
        "cycle_limit",
        `it has had the ${formatCount(cycles, "cycle")} that max_manager_cycles allows`,
      );
  }
  const blocks = driver.run.tasks.flatMap((task) => {
    const block = getTaskBlock(driver.run, task);
    return block ? `${task.id} (${block.kind})` : [];
  });
  if (blocks.length > 0)
    throw new Pause("blocked", `no task can go on: ${truncateText(blocks.join(", "), 500)}`);
  await driver.requireExpectedTip();
  await driver.recordEvent("run.completed", {});
}
