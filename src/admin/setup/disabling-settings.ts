/** Finds the user's settings that disable Harbor's server or hooks although they are registered. */
import type { Client, ClientName } from "./clients.ts";
import type { Path } from "./format.ts";
import { OPENCLAW_PLUGIN_ID } from "./openclaw-entry.ts";
import type { SettingsFile } from "./settings-file.ts";

interface DisablingSetting {
  path: Path;
  target: "server" | "hooks" | "plugin";
  isDisabling(value: unknown): boolean;
}

const isFalse = (value: unknown): boolean => value === false;

const DISABLING_SETTINGS: Partial<Record<ClientName, DisablingSetting[]>> = {
  "claude-code": [{ path: ["disableAllHooks"], target: "hooks", isDisabling: (value) => value === true }],
  codex: [{ path: ["mcp_servers", "harbor", "enabled"], target: "server", isDisabling: isFalse }],
  "gemini-cli": [
    {
      path: ["mcp", "excluded"],
      target: "server",
      isDisabling: (names) => Array.isArray(names) && names.includes("harbor"),
    },
    {
      path: ["mcp", "allowed"],
      target: "server",
      isDisabling: (names) => Array.isArray(names) && names.length > 0 && !names.includes("harbor"),
    },
    { path: ["hooksConfig", "enabled"], target: "hooks", isDisabling: isFalse },
  ],
  openclaw: [
    { path: ["plugins", "enabled"], target: "plugin", isDisabling: isFalse },
    { path: ["plugins", "entries", OPENCLAW_PLUGIN_ID, "enabled"], target: "plugin", isDisabling: isFalse },
  ],
  opencode: [{ path: ["mcp", "harbor", "enabled"], target: "server", isDisabling: isFalse }],
};

export const findDisablingSetting = (
  { name }: Client,
  settings: SettingsFile,
): DisablingSetting | undefined =>
  DISABLING_SETTINGS[name]?.find(({ path, isDisabling }) => isDisabling(settings.get(path)));
