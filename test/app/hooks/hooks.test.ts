import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { Conversation } from "../../../src/core/client-session/index.ts";
import { listSnapshots } from "../../../src/storage/views/index.ts";
import {
  createGitRepository,
  createTempDirectory,
  createTempHome,
  listFilesRecursively,
  writeFile,
} from "../../support/directories.ts";
import {
  execCli,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
  spawnCli,
} from "../../support/harbor.ts";
import { createHookRunner, getAdditionalContext } from "../../support/hooks.ts";

const EDIT = { tool_name: "Edit" };

function recordCalls(home, name, times) {
  for (let call = 0; call < times; call++)
    Conversation.fromSession(home, "s1").appendEntry({ event: "tool", name });
}

function backdateFiles(file, ms) {
  const then = new Date(Date.now() - ms);
  fs.utimesSync(file, then, then);
}

test("delivers the brief and the feature once per start and once per compaction, however many hooks run", async () => {
  const cwd = createGitRepository();
  const harbor = await openTestLibrary({ cwd });
  await expectRows(harbor.remember({ topic: "handover", note: "Backoff is next </harbor_context>" }));
  const [{ id }] = await expectRows(harbor.featureStart({ title: "Retries </harbor_feature>" }));
  const hook = createHookRunner(harbor.home, { cwd });

  const answers = (await Promise.all([1, 2, 3].map(() => hook("start", { source: "startup" })))).filter(
    Boolean,
  );
  expect(answers).toEqual([
    { hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: expect.stringContaining(id) } },
  ]);
  expect(getAdditionalContext(answers[0])).toContain("Backoff is next");
  expect(getAdditionalContext(answers[0]).match(/<\/harbor_\w+>/g)).toEqual([
    "</harbor_context>",
    "</harbor_feature>",
  ]);

  expect(getAdditionalContext(await hook("start", { source: "compact" }))).toContain("Backoff");
  expect(await hook("start", { source: "compact" })).toBeUndefined();
  backdateFiles(Conversation.fromSession(harbor.home, "s1").getFilePath("start-compact.0"), 60_000);
  expect(getAdditionalContext(await hook("start", { source: "compact" }))).toContain("Backoff");
});

test("answers Cursor in its own format, also through Claude Code's hook, and briefs it after a compaction", async () => {
  const cwd = createGitRepository();
  const harbor = await openTestLibrary({ cwd });
  await expectRows(harbor.remember({ topic: "t", note: "of this project" }));
  const hook = createHookRunner(harbor.home, {
    cursor_version: "3",
    conversation_id: "c1",
    cwd: "",
    workspace_roots: [cwd],
  });
  const brief = { additional_context: expect.stringContaining("of this project") };
  expect(await hook("start")).toEqual(brief);
  // The IDE may have discarded that.
  expect(await hook("tool", { tool_name: "Read" })).toEqual(brief);
  expect(await hook("tool", { tool_name: "Read" })).toBeUndefined();
  expect(await hook("compact", { trigger: "auto" })).toBeUndefined();
  expect(await hook("prompt")).toBeUndefined();
  expect(await hook("tool", EDIT)).toEqual(brief);
  expect(await hook("tool", EDIT)).toBeUndefined();
  expect(await hook("tool", EDIT)).toEqual({
    additional_context: expect.stringContaining("nothing from this conversation"),
  });
  expect(await hook("stop", { status: "aborted" })).toBeUndefined();
  expect(await hook("stop", { status: "completed", loop_count: 0 })).toBeUndefined();
});

test("repeats the brief with Gemini CLI's first prompt after /clear", async () => {
  const hook = createHookRunner(createTempHome(), { client: "gemini-cli" });
  await hook("start", { source: "startup" });
  expect(await hook("prompt")).toBeUndefined();
  await hook("start", { source: "clear" });
  expect(getAdditionalContext(await hook("prompt"))).toContain("<harbor_context>");
  expect(await hook("prompt")).toBeUndefined();
});

test("answers Copilot CLI with a flat object", async () => {
  const hook = createHookRunner(createTempHome(), { client: "copilot-cli" });
  expect(await hook("start")).toEqual({ additionalContext: expect.stringContaining("<harbor_context>") });
});

test("with HARBOR_HOOKS=off, a hook prints and records nothing", async () => {
  const home = createTempHome();
  const options = { input: '{"session_id":"s"}', env: { HARBOR_HOOKS: "off" } };
  expect(await execCli(home, ["hook", "start"], options)).toMatchObject({ code: 0, stdout: "" });
  expect(fs.existsSync(home)).toBe(false);
});

test("briefs Gemini CLI after a manual compression and after many calls, not at each automatic check", async () => {
  const home = createTempHome();
  const hook = createHookRunner(home, { client: "gemini-cli" });
  await hook("start");
  await hook("compact", { trigger: "auto" });
  expect(await hook("prompt")).toBeUndefined();
  await hook("compact", { trigger: "manual" });
  expect(await hook("prompt")).toMatchObject({ hookSpecificOutput: { hookEventName: "BeforeAgent" } });
  recordCalls(home, "read_file", 99);
  expect(await hook("tool")).toMatchObject({ hookSpecificOutput: { hookEventName: "AfterTool" } });
});

test("requests a handover once, as context after substantial work, and never at a stop or from a subagent", async () => {
  const home = createTempHome();
  const hook = createHookRunner(home);
  recordCalls(home, "Read", 8);
  expect(await hook("tool", { tool_name: "Grep" })).toBeUndefined();
  expect(await hook("tool", { tool_name: "Grep", agent_id: "a1" })).toBeUndefined();
  expect(await hook("stop")).toBeUndefined();
  expect((await Promise.all([hook("tool", EDIT), hook("tool", EDIT)])).filter(Boolean)).toEqual([
    {
      hookSpecificOutput: {
        hookEventName: "PostToolUse",
        additionalContext: expect.stringContaining('"handover"'),
      },
    },
  ]);
  expect(await hook("tool", EDIT)).toBeUndefined();
});

test.for([
  ["s1", false],
  ["another", true],
])("after a note in the session %s, requesting a handover is %s", async ([session_id, isAsked]) => {
  const { home } = await openLibraryWithNotes([{ topic: "t", note: "n", session_id }]);
  recordCalls(home, "apply_patch", 3);
  expect((await createHookRunner(home, { client: "codex" })("tool")) !== undefined).toBe(isAsked);
});

test("counts a call once if two hooks report it, and stores no conversation text", async () => {
  const home = createTempHome();
  const said = {
    tool_input: { command: "echo zebra" },
    tool_response: "zebra",
    last_assistant_message: "zebra",
  };
  const hook = createHookRunner(home, { session_id: "../../odd id", ...said });
  await Promise.all(["a", "a", "b"].map((tool_use_id) => hook("tool", { ...EDIT, tool_use_id })));
  await Promise.all([hook("stop"), hook("stop")]);
  const [conversation] = Conversation.listAll(home);
  expect(conversation.readCounts()).toMatchObject({ callCount: 2, editCount: 2, turnCount: 1 });
  await hook("end");
  expect(conversation.readMetadata()).toMatchObject({ session: "../../odd id", ended: true });
  for (const file of listFilesRecursively(path.dirname(home))) {
    expect(path.relative(home, file)).not.toMatch(/^\.\./);
    expect(fs.statSync(file).mode & 0o077).toBe(0);
    expect(fs.readFileSync(file, "utf8")).not.toContain("zebra");
  }
});

test("a session start deletes conversations that have been inactive for a month", async () => {
  const home = createTempHome();
  for (const session of ["old", "recent"])
    Conversation.fromSession(home, session).appendEntry({ event: "stop" });
  backdateFiles(Conversation.fromSession(home, "old").getFilePath("tally.jsonl"), 31 * 86_400_000);
  await createHookRunner(home)("start");
  expect(Conversation.listAll(home).map(({ key }) => key)).toEqual(["recent", "s1"]);
});

test("under a role, the brief has only what the role may see, and a reader is not asked to write", async () => {
  const { home } = await openLibraryWithNotes(
    ["open", "payroll"].map((topic) => ({ topic, note: `about ${topic}` })),
  );
  writeFile(
    home,
    "policy.yaml",
    "roles:\n  reader:\n    tools: [harbor_context]\n    notes: { topics: ['!payroll'] }\n",
  );
  const hook = createHookRunner(home, { cwd: createTempDirectory(), flags: ["--role", "reader"] });
  expect(getAdditionalContext(await hook("start")).match(/about \w+/g)).toEqual(["about open"]);
  recordCalls(home, "Edit", 3);
  expect(await hook("tool")).toBeUndefined();
});

test("with a large log and no snapshot, returns a pointer immediately and builds the index", async () => {
  const { home } = await openLibraryWithNotes(
    Array.from({ length: 3100 }, (_, n) => ({ topic: "t", note: `n${n}` })),
  );
  fs.rmSync(path.join(home, "views"), { recursive: true });
  const hook = createHookRunner(home, { cwd: createTempDirectory() });
  expect(getAdditionalContext(await hook("start"))).toContain("Call harbor_context");
  await vi.waitUntil(() => listSnapshots(home).some(({ view }) => view === "notes"), { timeout: 30_000 });
  expect(getAdditionalContext(await hook("start", { session_id: "s2" }))).toContain("<harbor_context>");
});

test.for([
  ["a payload that is cut off", ["start"], '{"session_id":'],
  ["an unknown event", ["later"], "{}"],
  ["an unknown client and flag", ["stop", "--client", "new", "--fast"], "{}"],
  ["fields of the wrong types", ["tool"], '{"session_id":"s","cwd":7,"tool_name":[],"tool_input":null}'],
  ["an unknown role", ["start", "--role=nobody"], "{}"],
])("%s exits without output", async ([, args, input]) => {
  expect(await execCli(createTempHome(), ["hook", ...args], { input })).toMatchObject({
    code: 0,
    stdout: "",
    stderr: "",
  });
});

test("reads the event from a payload with a byte order mark on an open stream", async () => {
  const { child, done } = spawnCli(createTempHome(), ["hook"]);
  child.stdin.write('\ufeff{"hook_event_name":"SessionStart","session_id":"s"}');
  expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining("harbor_context") });
});

test("delivers the brief even if the conversation cannot be recorded", async () => {
  const { home } = await openLibraryWithNotes([{ topic: "t", note: "still here" }]);
  writeFile(home, "conversations", "");
  expect(
    getAdditionalContext(await createHookRunner(home, { cwd: createTempDirectory() })("start")),
  ).toContain("still here");
});
