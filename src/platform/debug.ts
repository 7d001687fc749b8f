/** Diagnostics on standard error, enabled by `NODE_DEBUG=harbor`. */
import { debuglog } from "node:util";
import { redactCredentials } from "./redaction/index.ts";

const logger = debuglog("harbor");

export const isDebugEnabled = (): boolean => logger.enabled;

/** Logs `message` with a timestamp and with credentials redacted. */
export function logDebug(message: string): void {
  if (logger.enabled) logger("%s %s", new Date().toISOString(), redactCredentials(message).text);
}

/** Logs the stack of `error`. `activity` names what failed. */
export function logError(activity: string, error: unknown): void {
  logDebug(`${activity} failed: ${error instanceof Error ? error.stack : String(error)}`);
}
