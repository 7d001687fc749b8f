import * as z from "zod";
import { readCodexSettings } from "./codex-config.ts";
import type { Access, ProviderAdapter, Usage } from "./contract.ts";
import { extractJson } from "./extract-json.ts";

const tokenCount = z.number().nonnegative();
const eventSchema = z.object({
  type: z.string(),
  thread_id: z.string().optional(),
  item: z.object({ type: z.string(), text: z.string().optional() }).optional(),
  usage: z
    .object({ input_tokens: tokenCount, cached_input_tokens: tokenCount.catch(0), output_tokens: tokenCount })
    .optional()
    .catch(undefined),
  error: z.object({ message: z.string() }).optional(),
  message: z.string().optional(),
});

const parseEvents = (output: string) =>
  output.split("\n").flatMap((line) => extractJson(line, eventSchema) ?? []);
const findSessionId = (output: string) => parseEvents(output).find(({ thread_id }) => thread_id)?.thread_id;

/** A resumed thread reports a cumulative `total`. A `total` below `previous` is not cumulative, and is returned unchanged. */
function subtractUsage(total: Usage, previous: Usage | undefined): Usage {
  if (!previous || total.input_tokens < previous.input_tokens || total.output_tokens < previous.output_tokens)
    return total;
  return {
    input_tokens: total.input_tokens - previous.input_tokens,
    cached_input_tokens: Math.max(0, total.cached_input_tokens - previous.cached_input_tokens),
    output_tokens: total.output_tokens - previous.output_tokens,
  };
}

const NO_TOOLS = ["features.shell_tool=false", "features.unified_exec=false", 'web_search="disabled"'];

const WORKSPACE_WRITE = ['sandbox_mode="workspace-write"', "sandbox_workspace_write.network_access=false"];

const ACCESS_SETTINGS: Record<Access, string[]> = {
  none: ['sandbox_mode="read-only"', ...NO_TOOLS],
  // Codex reads files through a shell, whose commands need temporary files. The read-only mode denies those.
  read: [
    'default_permissions="harbor-read"',
    'permissions.harbor-read.filesystem={":root"="read", ":tmpdir"="write", ":slash_tmp"="write", ":workspace_roots"={"."="read"}}',
  ],
  // Test runners also write caches and build output to the working directory.
  run: WORKSPACE_WRITE,
  write: WORKSPACE_WRITE,
};

export const codexAdapter: ProviderAdapter = {
  program: "codex",
  variables: /^OPENAI_|^CODEX_(HOME|API_KEY|CA_CERTIFICATE)$/,
  readUserSettings: readCodexSettings,
  buildArgs: ({ model, effort }, { access, resume }, _newSession, userArgs) => [
    ...(resume ? ["exec", "resume"] : ["exec"]),
    "--json",
    "--ignore-user-config",
    "--skip-git-repo-check",
    ...userArgs,
    ...(model ? ["--model", model] : []),
    ...[
      ...(effort ? [`model_reasoning_effort=${JSON.stringify(effort)}`] : []),
      'approval_policy="never"',
      ...ACCESS_SETTINGS[access],
    ].flatMap((setting) => ["-c", setting]),
    ...(resume ? [resume.session] : []),
    "-",
  ],
  findSessionId,
  parseOutput({ stdout }, { resume }) {
    const events = parseEvents(stdout);
    const session = events.find(({ thread_id }) => thread_id)?.thread_id ?? null;
    const end = events.findLast(({ type }) => type === "turn.completed" || type === "turn.failed");
    // Codex also reports errors that it recovers from, so only the turn's final event determines the outcome.
    if (end?.type !== "turn.completed")
      return { session, error: end?.error?.message ?? events.findLast(({ message }) => message)?.message };
    const { item } =
      events.findLast(({ type, item }) => type === "item.completed" && item?.type === "agent_message") ?? {};
    const previous = session === resume?.session ? resume.usage : undefined;
    return { session, text: item?.text, usage: end.usage ? subtractUsage(end.usage, previous) : null };
  },
};
