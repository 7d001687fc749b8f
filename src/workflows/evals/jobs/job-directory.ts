/** A job's directory under `evals/`: its plan, marker files and process lock. It contains no trial text. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../../../schemas/envelope.ts";
import {
  createDirectory,
  ignoreMissingFile,
  listDirectory,
  PRIVATE_FILE_MODE,
  removePath,
  writeFileAtomically,
} from "../../../platform/filesystem/index.ts";
import { readLockState, withDirectoryLock } from "../../../platform/process/index.ts";
import { type RequestCounter, requestSchema } from "../job.ts";
import { tryParseJson } from "../json.ts";
import { TempDirectory } from "../temp-directory.ts";

const planFile = z.object({ request: requestSchema, digest: z.string(), expires_at: z.number().optional() });

export type SavedPlan = z.infer<typeof planFile>;

type MarkerName = "approved" | "stop";

const PLAN_FILE = "plan.json";
const REQUESTS_FILE = "requests";
const TEMP_PATH_FILE = "scratch";
const STOP_POLL_MS = 250;

export class JobDirectory {
  readonly #jobId: string;
  readonly #directory: string;

  constructor(home: string, job: string) {
    this.#jobId = job;
    this.#directory = path.join(home, "evals", job);
  }

  /** Removes expired previews that never started, and the temporary directories of jobs whose process died. */
  static async removeExpiredJobs(
    home: string,
    now: number,
    isStarted: (job: string) => boolean,
  ): Promise<void> {
    for (const job of listDirectory(path.join(home, "evals"))) {
      const jobDirectory = new JobDirectory(home, job);
      if (isStarted(job)) await jobDirectory.removeStaleTempDirectory();
      else if (now > (jobDirectory.readPlan()?.expires_at ?? now)) await jobDirectory.removeFiles();
    }
  }

  readPlan(): SavedPlan | undefined {
    return this.hasFile(PLAN_FILE)
      ? planFile.safeParse(tryParseJson(this.#readFile(PLAN_FILE))).data
      : undefined;
  }

  savePlan(plan: SavedPlan): void {
    createDirectory(this.#directory);
    writeFileAtomically(this.#directory, PLAN_FILE, Buffer.from(JSON.stringify(plan)));
  }

  hasFile(name: MarkerName | typeof PLAN_FILE): boolean {
    return fs.existsSync(path.join(this.#directory, name));
  }

  writeMarker(name: MarkerName): void {
    createDirectory(this.#directory);
    writeFileAtomically(this.#directory, name, Buffer.alloc(0));
  }

  /** Counts the job's model requests, stored as one byte per request. */
  get requestCounter(): RequestCounter {
    return {
      getCount: () => this.#readFile(REQUESTS_FILE).length,
      increment: () =>
        fs.appendFileSync(path.join(this.#directory, REQUESTS_FILE), ".", { mode: PRIVATE_FILE_MODE }),
    };
  }

  /** The number of times that a process has acquired the job's lock. */
  get lockCount(): number {
    return readLockState(this.#directory).count;
  }

  get isLocked(): boolean {
    return readLockState(this.#directory).holder !== undefined;
  }

  /** Runs `action` under the job's lock, or throws `conflict` if it is held. `stopSignal` aborts on a "stop" marker. */
  withJobLock(action: (stopSignal: AbortSignal) => Promise<void>): Promise<void> {
    const createConflictError = (holder: number) =>
      new HarborError("conflict", `${this.#jobId} is already running in process ${holder}`);
    return withDirectoryLock(this.#directory, createConflictError, () => {
      const stopController = new AbortController();
      const poll = setInterval(() => this.hasFile("stop") && stopController.abort(), STOP_POLL_MS);
      return action(stopController.signal).finally(() => clearInterval(poll));
    });
  }

  /** Requires the job's lock. Records the path before creating the directory, so cleanup can always find it. */
  async openTempDirectory(): Promise<TempDirectory> {
    await TempDirectory.removeStale(this.#readFile(TEMP_PATH_FILE));
    const root = TempDirectory.generateRootPath();
    writeFileAtomically(this.#directory, TEMP_PATH_FILE, Buffer.from(root));
    return new TempDirectory(root);
  }

  /** Removes the temporary directory unless a running process holds the job's lock. */
  async removeStaleTempDirectory(): Promise<void> {
    // Read before checking the lock: afterwards, the path could belong to a process that has just resumed the job.
    const root = this.#readFile(TEMP_PATH_FILE);
    if (!this.isLocked) await TempDirectory.removeStale(root);
  }

  async removeFiles(): Promise<void> {
    await TempDirectory.removeStale(this.#readFile(TEMP_PATH_FILE));
    removePath(this.#directory);
  }

  #readFile(name: string): string {
    return ignoreMissingFile(() => fs.readFileSync(path.join(this.#directory, name), "utf8")) ?? "";
  }
}
