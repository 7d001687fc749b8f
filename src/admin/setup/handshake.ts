import os from "node:os";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { ProcessTree } from "../../platform/process/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { VERSION } from "../../platform/version.ts";
import type { ServerEntry } from "./server-entry.ts";

const TIMEOUT_MS = 10_000;

const responseSchema = z.object({
  id: z.number().optional(),
  error: z.object({ message: z.string() }).optional(),
  result: z
    .object({
      serverInfo: z.object({ name: z.string(), version: z.string() }).optional(),
      tools: z.array(z.unknown()).optional(),
    })
    .optional(),
});

/** Returns only the environment variables that a desktop app passes to a server. */
function buildMinimalEnvironment(): NodeJS.ProcessEnv {
  if (process.platform !== "win32") return { HOME: os.homedir(), PATH: "/usr/bin:/bin" };
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^HARBOR_/i.test(name)));
}

async function exchangeHandshakeMessages(
  server: ProcessTree,
): Promise<{ version: string; tools: number } | undefined> {
  const sendMessage = (message: object) =>
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "harbor-doctor", version: VERSION };
  sendMessage({
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
  });
  let version = "";
  for await (const line of createInterface(server.stdout)) {
    if (!line.startsWith("{")) throw new Error(`printed non-MCP output: ${truncateText(line, 200)}`);
    const { id, error, result } = responseSchema.parse(JSON.parse(line));
    if (error) throw new Error(`returned an error: ${truncateText(error.message, 200)}`);
    if (id === 2) return { version, tools: result?.tools?.length ?? 0 };
    if (id !== 1) continue;
    if (result?.serverInfo?.name !== "harbor") throw new Error("is not Harbor");
    version = result.serverInfo.version;
    sendMessage({ method: "notifications/initialized" });
    sendMessage({ id: 2, method: "tools/list" });
  }
  return undefined;
}

/** Starts a server as its client would and lists its tools. Callers prefix error messages with the command. */
export async function performHandshake({
  command,
  args,
  env,
}: ServerEntry): Promise<{ version: string; tools: number }> {
  const server = new ProcessTree(command, args, {
    cwd: os.tmpdir(),
    env: { ...buildMinimalEnvironment(), ...env },
  });
  let stderrText = "";
  server.stderr.on("data", (chunk) => {
    stderrText = (stderrText + chunk).slice(0, 1000);
  });
  const timeout = sleep(TIMEOUT_MS, undefined, { ref: false }).then(() => {
    throw new Error(`did not respond within ${TIMEOUT_MS / 1000} seconds`);
  });
  // A process that fails to spawn never closes stdout, so its exit must also end the wait.
  const exit = server.exited.then(() => sleep(50, undefined));
  try {
    const serverInfo = await Promise.race([exchangeHandshakeMessages(server), exit, timeout]);
    if (serverInfo) return serverInfo;
    const { description } = await server.stop();
    throw new Error(stderrText ? `${description}: ${truncateText(stderrText, 300)}` : description);
  } finally {
    await server.stop();
  }
}
