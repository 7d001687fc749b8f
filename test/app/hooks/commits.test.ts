import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { parsePayload } from "../../../src/core/client-session/payload.ts";
import { recordHookEvent } from "../../../src/core/client-session/pending-actions.ts";
import { createGitRepository, createTempDirectory, execGit, writeFile } from "../../support/directories.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { createHookRunner, getAdditionalContext } from "../../support/hooks.ts";

const createShellPayload = (command) => ({ tool_name: "Bash", tool_input: { command } });
const parseCommitRange = (text) => /(\w{40}\^?)\.\.(\w{40})/.exec(text)?.slice(1);

function createCommit(cwd, ...flags) {
  execGit(cwd, "commit", "--allow-empty", "--message", `${Math.random()}`, ...flags);
  return execGit(cwd, "rev-parse", "HEAD");
}

async function startWorkingSession(cwd = createGitRepository()) {
  const harbor = await openTestLibrary({ cwd });
  const [{ id }] = await expectRows(harbor.featureStart({ title: "Retries" }));
  const hook = createHookRunner(harbor.home, { cwd });
  await hook("start");
  return { cwd, harbor, id, hook, base: execGit(cwd, "rev-parse", "HEAD") };
}

test("requests one summary for new commits, as a range that can be finalized, also after an amend", async () => {
  const { cwd, harbor, id, hook, base } = await startWorkingSession();
  createCommit(cwd);
  createCommit(cwd, "--amend");
  const head = createCommit(cwd);
  const request = getAdditionalContext(await hook("tool", createShellPayload("npm version patch")));
  expect(request).toContain(id);
  const [from, to] = parseCommitRange(request);
  const finalize = (base_sha, head_sha) =>
    expectRows(harbor.checkpointFinalize({ feature_id: id, base_sha, head_sha, outcome: "x" }));
  expect(await finalize(from, to)).toMatchObject([{ base_sha: base, head_sha: head }]);
  expect(await hook("tool", createShellPayload("ls"))).toBeUndefined();

  const amended = createCommit(cwd, "--amend");
  expect(await hook("stop")).toBeUndefined();
  const nextRequest = getAdditionalContext(await hook("tool", createShellPayload("ls")));
  expect(await finalize(...parseCommitRange(nextRequest))).toMatchObject([{ head_sha: amended }]);
  expect(request).toContain("handover");
});

test("does not count a checkout, a pull or a reset as a commit", async () => {
  const origin = createGitRepository();
  const cwd = createTempDirectory();
  execGit(cwd, "clone", origin, ".");
  const { hook } = await startWorkingSession(cwd);
  createCommit(origin);
  execGit(cwd, "pull");
  execGit(cwd, "checkout", "-b", "commit", "HEAD^");
  execGit(cwd, "reset", "--hard", "main");
  execGit(cwd, "checkout", "main");
  expect(await hook("tool", createShellPayload("git checkout commit"))).toBeUndefined();
  expect(await hook("stop")).toBeUndefined();
});

test("of two agents in one linked worktree, the one that committed is asked", async () => {
  const tree = path.join(createTempDirectory(), "tree");
  execGit(createGitRepository(), "worktree", "add", tree);
  const { cwd, harbor, hook, base } = await startWorkingSession(tree);
  const other = createHookRunner(harbor.home, { client: "codex", session_id: "s2", cwd });
  await other("start");
  const head = createCommit(cwd);
  expect(await other("tool", createShellPayload("npm test"))).toBeUndefined();
  expect(
    parseCommitRange(getAdditionalContext(await hook("tool", createShellPayload("git commit -m x")))),
  ).toEqual([base, head]);
  expect(await other("tool", createShellPayload("git commit --dry-run"))).toBeUndefined();
});

test("without a current feature, a commit triggers only the handover request", async () => {
  const { cwd, harbor, id, hook } = await startWorkingSession();
  await expectRows(harbor.featureCancel({ id }));
  createCommit(cwd);
  expect(getAdditionalContext(await hook("tool", createShellPayload("git commit")))).toMatch(
    /^Harbor: nothing from this conversation[^\n]*$/,
  );
  expect(await hook("stop")).toBeUndefined();
});

const HAS_REFTABLE = spawnSync("git", ["init", "-h"], { encoding: "utf8" }).stdout.includes("ref-format");

test("commits are noticed in a repository that uses reftable, and in its worktrees", async () => {
  const main = createTempDirectory();
  execGit(main, "init", ...(HAS_REFTABLE ? ["--ref-format=reftable"] : []));
  createCommit(main);
  const tree = path.join(createTempDirectory(), "tree");
  execGit(main, "worktree", "add", tree);
  const { home } = await openTestLibrary();
  for (const directory of [main, tree]) {
    const due = (event) => {
      // Harbor only watches this file and queries Git for the rest, so an older Git can simulate reftable.
      if (!HAS_REFTABLE)
        writeFile(
          execGit(directory, "rev-parse", "--absolute-git-dir"),
          "reftable/tables.list",
          execGit(directory, "show-ref"),
        );
      return recordHookEvent(
        parsePayload(JSON.stringify({ session_id: "s", cwd: directory }), { event }),
        home,
      );
    };
    due("start");
    execGit(directory, "checkout", "-b", directory === main ? "one" : "two");
    expect(due("tool").checkpoint).toBeUndefined();
    const base = execGit(directory, "rev-parse", "HEAD");
    createCommit(directory);
    createCommit(directory);
    const head = createCommit(directory, "--amend");
    expect(due("tool").checkpoint).toEqual({ base, head });
    execGit(directory, "tag", `at-${head}`);
    expect(due("tool").checkpoint).toBeUndefined();
  }
});
