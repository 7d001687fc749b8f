/** Harbor's opencode plugin, which adds the context brief to the system prompt. `harbor setup` overwrites it. */
import { execFile } from "node:child_process";

/** `harbor setup` replaces this value. */
const HOOK_COMMAND: string[] = ["harbor", "hook", "start", "--client", "opencode"];
const TIMEOUT_MS = 10_000;

interface Hooks {
  "experimental.chat.system.transform"(
    input: { sessionID?: string },
    output: { system: string[] },
  ): Promise<void>;
}

/** Resolves with "" after any error, so that a broken Harbor never fails a turn. */
async function loadBrief(sessionId: string | undefined, directory: string): Promise<string> {
  const [program = "", ...args] = HOOK_COMMAND;
  const { promise, resolve } = Promise.withResolvers<string>();
  execFile(program, args, { timeout: TIMEOUT_MS, windowsHide: true }, (_error, output) => resolve(output))
    .stdin?.on("error", () => {})
    .end(JSON.stringify({ session_id: sessionId, cwd: directory }));
  return promise.then((output) => JSON.parse(output).text).catch(() => "");
}

export async function createHarborPlugin({ directory }: { directory: string }): Promise<Hooks> {
  // One brief per session keeps the system prompt stable, which prompt caching requires.
  const briefs = new Map<string | undefined, string>();
  return {
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const brief = briefs.get(sessionID) ?? (await loadBrief(sessionID, directory));
      if (brief.includes("<harbor_context>")) briefs.set(sessionID, brief);
      if (brief) system.push(brief);
    },
  };
}
