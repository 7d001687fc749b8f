import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Run, runsView } from "../../../projections/runs/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { Context } from "../../core/operation/index.ts";
import { startBackgroundProcess } from "../../platform/background-process.ts";
import { createDirectory } from "../../platform/filesystem/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { createRunLockedError, getRunDirectory, getRunLockHolder } from "./lock.ts";
import { requireRun } from "./record.ts";

/** Resumes the run in a detached `harbor` process. Returns once that process has recorded `run.claimed`. */
export async function detachRun({ id, repo }: Run, context: Context): Promise<Run> {
  const { home } = context.log;
  const holder = getRunLockHolder(home, id);
  if (holder) throw createRunLockedError(id, holder);
  const countClaimEvents = async () =>
    (await context.read(runsView)).stateMachine.listEntries(id).filter(({ type }) => type === "run.claimed")
      .length;
  const initialClaimCount = await countClaimEvents();
  createDirectory(getRunDirectory(home, id));
  const file = path.join(getRunDirectory(home, id), "driver.log");
  const size = fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  const child = startBackgroundProcess("#harbor", ["run", "resume", "--run-id", id], {
    home,
    cwd: repo,
    outputFile: file,
  });
  for (;;) {
    const hasEnded = child.pid === undefined || child.exitCode !== null || child.signalCode !== null;
    if ((await countClaimEvents()) > initialClaimCount) return requireRun(id, context);
    if (hasEnded)
      throw new HarborError(
        "io_error",
        `The driver of run ${id} did not start: ${truncateText(fs.readFileSync(file).subarray(size).toString(), 500)}`,
      );
    await sleep(50);
  }
}
