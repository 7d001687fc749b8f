/** OpenClaw has no command hooks, so it loads a plugin, copied to a path that is stable across upgrades. */
import path from "node:path";
import { getDataDirectory } from "./clients.ts";
import { getHarborCommand } from "./launcher.ts";
import type { HookOptions } from "./server-entry.ts";
import type { SettingsFile } from "./settings-file.ts";

export const OPENCLAW_PLUGIN_ID = "harbor-memory";
const ENTRY = ["plugins", "entries", OPENCLAW_PLUGIN_ID];
const PATHS = ["plugins", "load", "paths"];
const ALLOWED = ["plugins", "allow"];

export const getPluginDirectory = (): string => path.join(getDataDirectory(), "openclaw");

export const hasPlugin = (settings: SettingsFile): boolean =>
  settings.getArray(PATHS).includes(getPluginDirectory());

export function addPlugin(settings: SettingsFile, hookOptions: HookOptions): void {
  settings.appendIfMissing(PATHS, getPluginDirectory());
  // An empty allowlist allows every plugin, so adding an item to it would disable the others.
  if (settings.getArray(ALLOWED).length > 0) settings.appendIfMissing(ALLOWED, OPENCLAW_PLUGIN_ID);
  if (settings.get(ENTRY) === undefined)
    settings.set(ENTRY, { enabled: true, hooks: { allowConversationAccess: true } });
  settings.set([...ENTRY, "config", "command"], getHarborCommand());
  for (const name of ["role", "home"] as const) {
    if (hookOptions[name]) settings.set([...ENTRY, "config", name], hookOptions[name]);
    else settings.remove([...ENTRY, "config", name]);
  }
}

export function removePlugin(settings: SettingsFile): void {
  settings.removeItem(PATHS, getPluginDirectory());
  // Removing the allowlist's only item would enable every plugin.
  if (settings.getArray(ALLOWED).length > 1) settings.removeItem(ALLOWED, OPENCLAW_PLUGIN_ID);
  settings.remove(ENTRY);
}
