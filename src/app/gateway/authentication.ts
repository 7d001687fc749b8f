/** Authentication and rate limiting. */
import path from "node:path";
import * as z from "zod";
import type { Key } from "../../../projections/keys.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import { findApiKey } from "../../admin/api-keys.ts";
import { type Caller, parseInput } from "../../core/operation/index.ts";
import type { Runtime } from "../runtime.ts";

/** The working directory of remote callers, which is outside every repository. */
const FILESYSTEM_ROOT = path.parse(process.cwd()).root;
const WINDOW_MS = 60_000;
const SESSION = "X-Harbor-Session";
const sessionHeader = z.object({ [SESSION]: name.optional() });

/** Only browsers send Origin. Matching the Host header is not enough, because of DNS rebinding. */
export function rejectCrossOrigin(headers: Headers): void {
  const origin = headers.get("origin");
  if (
    origin === null ||
    (origin === `http://${headers.get("host")}` &&
      /^http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/.test(origin))
  )
    return;
  throw new HarborError("forbidden", "Pages of other origins may not call the gateway");
}

export async function authenticateRequest(headers: Headers, runtime: Runtime): Promise<Key> {
  const secret = headers.get("x-api-key") ?? /^Bearer +(\S+)$/i.exec(headers.get("authorization") ?? "")?.[1];
  const key =
    secret &&
    (await runtime.withContext({ workingDirectory: FILESYSTEM_ROOT }, (context) =>
      findApiKey(secret, context),
    ));
  if (key) return key;
  throw new HarborError(
    "unauthorized",
    secret ? "The API key is unknown or revoked" : "Missing API key",
    "Set the Authorization (Bearer) or X-API-Key header.",
  );
}

export const createCaller = (key: Key, headers: Headers, allowedHosts: string[]): Caller => ({
  author: key.name,
  session: parseInput(sessionHeader, { [SESSION]: headers.get(SESSION) })[SESSION],
  role: key.role ?? undefined,
  workingDirectory: FILESYSTEM_ROOT,
  allowedHosts,
});

export class RateLimiter {
  readonly #perMinute: number;
  readonly #windows = new Map<string, { since: number; calls: number }>();

  constructor(perMinute: number) {
    this.#perMinute = perMinute;
  }

  /** Counts a call, and returns the seconds until the key may call again, or 0. */
  countCall({ id }: Key): number {
    const now = performance.now();
    const previousWindow = this.#windows.get(id);
    const window =
      previousWindow && now - previousWindow.since < WINDOW_MS ? previousWindow : { since: now, calls: 0 };
    this.#windows.set(id, window);
    return ++window.calls > this.#perMinute ? Math.ceil((window.since + WINDOW_MS - now) / 1000) : 0;
  }
}
