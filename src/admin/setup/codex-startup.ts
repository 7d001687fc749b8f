/**
 * By default, Codex sends its first request without the tools of a server that is slow to start. `required = true`
 * would make it wait, but it then refuses to start if the server fails. This grace period only bounds the wait.
 */
import { wasCreatedBySetup } from "./receipt.ts";
import type { SettingsFile } from "./settings-file.ts";

const GRACE_KEY = ["mcp_optional_startup_grace_ms"];
const GRACE_MS = 10_000;

export function addStartupGrace(settings: SettingsFile): void {
  if (settings.get(GRACE_KEY) === undefined) settings.set(GRACE_KEY, GRACE_MS);
}

export function removeStartupGrace(settings: SettingsFile): void {
  if (settings.get(GRACE_KEY) === GRACE_MS && wasCreatedBySetup(settings, GRACE_KEY))
    settings.remove(GRACE_KEY);
}
