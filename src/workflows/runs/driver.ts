/** State shared by the steps of a run while one process holds the run lock. */
import { findTask, type Run, type Task } from "../../../projections/runs/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { DataOf } from "../../../schemas/event.ts";
import type { RunConfig } from "../../../schemas/run-config.ts";
import type { RunEvents } from "../../../schemas/runs.ts";
import type { Context } from "../../core/operation/index.ts";
import type { Redactor } from "../../platform/redaction/index.ts";
import { EvidenceStore } from "../../storage/results/index.ts";
import { Checks } from "./checks.ts";
import { execGit, resolveCommit } from "./git.ts";
import { syncTaskFeature } from "./memory.ts";
import { Pause } from "./pause.ts";
import { loadEvidenceText, recordRunEvent, requireRun } from "./record.ts";
import { describeRunEvent, getRunProgress } from "./rows.ts";
import { Worktrees } from "./worktrees.ts";

/** Escapes a task `id` for a branch name: Git forbids some dot positions, and Windows reserves device names. */
const escapeRefComponent = (id: string) =>
  id.replace(/\.(?=\.|$|lock$)/g, "+").replace(/^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i, "$1+");

export const getTaskBranch = (run: Run, task: Task): string =>
  `${run.task_branch_prefix}/${run.id}/${escapeRefComponent(task.id)}`;

export const getTaskWorktreeName = (task: Task): string => `task-${task.id.replaceAll(".", "+")}`;

export class Driver {
  run: Run;
  readonly config: RunConfig;
  readonly pushGuardEnv: Record<string, string>;
  readonly context: Context;
  readonly evidence: EvidenceStore;
  readonly worktrees: Worktrees;
  readonly checks: Checks;
  /** The head commit of the integration branch. While the run lock is held, only a merge may change it. */
  tip: string;
  #integrationWorktree: { commit: string; directory: Promise<string> } | undefined;

  constructor(
    run: Run,
    config: RunConfig,
    pushGuardEnv: Record<string, string>,
    context: Context,
    redactor: Redactor,
  ) {
    this.run = run;
    this.config = config;
    this.pushGuardEnv = pushGuardEnv;
    this.context = context;
    this.evidence = new EvidenceStore(context.log.home, redactor);
    this.worktrees = new Worktrees(run.repo, run.id);
    this.checks = new Checks(config, this.evidence, pushGuardEnv, context.caller.signal);
    this.tip = run.base;
  }

  /** Recovers from the repository state that an earlier process left. */
  async recoverRepository(): Promise<void> {
    const { repo, branch, base, tasks } = this.run;
    await this.worktrees.removeGitLocks([branch, ...tasks.map((task) => getTaskBranch(this.run, task))]);
    const tip = await resolveCommit(repo, `refs/heads/${branch}`);
    const merged = tasks.filter(({ merge }) => merge);
    if (tip) this.tip = tip;
    else if (merged.length === 0) await execGit(repo, ["update-ref", `refs/heads/${branch}`, base, ""]);
    else
      throw new Pause("integration_moved", `the branch ${branch} is gone; make it again at its last merge`);
    for (const task of tasks) await syncTaskFeature(this.run, task, this.context);
    await this.requireExpectedTip();
  }

  /** Pauses once on a commit that the run did not create, because an agent with a shell can also move the branch. */
  async requireExpectedTip(): Promise<void> {
    const { repo, branch, tasks, tip: expectedTip, moved_to } = this.run;
    const tip = await resolveCommit(repo, `refs/heads/${branch}`);
    if (!tip || tip === expectedTip || tip === moved_to) return;
    // The process may have been killed after a merge but before recording its event.
    const parents = await execGit(repo, ["rev-parse", `${tip}^@`]);
    if (tasks.some((task) => task.status === "QA_PASSED" && parents === `${task.base}\n${task.checkpoint}`))
      return;
    throw new Pause(
      "integration_moved",
      `something else moved ${branch} to ${tip.slice(0, 12)}, which is unchecked; "git branch -f ${branch} ${expectedTip.slice(0, 12)}" undoes that, or else resuming accepts it`,
      tip,
    );
  }

  getTask(id: string): Task {
    const task = findTask(this.run, id);
    if (task) return task;
    throw new HarborError("internal", `Task ${id} not found in run ${this.run.id}`);
  }

  loadText(digest: string | undefined): string | undefined {
    return loadEvidenceText(this.evidence, digest);
  }

  async recordEvent<Type extends keyof RunEvents>(
    type: Type,
    input: Omit<DataOf<RunEvents[Type]>, "run">,
  ): Promise<void> {
    const data = { ...input, run: this.run.id } as DataOf<RunEvents[Type]>;
    await this.context.withLock(`${this.run.id} driver`, async () => {
      const previousRun = this.run;
      this.run = await recordRunEvent(type, data, this.context);
      for (const [index, task] of this.run.tasks.entries()) {
        const previousTask = previousRun.tasks[index];
        if (task.status !== previousTask?.status || task.blocked?.kind !== previousTask.blocked?.kind)
          await syncTaskFeature(this.run, task, this.context);
      }
    });
    const step = describeRunEvent({ type, data });
    if (step) this.context.caller.onProgress?.({ step, ...getRunProgress(this.run) });
  }

  /** Reloads the run to see events of other processes, such as answers. Pauses on an abort or a stop request. */
  async pollRequests(): Promise<void> {
    if (this.context.caller.signal?.aborted) throw Pause.createInterrupted();
    await this.context.withLock(`${this.run.id} driver`, async () => {
      this.run = await requireRun(this.run.id, this.context);
    });
    if (this.run.is_stop_requested) throw new Pause("stopped", "a stop was requested");
  }

  /** Returns the path of a worktree at `tip`, shared by read-only agents. */
  getIntegrationWorktree(): Promise<string> {
    const commit = this.tip;
    if (this.#integrationWorktree?.commit !== commit)
      this.#integrationWorktree = { commit, directory: this.worktrees.create("integration", commit) };
    return this.#integrationWorktree.directory;
  }
}
