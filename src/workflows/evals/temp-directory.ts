/**
 * The working directories of a job's trials. Their content is not redacted, so they must not outlive the job. They
 * are under the system temporary directory, because agents read instruction files from ancestor directories.
 */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createRandomId, listDirectory } from "../../platform/filesystem/index.ts";
import { startExitWatchdog } from "../../platform/process/index.ts";

/** Sessions that ran in a directory with this prefix belong to an evaluation, and are never evaluated themselves. */
export const TEMP_DIRECTORY_PREFIX = "harbor-trial-";

/** Sleeps until the trials' programs have been killed, so that they cannot recreate files. */
const CLEANUP_SCRIPT = 'sleep 2; chmod -R u+rwx "$1"; rm -rf "$1"';

/** Restores write permission recursively. Tools such as Go make their caches read-only. */
function makeWritable(directory: string): void {
  if (!fs.lstatSync(directory).isDirectory()) return;
  fs.chmodSync(directory, 0o700);
  for (const name of listDirectory(directory)) makeWritable(path.join(directory, name));
}

async function removeDirectory(directory: string): Promise<void> {
  const removeRecursively = () => fs.promises.rm(directory, { recursive: true, force: true, maxRetries: 2 });
  await removeRecursively()
    .catch(() => {
      makeWritable(directory);
      return removeRecursively();
    })
    // A container may leave files that only root can remove. That must not fail the trial.
    .catch(() => {});
}

export class TempDirectory {
  readonly #root: string;
  readonly #cancelWatchdog: () => void;

  constructor(root: string) {
    this.#root = root;
    this.#cancelWatchdog = startExitWatchdog(CLEANUP_SCRIPT, root);
    try {
      fs.mkdirSync(root, { mode: 0o700 });
    } catch (error) {
      this.#cancelWatchdog();
      throw error;
    }
  }

  static generateRootPath(): string {
    return path.join(fs.realpathSync.native(os.tmpdir()), TEMP_DIRECTORY_PREFIX + createRandomId());
  }

  /** Removes a directory left by power loss. Ignores a `root` whose name lacks `TEMP_DIRECTORY_PREFIX`. */
  static async removeStale(root: string): Promise<void> {
    if (path.basename(root).startsWith(TEMP_DIRECTORY_PREFIX)) await removeDirectory(root);
  }

  /** Runs `action` in a new empty subdirectory, and removes it afterwards. */
  async withSubdirectory<T>(action: (directory: string) => Promise<T>): Promise<T> {
    const directory = fs.mkdtempSync(this.#root + path.sep);
    try {
      return await action(directory);
    } finally {
      await removeDirectory(directory);
    }
  }

  async close(): Promise<void> {
    await removeDirectory(this.#root);
    this.#cancelWatchdog();
  }
}
