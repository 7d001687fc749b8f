/** Every hook loads this module first, so it must not import schemas, the log or packages. */

export { normalizeClientName } from "./client-names.ts";
export { Conversation } from "./conversation.ts";
export { DIALECTS, HOOK_EVENTS, HOOKED_CLIENTS, type HookEvent, type HookedClient } from "./dialects.ts";
export { RETENTION_MS } from "./expiry.ts";
export { type HookOptions, type HookRequest, runHook } from "./hook.ts";
export type { CommitRange } from "./reflog.ts";
export { type SessionInfo, SessionResolver } from "./session-resolver.ts";
