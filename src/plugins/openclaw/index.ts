/**
 * Harbor's OpenClaw plugin, which OpenClaw loads as TypeScript source. Translates OpenClaw events into
 * `harbor hook` calls. It uses no shell, and passes agent-written text on stdin.
 */
import { execFile } from "node:child_process";
import { joinLastAnswers } from "./answers.ts";
import type { Host, HostContext, HostEvent } from "./host.ts";

const TIMEOUT_MS = 10_000;
const MAX_SESSIONS = 500;

/** Some events omit the session ID and directory, so both are cached from the last event that had them. */
interface Session {
  id: string | undefined;
  directory: string | undefined;
  answers?: string;
  /** Returned with every turn, because OpenClaw does not keep a plugin's context between turns. */
  brief?: string | undefined;
}

function register(host: Host): void {
  const {
    command: [program = "harbor", ...leadingArgs] = [],
    home,
    role,
    autoCapture = true,
  } = host.pluginConfig ?? {};
  const env = { ...process.env, ...(home && { HARBOR_HOME: home }), ...(role && { HARBOR_ROLE: role }) };
  const sessions = new Map<string | undefined, Session>();

  function resolveSession(event: HostEvent, context: HostContext): Session {
    const id = event.sessionId ?? context.sessionId;
    const key = context.sessionKey ?? id;
    const cachedSession = sessions.get(key);
    const session =
      cachedSession && (!id || id === cachedSession.id)
        ? cachedSession
        : { id: id ?? key, directory: cachedSession?.directory };
    session.directory = context.workspaceDir ?? session.directory;
    sessions.delete(key);
    sessions.set(key, session);
    if (sessions.size > MAX_SESSIONS) sessions.delete(sessions.keys().next().value);
    return session;
  }

  const runHarbor = (args: string[], input: string, cwd?: string) =>
    new Promise<string>((resolve, reject) => {
      const options = { cwd, env, timeout: TIMEOUT_MS, windowsHide: true };
      execFile(program, [...leadingArgs, ...args], options, (error, output) =>
        error ? reject(error) : resolve(output),
      )
        .stdin?.on("error", () => {})
        .end(input);
    });

  /** Runs `harbor hook <name>` and returns the text for the agent, if any. */
  async function runHook(
    name: string,
    { id, directory }: Session,
    extraFields?: object,
  ): Promise<string | undefined> {
    const payload = JSON.stringify({ session_id: id, cwd: directory, ...extraFields });
    const output = await runHarbor(["hook", name, "--client", "openclaw"], payload);
    return output ? JSON.parse(output).text : undefined;
  }

  /** Registers a handler whose errors are logged, so that they never abort the agent's turn. */
  const registerHandler = (
    name: string,
    handle: (session: Session, event: HostEvent, context: HostContext) => Promise<object | undefined>,
  ) =>
    host.on(name, (event, context = {}) =>
      handle(resolveSession(event, context), event, context).catch((error) => {
        host.logger.warn(`Harbor could not handle ${name}: ${error}`);
        return undefined;
      }),
    );

  registerHandler("before_prompt_build", async (session, { messages = [] }, { modelId }) => {
    if (autoCapture) session.answers = joinLastAnswers(messages);
    const brief = session.brief ?? (await runHook("start", session, { model: modelId }));
    // While the index is being built, the text is only a notice, and the next turn asks again.
    if (brief?.includes("<harbor_context>")) session.brief = brief;
    const request = await runHook("prompt", session, { model: modelId });
    return { appendSystemContext: brief, prependContext: request };
  });

  registerHandler("after_tool_call", async (session, { toolName, toolCallId, params, error }) => {
    const call = { tool_name: toolName, tool_use_id: toolCallId, tool_input: { command: params?.command } };
    if (!error) await runHook("tool", session, call);
    return undefined;
  });

  registerHandler("before_agent_finalize", async (session) => {
    await runHook("stop", session);
    return undefined;
  });

  registerHandler("before_compaction", async (session, { messages }) => {
    const note = autoCapture && (messages ? joinLastAnswers(messages) : session.answers);
    session.brief = undefined;
    await runHook("compact", session);
    const attributionFlags = ["--author=openclaw", ...(session.id ? [`--session=${session.id}`] : [])];
    if (note) await runHarbor(["remember", "session-summary", ...attributionFlags], note, session.directory);
    return undefined;
  });

  registerHandler("session_end", async (session) => {
    await runHook("end", session);
    return undefined;
  });
}

export default { id: "harbor-memory", name: "Harbor", register };
