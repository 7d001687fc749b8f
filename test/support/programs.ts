import { execFileSync } from "node:child_process";

/**
 * For `describe.skipIf`: prints a warning and returns true if `location` of the program `name` is falsy.
 * Under CI=true it throws instead.
 */
export function isMissing(name, location) {
  if (location) return false;
  if (process.env.CI === "true") throw new Error(`${name} is not installed; .ci/run installs it`);
  console.warn(`Skipping the tests that need ${name}, which is not installed.`);
  return true;
}

/** Returns false for a zombie, which `ps` lists until its parent reaps it. */
export const isRunning = (pid) =>
  new RegExp(`^ *${pid} +[^Z ]`, "m").test(
    execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" }),
  );
