import fs from "node:fs";
import path from "node:path";
import { computeOwnerKey } from "../text/index.ts";
import { queryGit } from "./git.ts";
import { type RemoteNames, resolveRemote } from "./resolve-remote.ts";

export interface Workspace {
  /** The normalized remote, else `commit:<root commit>`, else `path:<directory>`. Undefined outside a repository. */
  project?: string;
  /** The root directory of the working tree. */
  root?: string;
  branch?: string | undefined;
  commit?: string | undefined;
  /** Lists the project's aliases, such as its names before it had a remote. `withRootCommit` is slow. */
  getFormerNames?(withRootCommit: boolean): Promise<string[]>;
  remote?: RemoteNames | undefined;
  /** Identifies the local repository, across its work trees and whatever its remote. */
  repositoryId?: string;
  /** For a submodule, the workspace of its superproject. */
  parent?: Workspace | undefined;
  /** An error message, set if a repository exists but Git cannot read it. */
  problem?: string;
}

interface CacheEntry {
  workspace: Workspace;
  /** The files whose modification invalidates `workspace`. `fingerprint` is their state when it was cached. */
  watchedFiles: string[];
  fingerprint: string;
}

function findRepositoryRoot(directory: string): string | undefined {
  if (fs.existsSync(path.join(directory, ".git"))) return directory;
  const parent = path.dirname(directory);
  return parent === directory ? undefined : findRepositoryRoot(parent);
}

/** Also returns undefined on ENOTDIR, as when the ref file `a` has replaced the directory of the ref `a/b`. */
function statFile(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function computeFingerprint(files: string[]): string {
  return files
    .map(statFile)
    .map((stat) => `${stat?.ino} ${stat?.mtimeMs} ${stat?.size}`)
    .join();
}

/** The inode and birth time survive a move, and differ for a new repository at the same path. */
function getRepositoryId(gitDirectory: string): string {
  const { ino, birthtimeMs } = fs.statSync(gitDirectory);
  // Some file systems record no birth time.
  return computeOwnerKey(String(ino), String(birthtimeMs || gitDirectory));
}

/** Resolves a directory's project, branch and commit. Caches each result until a watched Git file changes. */
export class WorkspaceResolver {
  readonly #cache = new Map<string, CacheEntry>();
  readonly #pendingQueries = new Map<string, Promise<Workspace>>();
  readonly #rootCommits = new Map<string, string>();

  resolveWorkspace(directory: string): Workspace | Promise<Workspace> {
    // Resolve symbolic links first: a link into a repository has different ancestors than its target.
    const root = findRepositoryRoot(fs.existsSync(directory) ? fs.realpathSync.native(directory) : directory);
    if (!root) return {};
    const cached = this.#cache.get(root);
    if (cached && cached.fingerprint === computeFingerprint(cached.watchedFiles)) return cached.workspace;
    const pendingQuery =
      this.#pendingQueries.get(root) ??
      this.#queryWorkspace(root).finally(() => this.#pendingQueries.delete(root));
    this.#pendingQueries.set(root, pendingQuery);
    return pendingQuery;
  }

  async #queryWorkspace(root: string): Promise<Workspace> {
    const startedAt = Date.now();
    const [[gitDirectory, commonPath, commit, head] = [], remote] = await Promise.all([
      queryGit(
        root,
        "rev-parse",
        "--absolute-git-dir",
        "--git-common-dir",
        "--revs-only",
        "HEAD",
        "--symbolic-full-name",
        "HEAD",
      ),
      resolveRemote(root),
    ]);
    if (!gitDirectory || !commonPath)
      return { problem: `Git could not read the repository at ${root}, so its project is unknown.` };
    const commonDirectory = path.resolve(root, commonPath);
    const ref = head ?? (await queryGit(root, "symbolic-ref", "HEAD"))?.[0] ?? "HEAD";
    const location = fs.realpathSync.native(commonDirectory);
    // Bare repositories and submodules share a parent directory, so the parent does not identify them.
    const pathName = `path:${path.basename(location) === ".git" ? path.dirname(location) : location}`;
    const literalName = remote && remote.literalName !== remote.name ? [remote.literalName] : [];
    const workspace: Workspace = {
      project: remote?.name ?? (commit && (await this.#findRootCommit(root, commonDirectory))) ?? pathName,
      branch: /^refs\/heads\/(.+)/.exec(ref)?.[1],
      root,
      commit,
      remote,
      repositoryId: getRepositoryId(location),
      parent: await this.#findSuperproject(root),
      getFormerNames: async (withRootCommit) =>
        [
          pathName,
          literalName,
          (withRootCommit && (await this.#findRootCommit(root, commonDirectory))) || [],
        ].flat(),
    };
    const watchedFiles = [
      ...["HEAD", "reftable"].map((name) => path.join(gitDirectory, name)),
      ...[ref, "config", "packed-refs", "reftable"].map((name) => path.join(commonDirectory, name)),
    ];
    // Cache the result only if no watched file changed while Git was running.
    const isUnchanged = watchedFiles.every((file) => (statFile(file)?.mtimeMs ?? 0) < startedAt - 10);
    if (isUnchanged)
      this.#cache.set(root, { workspace, watchedFiles, fingerprint: computeFingerprint(watchedFiles) });
    return workspace;
  }

  async #findSuperproject(root: string): Promise<Workspace | undefined> {
    if (!findRepositoryRoot(path.dirname(root))) return undefined;
    const [directory] = (await queryGit(root, "rev-parse", "--show-superproject-working-tree")) ?? [];
    return directory ? this.resolveWorkspace(directory) : undefined;
  }

  async #findRootCommit(root: string, commonDirectory: string): Promise<string | undefined> {
    // The key includes the birth time, because a repository can be deleted and recreated at the same path.
    const repository = `${commonDirectory} ${statFile(commonDirectory)?.birthtimeMs}`;
    const commit =
      this.#rootCommits.get(repository) ??
      (await queryGit(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD"))?.[0];
    if (commit) this.#rootCommits.set(repository, commit);
    return commit && `commit:${commit.slice(0, 16)}`;
  }
}
