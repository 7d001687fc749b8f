/**
 * A merge commit has exactly the verified tree, and is applied by one compare-and-swap of the branch ref.
 * A checkpoint that lacks the branch's head commit first merges that commit and is verified again.
 */
import type { Task } from "../../../projections/runs/index.ts";
import { extractJson } from "../agent-cli/index.ts";
import { type Driver, getTaskWorktreeName } from "./driver.ts";
import { execGit, isAncestor, queryGit } from "./git.ts";
import { rememberLessons } from "./memory.ts";
import { Pause } from "./pause.ts";
import { lessonsReply } from "./replies.ts";

/** Returns the merge commit of `checkpoint` that a killed process created but did not record, if any. */
async function findUnrecordedMerge({ run, tip }: Driver, checkpoint: string): Promise<string | undefined> {
  if (!(await isAncestor(run.repo, checkpoint, tip))) return undefined;
  const descendants = await execGit(run.repo, [
    "rev-list",
    "--ancestry-path",
    "--topo-order",
    `${checkpoint}..${tip}`,
  ]);
  return descendants.split("\n").at(-1) || tip;
}

async function commitMerge(driver: Driver, task: Task, checkpoint: string): Promise<string> {
  const { repo, branch, id } = driver.run;
  const ref = `refs/heads/${branch}`;
  if ((await execGit(repo, ["worktree", "list", "--porcelain"])).split("\n").includes(`branch ${ref}`))
    throw new Pause("integration_in_use", `${branch} is checked out, and a merge would change it under you`);
  const message = `Merge ${task.id}: ${task.title}\n\nChecked in run ${id}.\n`;
  const commit = await execGit(
    repo,
    ["commit-tree", `${checkpoint}^{tree}`, "-p", driver.tip, "-p", checkpoint],
    message,
  );
  try {
    await execGit(repo, ["update-ref", ref, commit, driver.tip]);
  } catch (error) {
    if ((await queryGit(repo, ["rev-parse", ref])) === driver.tip) throw error;
    throw new Pause("integration_moved", `something else moved ${branch}; resuming accepts it as it is`);
  }
  driver.tip = commit;
  return commit;
}

const collectLessons = (driver: Driver, task: Task) =>
  driver.run.calls
    .filter((call) => call.task === task.id && call.role === "implementer")
    .flatMap(({ reply }) => extractJson(driver.loadText(reply) ?? "", lessonsReply)?.learned ?? [])
    .filter((lesson) => lesson.trim());

export async function mergeTask(driver: Driver, task: Task): Promise<void> {
  const { checkpoint = "" } = task;
  const commit =
    task.base === driver.tip
      ? await commitMerge(driver, task, checkpoint)
      : await findUnrecordedMerge(driver, checkpoint);
  if (!commit) return driver.recordEvent("run.task_outdated", { task: task.id, incoming: driver.tip });
  await rememberLessons(driver.run, task, collectLessons(driver, task), driver.context);
  if (!driver.config.keep_task_worktrees) await driver.worktrees.remove(getTaskWorktreeName(task));
  await driver.recordEvent("run.task_merged", { task: task.id, commit });
}
