import { once } from "node:events";
import { PassThrough } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { loadTools } from "../registry.ts";
import type { Runtime } from "../runtime.ts";
import { Client } from "./client.ts";
import { waitForDisconnect } from "./disconnect.ts";
import { Identity, type LaunchOptions } from "./identity.ts";
import { createServer } from "./server.ts";
import { loadToolRegistry } from "./tools.ts";

/** Far above the maximum note size, so that an oversized note gets an error instead of a closed connection. */
const MAX_MESSAGE_BYTES = 64 << 20;

/** Serves both protocol revisions on standard input and output until the client disconnects. */
export async function serveOverStdio(
  runtime: Runtime,
  launch: LaunchOptions,
  groups?: string[],
): Promise<void> {
  const tools = await loadToolRegistry(runtime.resources.log.home, loadTools, groups);
  const client = new Client(new Identity(launch, runtime.resources.log.home));
  // Fail at startup on an unknown role or an invalid policy, where the user sees the error.
  if (launch.role) await runtime.resources.policies.loadRole(launch.role);
  // The SDK drops in-flight calls when its input ends, so the end is not forwarded to it.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES });
  const close = transport.close.bind(transport);
  transport.close = () => close().finally(() => input.destroy());
  const listeners = tools.builtIn.flatMap(
    (operation) => operation.createListener?.((caller, work) => runtime.withContext(caller, work)) ?? [],
  );
  const listeningRuntime: Pick<Runtime, "call" | "withContext"> = {
    withContext: (caller, work) => runtime.withContext(caller, work),
    async call(operation, callInput, caller) {
      for (const listener of listeners) await listener.beforeCall(operation.mcp?.group, caller);
      return runtime.call(operation, callInput, caller);
    },
  };
  serveStdio(() => createServer(listeningRuntime, client, tools), {
    transport,
    onerror: (error) => console.error(`harbor: ${error.message}`),
  });
  runtime.startSyncWatcher();
  await Promise.race([waitForDisconnect(), once(input, "close")]);
  // Calls that wait for the client's roots have not reached the runtime yet.
  await runtime.waitUntilIdle();
  await client.waitForRoots();
  await runtime.waitUntilIdle();
  for (const listener of listeners) await listener.close();
}
