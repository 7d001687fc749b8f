import { fork } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listAncestors } from "../../../src/core/client-session/ancestors.ts";
import { createGitRepository } from "../../support/directories.ts";
import { execCli, expectRows, HARBOR, openTestLibrary } from "../../support/harbor.ts";
import { createHookRunner } from "../../support/hooks.ts";

function startAgent(home, client, cwd) {
  const child = fork(
    path.join(import.meta.dirname, "../../support/agent.mjs"),
    [HARBOR, `${client}-mcp-client`],
    {
      cwd,
      env: { ...process.env, HARBOR_HOME: home },
      execArgv: [],
    },
  );
  onTestFinished(() => void child.kill());
  const sendRequest = async (message) => {
    child.send(message);
    return (await once(child, "message"))[0];
  };
  return {
    hook: (event, fields) =>
      sendRequest({ shell: { args: ["hook", event, "--client", client], input: JSON.stringify(fields) } }),
    shell: (args, env) => sendRequest({ shell: { args, env } }),
    remember: (note, _meta, more) =>
      sendRequest({ tool: { name: "harbor_remember", arguments: { topic: "t", note, ...more }, _meta } }),
  };
}

async function listWriters(harbor) {
  const notes = await expectRows(harbor.query({ sql: "SELECT note, author, session_id FROM notes" }));
  return Object.fromEntries(notes.map(({ note, author, session_id }) => [note, `${author} ${session_id}`]));
}

test("hooks, server and shell are one session for each of two agents in a repository, until it is cleared", async () => {
  const cwd = createGitRepository();
  const harbor = await openTestLibrary({ cwd });
  const [claude, codex] = ["claude-code", "codex"].map((client) => startAgent(harbor.home, client, cwd));
  await Promise.all([
    claude.hook("start", { session_id: "a" }),
    codex.hook("start", { session_id: "b", model: "m2" }),
  ]);
  await Promise.all([claude.remember("a tool"), codex.remember("b tool")]);
  await Promise.all([claude.shell(["remember", "t", "a shell"]), codex.shell(["remember", "t", "b shell"])]);
  await claude.hook("end", { session_id: "a" });
  await claude.hook("start", { session_id: "c", source: "clear" });
  await claude.remember("cleared");
  await claude.shell(["remember", "t", "told"], { HARBOR_SESSION: "mine", HARBOR_AUTHOR: "me" });
  await execCli(harbor.home, ["remember", "t", "person"], { cwd });
  expect(await listWriters(harbor)).toEqual({
    "a tool": "claude-code a",
    "a shell": "claude-code a",
    "b tool": "codex b",
    "b shell": "codex b",
    cleared: "claude-code c",
    told: "me mine",
    person: "null null",
  });
  await codex.shell(["feature", "start", "Retries"]);
  expect(await expectRows(harbor.featureList())).toMatchObject([{ models: ["m2"] }]);
});

test("distinguishes conversations in one process by the ids that hooks reported", async () => {
  const harbor = await openTestLibrary();
  const codex = startAgent(harbor.home, "codex");
  for (const session_id of ["first", "second"]) await codex.hook("start", { session_id });
  await codex.remember("thread", { threadId: "first" });
  await codex.remember("subagent", { threadId: "new", "x-codex-turn-metadata": { session_id: "first" } });
  await codex.remember("unknown", { threadId: "new" });
  await codex.shell(["remember", "t", "variable"], { CODEX_THREAD_ID: "first" });
  await execCli(harbor.home, ["remember", "t", "sandbox"], { env: { CODEX_THREAD_ID: "first" } });
  expect(await listWriters(harbor)).toEqual({
    thread: "codex first",
    subagent: "codex first",
    unknown: "codex second",
    variable: "codex first",
    sandbox: "codex first",
  });
});

test("never attributes a call to the wrong one of two concurrent conversations in a gateway", async () => {
  const cwd = createGitRepository("https://example.com/acme/shop.git");
  const harbor = await openTestLibrary();
  const gateway = startAgent(harbor.home, "openclaw");
  const hook = (event, session_id) => gateway.hook(event, { session_id, cwd });
  expect(JSON.parse(await hook("start", "a")).text).toContain('{"session_id":"a"}');
  await hook("prompt", "a");
  await hook("prompt", "b");
  await gateway.remember("either");
  await hook("stop", "b");
  await gateway.remember("the only one at work");
  expect(await listWriters(harbor)).toEqual({
    either: expect.stringMatching(/^openclaw ses_/),
    "the only one at work": "openclaw a",
  });
  expect(await expectRows(harbor.projects())).toMatchObject([{ project: "example.com/acme/shop", notes: 2 }]);

  await gateway.hook("prompt", {
    session_id: "c",
    cwd: createGitRepository("https://example.com/acme/secret.git"),
  });
  await gateway.remember("from which folder?");
  await gateway.remember("from which folder?", undefined, { project: "." });
  await createHookRunner(harbor.home)("start", { session_id: "foreign", cwd });
  await gateway.remember("from which folder?", undefined, { session_id: "foreign" });
  await gateway.remember("named", undefined, { session_id: "c" });
  expect(await listWriters(harbor)).not.toHaveProperty("from which folder?");
  expect(await expectRows(harbor.recall({ query: "named" }))).toMatchObject([
    { project: "example.com/acme/secret" },
  ]);
});

test("does not identify an agent without hooks as its parent agent", async () => {
  const harbor = await openTestLibrary();
  await createHookRunner(harbor.home)("start");
  await startAgent(harbor.home, "gemini-cli").remember("inner");
  expect((await listWriters(harbor)).inner).toMatch(/^gemini-cli ses_/);
});

test.runIf(process.platform === "linux" && fs.existsSync("/bin/ps"))(
  "ps gives the ancestors that /proc does",
  () => {
    const pids = (platform) =>
      listAncestors(platform).map(({ key, isWrapper }) => [Number.parseInt(key, 10), isWrapper]);
    expect(pids("darwin")).toEqual(pids("linux"));
    expect(pids("darwin")[0][0]).toBe(process.ppid);
  },
);
