/** Starts the package's own programs as processes that outlive the current one. */
import { type ChildProcess, spawn } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { isDebugEnabled, logDebug, logError } from "./debug.ts";
import { type PidFile, PRIVATE_FILE_MODE } from "./filesystem/index.ts";

export interface BackgroundOptions {
  home: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  stdin?: "ignore" | "pipe";
  /** Receives stdout and stderr. Without it, stderr goes to `debug.log` in `home` if debugging is enabled. */
  outputFile?: string;
}

/** `program` is a subpath import of package.json, such as `#sync`. The child's `pid` is undefined on failure. */
export function startBackgroundProcess(
  program: string,
  args: string[],
  { home, cwd = "/", env, stdin = "ignore", outputFile }: BackgroundOptions,
): ChildProcess {
  const entryFile = createRequire(import.meta.url).resolve(program);
  const logFile = outputFile ?? (isDebugEnabled() ? path.join(home, "debug.log") : undefined);
  const stderr = logFile ? fs.openSync(logFile, "a", PRIVATE_FILE_MODE) : "ignore";
  try {
    const child = spawn(process.execPath, [entryFile, ...args], {
      cwd,
      env: { ...process.env, HARBOR_HOME: home, ...env },
      detached: true,
      stdio: [stdin, outputFile ? stderr : "ignore", stderr],
      windowsHide: true,
    });
    child.on("error", (error) => logError(`Starting ${program}`, error)).unref();
    logDebug(`Started ${program} as process ${child.pid}, logging to ${logFile}`);
    return child;
  } finally {
    if (stderr !== "ignore") fs.closeSync(stderr);
  }
}

/** Starts `program` with the directory of `pidFile` as its home and first argument, and records its id there. */
export function startJob(
  pidFile: PidFile,
  program: string,
  args: string[] = [],
  stdin: BackgroundOptions["stdin"] = "ignore",
): ChildProcess {
  const home = pidFile.directory;
  const child = startBackgroundProcess(program, [home, ...args], { home, stdin });
  if (child.pid) pidFile.writePid(child.pid);
  return child;
}
