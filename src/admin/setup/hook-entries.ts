/** Edits Harbor's entries in a client's hooks. Cursor and Copilot CLI list handlers; other clients list handler groups. */
import { DIALECTS, HOOK_EVENTS, type HookEvent, type HookedClient } from "../../core/client-session/index.ts";
import { isRecord, type Path } from "./format.ts";
import { formatCommandLine, getHarborCommand, isHookCommand } from "./launcher.ts";
import type { HookOptions } from "./server-entry.ts";
import type { SettingsFile } from "./settings-file.ts";

/** Gemini CLI blocks the turn on an exit code of 2 or more, such as the 127 of a deleted launcher. */
const EXIT_SUFFIX = "; exit 0";
const COPILOT_COMMAND_KEY = process.platform === "win32" ? "powershell" : "bash";

export function buildHookCommand(client: HookedClient, event: HookEvent, hookOptions: HookOptions): string[] {
  const flags = Object.entries({ client, ...hookOptions }).flatMap(([name, value]) => [`--${name}`, value]);
  return [...getHarborCommand(), "hook", event, ...flags];
}

/** Builds the entry for `client`'s hook list for `event`. */
export function buildHookEntry(client: HookedClient, event: HookEvent, command: string): object {
  // Codex warns at every startup if the session-end timeout exceeds 3 seconds.
  const seconds = event === "end" ? 3 : 10;
  if (client === "cursor") return { command, timeout: seconds };
  if (client === "copilot-cli")
    return { type: "command", [COPILOT_COMMAND_KEY]: command, timeoutSec: seconds };
  if (client !== "gemini-cli") return { hooks: [{ type: "command", command, timeout: seconds }] };
  const hooks = [{ name: `harbor-${event}`, type: "command", command, timeout: seconds * 1000 }];
  return event === "compact" ? { matcher: "manual", hooks } : { hooks };
}

/** Returns each event that `client` supports, paired with the client's name for it. */
export const listHookEvents = (client: HookedClient): [HookEvent, string][] =>
  HOOK_EVENTS.flatMap((event) => {
    const name = DIALECTS[client].events[event];
    return name ? [[event, name]] : [];
  });

/** Returns the key paths of Harbor's handlers for the event `name`. */
function findHandlerPaths(settings: SettingsFile, name: string): Path[] {
  const listItemPaths = (list: Path): Path[] => {
    const items = settings.get(list);
    return Array.isArray(items) ? items.map((_, index) => [...list, index]) : [];
  };
  return listItemPaths(["hooks", name])
    .flatMap((item) => [item, ...listItemPaths([...item, "hooks"])])
    .filter((handler) =>
      ["command", COPILOT_COMMAND_KEY].some((key) =>
        isHookCommand(String(settings.get([...handler, key])).replace(EXIT_SUFFIX, "")),
      ),
    );
}

function removeHandlers(settings: SettingsFile, handlers: Path[]): void {
  for (const handler of handlers.toReversed()) {
    const isAloneInGroup = handler.length > 3 && settings.getArray(handler.slice(0, -1)).length === 1;
    settings.remove(isAloneInGroup ? handler.slice(0, 3) : handler);
  }
}

/** Appends new entries, because Codex identifies trusted hooks by index. */
export function addHooks(settings: SettingsFile, client: HookedClient, hookOptions: HookOptions): void {
  const isCopilot = client === "copilot-cli";
  if ((client === "cursor" || isCopilot) && settings.get(["version"]) === undefined)
    settings.set(["version"], 1);
  for (const [event, name] of listHookEvents(client)) {
    const command =
      formatCommandLine(buildHookCommand(client, event, hookOptions)) +
      (client === "gemini-cli" ? EXIT_SUFFIX : "");
    const [existingHandler, ...duplicates] = findHandlerPaths(settings, name);
    removeHandlers(settings, duplicates);
    if (existingHandler)
      settings.set([...existingHandler, isCopilot ? COPILOT_COMMAND_KEY : "command"], command);
    else
      settings.set(
        ["hooks", name, settings.getArray(["hooks", name]).length],
        buildHookEntry(client, event, command),
      );
  }
}

export function removeHooks(settings: SettingsFile): void {
  const hooks = settings.get(["hooks"]);
  for (const name of isRecord(hooks) ? Object.keys(hooks) : [])
    removeHandlers(settings, findHandlerPaths(settings, name));
}

/** Returns `client`'s names of the events that have no Harbor hook. */
export const findMissingHooks = (settings: SettingsFile, client: HookedClient): string[] =>
  listHookEvents(client).flatMap(([, name]) => (findHandlerPaths(settings, name).length === 0 ? name : []));

/** Returns the events whose Harbor hook has no trust record in Codex's `config`, which is keyed by the hook's position. */
export function findUntrustedCodexHooks(hooks: SettingsFile, config: SettingsFile): string[] {
  const trustKeys = Object.keys(Object(config.get(["hooks", "state"]))).filter((key) =>
    config.get(["hooks", "state", key, "trusted_hash"]),
  );
  return listHookEvents("codex").flatMap(([, name]) => {
    const label = name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
    const isTrusted = ([, , groupIndex, , handlerIndex]: Path): boolean =>
      trustKeys.some((key) => key.endsWith(`hooks.json:${label}:${groupIndex}:${handlerIndex}`));
    return findHandlerPaths(hooks, name).every(isTrusted) ? [] : name;
  });
}
