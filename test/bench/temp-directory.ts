import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PidFile } from "../../src/platform/filesystem/index.ts";

const TMPFS = 0x01021994;

/** The working directory and environment of a process under test. */
export interface ProcessOptions {
  cwd: string;
  env: Record<string, string>;
}

export interface TempDirectory {
  /** True on tmpfs, where fsync is a no-op and durable writes measure too fast. */
  isTmpfs: boolean;
  resolvePath(name: string): string;
  /** Creates an empty user home directory. The returned `cwd` is a Git repository. */
  createUserHome(): ProcessOptions & { home: string };
  remove(): Promise<void>;
}

/** Inherits only PATH, so that no process under test reads the user's data or settings. */
function buildEnvironment(home: string): Record<string, string> {
  return { PATH: process.env.PATH ?? "", HOME: home, USERPROFILE: home };
}

function createRepository(cwd: string, home: string): void {
  mkdirSync(cwd);
  const runGit = (...args: string[]) =>
    execFileSync("git", args, { cwd, env: buildEnvironment(home), stdio: "pipe" });
  runGit("init", "--initial-branch=main");
  runGit("config", "user.name", "Bench");
  runGit("config", "user.email", "bench@example.com");
  runGit("remote", "add", "origin", "https://example.com/acme/shop.git");
  runGit("commit", "--allow-empty", "--message=Start");
}

export async function waitForMaintenance(harborHome: string): Promise<void> {
  while (new PidFile(harborHome, "upkeep").isProcessRunning()) await sleep(200);
}

export function createTempDirectory(): TempDirectory {
  const root = mkdtempSync(join(tmpdir(), "harbor-bench-run-"));
  const cwd = join(root, "project");
  createRepository(cwd, root);
  const homes: string[] = [];
  return {
    isTmpfs: statfsSync(root).type === TMPFS,
    resolvePath: (name) => join(root, name),
    createUserHome() {
      const home = mkdtempSync(join(root, "home-"));
      homes.push(home);
      return { home, cwd, env: buildEnvironment(home) };
    },
    async remove() {
      // A maintenance process may still be writing files, and would also skew the next section's timings.
      for (const home of homes) await waitForMaintenance(join(home, ".harbor"));
      rmSync(root, { recursive: true, force: true, maxRetries: 10, retryDelay: 200 });
    },
  };
}
