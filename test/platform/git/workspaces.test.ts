import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { WorkspaceResolver } from "../../../src/platform/git/index.ts";
import {
  createGitRepository,
  createTempDirectory,
  execGit,
  listFilesRecursively,
  writeFile,
} from "../../support/directories.ts";

const resolveProject = async (directory) =>
  (await new WorkspaceResolver().resolveWorkspace(directory)).project;
const createCommit = (directory, message = "more") =>
  execGit(directory, "commit", "--allow-empty", "--message", message);

function createEmptyRepository(directory = path.join(createTempDirectory(), "app")) {
  execGit(path.dirname(directory), "init", "--initial-branch=main", directory);
  return directory;
}

/** Backdates every file, because results that depend on recently modified files are not cached. */
function backdateFiles(directory) {
  for (const file of listFilesRecursively(directory))
    if (fs.statSync(file).mtimeMs > 1000) fs.utimesSync(file, 1, 1);
}

test.each([
  ["a remote", "https://user:hunter2@example.com/o/n.git", /^example\.com\/o\/n$/],
  ["no remote", undefined, /^commit:[0-9a-f]{16}$/],
])(
  "with %s, a subdirectory, a symlink, a worktree and a clone resolve to the same project",
  async (_, remote, name) => {
    const origin = createGitRepository(remote);
    const subdirectory = path.dirname(writeFile(origin, "src/deep/file", ""));
    const [link, worktree, clone] = ["link", "worktree", "clone"].map((entryName) =>
      path.join(createTempDirectory(), entryName),
    );
    fs.symlinkSync(subdirectory, link, "junction");
    execGit(origin, "worktree", "add", "-b", "side", worktree);
    execGit(origin, "clone", origin, clone);
    createCommit(clone);
    const project = await resolveProject(origin);
    expect(project).toMatch(name);
    expect(await Promise.all([subdirectory, link, worktree, clone].map(resolveProject))).toEqual(
      Array(4).fill(project),
    );
    expect(await new WorkspaceResolver().resolveWorkspace(worktree)).toMatchObject({
      branch: "side",
      root: worktree,
    });
  },
);

test("unrelated repositories with the same directory name are distinct projects, before and after the first commit", async () => {
  const [first, second] = [createEmptyRepository(), createEmptyRepository()];
  expect(await resolveProject(first)).not.toBe(await resolveProject(second));
  for (const directory of [first, second]) createCommit(directory, directory);
  expect(await resolveProject(first)).not.toBe(await resolveProject(second));
});

test("invalidates the cache after commits, checkouts, a detached HEAD and a new remote", async () => {
  const directory = createEmptyRepository();
  const workspaces = new WorkspaceResolver();
  const resolveAfterCommand = async (...command) => {
    backdateFiles(directory);
    await workspaces.resolveWorkspace(directory);
    execGit(directory, ...command);
    return workspaces.resolveWorkspace(directory);
  };
  const getExpectedHead = (branch) => ({ branch, commit: execGit(directory, "rev-parse", "HEAD") });
  const commit = ["commit", "--allow-empty", "--message", "m"];

  expect(await resolveAfterCommand("status")).toMatchObject({
    project: `path:${directory}`,
    branch: "main",
    commit: undefined,
  });
  expect(await resolveAfterCommand(...commit)).toMatchObject({
    ...getExpectedHead("main"),
    project: expect.stringMatching(/^commit:/),
  });
  expect(await resolveAfterCommand(...commit)).toMatchObject(getExpectedHead("main"));
  expect(await resolveAfterCommand("checkout", "-b", "fix/a")).toMatchObject(getExpectedHead("fix/a"));
  expect(await resolveAfterCommand("branch", "--move", "fix")).toMatchObject(getExpectedHead("fix"));
  expect(await resolveAfterCommand("pack-refs", "--all")).toMatchObject(getExpectedHead("fix"));
  expect(await resolveAfterCommand(...commit)).toMatchObject(getExpectedHead("fix"));
  expect(await resolveAfterCommand("checkout", "--detach", "HEAD~")).toMatchObject(
    getExpectedHead(undefined),
  );
  const moved = await resolveAfterCommand("remote", "add", "origin", "git@example.com:o/n.git");
  expect(moved.project).toBe("example.com/o/n");
  expect(await moved.getFormerNames(true)).toEqual([`path:${directory}`, expect.stringMatching(/^commit:/)]);
});

test("a repository recreated at the same path is a different project", async () => {
  const directory = createGitRepository();
  const workspaces = new WorkspaceResolver();
  const { project } = await workspaces.resolveWorkspace(directory);
  fs.rmSync(path.join(directory, ".git"), { recursive: true });
  createCommit(createEmptyRepository(directory));
  expect((await workspaces.resolveWorkspace(directory)).project).not.toBe(project);
});

test("resolves the branch when the working tree has a file named HEAD", async () => {
  const directory = createGitRepository();
  writeFile(directory, "HEAD", "");
  expect(await new WorkspaceResolver().resolveWorkspace(directory)).toMatchObject({ branch: "main" });
});

test("returns no project outside a repository, and reports an unreadable repository", async () => {
  const directory = createTempDirectory();
  expect(await new WorkspaceResolver().resolveWorkspace(directory)).toEqual({});
  expect(await new WorkspaceResolver().resolveWorkspace(path.join(directory, "gone"))).toEqual({});
  writeFile(directory, ".git", "gitdir: nowhere");
  expect(await new WorkspaceResolver().resolveWorkspace(directory)).toEqual({
    problem: expect.stringContaining(directory),
  });
});
