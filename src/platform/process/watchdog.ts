import { spawn } from "node:child_process";

/**
 * Runs the shell `script`, with `argument` as $1, when this process exits, even by SIGKILL: the shell waits
 * for its stdin pipe to close. Returns a function that cancels the watchdog. Does nothing on Windows.
 */
export function startExitWatchdog(script: string, argument: string): () => void {
  if (process.platform === "win32") return () => {};
  const shell = spawn("/bin/sh", ["-c", `read -r _; ${script}`, "harbor-watchdog", argument], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    env: { PATH: ["/usr/bin:/bin", process.env.PATH].filter(Boolean).join(":") },
  }).on("error", () => {});
  return () => void shell.kill("SIGKILL");
}
