/** Checks that each installed client can use Harbor. Executes only the command of Harbor's own entry. */
import fs from "node:fs";
import path from "node:path";
import which from "which";
import { Conversation, RETENTION_MS } from "../../core/client-session/index.ts";
import { toProblem } from "../../core/operation/index.ts";
import { resolveHome } from "../../platform/home.ts";
import { formatCount } from "../../platform/text/index.ts";
import { getOpencodePluginPath } from "./client-files.ts";
import { type Client, isInstalled, listSupportedClients } from "./clients.ts";
import { findDisablingSetting } from "./disabling-settings.ts";
import { findMissingGeminiPermissions } from "./gemini-policy.ts";
import { performHandshake } from "./handshake.ts";
import { findMissingHooks, findUntrustedCodexHooks } from "./hook-entries.ts";
import { getLauncherPath } from "./launcher.ts";
import { hasPlugin } from "./openclaw-entry.ts";
import { CLAUDE_PLUGIN_SERVER, findMissingClaudePermissions, getGeminiPolicyPath } from "./permissions.ts";
import { readServerEntry, type ServerEntry } from "./server-entry.ts";
import type { SettingsFile } from "./settings-file.ts";
import { openSettingsFiles } from "./setup.ts";

interface ClientCheckResult {
  status: "ok" | "warning" | "fault";
  message: string;
  fix?: string | undefined;
}

interface Installation {
  client: Client;
  main: SettingsFile;
  hooks: SettingsFile;
  /** The server entry that setup or the user wrote, if any. */
  entry: ServerEntry | undefined;
  hasMarketplacePlugin: boolean;
  home: string;
}

/** `clause` completes the sentence "Harbor answered, but …". */
type Defect = { clause: string; fix: string } | undefined;

const PLUGIN_ID = "harbor@harbor-marketplace";

const formatSetupFix = ({ name }: Client): string => `Run "harbor setup ${name}".`;

function isMarketplacePluginEnabled({ name }: Client, main: SettingsFile, hooks: SettingsFile): boolean {
  if (name === "claude-code") return hooks.get(["enabledPlugins", PLUGIN_ID]) === true;
  return name === "codex" && main.get(["plugins", PLUGIN_ID, "enabled"]) === true;
}

/** Returns the command that a marketplace plugin resolves to in this environment. */
function getPluginEntry({ name }: Client): ServerEntry {
  const usesLauncher = name === "claude-code" && fs.existsSync(getLauncherPath());
  const command = usesLauncher ? getLauncherPath() : (which.sync("harbor", { nothrow: true }) ?? "harbor");
  return { command, args: ["mcp"], harborArgs: ["mcp"], env: { PATH: process.env.PATH ?? "" } };
}

/** Codex merges servers of the same name, so only Claude Code starts both. */
function findDuplicateServer({ client, entry, hasMarketplacePlugin }: Installation): Defect {
  if (client.name !== "claude-code" || !entry || !hasMarketplacePlugin) return undefined;
  return {
    clause: "the plugin and setup each start a server",
    fix: `Run "claude plugin disable ${PLUGIN_ID}", or "harbor setup --undo claude-code".`,
  };
}

function findDisabledComponent({ client, main, hooks }: Installation): Defect {
  const settings = client.name === "claude-code" ? hooks : main;
  const setting = findDisablingSetting(client, settings);
  if (!setting) return undefined;
  const key = setting.path.join(".");
  return { clause: `${key} disables its ${setting.target}`, fix: `Change ${key} in ${settings.file}.` };
}

function findMissingHook({ client, main, hooks, hasMarketplacePlugin }: Installation): Defect {
  const fix = formatSetupFix(client);
  const missing = client.hooks && !hasMarketplacePlugin ? findMissingHooks(hooks, client.hooks.client) : [];
  if (missing.length > 0) return { clause: `has no hook for ${missing.join(", ")}`, fix };
  const lacksPlugin =
    (client.name === "openclaw" && !hasPlugin(main)) ||
    (client.name === "opencode" && !fs.existsSync(getOpencodePluginPath(client)));
  return lacksPlugin ? { clause: "its plugin is not loaded", fix } : undefined;
}

function findMissingPermission({ client, main, hooks, entry }: Installation): Defect {
  if (client.name === "gemini-cli") {
    const tools = findMissingGeminiPermissions(client, main.get([...client.serverPath, "trust"]) === true);
    if (tools.length === 0) return undefined;
    const directory = path.dirname(getGeminiPolicyPath(client));
    return {
      clause: `no policy allows ${tools.join(", ")} in headless runs`,
      fix: `${formatSetupFix(client)} In ${directory}, remove any rule of higher priority that restricts them.`,
    };
  }
  if (client.name !== "claude-code") return undefined;
  const rules = findMissingClaudePermissions(hooks, entry ? undefined : CLAUDE_PLUGIN_SERVER);
  if (rules.length === 0) return undefined;
  const manualFix = `In ${hooks.file}, list them in permissions.allow, and not in deny or ask.`;
  return {
    clause: `headless runs deny ${rules.join(", ")}`,
    fix: entry ? `${formatSetupFix(client)} ${manualFix}` : manualFix,
  };
}

function findUntrustedHook({ client, main, hooks }: Installation): Defect {
  const untrusted = client.name === "codex" ? findUntrustedCodexHooks(hooks, main) : [];
  if (untrusted.length === 0) return undefined;
  return {
    clause: `Codex skips the untrusted hooks for ${untrusted.join(", ")}`,
    fix: "Start Codex, and trust them under /hooks.",
  };
}

function findInactiveHooks({ client, home }: Installation): Defect {
  if (client.name === "claude-desktop") return undefined;
  // Only a hook removes expired conversations, so they persist while no hook fires.
  const isRecent = (conversation: Conversation): boolean =>
    conversation.readMetadata()?.client === client.name &&
    Date.now() - conversation.readCounts().lastEventAt <= RETENTION_MS;
  if (Conversation.listAll(home).some(isRecent)) return undefined;
  return {
    clause: "none of its hooks has fired in the last 30 days",
    fix: `${client.activationStep} Then start a conversation.`,
  };
}

/** In order of precedence: each later defect can be a consequence of an earlier one. */
const DEFECT_FINDERS = [
  findDuplicateServer,
  findDisabledComponent,
  findMissingHook,
  findMissingPermission,
  findUntrustedHook,
  findInactiveHooks,
];

async function inspectClient(client: Client, home: string): Promise<ClientCheckResult> {
  const fix = formatSetupFix(client);
  const [main, hooks] = openSettingsFiles(client);
  const entry = readServerEntry(main, client);
  const hasMarketplacePlugin = isMarketplacePluginEnabled(client, main, hooks);
  if (!entry && !hasMarketplacePlugin) {
    const hasNameConflict = main.get(client.serverPath) != null;
    return hasNameConflict
      ? { status: "warning", message: "the server named harbor is another program", fix: `Rename it. ${fix}` }
      : { status: "warning", message: `Harbor is not registered in ${client.file}`, fix };
  }
  const server = entry ?? getPluginEntry(client);
  let summary: string;
  try {
    const { version, tools } = await performHandshake(server);
    summary = `Harbor ${version} answered ${entry ? "" : "through the plugin "}with ${formatCount(tools, "tool")}`;
  } catch (error) {
    return { status: "fault", message: `${server.command} ${toProblem(error, "").message}`, fix };
  }
  const installation = {
    client,
    main,
    hooks,
    entry,
    hasMarketplacePlugin,
    home: resolveHome(entry?.env.HARBOR_HOME ?? home),
  };
  const defect = DEFECT_FINDERS.values()
    .map((findDefect) => findDefect(installation))
    .find(Boolean);
  return defect
    ? { status: "warning", message: `${summary}, but ${defect.clause}`, fix: defect.fix }
    : { status: "ok", message: summary };
}

export function inspectClients(home: string): Promise<ClientCheckResult[]> {
  const results = listSupportedClients()
    .filter(isInstalled)
    .map(async (client): Promise<ClientCheckResult> => {
      const result = await inspectClient(client, home).catch((error): ClientCheckResult => {
        const { message, hint } = toProblem(error, home);
        return { status: "warning", message, fix: hint };
      });
      return { ...result, message: `${client.name}: ${result.message}` };
    });
  return Promise.all(results);
}
