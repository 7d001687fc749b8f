import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";

/** Creates a directory that is removed when the test ends. Its name contains a space, to test path quoting. */
export function createTempDirectory() {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "harbor test-")));
  onTestFinished(() => fs.promises.rm(directory, { recursive: true, force: true, maxRetries: 20 }));
  return directory;
}

/** Returns a home path that does not exist yet, inside a new temporary directory. */
export const createTempHome = () => path.join(createTempDirectory(), "home");

export function writeFile(directory, name, content) {
  const file = path.join(directory, name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
  return file;
}

export const writeJsonLinesFile = (rows) =>
  writeFile(createTempDirectory(), "notes.jsonl", rows.map((row) => `${JSON.stringify(row)}\n`).join(""));

export function listFilesRecursively(directory) {
  if (!fs.existsSync(directory)) return [];
  const entries = fs.readdirSync(directory, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name))
    .sort();
}

export const execGit = (cwd, ...args) =>
  execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();

/** Creates a Git repository with one commit on the branch `main`. */
export function createGitRepository(remote?) {
  const directory = createTempDirectory();
  execGit(directory, "init", "--initial-branch=main");
  execGit(directory, "commit", "--allow-empty", "--message", directory);
  if (remote) execGit(directory, "remote", "add", "origin", remote);
  return directory;
}
