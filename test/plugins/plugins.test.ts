import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { buildHookEntry, listHookEvents } from "../../src/admin/setup/hook-entries.ts";
import { listTools } from "../../src/app/mcp/tools.ts";
import { loadTools } from "../../src/app/registry.ts";
import { DEFAULT_TOOL_GROUPS } from "../../src/core/operation/index.ts";
import { VERSION } from "../../src/platform/version.ts";
import openclaw from "../../src/plugins/openclaw/index.ts";
import { createGitRepository, createTempDirectory } from "../support/directories.ts";
import { expectRows, HARBOR, openTestLibrary } from "../support/harbor.ts";
import { createUserHome } from "../support/user.ts";

const ROOT = path.resolve(import.meta.dirname, "../..");
const readText = (...parts) => fs.readFileSync(path.resolve(ROOT, ...parts), "utf8");
const readJson = (...parts) => JSON.parse(readText(...parts));

test.for([
  ["claude-code", ".claude-plugin/marketplace.json", ".claude-plugin", "CLAUDE_PLUGIN_ROOT"],
  ["codex", ".agents/plugins/marketplace.json", ".codex-plugin", "PLUGIN_ROOT"],
])(
  "the %s plugin has the same hooks as setup, prints nothing without Harbor, and prints one brief if both are installed",
  async ([client, catalog, directory, rootVariable]) => {
    const {
      name,
      plugins: [catalogEntry],
    } = readJson(catalog);
    expect(`${catalogEntry.name}@${name}`).toBe("harbor@harbor-marketplace");
    const plugin = path.join(createTempDirectory(), "plugin");
    fs.cpSync(path.join(ROOT, catalogEntry.source.path ?? catalogEntry.source), plugin, { recursive: true });
    const manifest = readJson(plugin, directory, "plugin.json");
    expect(manifest).toMatchObject({ name: catalogEntry.name, version: VERSION });
    expect(readJson(plugin, manifest.mcpServers).mcpServers.harbor.args).toContain("mcp");
    const { hooks } = readJson(plugin, manifest.hooks);
    const buildHookCommand = (event) => `sh "\${${rootVariable}}/harbor.sh" hook ${event} --client ${client}`;
    expect(hooks).toEqual(
      Object.fromEntries(
        listHookEvents(client).map(([event, name]) => [
          name,
          [buildHookEntry(client, event, buildHookCommand(event))],
        ]),
      ),
    );

    const user = await createUserHome();
    const bin = createTempDirectory();
    fs.symlinkSync("/bin/sh", path.join(bin, "sh"));
    const env = { HOME: user.directory, PATH: bin, [rootVariable]: plugin };
    const runShell = (line) =>
      spawnSync("sh", ["-c", line], { env, input: '{"session_id":"s"}', encoding: "utf8" });
    expect(runShell(buildHookCommand("start"))).toMatchObject({ status: 0, stdout: "", stderr: "" });
    await expectRows(user.harbor.setup({ clients: [client] }));
    expect(runShell(buildHookCommand("start")).stdout).toContain("<harbor_context>");
    const registered = user.json(client === "codex" ? ".codex/hooks.json" : ".claude/settings.json");
    expect(runShell(registered.hooks.SessionStart[0].hooks[0].command)).toMatchObject({
      status: 0,
      stdout: "",
    });
  },
);

test.for([["harbor"], ["harbor-eval", ["eval"]]])(
  "the %s skill matches its directory name and references only existing tools",
  async ([directory, groups]) => {
    const skill = readText(`src/plugins/harbor/skills/${directory}/SKILL.md`);
    const { name, description } = parse(skill.split("---")[1]);
    expect([name, description.length <= 1024]).toEqual([directory, true]);
    expect(listTools(await loadTools(groups ?? DEFAULT_TOOL_GROUPS)).map(({ name }) => name)).toEqual(
      expect.arrayContaining(skill.match(/harbor_\w+/g)),
    );
  },
);

function registerInMockHost(pluginConfig, workspaceDir) {
  const handlers = {};
  const warnings = [];
  openclaw.register({
    pluginConfig,
    logger: { warn: (message) => warnings.push(message) },
    on: (name, handler) => Object.assign(handlers, { [name]: handler }),
  });
  const emitPrompt = (messages = []) =>
    handlers.before_prompt_build({ messages }, { sessionKey: "main", sessionId: "s1", workspaceDir });
  return { emitPrompt, warnings, emit: (name, event = {}) => handlers[name](event, { sessionKey: "main" }) };
}

test("the OpenClaw plugin injects the brief, requests a handover and saves the last answers before compaction", async () => {
  expect(readJson("src/plugins/openclaw/openclaw.plugin.json")).toMatchObject({
    id: openclaw.id,
    version: VERSION,
  });
  const cwd = createGitRepository();
  const harbor = await openTestLibrary({ cwd });
  const { emitPrompt, emit, warnings } = registerInMockHost(
    { command: [process.execPath, HARBOR], home: harbor.home },
    cwd,
  );
  const firstTurn = await emitPrompt();
  expect(firstTurn).toEqual({ appendSystemContext: expect.stringContaining("<harbor_context>") });
  await Promise.all(
    ["a", "b", "c"].map((toolCallId) => emit("after_tool_call", { toolName: "edit", toolCallId })),
  );
  expect(await emit("before_agent_finalize")).toBeUndefined();
  expect(await emitPrompt()).toEqual({ ...firstTurn, prependContext: expect.stringContaining("handover") });

  const text = '--global "$(touch ran)"; `touch ran`';
  const messages = [
    { role: "user", content: "private" },
    {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "private" },
        { type: "text", text },
      ],
    },
  ];
  expect(await emitPrompt(messages)).toEqual(firstTurn);
  await emit("before_compaction");
  expect(await expectRows(harbor.recall({ topic: "session-summary" }))).toMatchObject([
    { note: text, author: "openclaw", session_id: "s1" },
  ]);
  expect((await emitPrompt()).appendSystemContext).toContain("touch ran");
  expect([warnings, fs.readdirSync(cwd)]).toEqual([[], [".git"]]);
});

test("the OpenClaw plugin logs a warning and does not abort the turn if Harbor is missing", async () => {
  const { emitPrompt, warnings } = registerInMockHost({ command: ["/gone/harbor"] });
  expect(await emitPrompt()).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining("ENOENT")]);
});
