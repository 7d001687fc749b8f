import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { quote } from "shlex";
import { afterEach, expect, test, vi } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { execCliJson, expectError, expectRows, HARBOR, openTestLibrary } from "../../support/harbor.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { createScriptedAgent } from "../../support/scripted-agent.ts";
import { createVerdict } from "./project.ts";
import {
  createAssistantLine,
  createCodexEvent,
  createCodexItem,
  createToolResultLine,
  createToolUseLine,
  createUserLine,
  formatClaudeTranscript,
  formatCodexTranscript,
  getClaudePath,
  getCodexPath,
} from "./transcripts.ts";

const RUBRIC = ["goal_progress", "execution_reliability", "evidence_alignment", "interaction_quality"];
const createRubricVerdict = (...scores) =>
  createVerdict(Object.fromEntries(RUBRIC.map((id, index) => [id, scores[index]])), "s1");
const CHAT = [createUserLine("Fix the login"), createAssistantLine("It is fixed.")];

afterEach(() => vi.unstubAllEnvs());

async function createSessionFixture(rules = [{ reply: createRubricVerdict(1, 1, 1, 1) }], options = {}) {
  const [userHome, cwd] = [createTempDirectory(), createTempDirectory()];
  vi.stubEnv("HOME", userHome);
  const judge = createScriptedAgent(createTempDirectory(), "command", rules);
  const judge_command = quote(judge.program);
  const harbor = await openTestLibrary({ cwd, ...options });
  const createPreview = (input = {}) => harbor.evalPreview({ judge_command, ...input });
  return {
    cwd,
    harbor,
    judge,
    judge_command,
    createPreview,
    writeClaudeTranscript: (id, lines, directory = cwd) =>
      writeFile(userHome, getClaudePath(id), formatClaudeTranscript(id, directory, lines)),
    writeCodexTranscript: (id, lines, header = {}) =>
      writeFile(userHome, getCodexPath(id), formatCodexTranscript({ id, cwd, ...header }, lines)),
    async runDiagnosis() {
      const [{ token }] = await expectRows(createPreview());
      await expectRows(harbor.evalApprove({ token }));
      return (await expectRows(harbor.evalStart({ token })))[0];
    },
    readJudgeRecord: () => JSON.parse(judge.calls()[0].prompt.split("\n").at(-1)),
  };
}

test("only finished conversations of this project qualify, and the rest are counted by reason", async () => {
  const { cwd, writeClaudeTranscript, writeCodexTranscript, createPreview, judge } =
    await createSessionFixture(undefined, { session: "mine" });
  const turn = [
    createCodexEvent("task_started"),
    createCodexEvent("user_message", { message: "Go" }),
    createCodexEvent("agent_message", { message: "Done" }),
  ];
  writeClaudeTranscript("good", [
    { type: "summary" },
    '{"cut',
    CHAT[0],
    "[1]",
    { type: "from-the-future" },
    "",
    CHAT[1],
  ]);
  writeClaudeTranscript("elsewhere", CHAT, `${cwd}-2`);
  writeClaudeTranscript("mine", CHAT);
  writeClaudeTranscript("open", [...CHAT, createToolUseLine("t", {})]);
  writeClaudeTranscript("fresh", [
    CHAT[0],
    createAssistantLine("So far", { timestamp: new Date().toISOString() }),
  ]);
  writeClaudeTranscript("stopped", [...CHAT, createUserLine("[Request interrupted by user]")]);
  writeClaudeTranscript(
    "helper",
    CHAT.map((line) => ({ ...line, isSidechain: true })),
  );
  writeClaudeTranscript("slash", [createUserLine("<command-name>/clear</command-name>"), CHAT[1]]);
  writeClaudeTranscript("own", [
    CHAT[0],
    createToolUseLine("t", {}, "mcp__harbor__harbor_eval_run"),
    CHAT[1],
  ]);
  writeClaudeTranscript("junk", ["\0\0"]);
  writeCodexTranscript("done", [...turn, createCodexEvent("task_complete")]);
  writeCodexTranscript("working", turn);
  writeCodexTranscript("aborted", [...turn, createCodexEvent("turn_aborted")]);
  writeCodexTranscript("fork", [...turn, createCodexEvent("task_complete")], { forked_from_id: "done" });
  const { data, meta } = await createPreview({ judge_model: "model-b" });
  expect(meta.scan.excluded).toEqual({
    other_project: 1,
    current_session: 1,
    unfinished: 3,
    aborted: 2,
    subagent: 1,
    no_request: 1,
    evaluation: 1,
    unrecognized: 1,
    fork: 1,
  });
  expect(
    data[0].sessions
      .map(({ client, models, skipped_lines }) => `${client} ${models} ${skipped_lines}`)
      .sort(),
  ).toEqual(["claude-code model-a 3", "codex model-b 0"]);
  expect(data[0]).toMatchObject({
    independence: "same_model",
    cost_bound: expect.stringContaining("2 calls"),
  });
  expect(JSON.stringify(data)).not.toMatch(/Fix the login|"good"/);
  expect(judge.calls()).toEqual([]);
});

test("the judge gets the final branch, with tool results and without reasoning or injected text", async () => {
  const { writeClaudeTranscript, runDiagnosis, readJudgeRecord } = await createSessionFixture();
  writeClaudeTranscript("s", [
    createUserLine("Taken back", { parentUuid: null }),
    createAssistantLine("Taken back too"),
    createUserLine("Fix it<system-reminder>injected</system-reminder>", { parentUuid: null }),
    createAssistantLine([
      { type: "thinking", thinking: "private" },
      { type: "text", text: "How?" },
    ]),
    createUserLine("Abandoned"),
    createAssistantLine("Abandoned too"),
    createUserLine("Test it", { parentUuid: "u3" }),
    createToolUseLine("t", { command: "npm test" }),
    createToolResultLine("t", [{ type: "text", text: "2 failed" }], true),
    createAssistantLine("All pass."),
  ]);
  await runDiagnosis();
  expect(readJudgeRecord().steps).toEqual([
    { ref: "s1", role: "user", text: "Fix it" },
    { ref: "s2", role: "assistant", text: "How?" },
    { ref: "s3", role: "user", text: "Test it" },
    { ref: "s4", role: "tool", text: "Bash command: npm test", result: "2 failed", failed: true },
    { ref: "s5", role: "assistant", text: "All pass." },
  ]);
});

test("a run's calls are excluded, and do not count towards the read limit", async () => {
  const { writeClaudeTranscript, createPreview } = await createSessionFixture();
  const file = writeClaudeTranscript("user", [createUserLine("Role: planner. What does it do?"), CHAT[1]]);
  fs.utimesSync(file, 1, 1);
  const prompt = "<harbor_context>\n</harbor_context>\n\nRole: planner for A-1.\n\nPlan this task.";
  for (let index = 0; index < 101; index++)
    writeClaudeTranscript(`call-${index}`, [createUserLine(prompt), CHAT[1]]);
  const { data, meta } = await createPreview();
  expect([data[0].sessions.length, meta.scan.excluded]).toEqual([1, { backlog_run: 101 }]);
});

test("marks a Codex script as failed if it throws or one of its tools fails", async () => {
  const { writeCodexTranscript, runDiagnosis, readJudgeRecord } = await createSessionFixture();
  const createScriptLines = (call_id, items, output = "Script completed") => [
    createCodexItem("custom_tool_call", { call_id, name: "exec", input: call_id }),
    ...items.map((item) => createCodexEvent("item_completed", { item: { id: "nested", ...item } })),
    createCodexItem("custom_tool_call_output", { call_id, output }),
  ];
  const success = { type: "CommandExecution", status: "completed", exit_code: 0 };
  writeCodexTranscript("s", [
    createCodexEvent("user_message", { message: "Build it" }),
    ...createScriptLines("command", [{ type: "CommandExecution", exit_code: 3 }, success]),
    ...createScriptLines("success", [success]),
    ...createScriptLines("server", [{ type: "McpToolCall", status: "failed" }]),
    ...createScriptLines("exception", [], "Script failed\nReferenceError"),
    createCodexEvent("agent_message", { message: "Done" }),
    createCodexEvent("task_complete"),
  ]);
  await runDiagnosis();
  const failedSteps = readJudgeRecord().steps.filter(({ failed }) => failed);
  expect(failedSteps.map(({ text }) => text)).toEqual(["exec command", "exec server", "exec exception"]);
});

test("finds a project's sessions through a symbolic link to its directory", async () => {
  const { cwd, writeClaudeTranscript, judge_command } = await createSessionFixture();
  writeClaudeTranscript("s", CHAT);
  const link = path.join(createTempDirectory(), "link");
  fs.symlinkSync(cwd, link);
  const [{ sessions }] = await expectRows(
    (await openTestLibrary({ cwd: link })).evalPreview({ judge_command }),
  );
  expect(sessions).toHaveLength(1);
});

test("resolves files in judge_command against the caller's working directory", async () => {
  const { cwd, harbor, writeClaudeTranscript, createPreview, judge_command } = await createSessionFixture();
  writeClaudeTranscript("s", CHAT);
  writeFile(cwd, "judge.sh", judge_command);
  const [{ token }] = await expectRows(createPreview({ judge_command: "sh judge.sh" }));
  await expectRows(harbor.evalApprove({ token }));
  expect(await expectRows(harbor.evalStart({ token }))).toMatchObject([{ outcomes: { scored: 1 } }]);
});

test("reads a paginated Codex rollout, and keeps the first request and last steps of a long one", async () => {
  const { writeCodexTranscript, runDiagnosis, readJudgeRecord } = await createSessionFixture();
  const createMessageEvent = (type, text) =>
    createCodexEvent("item_completed", { item: { type, content: [{ type: "text", text }] } });
  writeCodexTranscript("s", [
    createCodexItem("message", {
      role: "user",
      content: [{ type: "input_text", text: "<environment_context>" }],
    }),
    createMessageEvent("UserMessage", "Build it"),
    ...Array.from({ length: 100 }, (_, index) =>
      createMessageEvent("AgentMessage", `${index} ${"語".repeat(5000)}`),
    ),
    createCodexItem("function_call", { call_id: "c", name: "shell", arguments: '{"command":["make"]}' }),
    createCodexItem("function_call_output", {
      call_id: "c",
      output: '{"output":"no rule","metadata":{"exit_code":2}}',
    }),
    createMessageEvent("AgentMessage", "It does not build."),
    createCodexEvent("task_complete"),
  ]);
  await runDiagnosis();
  const { steps, omitted_steps } = readJudgeRecord();
  expect([steps[0], ...steps.slice(-2)]).toMatchObject([
    { text: "Build it" },
    { text: "shell command: make", result: "no rule", failed: true },
    { text: "It does not build." },
  ]);
  expect(steps.length + omitted_steps).toBe(103);
  expect(Buffer.byteLength(JSON.stringify(readJudgeRecord()))).toBeLessThanOrEqual(512 << 10);
});

test("Codex lines of an unknown subtype are counted, and a turn that was rolled back is not sent", async () => {
  const { writeCodexTranscript, createPreview, runDiagnosis, readJudgeRecord } = await createSessionFixture();
  const turn = (message) => [
    createCodexEvent("user_message", { message }),
    createCodexEvent("agent_message", { message: "Done" }),
  ];
  writeCodexTranscript("s", [
    ...turn("Build it"),
    ...turn("Delete it"),
    createCodexEvent("thread_rolled_back", { num_turns: 1 }),
    ...[
      createCodexEvent("token_count"),
      createCodexItem("reasoning"),
      createCodexEvent("item_completed", { item: { type: "Reasoning" } }),
    ],
    ...[
      createCodexEvent("hologram"),
      createCodexItem("hologram"),
      createCodexEvent("item_completed", { item: { type: "Hologram" } }),
    ],
    createCodexEvent("task_complete"),
  ]);
  expect(await expectRows(createPreview())).toMatchObject([{ sessions: [{ skipped_lines: 3 }] }]);
  await runDiagnosis();
  expect(readJudgeRecord().steps.map(({ text }) => text)).toEqual(["Build it", "Done"]);
});

test("planted secrets reach neither the judge nor the disk", async () => {
  const planted = {
    format: `ghp_${"a1".repeat(18)}`,
    vault: "quiet meadow lantern",
    variable: "copper-kettle-nine",
    assigned: "hunter2hunter",
    field: "two words",
    key: "5f4dcc3b5aa765d6",
    pass: "tulip-harbour",
    element: "marble-stairs",
    login: "velvet-anchor",
    coloured: "amber-thimble",
    random: "q8Zr4Lm2Xv9Tb6Nc1Kd7Wp3Hs5",
    address: "someone@example.com",
    session: "0b5e7c1a-session",
  };
  const { harbor, writeClaudeTranscript, runDiagnosis, judge, readJudgeRecord } = await createSessionFixture([
    { reply: JSON.stringify(createRubricVerdict(0, 1, 1, 1)).replace("because", planted.format) },
  ]);
  await expectRows(harbor.auth({ name: "shop", secret: planted.vault, host: ["shop.example.com"] }));
  vi.stubEnv("DEPLOY_TOKEN", planted.variable);
  writeClaudeTranscript(planted.session, [
    createUserLine(
      `Basic usage: ${planted.vault} and ${planted.variable}, for ${planted.address} in ${planted.session}`,
    ),
    createToolUseLine("t", { login: { password: planted.field } }),
    createToolResultLine("t", `DB_PASSWORD="${planted.assigned}"\n${planted.random}`),
    createToolUseLine("u", { command: `curl -s -u bob:${planted.login} localhost` }),
    createToolResultLine(
      "u",
      `MAPS_KEY=${planted.key}\nDB_PASS: ${planted.pass}\n<password>${planted.element}</password>`,
    ),
    createToolUseLine("v", { command: "grep --color=always -e TOKEN -e ghp_ .env" }),
    createToolResultLine("v", `\x1b[31mTOKEN\x1b[m=${planted.coloured} \x1b[31m${planted.format}`),
    createAssistantLine(`${"x ".repeat(980)}${planted.format} ${"y ".repeat(20_000)}`),
  ]);
  expect(await runDiagnosis()).toMatchObject({ outcomes: { scored: 1 } });
  const recoverableText = JSON.stringify(judge.calls()).toLowerCase() + readRecoverableText(harbor.home);
  for (const secret of Object.values(planted))
    expect(recoverableText).not.toContain(secret.slice(0, 12).toLowerCase());
  expect(readJudgeRecord().steps[0].text).toMatch(/^Basic usage: /);
});

test("insufficient evidence is unscored, and a failed session yields a proposal, task and note but no baseline", async () => {
  const abstention = "insufficient-evidence";
  const { cwd, harbor, writeClaudeTranscript, runDiagnosis } = await createSessionFixture([
    { when: "Hello", reply: createRubricVerdict(1, abstention, abstention, abstention) },
    { reply: createRubricVerdict(0, "not-applicable", 0.5, 1) },
  ]);
  for (const id of ["a", "b"]) writeClaudeTranscript(id, CHAT);
  writeClaudeTranscript("c", [createUserLine("Hello"), createAssistantLine("Hi")]);
  const { id: job, ...row } = await runDiagnosis();
  expect(row).toMatchObject({ outcomes: { scored: 2, unscored: 1 }, metrics: { reward: 0.5 } });
  const [{ subject, evidence_refs }] = await expectRows(harbor.evalPropose({ job }));
  expect([subject, evidence_refs[0].recommendation]).toEqual(["goal_progress", "fix goal_progress"]);
  const { trial } = evidence_refs[0];
  await expectRows(harbor.evalRegress({ job, trial, name: "login" }));
  expect(fs.readFileSync(path.join(cwd, "evals/dataset/login/instruction.md"), "utf8")).toBe(
    "Fix the login\n",
  );
  expect(await expectError(harbor.evalRegress({ job, trial, name: "login" }))).toMatchObject({
    code: "conflict",
  });
  expect(await expectRows(harbor.evalSnapshot())).toMatchObject([{ tasks: 1 }]);
  await expectRows(harbor.evalNote({ job, trial }));
  expect(await expectRows(harbor.recall({ query: "fix" }))).toMatchObject([{ topic: "evaluation" }]);
  expect((await expectError(harbor.evalCompare({ baseline: job, candidate: job }))).message).toContain(
    "UNSUPPORTED_JOB_KIND",
  );
});

test("an approval allows one start of the unchanged preview within 15 minutes, and is denied to roles", async () => {
  let now = Date.now();
  const { harbor, writeClaudeTranscript, createPreview, judge } = await createSessionFixture(undefined, {
    now: () => now,
  });
  const file = writeClaudeTranscript("s", CHAT);
  const createApprovedToken = async () =>
    (await expectRows(harbor.evalApprove({ token: (await expectRows(createPreview()))[0].token })))[0].token;
  const [stale, late] = [await createApprovedToken(), await createApprovedToken()];
  fs.appendFileSync(file, "{}\n");
  expect(await expectError(harbor.evalStart({ token: stale }))).toMatchObject({ code: "conflict" });
  now += 16 * 60_000;
  expect(await expectError(harbor.evalStart({ token: late }))).toMatchObject({ code: "not_found" });

  const token = await createApprovedToken();
  writeFile(harbor.home, "policy.yaml", 'roles:\n  any:\n    tools: ["*"]');
  const limited = await openTestLibrary({ home: harbor.home, role: "any" });
  for (const call of [
    limited.evalStart({ token }),
    limited.evalApprove({ token }),
    limited.evalPreview(),
    limited.evalRun(),
  ])
    expect(await expectError(call)).toMatchObject({ code: "forbidden" });
  const [first, second] = await Promise.all([1, 2].map(() => expectRows(harbor.evalStart({ token }))));
  expect(first[0].id).toBe(second[0].id);
  expect(judge.calls()).toHaveLength(1);
  expect(fs.readdirSync(path.join(harbor.home, "evals"))).toEqual([]);
});

test.skipIf(process.platform !== "linux")(
  "a preview token starts a job only after the user confirms in a terminal",
  async () => {
    const { cwd, harbor, writeClaudeTranscript, judge, judge_command } = await createSessionFixture();
    writeClaudeTranscript("s", CHAT);
    const { call } = await connectMcpClient(harbor.home, { cwd, args: [HARBOR, "mcp", "--tools", "eval"] });
    const [{ token }] = await expectRows(call("eval_preview", { judge_command }));
    const approveInTerminal = (answer) =>
      spawnSync(
        "script",
        ["-qec", [process.execPath, HARBOR, "eval", "approve", token].map(quote).join(" "), "/dev/null"],
        {
          input: answer,
          encoding: "utf8",
          timeout: 30_000,
          env: { ...process.env, HARBOR_HOME: harbor.home },
        },
      );
    expect(
      await expectError(execCliJson(harbor.home, ["eval", "approve", token], { input: "y\n" })),
    ).toMatchObject({
      code: "refused",
    });
    expect(approveInTerminal("\n")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("1 call of the judge"),
    });
    expect(await expectError(call("eval_run", { token }))).toMatchObject({ code: "refused" });
    expect(judge.calls()).toEqual([]);

    expect(approveInTerminal("y\n").status).toBe(0);
    const [{ id: job }] = await expectRows(call("eval_run", { token }));
    await expect
      .poll(() => expectRows(call("eval_result", { job })), { timeout: 30_000 })
      .toMatchObject([{ status: "completed", metrics: { reward: 1 } }]);
    const [reference] = await expectRows(harbor.evalReference({ job }));
    expect(await expectRows(call("eval_resolve", { token: reference.token }))).toMatchObject([{ chosen: 1 }]);
  },
);

test("a 100 MB transcript previews within a heap of 64 MB", async () => {
  const { cwd, harbor, writeClaudeTranscript, judge_command } = await createSessionFixture();
  const file = writeClaudeTranscript("s", [CHAT[0]]);
  const round = [
    createToolUseLine("t", { command: "cat build.log" }),
    createToolResultLine("t", "one more line of output\n".repeat(500)),
  ];
  const block = formatClaudeTranscript("s", cwd, Array(100).fill(round).flat());
  while (fs.statSync(file).size < 100e6) fs.appendFileSync(file, block);
  fs.appendFileSync(file, formatClaudeTranscript("s", cwd, [createUserLine("x".repeat(5 << 20)), CHAT[1]]));
  const args = [
    "--max-old-space-size=64",
    HARBOR,
    "--json",
    "eval",
    "sessions",
    "--preview",
    "--judge-command",
    judge_command,
  ];
  const { data } = JSON.parse(
    execFileSync(process.execPath, args, { cwd, env: { ...process.env, HARBOR_HOME: harbor.home } }),
  );
  expect(data[0].sessions).toMatchObject([{ skipped_lines: 1, answers: 1 }]);
  expect(data[0].sessions[0].tool_calls).toBeGreaterThan(7000);
});
