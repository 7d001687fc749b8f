/** The run lock, which ensures that at most one process executes a run. */
import path from "node:path";
import { HarborError } from "../../../schemas/envelope.ts";
import { createDirectory } from "../../platform/filesystem/index.ts";
import { readLockState, withDirectoryLock } from "../../platform/process/index.ts";

export const getRunDirectory = (home: string, run: string): string => path.join(home, "runs", run);

/** Returns the PID of the running process that holds the run lock, if any. */
export const getRunLockHolder = (home: string, run: string): number | undefined =>
  readLockState(getRunDirectory(home, run)).holder;

export const createRunLockedError = (run: string, holder: number) =>
  new HarborError(
    "conflict",
    `Run ${run} is locked by process ${holder}`,
    `"harbor run stop --run ${run}" pauses it.`,
  );

export function withRunLock<T>(home: string, run: string, action: () => Promise<T>): Promise<T> {
  createDirectory(getRunDirectory(home, run));
  return withDirectoryLock(getRunDirectory(home, run), (holder) => createRunLockedError(run, holder), action);
}
