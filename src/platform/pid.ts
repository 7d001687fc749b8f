/** Process lookups by id. Hooks load this file, so it imports only `node:fs`. */
import fs from "node:fs";

export interface ProcStat {
  state: string;
  parentPid: number;
  /** In clock ticks since boot. */
  startTime: string;
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    // EPERM means that the process exists and belongs to another user.
    return error instanceof Error && "code" in error && error.code === "EPERM";
  }
}

/** Parses `/proc/<pid>/stat` (Linux only). Throws if the process does not exist. */
export function readProcStat(pid: number): ProcStat {
  const stat = fs.readFileSync(`/proc/${pid}/stat`, "utf8");
  // The command name before these fields may contain spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { state: fields[0] ?? "", parentPid: Number(fields[1]), startTime: fields[19] ?? "" };
}
