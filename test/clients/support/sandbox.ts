/** A user account for the real clients: an empty environment, a temporary HOME, dummy keys and a mock model. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { text as readText } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { createTempDirectory, execGit, writeFile } from "../../support/directories.ts";
import { HARBOR } from "../../support/harbor.ts";
import { startMockModel } from "./mock-model.ts";
import { CLIENT_PACKAGES, getClientProgram } from "./versions.ts";

export const MAIN_CLIENTS = ["claude-code", "codex", "gemini-cli"];

const parseJsonLines = (text) =>
  text
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));

/** Each client's headless command line. `allowShell` permits shell commands, and no tool of Harbor's. */
const HEADLESS_MODES = {
  "claude-code": {
    getArgs: (prompt, allowShell) => [
      "--output-format",
      "json",
      "-p",
      prompt,
      ...(allowShell ? ["--allowedTools", "Bash"] : []),
    ],
    getAnswer: (stdout) => JSON.parse(stdout).result,
  },
  codex: {
    // The flag stands for the trust that a user gives once in Codex's terminal UI.
    getArgs: (prompt) => ["exec", "--json", prompt, "--dangerously-bypass-hook-trust", "--add-dir", ".git"],
    getAnswer: (stdout) =>
      parseJsonLines(stdout).findLast(({ item }) => item?.type === "agent_message")?.item.text,
  },
  "gemini-cli": {
    getArgs: (prompt, allowShell) => [
      "-m",
      "gemini-2.5-pro",
      "-o",
      "json",
      "-p",
      prompt,
      ...(allowShell ? ["--yolo"] : []),
    ],
    getAnswer: (stdout) => JSON.parse(stdout).response,
  },
};

function writeClientSettings(home, project, modelUrl) {
  writeFile(home, ".claude.json", JSON.stringify({ hasCompletedOnboarding: true }));
  fs.mkdirSync(path.join(home, ".claude"));
  writeFile(
    home,
    ".codex/config.toml",
    `model_provider = "mock"
check_for_update_on_startup = false
sandbox_mode = "workspace-write"

[analytics]
enabled = false

[sandbox_workspace_write]
exclude_slash_tmp = true

[model_providers.mock]
name = "mock"
base_url = "${modelUrl}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[projects.${JSON.stringify(project)}]
trust_level = "trusted"
`,
  );
  const geminiSettings = {
    security: { auth: { selectedType: "gemini-api-key" } },
    general: { enableAutoUpdate: false },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
  };
  writeFile(home, ".gemini/settings.json", JSON.stringify(geminiSettings));
  writeFile(home, ".gemini/trustedFolders.json", JSON.stringify({ [project]: "TRUST_FOLDER" }));
}

function createProgramDirectory(directory) {
  fs.mkdirSync(directory);
  fs.symlinkSync(process.execPath, path.join(directory, "node"));
  fs.symlinkSync(HARBOR, path.join(directory, "harbor"));
  for (const [client, { command }] of Object.entries(CLIENT_PACKAGES)) {
    // A script, not a link: for a client that is not installed it fails, where a broken link would fall through to PATH.
    const file = writeFile(directory, command, `#!/bin/sh\nexec '${getClientProgram(client)}' "$@"\n`);
    fs.chmodSync(file, 0o755);
  }
}

/** Claude Code defers MCP tools, so the model must load one before its first call. */
const addToolSearches = (steps) =>
  steps.flatMap((step) => {
    if (!step.tool) return [step];
    const query = `select:${step.toolPrefix ?? "mcp__harbor__"}${step.tool}`;
    return [{ clientTool: "ToolSearch", input: { query } }, step];
  });

export async function createSandbox() {
  if (Object.keys(os.networkInterfaces()).some((name) => name !== "lo"))
    throw new Error('Real clients must run without a network. Use "npm run test:clients".');
  const root = createTempDirectory();
  const [home, project, bin, tmp] = ["home", "project", "bin", "tmp"].map((name) => path.join(root, name));
  const model = await startMockModel();
  for (const directory of [project, tmp]) fs.mkdirSync(directory);
  createProgramDirectory(bin);
  writeClientSettings(home, project, model.url);
  writeFile(home, ".gitconfig", "[user]\nname = test\nemail = test@example.com\n");
  execGit(project, "init", "--initial-branch=main");
  execGit(project, "commit", "--allow-empty", "--message", "Initial commit");
  const env = {
    HOME: home,
    TMPDIR: tmp,
    PATH: `${bin}:/usr/bin:/bin`,
    SHELL: "/bin/bash",
    HARBOR_KEYCHAIN: "off",
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
    OPENAI_API_KEY: "dummy",
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_API_KEY: "dummy",
  };

  /** Runs a program in the project, in a PID namespace that ends any daemon it leaves. */
  async function exec(command, args, { env: extraEnv = {}, cwd = project, input = "" } = {}) {
    const isolation = ["--pid", "--mount-proc", "--fork", "--kill-child", "sh", "-c", '"$@"; exit $?', "sh"];
    const child = spawn("/usr/bin/unshare", [...isolation, command, ...args], {
      cwd,
      env: { ...env, ...extraEnv },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.end(input);
    const [stdout, stderr, [code]] = await Promise.all([
      readText(child.stdout),
      readText(child.stderr),
      once(child, "close"),
    ]);
    return { code, stdout, stderr };
  }

  /** Runs Harbor with `--json`, asserts that it succeeds, and returns the rows. */
  async function execHarbor(...args) {
    const { data, errors } = JSON.parse((await exec("harbor", ["--json", ...args])).stdout);
    expect(errors).toEqual([]);
    return data;
  }

  /** Runs one headless turn in which the model replies with `steps`. Returns the answer and the model's requests. */
  async function runTurn(client, steps, { prompt = "Do the task.", args = [], env: extraEnv = {} } = {}) {
    const { getArgs, getAnswer } = HEADLESS_MODES[client];
    model.steps = client === "claude-code" ? addToolSearches(steps) : [...steps];
    model.requests = [];
    const allowShell = steps.some(({ shell }) => shell !== undefined);
    const result = await exec(CLIENT_PACKAGES[client].command, [...getArgs(prompt, allowShell), ...args], {
      env: extraEnv,
    });
    expect(result.code, result.stderr + result.stdout).toBe(0);
    return { ...result, answer: getAnswer(result.stdout), requests: model.requests };
  }

  return { root, home, project, bin, env, model, exec, execHarbor, runTurn };
}
