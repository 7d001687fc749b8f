import { randomUUID } from "node:crypto";
import { type ProcessResult, runProcess } from "../../platform/process/index.ts";
import { createScrubber, redactCredentials } from "../../platform/redaction/index.ts";
import { formatDuration, truncateText } from "../../platform/text/index.ts";
import { claudeAdapter } from "./claude.ts";
import { codexAdapter } from "./codex.ts";
import type {
  Agent,
  AgentFailure,
  AgentRequest,
  AgentResult,
  ParsedOutput,
  ProviderAdapter,
  UserSettings,
} from "./contract.ts";
import { getInheritedEnvironment, HOOKS_OFF_ENV } from "./environment.ts";

const MAX_OUTPUT_BYTES = 64 << 20;
/** The length of the output prefix that is searched for a session id. */
const SESSION_SEARCH_BYTES = 16 << 10;
/** A shorter value is a placeholder, and redacting it would corrupt replies. */
const MIN_SECRET_LENGTH = 8;
const SIGNED_OUT =
  /\b401\b|unauthori[sz]ed|authenticat|not (logged|signed) in|\/login|(log|sign) ?in again|api[ _-]key|token (has )?expired/i;
const NO_SESSION = /no (conversation|rollout|session) found|(session|thread) not found/i;

/** Adapter for any program that reads a prompt on stdin and prints a reply. It has no sessions and reports no usage. */
const commandAdapter: ProviderAdapter = {
  buildArgs: () => [],
  buildEnv: ({ model }, { access }) => ({
    HARBOR_AGENT_ACCESS: access,
    ...(model && { HARBOR_MODEL: model }),
  }),
  parseOutput: ({ stdout }) => ({ text: stdout }),
};

const ADAPTERS: Record<Agent["provider"], ProviderAdapter> = {
  claude: claudeAdapter,
  codex: codexAdapter,
  command: commandAdapter,
};

export const getAgentProgram = (agent: Agent): string | undefined =>
  agent.command?.[0] ?? ADAPTERS[agent.provider].program;

function classifyFailure(
  finished: ProcessResult,
  parsedOutput: ParsedOutput,
  request: AgentRequest,
): AgentFailure | undefined {
  const { terminationReason, code, description, stdout, stderr } = finished;
  if (terminationReason === "stopped") return { kind: "stopped", message: "was stopped" };
  if (terminationReason === "timeout")
    return { kind: "timeout", message: `did not answer within ${formatDuration(request.timeoutMs / 1000)}` };
  if (terminationReason) return { kind: "junk", message: `printed more than ${MAX_OUTPUT_BYTES >> 20} MiB` };
  if (description.startsWith("could not start")) return { kind: "missing", message: description };
  if (code === 0 && parsedOutput.error === undefined) {
    if (parsedOutput.text?.trim()) return undefined;
    const isEmpty = parsedOutput.session || !stdout.trim();
    return {
      kind: "junk",
      message: isEmpty ? "returned an empty reply" : `printed unparsable output: ${stdout}`,
    };
  }
  const errorText = parsedOutput.error ?? redactCredentials(stderr.trim() || stdout.trim()).text.slice(-400);
  if (parsedOutput.hitLimit) return { kind: "limit", message: `reached its limit: ${errorText}` };
  if (request.resume && NO_SESSION.test(errorText))
    return { kind: "no_session", message: `has lost the session: ${errorText}` };
  if (SIGNED_OUT.test(errorText)) return { kind: "auth", message: `is not signed in: ${errorText}` };
  return {
    kind: "failed",
    message: `${code === 0 ? "failed" : description}${errorText && `: ${errorText}`}`,
  };
}

const createStartFailure = (kind: AgentFailure["kind"], message: string): AgentResult => ({
  ok: false,
  failure: { kind, message },
  session: null,
  usage: null,
  costUsd: null,
});

/** Calls `agent` once. Agent failures are returned, not thrown, and no process that it started keeps running. */
export async function callAgent(agent: Agent, request: AgentRequest): Promise<AgentResult> {
  const adapter = ADAPTERS[agent.provider];
  const program = getAgentProgram(agent);
  if (!program) return createStartFailure("missing", "The agent has no command");
  let userSettings: UserSettings;
  try {
    userSettings = adapter.readUserSettings?.() ?? { args: [], env: {}, secrets: {} };
  } catch (error) {
    return createStartFailure("missing", `${program} ${error instanceof Error ? error.message : error}`);
  }
  const newSession = randomUUID();
  let session = request.resume?.session;
  let sessionReported: Promise<void> | undefined;
  const reportSession = (id: string | undefined) => {
    if (session || !id) return;
    session = id;
    sessionReported = Promise.resolve(request.onSession?.(id));
    // Suppresses an unhandled rejection; the promise is awaited after the program exits.
    sessionReported.catch(() => {});
  };
  if (adapter.acceptsSessionId) reportSession(newSession);
  await sessionReported;

  let outputPrefix = "";
  const args = [
    ...(agent.command?.slice(1) ?? []),
    ...adapter.buildArgs(agent, request, newSession, userSettings.args),
  ];
  const finished = await runProcess(program, args, {
    cwd: request.cwd,
    env: {
      ...getInheritedEnvironment(agent.passEnv, adapter.variables),
      ...userSettings.env,
      ...adapter.buildEnv?.(agent, request),
      ...HOOKS_OFF_ENV,
      ...request.env,
    },
    input: request.prompt,
    timeoutMs: request.timeoutMs,
    maxBytes: MAX_OUTPUT_BYTES,
    signal: request.signal,
    onOutput(chunk) {
      if (session || outputPrefix.length > SESSION_SEARCH_BYTES) return;
      outputPrefix += chunk.toString();
      reportSession(adapter.findSessionId?.(outputPrefix));
    },
  });
  await sessionReported;

  const parsedOutput = adapter.parseOutput(finished, request);
  const metadata = {
    session: parsedOutput.session ?? session ?? null,
    usage: parsedOutput.usage ?? null,
    costUsd: parsedOutput.costUsd ?? null,
  };
  const secrets = Object.entries(userSettings.secrets).filter(
    ([, { length }]) => length >= MIN_SECRET_LENGTH,
  );
  const scrub = createScrubber(Object.fromEntries(secrets));
  const failure = classifyFailure(finished, parsedOutput, request);
  if (!failure) return { ok: true, text: scrub(parsedOutput.text ?? ""), ...metadata };
  const message = truncateText(redactCredentials(scrub(`${program} ${failure.message}`)).text, 600);
  return { ok: false, failure: { kind: failure.kind, message }, ...metadata };
}
