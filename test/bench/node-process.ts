import { execFileSync, spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import type { ProcessOptions } from "./temp-directory.ts";

export interface Timed<Value> {
  ms: number;
  value: Value;
}

/** Runs Node with `args` until it exits, and returns the duration and stdout. */
export function runNode(args: string[], { cwd, env }: ProcessOptions): Timed<string> {
  const startTime = performance.now();
  const child = spawnSync(process.execPath, args, {
    cwd,
    env,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  const ms = performance.now() - startTime;
  if (child.status !== 0) {
    const exitReason = child.error?.message ?? child.signal ?? `exit code ${child.status}`;
    const output = `${child.stdout}${child.stderr}`.slice(-2000);
    throw new Error(`node ${args.join(" ")} failed (${exitReason})\n${output}`);
  }
  return { ms, value: child.stdout };
}

export function getResidentMegabytes(pid: number | null | undefined): number {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024;
}

export interface Service extends Disposable {
  pid: number | undefined;
  /** The first line of stdout, parsed as JSON. */
  readyMessage: unknown;
}

/** Starts a server and waits for its first line of JSON, which signals readiness. */
export async function startNode(args: string[], { cwd, env }: ProcessOptions): Promise<Service> {
  const child = spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  for await (const line of createInterface(child.stdout))
    return {
      pid: child.pid,
      readyMessage: JSON.parse(line),
      [Symbol.dispose]: () => void child.kill("SIGKILL"),
    };
  throw new Error(`node ${args.join(" ")} exited before it was ready`);
}
