import { hash } from "node:crypto";
import { once } from "node:events";
import path from "node:path";
import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { defineBudgetField, name, time } from "../../../schemas/fields.ts";
import { credentialName } from "../../../schemas/vault.ts";
import type { Context } from "../../core/operation/index.ts";
import { createScrubber, redactCredentials, type Scrubber } from "../../platform/redaction/index.ts";
import { parseDuration, quoteValue, truncateText } from "../../platform/text/index.ts";
import { createRequestCredential, decryptCredential, requireCredential } from "../../tools/vault/index.ts";
import { Identity, type LaunchOptions, waitForDisconnect } from "../mcp/index.ts";
import type { Runtime } from "../runtime.ts";
import { startCommandUpstream } from "./command-upstream.ts";
import { readMessages } from "./lines.ts";
import { Session } from "./session.ts";
import type { Upstream } from "./upstream.ts";

export const proxyInput = z.strictObject({
  command: z
    .array(z.string())
    .min(1)
    .describe("The server's command and arguments, or its Streamable HTTP URL"),
  name: name.optional().describe("The source name; by default the server's own name"),
  credential: z
    .array(z.string())
    .optional()
    .describe("ENV=name gives the command a stored credential in that variable"),
  auth: credentialName.optional().describe("The credential to send to a URL"),
  cache: z.array(name).meta({ parted: "words" }).optional().describe("Tools whose results may be cached"),
  cache_ttl: time.default("10m").describe("Lifetime of a cached result"),
  curate_text: z.boolean().optional().describe("Also truncate non-JSON text to the budget"),
  budget: defineBudgetField().unwrap().optional().describe("Max tokens"),
  timeout: z
    .int()
    .min(1)
    .max(86_400)
    .default(300)
    .describe("Seconds to wait for a response or progress from the server"),
});

type Input = z.output<typeof proxyInput>;

/** How long to wait for outstanding responses after the client closes standard input. */
const DRAIN_TIMEOUT_MS = 1500;

interface Prepared {
  start(onDiagnostic: (line: string) => void): Upstream;
  scrub: Scrubber;
  fallbackName: string;
  /** The ids of the credentials in use. */
  credentials: string[];
}

async function prepareUrl(
  url: URL,
  { command, credential, auth }: Input,
  { log }: Context,
): Promise<Prepared> {
  if (credential || command.length > 1)
    throw new HarborError(
      "invalid_input",
      "a URL takes no arguments and no credential variable",
      "Use --auth for its credential.",
    );
  const stored = auth ? await requireCredential(log, auth, url.host) : undefined;
  const key = stored && (await createRequestCredential(stored, log));
  const [{ HttpUpstream }, { validateRequestUrl }] = await Promise.all([
    import("./http-upstream.ts"),
    import("../../platform/http-client/index.ts"),
  ]);
  validateRequestUrl(url, key);
  return {
    start: () => new HttpUpstream(url, key),
    scrub: key?.scrub ?? ((text) => text),
    fallbackName: url.host,
    credentials: stored ? [stored.id] : [],
  };
}

async function prepareCommand(
  { command, credential = [], auth }: Input,
  { log }: Context,
): Promise<Prepared> {
  if (auth)
    throw new HarborError("invalid_input", "auth is for a URL", "Use --credential ENV=name for a command.");
  const env = { ...process.env };
  const secrets: Record<string, string> = {};
  const credentials: string[] = [];
  for (const pair of credential) {
    const [, variable, storedName] = /^([A-Za-z_]\w*)=(.*)$/s.exec(pair) ?? [];
    if (!variable || !storedName || !credentialName.safeParse(storedName).success)
      throw new HarborError(
        "invalid_input",
        "credential must be ENV=name, with the name of a stored credential",
      );
    const stored = await requireCredential(log, storedName);
    env[variable] = secrets[storedName] = await decryptCredential(stored, log);
    credentials.push(stored.id);
  }
  const script = command.slice(1).find((word) => !word.startsWith("-"));
  return {
    start: (onDiagnostic) => startCommandUpstream(command, env, onDiagnostic),
    scrub: createScrubber(secrets),
    fallbackName: path.basename(script ?? command[0] ?? ""),
    credentials,
  };
}

function prepareUpstream(input: Input, context: Context): Promise<Prepared> {
  const { role } = context;
  // Otherwise the server could select its own rules through the name that it reports.
  role.throwIfDenied(
    role.rules.connectors && !input.name ? "has connector rules, so the proxy needs --name" : undefined,
  );
  role.throwIfDenied(
    input.name && role.listToolPatterns(input.name)?.length === 0
      ? `may not use ${quoteValue(input.name)}`
      : undefined,
  );
  const [target = ""] = input.command;
  if (!/^https?:\/\//i.test(target)) return prepareCommand(input, context);
  const url = URL.parse(target);
  if (!url) throw new HarborError("invalid_input", `command: ${quoteValue(target)} is not a URL`);
  return prepareUrl(url, input, context);
}

function getExitCode(serverExitCode: number, hasFailed: boolean, hasClientDisconnected: boolean): number {
  if (hasFailed) return 1;
  // After the client disconnects, a signal that ends the server comes from the proxy itself.
  return hasClientDisconnected && serverExitCode > 128 ? 0 : serverExitCode;
}

/** Proxies between the client on standard input and output and a server. Returns the exit code. */
export async function serveProxy(input: Input, runtime: Runtime, launch: LaunchOptions): Promise<number> {
  const identity = new Identity(launch, runtime.resources.log.home);
  const cacheMs = await parseDuration(input.cache_ttl, "cache_ttl");
  const { start, scrub, fallbackName, credentials } = await runtime.withContext(
    identity.getCaller(),
    (context) => prepareUpstream(input, context),
  );
  const isConfined = await runtime.withContext(identity.getCaller(), ({ role }) => role.hasPartialAccess);
  let recentStderr = "";
  let failure: string | undefined;
  const printDiagnostic = (text: string) => void process.stderr.write(`${text}\n`);
  const abortSession = (reason: string) => {
    failure ??= reason;
    void upstream.stop(0);
  };
  const upstream = start((line) => {
    if (isConfined) return;
    printDiagnostic(scrub(line));
    recentStderr = `${recentStderr} ${scrub(line)}`.slice(-1000);
  });
  const fingerprint = hash("sha256", JSON.stringify([input.command, process.cwd(), credentials]), "hex");
  const { name: source, budget: tokens, cache: cachedTools = [], curate_text: curatesText } = input;
  const session = new Session(
    runtime,
    identity,
    {
      name: source,
      budget: tokens,
      timeoutMs: input.timeout * 1000,
      fallbackName,
      fingerprint,
      cachedTools,
      cacheMs,
      curatesText,
      scrub,
    },
    {
      upstream,
      sendToClient: (line) => void process.stdout.write(`${line}\n`),
      printDiagnostic,
      abortSession,
    },
  );
  runtime.startSyncWatcher();

  const fromServer = (async () => {
    for await (const line of upstream.lines) {
      await session.handleServerLine(line);
      if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
    }
  })().catch((error: Error) => abortSession(`${session.source} ${error.message}`));
  const disconnected = waitForDisconnect();
  const fromClient = (async () => {
    for await (const line of readMessages(process.stdin))
      if (line.trim()) await session.handleClientLine(line);
  })().catch((error: Error) => abortSession(`The client ${error.message}`));

  const disconnectKind = await Promise.race([fromServer, disconnected]);
  if (disconnectKind === "closed") {
    await fromClient;
    await Promise.race([session.pending.waitUntilDrained(), fromServer, sleep(DRAIN_TIMEOUT_MS)]);
  }
  const { code, description } = await upstream.stop(disconnectKind === "left" ? 0 : undefined);
  await Promise.race([fromServer, sleep(DRAIN_TIMEOUT_MS)]);
  const reason = failure ?? `${session.source} ${description}`;
  session.failPendingRequests(
    recentStderr ? `${reason}: ${truncateText(redactCredentials(recentStderr).text, 1000)}` : reason,
  );
  const exitCode = getExitCode(code, Boolean(failure), Boolean(disconnectKind));
  if (exitCode !== 0) printDiagnostic(`harbor: ${reason}`);
  // Results that were forwarded unchanged are stored in the next event loop iteration.
  await nextTick();
  return exitCode;
}
