/** Lists ancestor processes. A client is an ancestor of all its hooks, servers and shells. */
import fs from "node:fs";
import { readProcStat } from "../../platform/pid.ts";

export interface Ancestor {
  /** The PID and the start time, because PIDs are reused. */
  key: string;
  /** True for a process that only launches another command, such as `sh -c` or `npx`. */
  isWrapper: boolean;
}

interface ProcessInfo {
  parentPid: number;
  startTime: string;
  command: string;
}

const MAX_ANCESTORS = 32;
const WRAPPER_PATTERN =
  /^(?:\S*\/)?(?:(?:ba|da|z|k|a|fi)?sh (?:(?:-\S+ )*-\w*c\w* |.*harbor\.sh )|np[mx] |timeout )/;

/** On other platforms, listing ancestors requires a child process. */
export const IS_ANCESTOR_LOOKUP_FAST = process.platform === "linux";

function readProcessInfo(pid: number): ProcessInfo | undefined {
  try {
    const { parentPid, startTime } = readProcStat(pid);
    const command = fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
    return { parentPid, startTime, command };
  } catch {
    return undefined;
  }
}

function createPsLookup(): (pid: number) => ProcessInfo | undefined {
  const columns = ["pid=", "ppid=", "lstart=", "args="].flatMap((column) => ["-o", column]);
  const { stdout } = process.getBuiltinModule("node:child_process").spawnSync("/bin/ps", ["-A", ...columns], {
    encoding: "utf8",
    env: { LC_ALL: "C", TZ: "UTC" },
    timeout: 1000,
    maxBuffer: 64 << 20,
  });
  return (pid) => {
    const row = new RegExp(`^ *${pid} +(\\d+) +(.+? \\d{4}) +(.*)`, "m").exec(stdout ?? "");
    const [, parent, startTime = "", command = ""] = row ?? [];
    return row ? { parentPid: Number(parent), startTime: startTime.replace(/\W/g, ""), command } : undefined;
  };
}

/** Returns the ancestors, nearest first. Returns none on Windows, where the lookup exceeds a hook's time budget. */
export function listAncestors(platform = process.platform): Ancestor[] {
  if (platform === "win32") return [];
  const lookUpProcess = platform === "linux" ? readProcessInfo : createPsLookup();
  const ancestors: Ancestor[] = [];
  // PID 1 is an ancestor of every process, so it identifies nothing.
  for (let pid = process.ppid; pid > 1 && ancestors.length < MAX_ANCESTORS;) {
    const processInfo = lookUpProcess(pid);
    if (!processInfo) break;
    ancestors.push({
      key: `${pid}-${processInfo.startTime}`,
      isWrapper: WRAPPER_PATTERN.test(processInfo.command),
    });
    pid = processInfo.parentPid;
  }
  return ancestors;
}

/** Returns the leading wrapper processes, followed by the first ancestor that is not a wrapper. */
export function takeUntilClient(ancestors: Ancestor[]): Ancestor[] {
  const clientIndex = ancestors.findIndex(({ isWrapper }) => !isWrapper);
  return clientIndex < 0 ? ancestors : ancestors.slice(0, clientIndex + 1);
}
