import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, createTempHome, writeFile } from "../../support/directories.ts";
import { execCli, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { connectMcpClient } from "../../support/mcp.ts";

const IDENTITY = { tenant: "t", user: "u", session: "s" };
const addTurn = (harbor, n, overrides = "") =>
  harbor.addTurn({ user_message: `q${n}`, assistant_response: `a${n}${overrides}` });
const getContext = async (harbor, input = {}) => (await expectRows(harbor.getContext(input)))[0];
const listUserMessages = ({ recent_turns }) => recent_turns.map(({ user }) => user).join();

test("truncation keeps the newest turns that fit, and truncates an oversized latest turn", async () => {
  const harbor = await openTestLibrary({ ...IDENTITY, memory: { budget_tokens: 100 } });
  for (let n = 0; n < 6; n++) await expectRows(addTurn(harbor, n, "x".repeat(100)));
  expect(listUserMessages(await getContext(harbor))).toBe("q3,q4,q5");
  await expectRows(addTurn(harbor, 6, "é".repeat(5000)));
  const truncated = await getContext(harbor);
  expect([listUserMessages(truncated), truncated.tokens <= 100]).toEqual(["q6", true]);
  expect(listUserMessages(await getContext(harbor.as({ ...IDENTITY, user: "other" })))).toBe("");
  expect(await expectError(addTurn(harbor.as({ session: "s" }), 0))).toMatchObject({
    code: "identity_required",
  });
  expect(
    await expectRows(harbor.addTurn({ user_message: "x", assistant_response: "y", strategy: "none" })),
  ).toMatchObject([{ stored: false }]);
  expect(new Set((await expectRows(harbor.log())).map(({ stream }) => stream))).toEqual(new Set(["device"]));
  await expectRows(harbor.clearTurns());
  expect(listUserMessages(await getContext(harbor))).toBe("");
});

test("a rolling summary loses no turn while its summariser fails, also across a restart", async () => {
  const failing = await openTestLibrary({
    ...IDENTITY,
    memory: { strategy: "rolling_summary", summarize: () => Promise.reject(new Error("down")) },
  });
  for (let n = 0; n < 6; n++) await expectRows(addTurn(failing, n));
  expect((await addTurn(failing, 6)).meta.warnings).toEqual([expect.stringContaining("down")]);
  expect(listUserMessages(await getContext(failing))).toBe("q0,q1,q2,q3,q4,q5,q6");
  const summarize = ({ previous_summary, turns }) =>
    previous_summary + turns.map(({ user }) => user).join("");
  const working = await openTestLibrary({
    ...IDENTITY,
    home: failing.home,
    memory: { strategy: "rolling_summary", summarize },
  });
  await Promise.all([addTurn(working, 7), addTurn(working, 8)]);
  const after = await getContext(working);
  expect([after.summary, listUserMessages(after)]).toEqual(["q0q1q2q3q4", "q5,q6,q7,q8"]);
});

test("an agent writes the summary itself through the optional tool, and the command line reads it", async () => {
  const home = createTempHome();
  writeFile(home, "config.yaml", "memory: { strategy: rolling_summary }");
  const { call } = await connectMcpClient(home, {
    args: [path.resolve("dist/harbor.cjs"), "mcp", "--tools", "conversation"],
    env: { HARBOR_SESSION: "chat" },
  });
  for (let n = 0; n < 5; n++)
    await expectRows(call("conversation", { action: "add", user_message: `q${n}`, assistant_response: "a" }));
  const [{ turns, through }] = await expectRows(call("conversation", { action: "pending" }));
  expect(turns).toEqual([{ user: "q0", assistant: "a" }]);
  await expectRows(call("conversation", { action: "summarize", summary: "It began.", through }));
  expect(
    await expectError(call("conversation", { action: "summarize", summary: "Again.", through })),
  ).toMatchObject({ code: "conflict" });
  expect((await execCli(home, ["turn", "context", "--session", "chat"])).stdout).toMatch(
    /^Summary: It began.\n\nUser: q1/,
  );
  await expectRows(call("conversation", { action: "clear" }));
  expect((await execCli(home, ["turn", "context", "--session", "chat"])).stdout).toContain("no turns");
});

test("the recipe in the manual runs", () => {
  const manual = fs.readFileSync("docs/guide/skills.md", "utf8");
  const cwd = createTempDirectory();
  writeFile(cwd, "skills/rotate-logs.skill.md", /```markdown\n(.*?)```/s.exec(manual)[1]);
  writeFile(cwd, "agent.mjs", /```js\n(.*?)```/s.exec(manual)[1]);
  fs.mkdirSync(path.join(cwd, "node_modules/@harbor-memory"), { recursive: true });
  fs.symlinkSync(process.cwd(), path.join(cwd, "node_modules/@harbor-memory/harbor"), "junction");
  const output = execFileSync(process.execPath, ["agent.mjs"], {
    cwd,
    env: { ...process.env, HARBOR_HOME: createTempHome() },
    encoding: "utf8",
  });
  expect(output).toMatch(/<skills_context>.*rotate-logs.*Find the largest logs.*The disk is full/s);
});

test("truncates a very long pending turn", async () => {
  const harbor = await openTestLibrary({ ...IDENTITY, memory: { strategy: "rolling_summary" } });
  for (let n = 0; n < 5; n++) await expectRows(addTurn(harbor, n, n === 0 ? " word".repeat(50_000) : ""));
  const reply = await harbor.pendingTurns();
  expect(JSON.stringify(reply).length).toBeLessThan(33_000);
  expect(reply).toMatchObject({ data: [{ turns: [{ user: "q0" }] }], meta: { hint: expect.any(String) } });
});
