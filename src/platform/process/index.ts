export { readLockState, withDirectoryLock } from "./directory-lock.ts";
export { type ProcessResult, runProcess } from "./run.ts";
export { type ExitStatus, ProcessTree } from "./tree.ts";
export { startExitWatchdog } from "./watchdog.ts";
