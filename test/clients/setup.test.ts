import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createSandbox, MAIN_CLIENTS } from "./support/sandbox.ts";

const ANSWER = { text: "Done." };
const SAVE = { tool: "harbor_remember", input: { topic: "tides", note: "Saved by the agent" } };

const getLauncherPath = (home) => path.join(home, ".local/share/harbor/harbor");

test.each(["claude-code", "gemini-cli"])(
  "headless %s may save a note, but not forget one",
  async (client) => {
    const { execHarbor, runTurn } = await createSandbox();
    await execHarbor("setup", client);
    await runTurn(client, [SAVE, { tool: "harbor_forget", input: { topic: "tides" } }, ANSWER]);
    expect(await execHarbor("recall")).toMatchObject([{ note: SAVE.input.note }]);
  },
);

test("Codex has Harbor's tools in its first request although the server starts slowly", async () => {
  const { home, execHarbor, runTurn } = await createSandbox();
  await execHarbor("setup", "codex");
  const launcher = getLauncherPath(home);
  fs.writeFileSync(
    launcher,
    fs.readFileSync(launcher, "utf8").replace("\n", '\n[ "$1" = mcp ] && sleep 4\n'),
  );
  const { requests } = await runTurn("codex", [SAVE, ANSWER]);
  expect(requests[0].text).toContain("call harbor_recall before you investigate something");
  expect(await execHarbor("recall")).toMatchObject([{ note: SAVE.input.note }]);
});

test.each(MAIN_CLIENTS)("%s answers although Harbor is broken or deleted", async (client) => {
  const { home, execHarbor, runTurn } = await createSandbox();
  await execHarbor("setup", client);
  const launcher = getLauncherPath(home);
  fs.writeFileSync(launcher, "#!/bin/sh\necho broken >&2\nexit 1\n");
  expect((await runTurn(client, [ANSWER])).answer).toBe(ANSWER.text);
  fs.rmSync(launcher);
  expect((await runTurn(client, [ANSWER])).answer).toBe(ANSWER.text);
});

/** Writes the records that Codex's terminal UI writes when the user trusts the hooks. */
function trustCodexHooks(home) {
  const file = path.join(home, ".codex/hooks.json");
  for (const [name, [{ hooks }]] of Object.entries(JSON.parse(fs.readFileSync(file, "utf8")).hooks)) {
    const event_name = name.replace(/\B[A-Z]/g, "_$&").toLowerCase();
    const [{ command, timeout, type }] = hooks;
    const digest = hash(
      "sha256",
      JSON.stringify({ event_name, hooks: [{ async: false, command, timeout, type }] }),
    );
    const record = `\n[hooks.state."${file}:${event_name}:0:0"]\ntrusted_hash = "sha256:${digest}"\n`;
    fs.appendFileSync(path.join(home, ".codex/config.toml"), record);
  }
}

test("doctor agrees with Codex on whether the hooks are trusted", async () => {
  const { home, model, exec, execHarbor } = await createSandbox();
  await execHarbor("setup", "codex");
  async function runAndInspect() {
    model.steps = [ANSWER];
    await exec("codex", ["exec", "Do the task."]);
    const finding = (await execHarbor("doctor")).find(({ message }) => message.startsWith("codex"));
    return { hasBrief: model.requests.at(-1).text.includes("<harbor_context>"), ...finding };
  }
  expect(await runAndInspect()).toMatchObject({
    hasBrief: false,
    message: expect.stringContaining("untrusted"),
  });
  trustCodexHooks(home);
  expect(await runAndInspect()).toMatchObject({ hasBrief: true, status: "ok" });
});

test.for([
  ["claude-code", ".claude/settings.json", { disableAllHooks: true }, "<harbor_context>"],
  ["gemini-cli", ".gemini/settings.json", { hooksConfig: { enabled: false } }, "harbor_context&gt;"],
  ["gemini-cli", ".gemini/settings.json", { mcp: { allowed: ["other"] } }, "mcp_harbor_harbor_recall"],
  ["gemini-cli", ".gemini/settings.json", { mcp: { excluded: ["harbor"] } }, "mcp_harbor_harbor_recall"],
])("doctor agrees with %s that %s with %j disables Harbor", async ([client, name, changes, marker]) => {
  const { home, execHarbor, runTurn } = await createSandbox();
  await execHarbor("setup", client);
  expect((await runTurn(client, [ANSWER])).requests[0].text).toContain(marker);
  const file = path.join(home, name);
  fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file, "utf8")), ...changes }));
  expect((await runTurn(client, [ANSWER])).requests[0].text).not.toContain(marker);
  const finding = (await execHarbor("doctor")).find(({ message }) => message.startsWith(client));
  expect(finding.message).toContain("disables its");
});

test("doctor agrees with Gemini CLI that a deny rule of higher priority removes a tool", async () => {
  const { home, execHarbor, runTurn } = await createSandbox();
  await execHarbor("setup", "gemini-cli");
  fs.writeFileSync(
    path.join(home, ".gemini/policies/user.toml"),
    '[[rule]]\nmcpName = "harbor"\ntoolName = "harbor_recall"\ndecision = "deny"\npriority = 500\n',
  );
  const { requests } = await runTurn("gemini-cli", [ANSWER]);
  expect(requests[0].text).toContain("mcp_harbor_harbor_remember");
  expect(requests[0].text).not.toContain("mcp_harbor_harbor_recall");
  const finding = (await execHarbor("doctor")).find(({ message }) => message.startsWith("gemini-cli"));
  expect(finding.message).toContain("no policy allows harbor_recall in");
});
