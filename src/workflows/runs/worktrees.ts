/**
 * A run's worktrees, in a sibling directory of the repository. All have a detached HEAD, so they lock
 * no branch, and one that a killed process left incomplete is recreated.
 */
import fs from "node:fs";
import path from "node:path";
import { createDirectory, listDirectory, removePath } from "../../platform/filesystem/index.ts";
import { execGit, queryGit } from "./git.ts";

const READY_SUFFIX = ".ready";

export class Worktrees {
  readonly #repo: string;
  readonly root: string;

  constructor(repo: string, run: string) {
    this.#repo = repo;
    this.root = path.join(path.dirname(repo), `.${path.basename(repo)}-harbor-worktrees`, run);
  }

  getPath(name: string): string {
    return path.join(this.root, name);
  }

  /** Replaces any existing worktree called `name`. */
  async create(name: string, commit: string): Promise<string> {
    const directory = this.getPath(name);
    for (const stalePath of [directory + READY_SUFFIX, directory]) removePath(stalePath);
    createDirectory(this.root);
    await execGit(this.#repo, [
      "worktree",
      "add",
      "--quiet",
      "--force",
      "--force",
      "--detach",
      directory,
      commit,
    ]);
    return directory;
  }

  /** Returns a worktree whose files persist across steps and crashes once `prepare` has completed. */
  async ensurePersistent(
    name: string,
    commit: string,
    prepare: (directory: string) => Promise<void>,
  ): Promise<string> {
    const directory = this.getPath(name);
    // Without the `.git` file, Git would search the ancestor directories for a repository.
    if ([directory + READY_SUFFIX, path.join(directory, ".git")].every((file) => fs.existsSync(file)))
      return directory;
    await prepare(await this.create(name, commit));
    fs.writeFileSync(directory + READY_SUFFIX, "");
    return directory;
  }

  async withTemporary<T>(
    name: string,
    commit: string,
    action: (directory: string) => Promise<T>,
  ): Promise<T> {
    try {
      return await action(await this.create(name, commit));
    } finally {
      await this.remove(name);
    }
  }

  async remove(name: string): Promise<void> {
    const directory = this.getPath(name);
    for (const entry of [directory + READY_SUFFIX, directory]) removePath(entry);
    await queryGit(this.#repo, ["worktree", "remove", "--force", "--force", directory]);
    for (const parent of [this.root, path.dirname(this.root)])
      await fs.promises.rmdir(parent).catch(() => "another worktree is still in it");
  }

  /** Includes worktrees that are on disk and those that are only registered with Git. */
  async listNames(): Promise<string[]> {
    const listed = (await execGit(this.#repo, ["worktree", "list", "--porcelain"]))
      .split("\n")
      .map((line) => path.normalize(line.replace(/^worktree /, "")))
      .flatMap((directory) => (path.dirname(directory) === this.root ? path.basename(directory) : []));
    return [
      ...new Set([...listed, ...listDirectory(this.root).filter((name) => !name.endsWith(READY_SUFFIX))]),
    ];
  }

  /** Removes the lock files of a killed Git process. The caller must hold the run lock. */
  async removeGitLocks(branches: string[]): Promise<void> {
    const commonDirectory = path.resolve(
      this.#repo,
      await execGit(this.#repo, ["rev-parse", "--git-common-dir"]),
    );
    for (const branch of branches) removePath(path.join(commonDirectory, "refs/heads", `${branch}.lock`));
    for (const name of listDirectory(this.root).filter((entry) =>
      fs.existsSync(this.getPath(`${entry}/.git`)),
    )) {
      const gitDirectory = await queryGit(this.getPath(name), ["rev-parse", "--absolute-git-dir"]);
      if (gitDirectory && path.resolve(gitDirectory, "..", "..") === commonDirectory)
        for (const lock of ["index.lock", "HEAD.lock"]) removePath(path.join(gitDirectory, lock));
    }
  }
}
