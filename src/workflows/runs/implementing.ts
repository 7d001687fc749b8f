/** Produces a checkpoint commit after an approved plan, a failed attempt or a change of the integration branch. */
import fs from "node:fs";
import path from "node:path";
import type { Task } from "../../../projections/runs/index.ts";
import { removePath } from "../../platform/filesystem/index.ts";
import { requestText } from "./calls.ts";
import { createPathMatcher, listChangedPaths } from "./changes.ts";
import { hasFailed } from "./checks.ts";
import { type Driver, getTaskBranch, getTaskWorktreeName } from "./driver.ts";
import { CONFIG_FILE } from "./files.ts";
import { execGit, queryGit, splitNulSeparated } from "./git.ts";
import { getLastFailure } from "./judging.ts";
import { Pause, TaskBlock } from "./pause.ts";
import { buildPrompt } from "./prompts.ts";
import { storeEvidenceJson } from "./record.ts";

export function ensureTaskWorktree(driver: Driver, task: Task): Promise<string> {
  return driver.worktrees.ensurePersistent(
    getTaskWorktreeName(task),
    task.checkpoint ?? task.base ?? driver.tip,
    async (directory) => {
      const { status, problem = "" } = await driver.checks.runAll(directory, []);
      // After a checkpoint, the task's own changes may have broken the setup, and the implementer must fix that.
      if (status === "ENVIRONMENT_BLOCKED" && !task.checkpoint) throw new Pause("environment", problem);
    },
  );
}

async function runReproduction(driver: Driver, task: Task): Promise<string | undefined> {
  const { reproduction_commands: commands } = task.agreement;
  if (commands.length === 0) return undefined;
  const records = await driver.worktrees.withTemporary("checks", driver.tip, async (directory) => {
    const { status, problem = "" } = await driver.checks.runAll(directory, []);
    if (status === "ENVIRONMENT_BLOCKED") throw new Pause("environment", problem);
    return driver.checks.runCommands(commands, directory);
  });
  if (task.needs_reproduction && !records.some(hasFailed))
    throw new TaskBlock(task.id, "not_reproduced", "its reproduction commands pass before any change");
  return storeEvidenceJson(driver.evidence, records);
}

export async function beginTask(driver: Driver, task: Task): Promise<void> {
  await driver.recordEvent("run.task_begun", {
    task: task.id,
    base: driver.tip,
    reproduction: await runReproduction(driver, task),
  });
}

const listProtectedPaths = ({ config, run }: Driver) => [
  path.posix.dirname(CONFIG_FILE),
  config.manager_dir,
  run.backlog_file,
  ...config.protected_paths,
];

async function callImplementer(driver: Driver, task: Task, cwd: string, conflicts: string[]): Promise<void> {
  const prompt = buildPrompt("implementer", task, {
    Plan: driver.loadText(task.plan),
    "What the plan's reviewer said": driver.loadText(task.plan_feedback),
    "Checks that must pass": driver.config.verification_commands.map(driver.checks.scrub),
    "Paths that must not change": listProtectedPaths(driver),
    "A diagnosis of earlier attempts": driver.loadText(task.diagnosis),
    "Why the last attempt failed": getLastFailure(driver, task),
    "Other work was merged in. Resolve the conflicts in these files, keeping what both sides meant":
      conflicts,
  });
  const request = { role: "implementer", task, prompt, cwd } as const;
  try {
    await requestText(driver, { ...request, session: task.session });
  } catch (error) {
    // The prompt is self-contained, so a new session can replace a lost one.
    if (!(error instanceof Pause && error.kind === "agent_no_session")) throw error;
    await requestText(driver, request);
  }
}

/** Resets to `checkpoint`, which makes retries idempotent, and merges `incoming`. Returns the conflicting paths. */
async function mergeIncomingCommit(cwd: string, checkpoint: string, incoming: string): Promise<string[]> {
  await execGit(cwd, ["checkout", "--quiet", "--force", "--detach", checkpoint]);
  await execGit(cwd, ["clean", "--quiet", "--force", "-d"]);
  try {
    await execGit(cwd, ["merge", "--no-commit", "--no-ff", "--no-verify-signatures", incoming]);
    return [];
  } catch (error) {
    const conflicts = splitNulSeparated(await execGit(cwd, ["diff", "--name-only", "-z", "--diff-filter=U"]));
    if (conflicts.length === 0) throw error;
    return conflicts;
  }
}

/**
 * Removes untracked verification artifacts, and nested `.git` directories left by a generator or a
 * clone. Git would commit a nested repository as a gitlink, and its files would be lost.
 */
async function removeUncommittableFiles(driver: Driver, cwd: string): Promise<void> {
  const untracked = splitNulSeparated(
    await execGit(cwd, ["ls-files", "-z", "--others", "--exclude-standard"]),
  );
  const artifacts = driver.config.verification_artifacts.map((file) => path.posix.normalize(file));
  for (const file of untracked) if (artifacts.includes(file)) removePath(path.join(cwd, file));
  const nestedRepositories = untracked
    .filter((entry) => entry.endsWith("/"))
    .map((directory) => path.join(cwd, directory, ".git"))
    .filter((gitDirectory) => fs.lstatSync(gitDirectory, { throwIfNoEntry: false })?.isDirectory());
  for (const gitDirectory of nestedRepositories) removePath(gitDirectory);
  if (nestedRepositories.length > 0) await removeUncommittableFiles(driver, cwd);
}

/** Commits the working tree onto `parents`, so the agent's own commits are ignored and cannot hide a change. */
async function commitFiles(driver: Driver, task: Task, cwd: string, base: string, parents: string[]) {
  await removeUncommittableFiles(driver, cwd);
  await execGit(cwd, ["add", "--all"]);
  let tree = await execGit(cwd, ["write-tree"]);
  const restoredPaths = (await listChangedPaths(cwd, base, tree)).filter(
    createPathMatcher(listProtectedPaths(driver)),
  );
  if (restoredPaths.length > 0) {
    const restore = ["restore", `--source=${base}`, "--staged", "--worktree"];
    await execGit(
      cwd,
      [...restore, "--pathspec-from-file=-", "--pathspec-file-nul"],
      restoredPaths.join("\0"),
    );
    tree = await execGit(cwd, ["write-tree"]);
  }
  const message = `${task.id}: ${task.title}\n\nAttempt ${task.attempts + 1} in run ${driver.run.id}.\n`;
  const commit = await execGit(
    cwd,
    ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])],
    message,
  );
  await execGit(cwd, ["update-ref", "--no-deref", "HEAD", commit]);
  await execGit(cwd, ["update-ref", `refs/heads/${getTaskBranch(driver.run, task)}`, commit]);
  return { commit, undone: restoredPaths };
}

export async function implementTask(driver: Driver, task: Task): Promise<void> {
  const { incoming, base = driver.tip, checkpoint = base } = task;
  const cwd = await ensureTaskWorktree(driver, task);
  const conflicts = incoming ? await mergeIncomingCommit(cwd, checkpoint, incoming) : [];
  const had_conflict = conflicts.length > 0;
  if (had_conflict && task.conflicts > 0)
    throw new TaskBlock(
      task.id,
      "integration_conflict",
      `it conflicts a second time, in ${conflicts.join(", ")}`,
    );
  if (!incoming || had_conflict) await callImplementer(driver, task, cwd, conflicts);
  const committed = await commitFiles(driver, task, cwd, incoming ?? base, [
    checkpoint,
    ...(incoming ? [incoming] : []),
  ]);
  if (incoming) await queryGit(cwd, ["merge", "--quit"]);
  await driver.recordEvent("run.task_checkpointed", {
    task: task.id,
    ...committed,
    base: incoming ?? base,
    had_conflict,
  });
}
