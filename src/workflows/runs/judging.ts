/** Decides whether a checkpoint may be merged. Deterministic checks run first, and no model can override them. */
import { hash } from "node:crypto";
import type { Task } from "../../../projections/runs/index.ts";
import { requestJson } from "./calls.ts";
import { type Change, listChanges } from "./changes.ts";
import { type CheckResult, type CommandRecord, formatCommandFailure, hasFailed } from "./checks.ts";
import { listBlockingIssues, reviewCode } from "./code-review.ts";
import type { Driver } from "./driver.ts";
import { execGit, listDirtyPaths } from "./git.ts";
import { Pause } from "./pause.ts";
import { canSkipPlan } from "./planning.ts";
import { buildPrompt, listCriteria } from "./prompts.ts";
import { loadEvidenceJson, storeEvidenceJson } from "./record.ts";
import { type Acceptance, acceptanceReply, type CodeReview } from "./replies.ts";

/** The verdict and evidence for one checkpoint. */
export interface Judgement {
  verdict: "PASS" | "FAIL" | "UNVERIFIED";
  problems: string[];
  label?: "also_failed_on_baseline" | "new_failure_or_environment_change";
  commands: (CommandRecord & { purpose: string })[];
  artifacts: CheckResult["artifacts"];
  acceptance?: Acceptance;
  code_review?: CodeReview;
  changes: Change[];
}

/** Summarizes the task's last failed judgement for the implementer and diagnosis prompts. */
export function getLastFailure({ evidence }: Driver, { judged }: Task) {
  const last =
    judged?.verdict === "PASS" ? undefined : loadEvidenceJson<Judgement>(evidence, judged?.evidence);
  return (
    last && {
      problems: last.problems,
      label: last.label,
      failed: last.commands.filter(hasFailed),
      acceptance: last.acceptance,
    }
  );
}

const listFlaggedPaths = (changes: Change[], pattern: RegExp) =>
  changes.filter(({ flags }) => flags.some((flag) => pattern.test(flag))).map(({ path }) => path);

function listRuleViolations(task: Task, changes: Change[]): string[] {
  return Object.entries({
    "Protected paths were changed, and have been put back": task.undone,
    "These are outside allowed_paths": listFlaggedPaths(changes, /^outside_declared_scope/),
    "Conflict markers are left in": listFlaggedPaths(changes, /^conflict_markers/),
  }).flatMap(([rule, paths]) => (paths.length > 0 ? `${rule}: ${paths.join(", ")}` : []));
}

/** Pauses if the environment is also blocked at `base`. Otherwise the task's changes caused the failure. */
async function requireEnvironment(driver: Driver, base: string): Promise<void> {
  const { status, problem = "" } = await driver.worktrees.withTemporary("baseline", base, (cwd) =>
    driver.checks.runAll(cwd),
  );
  if (status === "ENVIRONMENT_BLOCKED") throw new Pause("environment", problem);
}

async function runCommands(driver: Driver, task: Task, cwd: string, judgement: Judgement): Promise<void> {
  const { status, problem, commands, artifacts } = await driver.checks.runAll(cwd);
  if (status === "ENVIRONMENT_BLOCKED") await requireEnvironment(driver, task.base ?? driver.tip);
  const setupCount = driver.config.setup_commands.length;
  judgement.commands = commands.map((record, index) => ({
    purpose: index < setupCount ? "setup" : "check",
    ...record,
  }));
  judgement.artifacts = artifacts;
  if (problem) {
    const baselineFailure = loadEvidenceJson<CheckResult>(
      driver.evidence,
      driver.run.baseline?.evidence,
    )?.commands.find(hasFailed);
    const isPreexisting = baselineFailure && baselineFailure.command === commands.find(hasFailed)?.command;
    judgement.label = isPreexisting ? "also_failed_on_baseline" : "new_failure_or_environment_change";
    judgement.problems.push(problem);
    return;
  }
  const { acceptance_checks, reproduction_commands: reproduction } = task.agreement;
  for (const [purpose, taskCommands] of Object.entries({ ...acceptance_checks, reproduction })) {
    const records = await driver.checks.runCommands(taskCommands, cwd);
    judgement.commands.push(...records.map((record) => ({ purpose, ...record })));
    judgement.problems.push(
      ...records.filter(hasFailed).map((record) => `${purpose}: ${formatCommandFailure(record)}`),
    );
  }
}

async function runAcceptance(driver: Driver, task: Task, cwd: string, judgement: Judgement): Promise<void> {
  const getWorktreeState = async () =>
    String(
      await Promise.all([
        execGit(cwd, ["diff-index", "--patch", task.checkpoint ?? "HEAD"]),
        listDirtyPaths(cwd),
      ]),
    );
  const initialState = await getWorktreeState();
  const prompt = buildPrompt("acceptance", task, {
    Plan: driver.loadText(task.plan),
    [`Files changed since ${task.base}`]: judgement.changes.map(({ path, flags }) =>
      [path, ...flags].join(" "),
    ),
    "Commands that have passed": judgement.commands,
  });
  const reply = await requestJson(driver, { role: "acceptance", task, prompt, cwd }, acceptanceReply);
  judgement.acceptance = reply;
  judgement.verdict = reply.verdict;
  if (reply.verdict !== "PASS") {
    judgement.problems.push(reply.summary || `The acceptance agent said ${reply.verdict}`, ...reply.failures);
    return;
  }
  for (const { id } of listCriteria(task)) {
    const [result, duplicate] = reply.acceptance.filter(({ criterion_id }) => criterion_id === id);
    if (duplicate || result?.status !== "PASS" || !result.evidence)
      judgement.problems.push(`${id} was not shown to pass, once and with evidence`);
  }
  if ((await getWorktreeState()) !== initialState)
    judgement.problems.push("The acceptance agent changed the files that it judged");
  if (judgement.problems.length > 0) judgement.verdict = "UNVERIFIED";
}

const needsIndividualReview = (driver: Driver, task: Task, changes: Change[]) =>
  task.is_fix ||
  task.agreement.risk === "high" ||
  canSkipPlan(driver, task) ||
  driver.config.qa_passes_per_code_review === 1 ||
  listFlaggedPaths(changes, /_review_required$/).length > 0;

export async function judgeTask(driver: Driver, task: Task): Promise<void> {
  const { repo } = driver.run;
  const { base = driver.tip, checkpoint = base } = task;
  const changes = await listChanges(repo, base, checkpoint, task.agreement.allowed_paths);
  const judgement: Judgement = {
    verdict: "FAIL",
    problems: listRuleViolations(task, changes),
    commands: [],
    artifacts: [],
    changes,
  };
  if (judgement.problems.length === 0)
    await driver.worktrees.withTemporary("checks", checkpoint, async (cwd) => {
      await runCommands(driver, task, cwd, judgement);
      if (judgement.problems.length === 0) await runAcceptance(driver, task, cwd, judgement);
      if (judgement.problems.length > 0 || !needsIndividualReview(driver, task, changes)) return;
      judgement.code_review = await reviewCode(driver, [task], changes, cwd, task);
      judgement.problems.push(...listBlockingIssues(judgement.code_review));
      if (judgement.problems.length > 0) judgement.verdict = "FAIL";
    });
  const outcome = [
    judgement.verdict,
    changes.map(({ diff }) => diff),
    judgement.commands.map(({ exit_code }) => exit_code),
    judgement.acceptance?.acceptance.map(({ status }) => status),
  ];
  await driver.recordEvent("run.task_judged", {
    task: task.id,
    verdict: judgement.verdict,
    evidence: storeEvidenceJson(driver.evidence, {
      ...judgement,
      changes: changes.map((change) => ({ ...change, diff: driver.checks.scrub(change.diff) })),
    }),
    signature: hash("sha256", JSON.stringify(outcome), "hex").slice(0, 16),
    is_reviewed: judgement.code_review !== undefined,
  });
}
