import type { Task } from "../../../projections/runs/index.ts";
import { requestJson, requestText } from "./calls.ts";
import type { Driver } from "./driver.ts";
import { TaskBlock } from "./pause.ts";
import { buildPrompt, listCriteria } from "./prompts.ts";
import { batchReply, planReviewReply } from "./replies.ts";

/** In the adaptive workflow, a low-risk task with `allowed_paths` and a command for every criterion needs no plan. */
export function canSkipPlan({ config }: Driver, task: Task): boolean {
  const { risk, allowed_paths, acceptance_checks } = task.agreement;
  const isCovered = listCriteria(task).every(({ id }) => acceptance_checks[id]);
  return config.workflow === "adaptive" && risk === "low" && allowed_paths.length > 0 && isCovered;
}

export const needsPlan = (driver: Driver, task: Task): boolean =>
  task.status === "PLANNING" || (task.status === "UNPLANNED" && !canSkipPlan(driver, task));

export async function planTask(driver: Driver, task: Task): Promise<void> {
  if (task.reworks > driver.config.max_plan_reworks)
    throw new TaskBlock(task.id, "plan_rework_limit", `its plan was turned down ${task.reworks} times`);
  const prompt = buildPrompt("planner", task, {
    "The earlier plan": driver.loadText(task.plan),
    "What its reviewer said": driver.loadText(task.plan_feedback),
  });
  const text = await requestText(driver, {
    role: "planner",
    task,
    prompt,
    cwd: await driver.getIntegrationWorktree(),
  });
  await driver.recordEvent("run.task_planned", { task: task.id, plan: driver.evidence.put(text) });
}

/** Selects the `pendingTasks` to plan concurrently. */
export async function selectPlanningBatch(driver: Driver, pendingTasks: Task[]): Promise<Task[]> {
  const { scheduler, max_active_planners: maxPlanners } = driver.config;
  if (scheduler !== "model" || pendingTasks.length <= maxPlanners) return pendingTasks.slice(0, maxPlanners);
  const Tasks = pendingTasks.map(({ id, title, priority }) => ({ id, title, priority }));
  const prompt = buildPrompt("scheduler", undefined, { Tasks, "How many, at most": maxPlanners });
  const selectionSchema = batchReply.refine(({ task_ids }) =>
    task_ids.every((id) => pendingTasks.some((task) => task.id === id)),
  );
  const { task_ids } = await requestJson(
    driver,
    { role: "scheduler", prompt, cwd: await driver.getIntegrationWorktree() },
    selectionSchema,
  );
  return [...new Set(task_ids)].slice(0, maxPlanners).map((id) => driver.getTask(id));
}

/** Deferred until the task is scheduled, so that the plan is reviewed once, against the code that it will change. */
export async function reviewPlan(driver: Driver, task: Task): Promise<void> {
  const prompt = buildPrompt("plan_reviewer", task, {
    Plan: driver.loadText(task.plan) ?? "The plan is lost. Ask for rework.",
  });
  const cwd = await driver.getIntegrationWorktree();
  const { verdict, feedback, material_risks, questions } = await requestJson(
    driver,
    { role: "plan_reviewer", task, prompt, cwd },
    planReviewReply,
  );
  const clarifications = questions.length > 0 ? questions : [feedback];
  await driver.recordEvent("run.task_plan_reviewed", {
    task: task.id,
    verdict,
    commit: driver.tip,
    feedback: driver.evidence.put([feedback, ...material_risks.map((risk) => `Risk: ${risk}`)].join("\n")),
    questions: verdict === "NEEDS_CLARIFICATION" ? clarifications : [],
  });
}
