import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { execCli, execCliJson, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { createProject } from "./project.ts";

const KILL = "kill -9 $PPID; exit 1";

/** Creates a Git wrapper that kills its parent process before or after the first command that matches each of `killPoints`. */
function createKillingGit(killPoints) {
  const directory = createTempDirectory();
  const buildKillCommands = (phase) =>
    killPoints.map(([killPhase, pattern], index) =>
      killPhase === phase
        ? `case "$*" in ${pattern}) mkdir "${directory}/${index}" 2>/dev/null && { ${KILL}; };; esac`
        : "",
    );
  const script = [
    "#!/bin/sh",
    ...buildKillCommands("before"),
    `PATH='${process.env.PATH}' git "$@" || exit`,
    ...buildKillCommands("after"),
    "exit 0",
  ];
  fs.chmodSync(writeFile(directory, "git", script.join("\n")), 0o755);
  return { PATH: `${directory}:${process.env.PATH}` };
}

test("a run that is killed in every state counts every call and merges once", async () => {
  const killedRoles = ["planner", "plan_reviewer", "implementer", "triage", "acceptance", "code_reviewer"];
  const { harbor, repo, calls, merges, git } = await createProject({
    rules: [
      ...killedRoles.map((role) => ({ when: `Role: ${role}`, times: 1, shell: KILL })),
      { when: "Role: implementer", times: 2, shell: "touch broken" },
    ],
    config: { max_fix_attempts_before_restart: 0 },
    files: { ".manager/contracts.json": { "A-1": { reproduction_commands: ["test -e task-A-1.txt"] } } },
  });
  const env = createKillingGit([
    ["after", '*"update-ref refs/heads/manager/integration"*" "'],
    ["after", '*"worktree add"*/checks*'],
    ["after", '*"update-ref refs/heads/manager/task"*'],
    ["before", '*"commit-tree"*"^{tree}"*'],
    ["after", '*"update-ref refs/heads/manager/integration"*[0-9a-f]'],
  ]);
  const states = [];
  let exit = await execCli(harbor.home, ["run", "manage"], { cwd: repo, env });
  while (exit.signal === "SIGKILL") {
    const [run] = await expectRows(harbor.runStatus());
    expect([run.status, run.usage.agent_calls]).toEqual(["interrupted", calls().length]);
    states.push(run.tasks[0].status);
    fs.writeFileSync(path.join(repo, ".git/refs/heads", `${run.branch}.lock`), "");
    exit = await execCli(harbor.home, ["run", "--repo", repo, "resume"], { env });
  }
  expect(states.join(" ")).toBe(
    "UNPLANNED PLANNING PLAN_REVIEW READY IMPLEMENTING IMPLEMENTING QA_FAIL QA QA_PASSED QA_PASSED CODE_REVIEW",
  );
  const [run] = await expectRows(harbor.runStatus());
  expect([exit.code, run.status, merges(run.branch)]).toEqual([0, "complete", ["A-1"]]);
  expect(run.tasks[0].merge_commit).toBe(git("rev-parse", run.branch));
  expect(run.usage).toMatchObject({ agent_calls: calls().length, calls_without_cost: killedRoles.length });
  const [first, second] = calls().filter(({ prompt }) => prompt.includes("Role: implementer"));
  expect(second.args.join(" ")).toContain(`--resume ${first.args[first.args.indexOf("--session-id") + 1]}`);
  expect(git("worktree", "list").split("\n")).toHaveLength(1);
  expect(await expectRows(harbor.featureList())).toMatchObject([{ status: "shipped" }]);
});

test("a detached run has one driver, and a stop lets the call in progress finish", async () => {
  const shell = 'for i in $(seq 600); do [ -e "$here/../go" ] || sleep 0.05; done';
  const { harbor, start, resume, calls, write } = await createProject({
    rules: [{ when: "Role: planner", shell }],
  });
  expect((await start({ detach: true })).status).toBe("running");
  await expect.poll(() => calls().length, { timeout: 30_000 }).toBe(1);
  for (const call of [harbor.runResume, harbor.runCleanup])
    expect((await expectError(call())).code).toBe("conflict");
  await expectRows(harbor.runStop());
  write("../go", "");
  const log = path.join(harbor.home, "runs", (await expectRows(harbor.runList()))[0].id, "driver.log");
  await expect
    .poll(() => fs.readFileSync(log, "utf8"), { timeout: 30_000 })
    .toMatch(/a stop was requested.*PLAN_REVIEW/s);
  expect(await resume()).toMatchObject({ status: "complete", usage: { agent_calls: 5 } });
});

test("Ctrl-C pauses with its own exit code, and no role may start or resume", async () => {
  const { harbor, repo } = await createProject({ rules: [{ shell: "kill -INT $PPID; sleep 60" }] });
  expect(await execCliJson(harbor.home, ["run", "start"], { cwd: repo })).toMatchObject({
    code: 3,
    data: [{ stop_kind: "interrupted" }],
  });
  writeFile(harbor.home, "policy.yaml", "roles:\n  worker:\n    write: true\n");
  const worker = await openTestLibrary({ home: harbor.home, cwd: repo, role: "worker" });
  for (const call of [worker.runStart, worker.runResume])
    expect((await expectError(call())).message).toContain("without a role");
});

test("the example in the manual completes", async () => {
  const [, script] = /```sh\n(cd "\$\(mktemp.*?)```/s.exec(fs.readFileSync("docs/guide/runs.md", "utf8"));
  const env = {
    ...process.env,
    TMPDIR: createTempDirectory(),
    NODE: process.execPath,
    CLI: path.resolve("dist/harbor.cjs"),
  };
  const output = execFileSync("sh", ["-ec", `harbor() { "$NODE" "$CLI" "$@"; }\n${script}`], {
    env,
    encoding: "utf8",
    stdio: "pipe",
  });
  expect(output).toMatch(/is complete: 1 of 1.*\+Hello/s);
});
