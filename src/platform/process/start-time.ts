import { spawnSync } from "node:child_process";
import { readProcStat } from "../pid.ts";

/** Returns the start time, which detects PID reuse (a constant on Windows), or undefined if `pid` has exited. */
export function getProcessStartTime(pid: number): string | undefined {
  try {
    if (process.platform === "linux") {
      const { state, startTime } = readProcStat(pid);
      return state === "Z" ? undefined : startTime;
    }
    if (process.platform === "win32") return process.kill(pid, 0) && "alive";
    const { stdout } = spawnSync("/bin/ps", ["-p", String(pid), "-o", "stat=", "-o", "lstart="], {
      encoding: "utf8",
      env: { LC_ALL: "C", TZ: "UTC" },
    });
    return /^\s*[^Z\s]\S*\s+(.*\S)/.exec(stdout)?.[1];
  } catch {
    return undefined;
  }
}
