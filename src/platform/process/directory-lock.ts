/**
 * An exclusive inter-process lock on a directory. Lock files are numbered and never deleted. The highest
 * number is current, and processes compete for the next only after its holder has released it or exited.
 */
import fs from "node:fs";
import path from "node:path";
import {
  createFileExclusively,
  createRandomId,
  ignoreMissingFile,
  listDirectory,
  PRIVATE_FILE_MODE,
} from "../filesystem/index.ts";
import { getProcessStartTime } from "./start-time.ts";

const readLockFile = (file: string) => ignoreMissingFile(() => fs.readFileSync(file, "utf8")) ?? "";

/** Returns the number of acquisitions so far, and the PID of the running process that holds the lock, if any. */
export function readLockState(directory: string): { count: number; holder?: number } {
  const names = listDirectory(directory);
  const count = Math.max(0, ...names.map((name) => Number(/^claim-(\d+)$/.exec(name)?.[1] ?? 0)));
  if (count === 0 || names.includes(`claim-${count}.released`)) return { count };
  const [pid, startTime] = readLockFile(path.join(directory, `claim-${count}`)).split("\n");
  return startTime && getProcessStartTime(Number(pid)) === startTime
    ? { count, holder: Number(pid) }
    : { count };
}

/** `directory` must exist, and `action` may delete it. Throws `createLockedError(pid)` if the lock is held. */
export async function withDirectoryLock<T>(
  directory: string,
  createLockedError: (holder: number) => Error,
  action: () => Promise<T>,
): Promise<T> {
  const lockContents = [process.pid, getProcessStartTime(process.pid), createRandomId()].join("\n");
  for (;;) {
    const { count, holder } = readLockState(directory);
    if (holder) throw createLockedError(holder);
    const name = `claim-${count + 1}`;
    createFileExclusively(directory, name, Buffer.from(lockContents));
    if (readLockFile(path.join(directory, name)) !== lockContents) continue;
    try {
      return await action();
    } finally {
      ignoreMissingFile(() =>
        fs.writeFileSync(path.join(directory, `${name}.released`), "", { mode: PRIVATE_FILE_MODE }),
      );
    }
  }
}
