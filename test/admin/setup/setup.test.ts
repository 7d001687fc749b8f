import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HOOKED_CLIENTS } from "../../../src/core/client-session/index.ts";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { execCli, execCliJson, expectError, expectRows, HARBOR } from "../../support/harbor.ts";
import { createHookRunner } from "../../support/hooks.ts";
import { createUserHome } from "../../support/user.ts";

const formatJson = (value) => `${JSON.stringify(value, null, 2)}\n`;
const ALLOWED_TOOLS = ["harbor_remember", "harbor_recall", "harbor_context"];
const USER_HOOK = { matcher: "startup", hooks: [{ type: "command", command: "lint && harbor hook start" }] };
const DESKTOP = `${process.platform === "darwin" ? "Library/Application Support" : ".config"}/Claude`;

const EXISTING_SETTINGS = {
  ".claude.json": '{"id":12345678901234567890,"mcpServers":{"other":{"command":"o"}}}',
  ".claude/settings.json": formatJson({
    permissions: { allow: ["Bash(ls)"] },
    hooks: { SessionStart: [USER_HOOK], Stop: [] },
  }),
  [`${DESKTOP}/claude_desktop_config.json`]: formatJson({ mcpServers: {} }),
  ".codex/config.toml": '# Mine\r\nmodel = "m" # the best\r\n\r\n[mcp_servers.other]\r\ncommand = "o"\r\n',
  ".gemini/settings.json": '\ufeff{\n\t// Dark, please\n\t"theme": "dark" // always\n}\n',
  ".cursor/mcp.json": "{}\n",
  ".config/opencode/opencode.jsonc": "{}\n",
  ".copilot/config.json": "{}\n",
  ".openclaw/openclaw.json": "// Mine\n{\n  plugins: {\n    allow: ['voice'], // only\n  },\n}\n",
};

const listClientFindings = async (harbor) =>
  (await harbor.doctor()).data.filter(({ check }) => check === "clients");

test("setup configures every client and is idempotent, and undo restores the original bytes", async () => {
  const { harbor, files, json, launcher } = await createUserHome(EXISTING_SETTINGS);
  const planned = await expectRows(harbor.setup({ dry_run: true }));
  expect(files()).toEqual(EXISTING_SETTINGS);
  expect(await expectRows(harbor.setup())).toEqual(planned);
  expect(json(".claude.json").mcpServers.harbor).toEqual({ type: "stdio", command: launcher, args: ["mcp"] });
  expect(json(".claude/settings.json").hooks.SessionStart).toMatchObject([
    USER_HOOK,
    { hooks: [{ timeout: 10 }] },
  ]);
  expect(json(".cursor/hooks.json")).toMatchObject({ version: 1, hooks: { stop: [{ timeout: 10 }] } });
  expect(files()[".gemini/settings.json"]).toContain('"timeout": 10000');
  expect(json(".claude/settings.json").permissions.allow).toEqual([
    "Bash(ls)",
    ...ALLOWED_TOOLS.map((tool) => `mcp__harbor__${tool}`),
  ]);
  expect(files()[".gemini/policies/harbor.toml"]).toContain(`toolName = ${JSON.stringify(ALLOWED_TOOLS)}`);
  expect(json(".config/opencode/opencode.jsonc").mcp.harbor).toEqual({
    type: "local",
    command: [launcher, "mcp"],
  });
  expect(json(".copilot/hooks/harbor.json")).toMatchObject({
    version: 1,
    hooks: { sessionStart: [{ bash: expect.stringContaining("--client copilot-cli") }] },
  });
  for (const client of HOOKED_CLIENTS)
    await createHookRunner(harbor.home, { client, session_id: client })("start");
  const findings = await listClientFindings(harbor);
  expect(findings.filter(({ status }) => status === "ok")).toHaveLength(7);
  expect(findings.filter(({ status }) => status !== "ok")).toMatchObject([
    { message: expect.stringMatching(/^codex: .* untrusted hooks/) },
  ]);

  const configuredFiles = files();
  expect(new Set((await expectRows(harbor.setup())).map(({ outcome }) => outcome))).toEqual(
    new Set(["unchanged"]),
  );
  await expectRows(harbor.setup({ undo: true, dry_run: true }));
  expect(files()).toEqual(configuredFiles);
  await expectRows(harbor.setup({ undo: true, clients: ["codex"] }));
  expect(fs.existsSync(launcher)).toBe(true);
  await expectRows(harbor.setup({ undo: true }));
  expect(files()).toEqual(EXISTING_SETTINGS);
});

test("undo preserves a hook that the user added to Harbor's hook group", async () => {
  const { harbor, directory, json } = await createUserHome();
  await expectRows(harbor.setup({ clients: ["claude-code"] }));
  const settings = json(".claude/settings.json");
  settings.hooks.Stop[0].hooks.push({ type: "command", command: "say done" });
  writeFile(directory, ".claude/settings.json", JSON.stringify(settings));
  await expectRows(harbor.setup({ undo: true }));
  expect(json(".claude/settings.json")).toEqual({
    hooks: { Stop: [{ hooks: [{ type: "command", command: "say done" }] }] },
  });
});

test("preserves the settings of a manual entry, and passes its role and home to the hooks", async () => {
  const entry = {
    command: "harbor",
    args: ["mcp", "--role", "reader"],
    env: { HARBOR_HOME: "~/w" },
    trust: true,
  };
  const old = { hooks: [{ type: "command", command: "harbor hook start", timeout: 1 }] };
  const user = await createUserHome({
    ".gemini/settings.json": formatJson({
      mcpServers: { harbor: entry },
      hooks: { SessionStart: [old, old] },
    }),
  });
  await expectRows(user.harbor.setup());
  const { mcpServers, hooks } = user.json(".gemini/settings.json");
  expect(mcpServers.harbor).toEqual({ ...entry, command: user.launcher });
  expect(hooks.SessionStart).toMatchObject([
    { hooks: [{ command: expect.stringMatching(/ --role reader --home '~\/w'; exit 0$/), timeout: 1 }] },
  ]);
});

test.for([
  [".claude/settings.json", '{"hooks": {', "claude-code", "is not valid JSON"],
  [".claude/settings.json", '{"hooks": []}', "claude-code", "hooks that is not an object"],
  [".cursor/hooks.json", '{"hooks": {"stop": {}}}', "cursor", "hooks.stop that is not a list"],
  [".cursor/mcp.json", "[]", "cursor", "does not contain an object"],
  [".cursor/mcp.json", "{\0}\0", "cursor", "is not UTF-8"],
  [".codex/config.toml", "a = 1\na = 2", "codex", "line 2"],
  [
    ".codex/config.toml",
    '[mcp_servers.harbor]\ncommand = "docker"\nargs = ["x/harbor", "mcp"]',
    "codex",
    "another program",
  ],
])("reports %s containing %j, and does not modify that client", async ([file, content, client, cause]) => {
  const { harbor, files } = await createUserHome({ [file]: content, ".gemini/settings.json": "" });
  const { errors } = await harbor.setup();
  expect(errors).toMatchObject([{ message: expect.stringMatching(`^${client}: .*${file} .*${cause}`) }]);
  expect(files()[".gemini/settings.json"]).toContain("mcpServers");
  await harbor.setup({ undo: true });
  expect(files()).toEqual({ [file]: content, ".gemini/settings.json": "{}\n" });
});

test("preserves a symlink and its target's mode, and rejects a read-only file", async () => {
  const { harbor, directory, read } = await createUserHome({ "dotfiles/config.toml": "" });
  const [target, link] = [
    path.join(directory, "dotfiles/config.toml"),
    path.join(directory, "work/config.toml"),
  ];
  fs.mkdirSync(path.dirname(link));
  fs.symlinkSync(target, link);
  vi.stubEnv("CODEX_HOME", path.dirname(link));
  fs.chmodSync(target, 0o440);
  expect(await expectError(harbor.setup())).toMatchObject({ code: "read_only" });
  fs.chmodSync(target, 0o640);
  await expectRows(harbor.setup());
  expect(read("dotfiles/config.toml")).toContain("[mcp_servers.harbor]");
  expect([fs.lstatSync(link).isSymbolicLink(), fs.statSync(target).mode & 0o777]).toEqual([true, 0o640]);
});

test("the CLI accepts short client names, and lists the supported clients if none is installed", async () => {
  const { harbor } = await createUserHome();
  expect(await execCli(harbor.home, ["setup"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("openclaw"),
  });
  expect((await execCli(harbor.home, ["setup", "claude", "--dry-run"])).stdout).toContain(
    "set mcpServers.harbor",
  );
});

test("doctor reports unregistered clients, missing hooks and startup failures, and runs no other program", async () => {
  const markerFile = path.join(createTempDirectory(), "ran");
  const formatServerSettings = (command, ...args) =>
    formatJson({ mcpServers: { harbor: { command, args } } });
  const { harbor } = await createUserHome({
    ".claude.json": formatServerSettings(process.execPath, HARBOR, "mcp"),
    [`${DESKTOP}/claude_desktop_config.json`]: formatServerSettings(
      process.execPath,
      HARBOR,
      "mcp",
      "--tools",
      "none",
    ),
    ".codex/config.toml": "",
    ".gemini/settings.json": formatServerSettings("/gone/harbor", "mcp"),
    ".cursor/mcp.json": formatServerSettings("touch", markerFile),
  });
  const { code, data } = await execCliJson(harbor.home, ["agent", "bootstrap"]);
  expect(code).toBe(0);
  expect(
    data[0].doctor
      .filter(({ check }) => check === "clients")
      .map(({ status, message }) => `${status} ${message}`),
  ).toEqual(
    [
      /^warning claude-code: .* no hook for SessionStart/,
      /^fault claude-desktop: .* exited with code 2: .*unknown group "none"/,
      /^warning codex: Harbor is not registered/,
      /^fault gemini-cli: .*no such program/,
      /^warning cursor: .*another program/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(await expectError(harbor.doctor())).toEqual({
    code: "unreachable",
    message: "2 clients cannot start Harbor",
  });
  expect(fs.existsSync(markerFile)).toBe(false);
  const { guide, skill } = data[0].capabilities.install_hints;
  expect([guide, skill].map((file) => fs.existsSync(file))).toEqual([true, true]);
});

test("setup discloses the permissions, and undo keeps a Codex grace period that the user set", async () => {
  const original = { ".codex/config.toml": "mcp_optional_startup_grace_ms = 10000\n" };
  const { harbor, files } = await createUserHome(original);
  const { meta } = await harbor.setup({ clients: ["claude-code", "codex"] });
  expect(meta.next[0]).toContain(`may now call ${ALLOWED_TOOLS.join(", ")} without asking`);
  await expectRows(harbor.setup({ undo: true }));
  expect(files()).toEqual(original);
});

test("uses the package directory of Claude Desktop's MSIX build", async () => {
  const file = "Local/Packages/Claude_8x2k/LocalCache/Roaming/Claude/claude_desktop_config.json";
  const { harbor, directory, json } = await createUserHome({ [file]: "{}" });
  vi.stubEnv("LOCALAPPDATA", path.join(directory, "Local"));
  await expectRows(harbor.setup());
  expect(json(file).mcpServers.harbor.args).toEqual(["mcp"]);
});

test("doctor reports missing permissions, hooks that never fired, and a server from both the plugin and setup", async () => {
  const { harbor, directory, json } = await createUserHome();
  await expectRows(harbor.setup({ clients: ["claude-code", "gemini-cli"] }));
  const listMessages = async () => (await listClientFindings(harbor)).map(({ message }) => message);
  expect(await listMessages()).toEqual(Array(2).fill(expect.stringContaining("none of its hooks has fired")));

  const settings = json(".claude/settings.json");
  const writeSettings = (changes) =>
    writeFile(directory, ".claude/settings.json", formatJson({ ...settings, ...changes }));
  writeSettings({ permissions: { allow: ["mcp__harbor"], deny: ["mcp__harbor__harbor_recall"] } });
  fs.rmSync(path.join(directory, ".gemini/policies/harbor.toml"));
  expect(await listMessages()).toEqual([
    expect.stringMatching(/deny mcp__harbor__harbor_recall$/),
    expect.stringContaining("no policy allows"),
  ]);

  writeSettings({ enabledPlugins: { "harbor@harbor-marketplace": true } });
  expect((await listMessages())[0]).toContain("the plugin and setup each start a server");
});

test.for([
  [".claude/settings.json", '\ufeff{\r\n  "permissions": { "allow": ["mcp__harbor__harbor_recall"] }\r\n}'],
  [".openclaw/openclaw.json", "{ plugins: { allow: ['harbor-memory'] } }"],
])("undo preserves the item that the allowlist in %s had before setup", async ([file, content]) => {
  const { harbor, files } = await createUserHome({ [file]: content });
  await expectRows(harbor.setup());
  await expectRows(harbor.setup());
  await expectRows(harbor.setup({ undo: true }));
  expect(files()).toEqual({ [file]: content });
});

test.for([
  [".gemini/policies/harbor.toml", '[[rule]]\nmcpName = "harbor"\ndecision = "deny"\npriority = 500\n'],
  [".config/opencode/plugins/harbor.ts", "export const plugin = async () => ({});\n"],
])("setup and undo preserve the user's own %s", async ([file, content]) => {
  const { harbor, files } = await createUserHome({ [file]: content });
  expect(await expectError(harbor.setup())).toMatchObject({
    code: "conflict",
    message: expect.stringContaining(`${file} has content that setup did not write`),
  });
  await expectRows(harbor.setup({ undo: true }));
  expect(files()).toEqual({ [file]: content });
});

test("doctor names the setting that disables a registered server, hook or plugin", async () => {
  const { harbor } = await createUserHome({
    ".claude/settings.json": formatJson({ disableAllHooks: true }),
    ".codex/config.toml": '[mcp_servers.harbor]\ncommand = "harbor"\nargs = ["mcp"]\nenabled = false\n',
    ".gemini/settings.json": formatJson({ mcp: { allowed: ["other"] } }),
    ".openclaw/openclaw.json": "{ plugins: { enabled: false } }",
  });
  await expectRows(harbor.setup());
  expect((await listClientFindings(harbor)).map(({ message }) => message.split(", but ")[1])).toEqual([
    "disableAllHooks disables its hooks",
    "mcp_servers.harbor.enabled disables its server",
    "mcp.allowed disables its server",
    "plugins.enabled disables its plugin",
  ]);
});

test("doctor evaluates every Gemini CLI policy file, and ignores hook events older than 30 days", async () => {
  const { harbor, directory } = await createUserHome();
  await expectRows(harbor.setup({ clients: ["gemini-cli"] }));
  await createHookRunner(harbor.home, { client: "gemini-cli", session_id: "s" })("start");
  const getFinding = async () => (await listClientFindings(harbor))[0];
  const policies = path.join(directory, ".gemini/policies");
  fs.renameSync(path.join(policies, "harbor.toml"), path.join(policies, "renamed.toml"));
  expect(await getFinding()).toMatchObject({ status: "ok" });

  const rule = '[[rule]]\nmcpName = "harbor"\ntoolName = "harbor_recall"\ndecision = "deny"\n';
  writeFile(policies, "deny.toml", `${rule}priority = 500\n`);
  expect((await getFinding()).message).toContain("no policy allows harbor_recall in headless runs");

  writeFile(policies, "deny.toml", `${rule}priority = 50\n`);
  vi.setSystemTime(Date.now() + 31 * 86_400_000);
  onTestFinished(() => void vi.useRealTimers());
  expect((await getFinding()).message).toContain("none of its hooks has fired in the last 30 days");
});

describe("the registered hook, in a shell with no PATH,", () => {
  async function registerHook() {
    const user = await createUserHome();
    await expectRows(user.harbor.remember({ topic: "t", note: "from the chosen home", global: true }));
    await expectRows(user.harbor.setup({ clients: ["codex"] }));
    const [{ command }] = user.json(".codex/hooks.json").hooks.SessionStart[0].hooks;
    const run = () =>
      spawnSync("/bin/sh", ["-c", command], {
        env: { HOME: user.directory, PATH: "" },
        input: "{}",
        encoding: "utf8",
      });
    // Removes PATH from the launcher's search, because the machine may have its own Harbor installation.
    const uninstall = () =>
      fs.writeFileSync(
        user.launcher,
        fs
          .readFileSync(user.launcher, "utf8")
          .replace(/^(node|script)=.*/gm, "$1=/gone/$1")
          .replace(" $PATH ", " "),
      );
    return { ...user, run, uninstall };
  }

  test("reads the home that setup was run with, also once Node and Harbor have moved", async () => {
    const { directory, run, uninstall } = await registerHook();
    expect(run().stdout).toContain("from the chosen home");
    uninstall();
    const bin = path.join(directory, ".nvm/versions/node/v99.0.0/bin");
    fs.mkdirSync(bin, { recursive: true });
    fs.symlinkSync(process.execPath, path.join(bin, "node"));
    fs.symlinkSync(HARBOR, path.join(bin, "harbor"));
    expect(run().stdout).toContain("from the chosen home");
  });

  test("exits 0 with no output after Harbor is uninstalled", async () => {
    const { run, uninstall } = await registerHook();
    uninstall();
    expect(run()).toMatchObject({ status: 0, stdout: "", stderr: "" });
  });
});
