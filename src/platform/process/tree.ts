import type { ChildProcess } from "node:child_process";
import os from "node:os";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { spawn, spawnSync } from "cross-spawn";
import { startExitWatchdog } from "./watchdog.ts";

export interface ExitStatus {
  /** By shell convention: 128 plus the signal number if terminated by a signal, 127 if the spawn failed. */
  code: number;
  /** A verb phrase for messages, such as "exited with code 1". */
  description: string;
}

const GRACE_PERIOD_MS = 1000;
const IS_WINDOWS = process.platform === "win32";
const KILL_GROUP_SCRIPT = 'kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

/** A child process and its descendants. All are killed on `stop`, or when the child or this process exits. */
export class ProcessTree {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves when the child has exited and its descendants have been killed. */
  readonly exited: Promise<ExitStatus>;
  readonly #child: ChildProcess;

  constructor(command: string, args: string[], options: { cwd?: string; env: NodeJS.ProcessEnv }) {
    // A detached child leads a process group, so one signal reaches all its descendants.
    const child = spawn(command, args, {
      ...options,
      stdio: "pipe",
      detached: !IS_WINDOWS,
      windowsHide: true,
    });
    if (!child.stdin || !child.stdout || !child.stderr)
      throw new Error(`Cannot create stdio pipes for ${command}`);
    this.#child = child;
    [this.stdin, this.stdout, this.stderr] = [child.stdin.on("error", () => {}), child.stdout, child.stderr];
    const cancelWatchdog =
      child.pid === undefined ? undefined : startExitWatchdog(KILL_GROUP_SCRIPT, String(child.pid));
    this.exited = new Promise<ExitStatus>((resolve) => {
      child.on("error", (error: NodeJS.ErrnoException) =>
        resolve({
          code: 127,
          description: `could not start (${error.code === "ENOENT" ? "no such program" : error.message})`,
        }),
      );
      child.on("exit", (code, signal) =>
        resolve(
          signal
            ? { code: 128 + os.constants.signals[signal], description: `was ended by ${signal}` }
            : { code: code ?? 1, description: `exited with code ${code}` },
        ),
      );
    }).finally(() => {
      this.#sendSignal("SIGKILL");
      cancelWatchdog?.();
    });
  }

  /** Closes stdin, sends SIGTERM after `timeoutMs`, then sends SIGKILL after `GRACE_PERIOD_MS`. */
  async stop(timeoutMs = GRACE_PERIOD_MS): Promise<ExitStatus> {
    const waitForExit = (ms: number) => Promise.race([this.exited, sleep(ms, undefined, { ref: false })]);
    this.stdin.end();
    if (!(await waitForExit(timeoutMs))) this.#sendSignal("SIGTERM");
    if (!(await waitForExit(GRACE_PERIOD_MS))) this.#sendSignal("SIGKILL");
    return this.exited;
  }

  #sendSignal(signal: NodeJS.Signals): void {
    const { pid, exitCode } = this.#child;
    if (pid === undefined) return;
    try {
      if (!IS_WINDOWS) process.kill(-pid, signal);
      else if (exitCode === null)
        spawnSync("taskkill", ["/pid", String(pid), "/T", "/F"], { windowsHide: true });
    } catch {
      // The process group has already exited.
    }
  }
}
