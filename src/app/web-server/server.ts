import { randomBytes } from "node:crypto";
import type { Caller } from "../../core/operation/index.ts";
import { type HttpServer, startHttpServer } from "../../platform/http-server.ts";
import type { Runtime } from "../runtime.ts";
import { getRevision } from "./revision.ts";
import { createRoutes } from "./routes.ts";

/**
 * Serves the web app with the permissions of `caller`. The token is in the URL, because a browser would
 * also send a cookie to every other port of this host.
 */
export async function startWebApp(
  runtime: Runtime,
  caller: Caller,
  host: string,
  port: number,
): Promise<HttpServer & { url: string }> {
  // An unknown role fails here rather than on every page.
  await runtime.withContext(caller, getRevision);
  const token = randomBytes(24).toString("base64url");
  const app = await createRoutes(runtime, caller, host, token);
  const listening = await startHttpServer(app.fetch, host, port);
  runtime.startSyncWatcher();
  return { ...listening, url: `${listening.origin}/?token=${token}` };
}
