import type { Run } from "../../../projections/runs/index.ts";
import type { RunConfig } from "../../../schemas/run-config.ts";
import { Context, toProblem } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { Driver } from "./driver.ts";
import { buildPushGuardEnv } from "./git.ts";
import { withRunLock } from "./lock.ts";
import { processBacklog } from "./loop.ts";
import { Pause } from "./pause.ts";
import { requireRun } from "./record.ts";

/** Returns the `Pause` or error to record when `error` ends the execution of a run. */
async function resolvePauseCause(driver: Driver, error: unknown): Promise<unknown> {
  // Ctrl-C also terminates Git, so after an abort `error` is only a side effect.
  const cause = driver.context.caller.signal?.aborted ? Pause.createInterrupted() : error;
  if (!(cause instanceof Pause)) return cause;
  // The user may merge the integration branch as it is, so an external commit overrides other pause reasons.
  try {
    await driver.requireExpectedTip();
  } catch (tipError) {
    if (tipError instanceof Pause) return tipError;
  }
  return cause;
}

/** Calls `action` while holding the run lock. Unless the process is killed, a failure is recorded as `run.paused`. */
export function executeRun(
  { id, repo, provider }: Run,
  config: RunConfig,
  callerContext: Context,
  action = processBacklog,
): Promise<Run> {
  const { resources, caller, role, log } = callerContext;
  // Notes and features are attributed to the run, not to the session that started it.
  const runCaller = {
    ...caller,
    workingDirectory: repo,
    session: id,
    author: provider,
    model: config.model ?? undefined,
  };
  const context = new Context(resources, runCaller, role);
  return withRunLock(log.home, id, async () => {
    const redactor = await createRedactor(context);
    const driver = new Driver(
      await requireRun(id, context),
      config,
      await buildPushGuardEnv(repo),
      context,
      redactor,
    );
    try {
      await context.runAfterEffect(async () => {
        driver.run = await requireRun(id, context);
        if (driver.run.status === "complete") return;
        await driver.recordEvent("run.claimed", { model: config.model, call_limit: config.max_agent_calls });
        await driver.recoverRepository();
        await action(driver);
      });
    } catch (error) {
      const cause = await resolvePauseCause(driver, error);
      const isPause = cause instanceof Pause;
      const reason = isPause ? cause.message : toProblem(cause, log.home).message;
      await driver.recordEvent("run.paused", {
        kind: isPause ? cause.kind : "error",
        reason,
        moved_to: isPause ? cause.movedTo : undefined,
      });
      if (!isPause) throw cause;
    } finally {
      for (const name of await driver.worktrees.listNames())
        if (!name.startsWith("task-")) await driver.worktrees.remove(name);
    }
    return driver.run;
  });
}
