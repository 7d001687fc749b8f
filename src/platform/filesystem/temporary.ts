/** Temporary file names, and removal of the temporary files of killed writers. */
import fs from "node:fs";
import path from "node:path";
import { customAlphabet } from "nanoid/non-secure";
import { isRunning } from "../pid.ts";
import { listDirectory, removePath } from "./directories.ts";

const TEMPORARY_NAME_PATTERN = /(?:^|\.)[0-9a-z]{16}\.(\d+)\.tmp$/;
/** A PID alone is unreliable: it may have been reused, or belong to a writer in another container. */
const STALE_AFTER_MS = { running: 10 * 60_000, exited: 10_000 };

/** A temporary name must be unique but need not be secret, and loading Web Crypto would add 5 ms to a hook. */
const createTemporaryId = customAlphabet("0123456789abcdefghijklmnopqrstuvwxyz", 16);

export const createTemporaryPath = (directory: string, prefix = ""): string =>
  path.join(directory, `${prefix}${createTemporaryId()}.${process.pid}.tmp`);

export const isTemporaryFile = (name: string): boolean => TEMPORARY_NAME_PATTERN.test(name);

/** If `force` is true, deletes every temporary file in `directory`, including those still being written. */
export function removeStaleTempFiles(directory: string, force = false): void {
  for (const name of listDirectory(directory)) {
    const pid = TEMPORARY_NAME_PATTERN.exec(name)?.[1];
    const stat = pid && fs.statSync(path.join(directory, name), { throwIfNoEntry: false });
    if (!stat) continue;
    const maxAgeMs = STALE_AFTER_MS[isRunning(Number(pid)) ? "running" : "exited"];
    if (force || Date.now() - stat.mtimeMs > maxAgeMs) removePath(path.join(directory, name));
  }
}
