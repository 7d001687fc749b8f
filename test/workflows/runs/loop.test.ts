import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ACCEPTED, formatBacklogTask } from "../../support/backlog.ts";
import { listFilesRecursively } from "../../support/directories.ts";
import { expectError, expectRows } from "../../support/harbor.ts";
import { createProject } from "./project.ts";

const createFailingRule = (times?) => ({ when: "Role: implementer", times, shell: "echo $n >broken" });
const createAgreementFiles = (agreement) => ({ ".manager/contracts.json": { "A-1": agreement } });
const filterCallsByRole = (calls, role) => calls().filter(({ prompt }) => prompt.includes(`Role: ${role}`));

test("tasks merge in order, are reviewed, pass notes to later tasks, and do not modify the user's checkout", async () => {
  const backlog = [
    formatBacklogTask("A-1", "- Dependencies: A-4"),
    formatBacklogTask("A-2"),
    formatBacklogTask("A-3", "- Priority: blocker"),
    formatBacklogTask("A-4"),
  ];
  const rules = [
    { when: "implementer for A-3", shell: "touch three", reply: { learned: ["Tests need TZ=UTC"] } },
  ];
  const { start, git, merges, roles, calls, harbor, repo } = await createProject({
    backlog: backlog.join(""),
    rules,
  });
  const getCheckoutState = () => [
    git("log", "--format=%H"),
    git("status", "--porcelain"),
    git("worktree", "list"),
  ];
  const before = getCheckoutState();
  const run = await start();
  expect(run).toMatchObject({ status: "complete", usage: { agent_calls: 18, reported_cost_usd: 0.18 } });
  expect(merges(run.branch)).toEqual(["A-3", "A-2", "A-4", "A-1"]);
  expect(roles().slice(0, 4)).toEqual(["planner", "planner", "planner", "plan_reviewer"]);
  expect([roles()[12], roles()[17]]).toEqual(["code_reviewer", "code_reviewer"]);
  expect(filterCallsByRole(calls, "implementer for A-2")[0].prompt).toMatch(
    /<harbor_context>.*Tests need TZ=UTC/s,
  );
  expect(getCheckoutState()).toEqual(before);
  expect(fs.readdirSync(path.dirname(repo))).toEqual(["agent", "repo"]);
  expect((await expectRows(harbor.featureList())).map(({ status }) => status)).toEqual(
    Array(4).fill("shipped"),
  );
  const sql =
    "SELECT count(*) AS calls, sum(output_tokens) AS tokens FROM run_calls JOIN runs ON id = run_id";
  expect(await expectRows(harbor.query({ sql }))).toEqual([{ calls: 18, tokens: 180 }]);
});

test("two repairs reuse the session, and a diagnosis starts a new one", async () => {
  const { start, roles, calls } = await createProject({ provider: "codex", rules: [createFailingRule(3)] });
  expect(await start()).toMatchObject({
    status: "complete",
    usage: { reported_cost_usd: null, calls_without_cost: 10 },
  });
  expect(roles().slice(2).join(" ")).toBe(
    "implementer implementer implementer triage diagnosis implementer acceptance code_reviewer",
  );
  const attempts = filterCallsByRole(calls, "implementer");
  expect(attempts.map(({ args }) => args.includes("resume"))).toEqual([false, true, true, false]);
  expect(attempts[1].prompt).toContain("test ! -e broken");
  expect(attempts[3].prompt).toContain("the file named broken is to blame");
});

test("a blocked task does not stop other tasks, and a retry resolves its conflict and checks it again", async () => {
  const rules = [
    { when: "Resolve the conflicts", shell: "echo both >shared" },
    { when: "implementer for A-1", times: 1, shell: "echo one >shared; touch broken" },
    { when: "implementer for A-2", shell: "echo two >shared" },
  ];
  const config = { max_fix_attempts_before_restart: 0, max_fresh_implementer_generations: 1 };
  const { start, resume, harbor, git, merges, calls } = await createProject({
    backlog: formatBacklogTask("A-1") + formatBacklogTask("A-2"),
    rules,
    config,
  });
  expect(await start()).toMatchObject({
    status: "blocked",
    tasks: [{ blocked: "qa_generation_limit" }, { status: "COMPLETE" }],
  });
  await expectRows(harbor.runCleanup());
  await expectRows(harbor.runRetry({ task: "a-1" }));
  const { status, branch } = await resume();
  expect([status, git("show", `${branch}:shared`), merges(branch)]).toEqual([
    "complete",
    "both",
    ["A-2", "A-1"],
  ]);
  expect(filterCallsByRole(calls, "acceptance for A-1")).toHaveLength(2);
});

const BUG = { verdict: "PASS", findings: [{ severity: "bug", title: "Off by one" }] };

test("a severe finding creates a fix task, up to max_code_review_fix_attempts", async () => {
  const rules = [{ when: "Role: code_reviewer.", times: 2, reply: BUG }];
  const { start, resume, harbor, merges } = await createProject({
    rules,
    config: { max_code_review_fix_attempts: 0 },
  });
  expect((await start()).tasks).toMatchObject([
    { status: "CODE_REVIEW" },
    {},
    { blocked: "code_review_limit" },
  ]);
  await expectRows(harbor.runRetry({ task: "REVIEW-FIX-2" }));
  const { status, branch } = await resume();
  expect([status, ...merges(branch)]).toEqual(["complete", "A-1", "REVIEW-FIX-1", "REVIEW-FIX-2"]);
});

test("a fix merges only if it passes the commands agreed for the reviewed task, and a review of its own", async () => {
  const { start, merges, evidence, calls } = await createProject({
    rules: [
      { when: "Role: code_reviewer", reply: BUG },
      { when: "implementer for REVIEW-FIX-1", times: 1, shell: "rm task-A-1.txt" },
      { when: "implementer for REVIEW-FIX-1", shell: "echo mended >task-A-1.txt" },
    ],
    config: { max_fix_attempts_before_restart: 1, max_fresh_implementer_generations: 1 },
    files: createAgreementFiles({ acceptance_checks: { "AC-1": ["test -e task-A-1.txt"] } }),
  });
  expect(merges((await start()).branch)).toEqual(["A-1"]);
  expect(filterCallsByRole(calls, "implementer for REVIEW-FIX-1")[1].prompt).toMatch(
    /failed.*test -e task-A-1.txt/s,
  );
  expect((await evidence("REVIEW-FIX-1")).problems).toEqual(["Off by one"]);
});

test("a second conflict blocks the task", async () => {
  // During acceptance, an external commit rewrites the task's file on the integration branch.
  const shell = `tree=$({ git ls-tree main; printf '100644 blob %s\\tshared\\n' $(echo $n | git hash-object -w --stdin); } | git mktree)
    b=manager/integration/$HARBOR_RUN; git branch -f $b $(git commit-tree -p $b -m Other $tree)`;
  const { start, resume, merges, calls } = await createProject({
    rules: [
      { when: "Role: implementer", shell: "echo $n >shared" },
      { when: "Role: acceptance", shell, reply: ACCEPTED },
    ],
  });
  await start();
  await resume();
  const { tasks, branch } = await resume();
  expect(tasks).toMatchObject([
    { blocked: "integration_conflict", blocked_reason: expect.stringContaining("in shared") },
  ]);
  expect([filterCallsByRole(calls, "implementer").length, merges(branch)]).toEqual([2, []]);
});

test("the model scheduler selects the next task, but only among unblocked tasks", async () => {
  const { start, resume, calls } = await createProject({
    backlog:
      formatBacklogTask("A-1", "- Priority: blocker") +
      formatBacklogTask("A-2") +
      formatBacklogTask("A-3", "- Dependencies: A-1"),
    rules: [
      { when: "Role: scheduler", times: 1, reply: { task_ids: ["A-3"] } },
      { when: "Role: scheduler", reply: { task_ids: ["A-2", "A-1"] } },
    ],
    config: { scheduler: "model", max_active_planners: 1, max_agent_calls: 4 },
  });
  expect((await start()).stop_kind).toBe("agent_junk");
  await resume();
  expect(calls().map(({ prompt }) => /^Role: (.*)\.$/m.exec(prompt)[1])).toEqual([
    "scheduler",
    "scheduler",
    "planner for A-2",
    "plan_reviewer for A-2",
  ]);
});

test("each limit halts the run until its setting changes, and no call is made twice", async () => {
  const { start, resume, configure, calls } = await createProject({
    config: {
      setup_commands: ["false"],
      verification_commands: ["test -e task-A-1.txt"],
      max_manager_cycles: 1,
      max_task_agent_calls: 1,
      max_agent_calls: 2,
      max_run_cost_usd: 0.03,
    },
  });
  let run = await start();
  for (const [kind, callCount, change] of [
    ["environment", 0, { setup_commands: [] }],
    ["baseline", 0, { allow_failing_baseline: true }],
    ["cycle_limit", 1, { max_manager_cycles: 9 }],
    ["task_call_limit", 1, { max_task_agent_calls: null }],
    ["call_limit", 2, { max_agent_calls: 9 }],
    ["cost_limit", 3, { max_run_cost_usd: 1 }],
  ]) {
    expect([run.tasks[0].blocked ?? run.stop_kind, calls().length]).toEqual([kind, callCount]);
    configure(change);
    run = await resume();
  }
  expect(run).toMatchObject({ status: "complete", usage: { agent_calls: 5 } });
});

test("an agent failure is reported as the stop reason, and nothing merges", async () => {
  const { start, resume, script, configure, merges, harbor } = await createProject({
    config: { max_plan_reworks: 1, repeated_failure_limit: 2 },
  });
  const createReviewerRule = (reply) => ({ when: "Role: plan_reviewer", reply });
  let run;
  for (const [kind, rule, agent_timeout_seconds = 60] of [
    ["agent_auth", { error: "Invalid API key · Please run /login" }],
    ["agent_timeout", { shell: "sleep 60" }, 0.05],
    ["agent_junk", createReviewerRule("Looks fine!")],
    ["agent_junk", createReviewerRule('Not {"verdict": "APPROVED"} but {"verdict": "REJECTED"}')],
    ["plan_rework_limit", createReviewerRule({ verdict: "REWORK" })],
    ["no_progress", { when: "Role: implementer", shell: "touch broken" }],
  ]) {
    script([rule]);
    configure({ agent_timeout_seconds });
    if (run?.status === "blocked") await expectRows(harbor.runRetry({ task: "A-1" }));
    run = await (run ? resume() : start());
    expect(run.tasks[0].blocked ?? run.stop_kind).toBe(kind);
  }
  expect(merges(run.branch)).toEqual([]);
});

test("a rule violation, a failed command, missing evidence or a severe finding prevents approval", async () => {
  const cases = [
    [
      "Protected paths",
      "implementer",
      { shell: "echo x >.env; git add .env; git -c user.name=a commit -qm x" },
    ],
    [
      "outside allowed_paths: out",
      "implementer",
      { shell: "mkdir -p src/a; touch src/a/b.ts out" },
      { allowed_paths: ["src/*"] },
    ],
    ["AC-1 was not shown", "acceptance", { reply: { verdict: "PASS" } }],
    ["changed the files", "acceptance", { shell: "echo x >task-A-3.txt", reply: ACCEPTED }],
    ['AC-1: "false"', "nobody", {}, { acceptance_checks: { "AC-1": ["false"] } }],
    ["Off by one", "code_reviewer", { reply: BUG }, { risk: "high" }],
  ].map(([problem, role, rule, agreement = {}], index) => ({
    id: `A-${index}`,
    problem,
    role,
    rule,
    agreement,
  }));
  const { start, merges, evidence } = await createProject({
    backlog: cases.map(({ id }) => formatBacklogTask(id, "- Plan: plan.md")).join(""),
    rules: cases.map(({ id, role, rule }) => ({ when: `Role: ${role} for ${id}`, ...rule })),
    config: { max_fix_attempts_before_restart: 0, max_fresh_implementer_generations: 1 },
    files: {
      "plan.md": "Write the file.",
      ".manager/contracts.json": Object.fromEntries(cases.map(({ id, agreement }) => [id, agreement])),
    },
  });
  expect(merges((await start()).branch)).toEqual([]);
  for (const { id, problem } of cases) {
    const { problems } = await evidence(id);
    expect(problems).toEqual([expect.stringContaining(problem)]);
    expect(problems[0]).not.toContain("b.ts");
  }
});

test("an external commit overrides other pause reasons until a resume accepts it", async () => {
  const shell =
    'b=manager/integration/$HARBOR_RUN; git branch -f $b $(git commit-tree -p $b -m "Unchecked $n" $b^{tree})';
  const { start, resume, configure, git } = await createProject({
    rules: [
      { when: "Role: planner", shell },
      { when: "Role: code_reviewer", shell, reply: { verdict: "PASS" } },
    ],
    config: { max_agent_calls: 1 },
  });
  const { stop_kind, branch, base } = await start();
  expect(stop_kind).toBe("integration_moved");
  git("branch", "-f", branch, git("commit-tree", "-p", base, "-m", "While paused", `${base}^{tree}`));
  configure({ max_agent_calls: 9 });
  expect(await resume()).toMatchObject({ stop_kind, usage: { agent_calls: 1 } });
  git("branch", "-f", branch, base);
  expect(await resume()).toMatchObject({ stop_kind, completed: 1 });
  expect((await resume()).status).toBe("complete");
});

test("a checkpoint has the files of a nested repository, and no artifact", async () => {
  const { start, git } = await createProject({
    rules: [{ when: "Role: implementer", shell: "git init -q lib; touch lib/code report.xml" }],
    config: { verification_artifacts: ["./report.xml"] },
  });
  expect(git("diff", "--name-only", "main", (await start()).branch)).toBe("lib/code");
});

test("a question blocks its task until it is answered", async () => {
  const reply = { verdict: "NEEDS_CLARIFICATION", questions: ["401 or 403?"] };
  const { start, resume, harbor, calls } = await createProject({
    rules: [{ when: "Role: plan_reviewer", times: 1, reply }],
  });
  expect((await start()).status).toBe("blocked");
  expect(await expectRows(harbor.runQuestions())).toEqual([
    { task: "A-1", question: "Q-1", text: "401 or 403?" },
  ]);
  await expectRows(harbor.runAnswer({ task: "A-1", question: "Q-1", text: "Use 401" }));
  expect((await resume()).status).toBe("complete");
  expect(filterCallsByRole(calls, "implementer")[0].prompt).toContain("401 or 403? Use 401");
});

test("a low-risk task with commands for every criterion skips planning, but its reproduction must fail first", async () => {
  const { start, resume, harbor, roles, write, repo } = await createProject({
    provider: "command",
    config: { workflow: "adaptive" },
  });
  const checks = { acceptance_checks: { "AC-1": ["true"] }, reproduction_commands: ["true"] };
  write("../agreement.json", { risk: "low", allowed_paths: ["*.txt"], ...checks });
  await expectRows(harbor.runContract({ task: "A-1", file: path.join(repo, "../agreement.json") }));
  expect((await start()).tasks[0].blocked).toBe("not_reproduced");
  await expectRows(harbor.runRetry({ task: "A-1" }));
  expect([(await resume()).status, ...roles()]).toEqual([
    "complete",
    "implementer",
    "acceptance",
    "code_reviewer",
  ]);
});

test("a run without verification commands requires the unchecked option", async () => {
  const { harbor, start, evidence, calls } = await createProject({ config: { verification_commands: [] } });
  expect((await expectError(harbor.runStart())).message).toContain("--unchecked");
  expect((await harbor.runCheck()).data[0].ready).toBe(false);
  expect(calls()).toEqual([]);
  await start({ unchecked: true });
  expect((await evidence()).level).toBe("model_only");
});

test("secrets are neither inherited nor stored, a push fails, and the review page escapes HTML", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("HARBOR_SIGNUP_TOKEN", "harbors-own-secret");
  vi.stubEnv("DB_PASSWORD", "the-database-secret");
  vi.stubEnv("ANTHROPIC_AUTH_TOKEN", "the-gateway-secret");
  const shell = `git push --no-verify origin HEAD:refs/heads/leak; echo '<script>x</script> ghp_${"a1".repeat(18)}' $DB_PASSWORD $ANTHROPIC_AUTH_TOKEN >page`;
  const { start, harbor, git, repo } = await createProject({
    backlog: formatBacklogTask("A-1", "", "<b>Bold</b>"),
    rules: [{ when: "Role: implementer", shell }],
    config: { verification_commands: ["env"], required_env: ["DB_PASSWORD"] },
  });
  git("init", "--bare", "../remote");
  git("remote", "add", "origin", path.join(repo, "../remote"));
  await start();
  expect(git("ls-remote", "origin")).toBe("");
  await expectRows(harbor.runFeedback({ task: "A-1", outcome: "accepted", minutes: 3, note: "Reads well" }));
  const page = fs.readFileSync((await harbor.runReview({ html: "../review.html" })).meta.file, "utf8");
  for (const text of ["&lt;b&gt;Bold", "+&lt;script&gt;x", "DB_PASSWORD=[REDACTED", "Reads well"])
    expect(page).toContain(text);
  expect(page).not.toMatch(/<script|<b>|>false</);
  expect((await expectError(harbor.runReview({ html: "no/review.html" }))).message).toMatch(
    /directory .*no not found/,
  );
  const stored = listFilesRecursively(path.join(harbor.home, "evidence")).map((file) =>
    fs.readFileSync(file, "utf8"),
  );
  expect(stored.join()).not.toMatch(/harbors-own|the-database|the-gateway|ghp_a1/);
});

test("a comparison grades both arms with commands hidden from the agents", async () => {
  const { harbor, write, settings, calls } = await createProject({
    rules: [{ when: "Role: implementer", shell: 'has "last attempt failed" && rm broken || touch broken' }],
  });
  const tasks = [
    {
      id: "A-1",
      title: "Do it",
      acceptance_criteria: ["Done"],
      grader_commands: ["test ! -e broken # hidden"],
    },
  ];
  write("../manifest.json", { repo: "repo", config: settings, tasks });
  await expectRows(harbor.runCompare({ manifest: "../manifest.json", dir: "../dry" }));
  expect(calls()).toEqual([]);
  expect(
    await expectRows(harbor.runCompare({ manifest: "../manifest.json", dir: "../live", live: true })),
  ).toMatchObject([
    { arm: "direct", attempts: 1, independently_passing: 0, errors: 0 },
    { arm: "loop", attempts: 1, independently_passing: 1, errors: 0 },
  ]);
  expect(JSON.stringify(calls())).not.toContain("# hidden");
});
