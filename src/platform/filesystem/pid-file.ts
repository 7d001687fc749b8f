import fs from "node:fs";
import path from "node:path";
import { isRunning } from "../pid.ts";
import { removePath } from "./directories.ts";
import { ignoreMissingFile } from "./errors.ts";
import { replaceFile } from "./files.ts";

/** An advisory lock on a job. A stale or missing file only causes the job to be delayed or repeated. */
export class PidFile {
  readonly directory: string;
  readonly #staleAfterMs: number;
  readonly #file: string;

  constructor(directory: string, job: string, staleAfterMs: number = 10 * 60_000) {
    this.#staleAfterMs = staleAfterMs;
    this.directory = directory;
    this.#file = path.join(directory, `${job}.pid`);
  }

  isProcessRunning(): boolean {
    const holder = ignoreMissingFile(() => ({
      pid: Number(fs.readFileSync(this.#file, "utf8")),
      modifiedAt: fs.statSync(this.#file).mtimeMs,
    }));
    if (!holder?.pid || holder.pid === process.pid || Date.now() - holder.modifiedAt > this.#staleAfterMs)
      return false;
    return isRunning(holder.pid);
  }

  writePid(pid: number): void {
    if (fs.existsSync(this.directory))
      replaceFile(this.directory, path.basename(this.#file), Buffer.from(String(pid)));
  }

  release(): void {
    removePath(this.#file);
  }
}
