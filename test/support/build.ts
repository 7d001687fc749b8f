import { execFileSync } from "node:child_process";

/** Builds `dist/` before the suite: tests run the built CLI, and the library spawns built child processes. */
export default function buildDist() {
  execFileSync(process.execPath, ["build.mjs"], { stdio: "inherit" });
}
