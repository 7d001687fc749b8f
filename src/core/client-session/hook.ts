import { resolveHome } from "../../platform/home.ts";
import { DIALECTS, type HookedClient } from "./dialects.ts";
import { parsePayload, readInput } from "./payload.ts";
import { type PendingActions, recordHookEvent } from "./pending-actions.ts";
import { endTurn } from "./session-resolver.ts";

export type HookOptions = Partial<Record<"event" | "client" | "role" | "home", string | undefined>>;

/** The pending actions of a hook, and the session that they apply to. */
export interface HookRequest {
  pendingActions: PendingActions;
  home: string;
  role: string | undefined;
  session: string | undefined;
  directory: string;
  client: HookedClient;
  model: string | undefined;
}

/**
 * Reads a hook's payload and returns the text to print, or "" after any error. `composeOutput`
 * opens the log, so it is called only if an action is pending.
 */
export async function runHook(
  options: HookOptions,
  composeOutput: (request: HookRequest) => Promise<string>,
): Promise<string> {
  // Harbor sets this for the agents of its own runs and evaluations, whose prompts it controls.
  if (process.env.HARBOR_HOOKS === "off") return "";
  try {
    const payload = parsePayload(await readInput(), options);
    if (!payload) return "";
    const home = resolveHome(options.home);
    const pendingActions = recordHookEvent(payload, home);
    const { client, event, session, directory, model } = payload;
    const request = { pendingActions, home, role: options.role, session, directory, client, model };
    const text = Object.values(pendingActions).some(Boolean)
      ? await composeOutput(request).catch(() => "")
      : "";
    if (session && (event === "end" || event === "stop")) endTurn(home, session);
    return text && `${JSON.stringify(DIALECTS[client].formatResponse(event, text))}\n`;
  } catch {
    return "";
  }
}
