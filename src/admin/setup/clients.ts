/** The locations and formats of each client's settings files. */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { HookedClient } from "../../core/client-session/index.ts";
import { resolveUserPath } from "../../platform/home.ts";
import type { Format, Path } from "./format.ts";
import { JSON5, JSONC } from "./json-format.ts";
import { TOML } from "./toml-format.ts";

export const CLIENT_NAMES = [
  "claude-code",
  "claude-desktop",
  "codex",
  "gemini-cli",
  "cursor",
  "openclaw",
  "opencode",
  "copilot-cli",
] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

export const ALLOWED_TOOLS = ["harbor_remember", "harbor_recall", "harbor_context"];

const PERMISSION_DISCLOSURE = `may now call ${ALLOWED_TOOLS.join(", ")} without asking; --undo removes that.`;

export interface Client {
  name: ClientName;
  /** The client counts as installed if this directory or `file` exists. */
  directory: string;
  file: string;
  format: Format;
  /** The key path of Harbor's server entry in `file`. `entry` has the extra fields of a new entry. */
  serverPath: Path;
  entry?: object;
  /** The entry has one `command` array and `environment`, instead of `command`, `args` and `env`. */
  hasCommandArray?: true;
  /** The JSON file that contains the hooks. It may be the same as `file`. */
  hooks?: { file: string; client: HookedClient };
  /** The user action that activates the changes. */
  activationStep: string;
  /** What setup changes in addition to the server and the hooks. */
  disclosure?: string;
}

const getPathVariable = (name: string) => {
  const value = process.env[name]?.trim();
  return value ? resolveUserPath(value) : undefined;
};

function getApplicationDataDirectory(home: string): string {
  if (process.platform === "darwin") return path.join(home, "Library", "Application Support");
  if (process.platform === "win32")
    return getPathVariable("APPDATA") ?? path.join(home, "AppData", "Roaming");
  return getPathVariable("XDG_CONFIG_HOME") ?? path.join(home, ".config");
}

/** The MSIX build of Claude Desktop reads its settings from its package directory, and ignores those in APPDATA. */
function getClaudeDesktopDirectory(home: string): string {
  const localData = getPathVariable("LOCALAPPDATA");
  const [packaged] = localData
    ? fs.globSync("Packages/Claude_*/LocalCache/Roaming/Claude", { cwd: localData })
    : [];
  return localData && packaged
    ? path.join(localData, packaged)
    : path.join(getApplicationDataDirectory(home), "Claude");
}

export function listSupportedClients(): Client[] {
  const home = os.homedir();
  const claude = getPathVariable("CLAUDE_CONFIG_DIR") ?? path.join(home, ".claude");
  const desktop = getClaudeDesktopDirectory(home);
  const codex = getPathVariable("CODEX_HOME") ?? path.join(home, ".codex");
  const gemini = path.join(getPathVariable("GEMINI_CLI_HOME") ?? home, ".gemini");
  const cursor = path.join(home, ".cursor");
  const openclaw =
    getPathVariable("OPENCLAW_STATE_DIR") ?? path.join(getPathVariable("OPENCLAW_HOME") ?? home, ".openclaw");
  const opencode = path.join(getPathVariable("XDG_CONFIG_HOME") ?? path.join(home, ".config"), "opencode");
  const opencodeJsonc = path.join(opencode, "opencode.jsonc");
  const copilot = getPathVariable("COPILOT_HOME") ?? path.join(home, ".copilot");
  const defaults = { format: JSONC, serverPath: ["mcpServers", "harbor"] };
  return [
    {
      ...defaults,
      name: "claude-code",
      directory: claude,
      file: path.join(getPathVariable("CLAUDE_CONFIG_DIR") ?? home, ".claude.json"),
      entry: { type: "stdio" },
      hooks: { file: path.join(claude, "settings.json"), client: "claude-code" },
      activationStep: "Restart Claude Code.",
      disclosure: `Claude Code ${PERMISSION_DISCLOSURE}`,
    },
    {
      ...defaults,
      name: "claude-desktop",
      directory: desktop,
      file: path.join(desktop, "claude_desktop_config.json"),
      activationStep: "Quit Claude Desktop and open it again.",
    },
    {
      name: "codex",
      directory: codex,
      file: path.join(codex, "config.toml"),
      format: TOML,
      serverPath: ["mcp_servers", "harbor"],
      hooks: { file: path.join(codex, "hooks.json"), client: "codex" },
      activationStep: "Restart Codex, and trust Harbor's hooks under /hooks.",
      disclosure:
        "Codex waits up to 10 seconds for its MCP servers before its first request, unless you had set that limit.",
    },
    {
      ...defaults,
      name: "gemini-cli",
      directory: gemini,
      file: path.join(gemini, "settings.json"),
      hooks: { file: path.join(gemini, "settings.json"), client: "gemini-cli" },
      activationStep: "Restart Gemini CLI.",
      disclosure: `Gemini CLI ${PERMISSION_DISCLOSURE}`,
    },
    {
      ...defaults,
      name: "cursor",
      directory: cursor,
      file: path.join(cursor, "mcp.json"),
      entry: { type: "stdio" },
      hooks: { file: path.join(cursor, "hooks.json"), client: "cursor" },
      activationStep: "Restart Cursor.",
    },
    {
      name: "openclaw",
      directory: openclaw,
      file: getPathVariable("OPENCLAW_CONFIG_PATH") ?? path.join(openclaw, "openclaw.json"),
      format: JSON5,
      serverPath: ["mcp", "servers", "harbor"],
      activationStep: "Restart OpenClaw's gateway.",
    },
    {
      name: "opencode",
      directory: opencode,
      file: fs.existsSync(opencodeJsonc) ? opencodeJsonc : path.join(opencode, "opencode.json"),
      format: JSONC,
      serverPath: ["mcp", "harbor"],
      entry: { type: "local" },
      hasCommandArray: true,
      activationStep: "Restart opencode.",
    },
    {
      ...defaults,
      name: "copilot-cli",
      directory: copilot,
      file: path.join(copilot, "mcp-config.json"),
      entry: { type: "local", tools: ["*"] },
      hooks: { file: path.join(copilot, "hooks", "harbor.json"), client: "copilot-cli" },
      activationStep:
        "Restart Copilot CLI. It stores no permissions for headless runs, so add --allow-tool harbor to them.",
    },
  ];
}

export const isInstalled = ({ directory, file }: Client): boolean =>
  fs.existsSync(directory) || fs.existsSync(file);

/** The directory for code that clients execute. It is outside the home, which sandboxed agents may write. */
export const getDataDirectory = (): string =>
  path.join(getPathVariable("XDG_DATA_HOME") ?? path.join(os.homedir(), ".local", "share"), "harbor");
