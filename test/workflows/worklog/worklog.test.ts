import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  createGitRepository,
  createTempDirectory,
  createTempHome,
  execGit,
} from "../../support/directories.ts";
import {
  execCli,
  execCliJson,
  expectError,
  expectIds,
  expectRows,
  openTestLibrary,
} from "../../support/harbor.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { enableSync, joinAccount, syncDevices } from "../../support/relay.ts";

const HOUR = 3600;

/** Opens a home with a fake clock, which `advanceHours` advances. */
async function openWithFakeClock(options = {}) {
  let now = Date.parse("2026-03-02T09:00:00Z");
  const harbor = await openTestLibrary({ now: () => now, ...options });
  const advanceHours = (hours) => {
    now += hours * HOUR * 1000;
    return harbor;
  };
  const startFeature = async (overrides = {}) =>
    (await expectIds(harbor.featureStart({ title: "Retries", project: "shop", ...overrides })))[0];
  return { harbor, advanceHours, startFeature };
}

const createCommit = (cwd, message) => {
  execGit(cwd, "commit", "--allow-empty", "--message", message);
  return execGit(cwd, "rev-parse", "HEAD");
};

test("a feature's metrics reflect its transitions", async () => {
  const { harbor, advanceHours, startFeature } = await openWithFakeClock();
  const id = await startFeature({ type: "Bug", size: "m", budget: "0.5d", session_id: "s1", model: "small" });
  await expectRows(advanceHours(1).featureBlock({ id }));
  expect(await expectRows(advanceHours(1).featureShow({ id }))).toMatchObject([
    { status: "blocked", blocked_seconds: HOUR },
  ]);
  await expectRows(advanceHours(1).featureResume({ id, session_id: "s2", model: "large" }));
  await expectRows(harbor.featureBind({ id, session_id: "s2", source: "codex" }));
  for (const decision of ["include", "include", "swap", "defer"])
    await expectRows(harbor.featureScope({ id, text: "x", decision }));
  await expectRows(advanceHours(2).featureVerify({ id }));
  await expectRows(advanceHours(1).featureShip({ id }));
  await expectRows(advanceHours(10).featureReopen({ id, note: "It broke" }));
  expect(await expectRows(advanceHours(1).featureShow({ id }))).toMatchObject([
    { verification_lag_seconds: 0, rework_seconds: HOUR },
  ]);
  await expectRows(harbor.featureVerify({ id }));
  await expectRows(advanceHours(3).featureShip({ id }));
  const metrics = {
    cycle_seconds: 20 * HOUR,
    blocked_seconds: 2 * HOUR,
    verification_lag_seconds: 3 * HOUR,
    rework_seconds: 4 * HOUR,
    over_budget_seconds: 8 * HOUR,
    session_count: 2,
    scope_added: 2,
    scope_deferred: 1,
  };
  expect(await expectRows(advanceHours(50).worklogReport())).toMatchObject([
    {
      features: [{ feature: { id, type: "bug", size: "M", status: "shipped" }, ...metrics }],
      budget: { over_budget: 1, budget_seconds: 12 * HOUR, spent_seconds: 20 * HOUR },
      rework: { features: 1, seconds: 4 * HOUR },
      by_model: [
        { model: "small", shipped: 1 },
        { model: "large", sessions: 1 },
      ],
    },
  ]);
  expect(await expectRows(advanceHours(200).worklogReport())).toMatchObject([
    { features: [], shipped_count: 0 },
  ]);
  expect(await expectRows(harbor.featureShow({ id, as_of: "2026-03-02T13:00:00Z" }))).toMatchObject([
    { status: "active", cycle_seconds: 4 * HOUR },
  ]);
  const sql = "SELECT status, model FROM features JOIN feature_sessions ON feature_id = id";
  expect(await expectRows(harbor.query({ sql }))).toEqual([
    { status: "shipped", model: "small" },
    { status: "shipped", model: "large" },
  ]);
});

test("an estimate takes the nearest rank among the shipped features of a kind", async () => {
  const { harbor, advanceHours, startFeature } = await openWithFakeClock();
  for (const [hours, size] of [
    [5, "M"],
    [1, "M"],
    [9, "M"],
    [3, "M"],
    [40, "L"],
  ]) {
    const id = await startFeature({ size });
    await expectRows(advanceHours(hours).featureVerify({ id }));
    await expectRows(harbor.featureShip({ id }));
  }
  await expectRows(harbor.featureCancel({ id: await startFeature({ size: "M" }) }));
  expect(await harbor.worklogEstimate({ size: "m" })).toMatchObject({
    data: [{ samples: 4, p50_cycle_seconds: 5 * HOUR, p80_cycle_seconds: 5 * HOUR }],
    meta: { hint: expect.stringContaining("fewer than 5") },
  });
  expect(await expectRows(harbor.worklogEstimate())).toMatchObject([
    { samples: 5, p80_cycle_seconds: 9 * HOUR },
  ]);
  expect(await expectRows(harbor.worklogEstimate({ project: "blog" }))).toMatchObject([{ samples: 0 }]);
});

test("an invalid transition reports the status and the allowed transitions, and writes nothing", async () => {
  const { harbor, startFeature } = await openWithFakeClock();
  const id = await startFeature();
  await expectRows(harbor.featureBlock({ id }));
  const { code, stderr } = await execCli(harbor.home, ["feature", "ship", id]);
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /is blocked, which does not allow ship\s+It allows: checkpoint, resume, cancel, scope/,
  );
  expect(await expectError(harbor.featureShip({ id: "feat_none" }))).toMatchObject({ code: "not_found" });
  const racing = await Promise.all([harbor.featureResume({ id }), harbor.featureResume({ id })]);
  expect(racing.map(({ errors }) => errors.length)).toEqual([0, 1]);
  expect(await expectRows(harbor.log())).toHaveLength(3);
});

test("a feature goes from start to ship in a repository, by the command line", async () => {
  const [home, cwd] = [createTempHome(), createGitRepository("git@example.com:team/shop.git")];
  const env = { HARBOR_SESSION: "s1", HARBOR_MODEL: "small" };
  const runCli = async (...args) => (await expectRows(execCliJson(home, args, { cwd, env })))[0];
  const base = execGit(cwd, "rev-parse", "HEAD");
  const { id, project } = await runCli("feature", "start", "Retry", "payments");
  expect(project).toBe("example.com/team/shop");
  const note = await runCli("remember", "retries", "The gateway drops the second try");
  const head = createCommit(cwd, "Retry payments");
  await runCli(
    "feature",
    "checkpoint",
    id,
    "--commit",
    head.toUpperCase(),
    "--note",
    `key ghp_${"a".repeat(36)}`,
  );
  const finalize = [
    id,
    "--base",
    "HEAD~1",
    "--head",
    ":/Retry",
    "--decision",
    " a, b ",
    "--decision",
    "a, b",
    "--outcome",
  ];
  const first = await runCli("checkpoint", "finalize", ...finalize, "draft");
  expect(first).toMatchObject({ base_sha: base, head_sha: head, decisions: ["a, b"], model_name: "small" });
  expect(await runCli("checkpoint", "finalize", ...finalize, "draft")).toEqual(first);
  expect(await runCli("feature", "checkpoint", "finalize", ...finalize, "done")).toMatchObject({
    id: first.id,
    outcome: "done",
  });
  for (const verb of ["verify", "ship"]) await runCli("feature", verb, id);
  const shown = await runCli("feature", "show", id);
  expect(shown).toMatchObject({
    status: "shipped",
    sessions: [{ session_id: "s1", model_name: "small", repo_path: cwd, branch: "main" }],
    checkpoint_summaries: [{ outcome: "done" }],
    notes: [{ id: note.id }],
  });
  expect(shown.events.map(({ kind }) => kind)).toEqual(["started", "checkpoint", "verified", "shipped"]);
  expect(shown.events[1]).toMatchObject({ commit_sha: head, note: "key [REDACTED:github-token]" });
  expect((await execCli(home, ["feature", "show", id])).stdout).toContain("decided: a, b");
  expect((await execCli(home, ["worklog", "report"])).stdout).toContain("1 shipped");
  expect(execGit(cwd, "status", "--porcelain")).toBe("");
});

test("finalize rejects an invalid commit range", async () => {
  const cwd = createGitRepository();
  const { harbor, startFeature } = await openWithFakeClock({ cwd });
  createCommit(cwd, "second");
  const input = { feature_id: await startFeature(), base_sha: "HEAD~1", head_sha: "HEAD", outcome: "x" };
  for (const [change, cause] of [
    [{ base_sha: "HEAD", head_sha: "HEAD~1" }, "not an ancestor"],
    [{ base_sha: "main" }, "the same commit"],
    [{ head_sha: "--all" }, "head_sha"],
    [{ head_sha: "HEAD^{tree}" }, "not a commit"],
    [{ base_sha: "HEAD~1..HEAD" }, "not a commit"],
    [{ repo_path: createTempDirectory() }, "not in a Git repository"],
    [{ outcome: " " }, "outcome"],
  ])
    expect((await expectError(harbor.checkpointFinalize({ ...input, ...change }))).message).toContain(cause);
  expect(await expectRows(harbor.log())).toHaveLength(1);
});

test("the current feature is the session's, else the branch's, else the project's only one", async () => {
  const cwd = createGitRepository("https://example.com/team/shop");
  const { harbor, advanceHours, startFeature } = await openWithFakeClock({ cwd });
  const getCurrentFeature = async (input = {}) => {
    const [{ match, detail }] = await expectRows(harbor.featureContext(input));
    return [match, detail?.id];
  };
  await startFeature({ project: "blog" });
  expect(await getCurrentFeature()).toEqual(["none", undefined]);
  const first = await startFeature();
  expect(await getCurrentFeature()).toEqual(["project", first]);
  const second = await startFeature({ project: "." });
  expect(await getCurrentFeature()).toEqual(["ambiguous", undefined]);
  await expectRows(harbor.featureBind({ id: first, external_session: "outer" }));
  await expectRows(advanceHours(1).featureBind({ id: second, session_id: "s2" }));
  expect(await getCurrentFeature()).toEqual(["repository", second]);
  expect(await getCurrentFeature({ session_id: "outer" })).toEqual(["session", first]);
  expect(await getCurrentFeature({ branch: "other" })).toEqual(["ambiguous", undefined]);
  await expectRows(harbor.featureCancel({ id: second }));
  expect(await getCurrentFeature({ session_id: "s2" })).toEqual(["repository", first]);
});

test("a project is found by the last segment of its name, or without a remote by its directory", async () => {
  const cwd = createGitRepository();
  const { harbor, startFeature } = await openWithFakeClock({ cwd });
  const [local, hosted] = [
    await startFeature({ project: "." }),
    await startFeature({ project: "example.com/team/shop" }),
  ];
  const otherClient = await openTestLibrary({ home: harbor.home });
  expect(await expectIds(otherClient.featureList({ project: path.basename(cwd) }))).toEqual([local]);
  expect(await expectIds(otherClient.featureList({ project: "shop" }))).toEqual([hosted]);
});

test("an agent drives the lifecycle with one tool, and the feature includes its session's notes", async () => {
  const { call } = await connectMcpClient(createTempHome(), { cwd: createGitRepository() });
  const [{ id }] = await expectRows(
    call("feature", { action: "start", title: "Retries", budget: "4h", note: "" }),
  );
  await call("remember", { topic: "t", note: "found on the way" });
  expect(await expectRows(call("feature", { action: "verify", id }))).toMatchObject([{ status: "verified" }]);
  expect((await expectError(call("feature", { action: "scope", id, text: "more" }))).message).toContain(
    "decision must be one of",
  );
  expect(await expectRows(call("feature_context"))).toMatchObject([
    { match: "session", detail: { id, budget_seconds: 4 * HOUR, notes: [{ note: "found on the way" }] } },
  ]);
});

test("a long history is truncated to the budget and retains the newest events", async () => {
  const { harbor, startFeature } = await openWithFakeClock();
  const id = await startFeature();
  for (let index = 0; index < 40; index++)
    await expectRows(harbor.featureCheckpoint({ id, note: `step ${index} ${"x".repeat(200)}` }));
  const reply = await harbor.featureShow({ id, budget: 800 });
  expect(JSON.stringify(reply).length).toBeLessThanOrEqual(3200);
  expect(reply.data[0].events.at(-1).note).toMatch(/^step 39/);
  expect(reply.meta.omitted + reply.data[0].events.length).toBe(41);
});

async function createSyncedDevices() {
  const laptop = await openTestLibrary();
  await enableSync(laptop, { dir: createTempDirectory() });
  const devices = [laptop, await joinAccount(laptop)];
  for (const device of devices) await expectRows(device.cloudInclude({ stream: "worklog" }));
  const merge = () => syncDevices(...devices, laptop);
  return { devices, syncDevices: merge };
}

test("concurrent transitions on two devices merge to one state, and the void one is reported", async () => {
  const { devices, syncDevices } = await createSyncedDevices();
  const [id] = await expectIds(devices[0].featureStart({ title: "t", project: "p" }));
  await syncDevices();
  await expectRows(devices[0].featureBlock({ id }));
  await expectRows(devices[1].featureVerify({ id }));
  await syncDevices();
  for (const device of devices) {
    expect(await expectRows(device.featureShow({ id }))).toMatchObject([
      { status: "blocked", events: [{}, {}, { void: expect.stringContaining("is blocked") }] },
    ]);
    expect((await expectRows(device.log()))[0]).toMatchObject({
      type: "feature.verified",
      void: expect.any(String),
    });
    expect(await expectRows(device.query({ sql: "SELECT type FROM events WHERE void" }))).toEqual([
      { type: "feature.verified" },
    ]);
  }
});

test("random transitions on two devices converge to views that equal a replay", async () => {
  const { devices, syncDevices } = await createSyncedDevices();
  const verbs = ["Block", "Resume", "Verify", "Ship", "Reopen", "Cancel", "Checkpoint", "sync"];
  const [id] = await expectIds(devices[0].featureStart({ title: "t", project: "p" }));
  for (const [deviceIndex, verb] of await fc.sample(fc.tuple(fc.nat(1), fc.constantFrom(...verbs)), {
    seed: 7,
    numRuns: 150,
  }))
    await (verb === "sync"
      ? devices[deviceIndex].sync()
      : devices[deviceIndex][`feature${verb}`]({ id, session_id: `s${deviceIndex}` }));
  await syncDevices();
  expect(await expectRows(devices[0].verify())).toEqual(await expectRows(devices[1].verify()));
  expect(await expectRows(devices[0].query({ sql: "SELECT 1 FROM events WHERE void" }))).not.toEqual([]);
});

test("a model counts without a session, and after its session changes to another", async () => {
  const { harbor, startFeature } = await openWithFakeClock();
  const id = await startFeature({ model: "alone" });
  for (const model of ["first", "second", "second"])
    await expectRows(harbor.featureCheckpoint({ id, session_id: "s1", model }));
  const [{ by_model }] = await expectRows(harbor.worklogReport({}));
  expect(by_model).toMatchObject([
    { model: "alone", features: 1, sessions: 0 },
    { model: "first", features: 1, sessions: 1 },
    { model: "second", features: 1, sessions: 1 },
  ]);
});

test("a report page past the end still includes the totals", async () => {
  const home = createTempHome();
  await execCli(home, ["feature", "start", "Retries", "--project", "shop"]);
  expect((await execCli(home, ["worklog", "report", "--offset", "5"])).stdout).toContain("1 active");
});
