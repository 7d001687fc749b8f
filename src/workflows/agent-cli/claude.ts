import * as z from "zod";
import type { Access, ProviderAdapter } from "./contract.ts";
import { extractJson } from "./extract-json.ts";

const READ_TOOLS = ["Read", "Glob", "Grep"];
const TOOLS: Record<Access, string[]> = {
  none: [],
  read: READ_TOOLS,
  run: [...READ_TOOLS, "Bash"],
  write: [...READ_TOOLS, "Bash", "Edit", "Write", "NotebookEdit"],
};
const DENIED_TOOLS = [
  "git commit",
  "git push",
  "gh pr create",
  "gh repo",
  "npm publish",
  "pnpm publish",
  "yarn publish",
].map((command) => `Bash(${command}:*)`);

const tokenCount = z.number().nonnegative().catch(0);
const resultSchema = z.object({
  type: z.literal("result"),
  subtype: z.string().optional(),
  is_error: z.boolean().optional(),
  result: z.string().nullish(),
  errors: z.array(z.string()).catch([]),
  session_id: z.string().nullable().catch(null),
  total_cost_usd: z.number().nonnegative().nullable().catch(null),
  usage: z
    .object({
      input_tokens: z.number().nonnegative(),
      output_tokens: tokenCount,
      cache_creation_input_tokens: tokenCount,
      cache_read_input_tokens: tokenCount,
    })
    .nullable()
    .catch(null),
});

const formatFlag = (name: string, value: string | number | undefined) =>
  value === undefined ? [] : [name, String(value)];

/** A resumed session reports a cumulative `total`. A `total` below `previous` is not cumulative, and is returned unchanged. */
function subtractCost(total: number | null, previous = 0): number | null {
  if (total === null) return null;
  // Rounding removes the floating-point error of the sum and the difference.
  const difference = Math.round((total - previous) * 1e9) / 1e9;
  return difference < 0 ? total : Math.abs(difference);
}

export const claudeAdapter: ProviderAdapter = {
  program: "claude",
  variables: /^(ANTHROPIC|CLAUDE_CODE)_(?!ENTRYPOINT|SSE_PORT)|^CLAUDE_CONFIG_DIR$/,
  acceptsSessionId: true,
  buildArgs: ({ model, effort }, { access, resume, maxTurns, maxCostUsd }, newSession) => [
    "-p",
    "--output-format",
    "json",
    ...formatFlag("--model", model),
    ...formatFlag("--effort", effort),
    ...formatFlag("--max-turns", maxTurns),
    ...formatFlag("--max-budget-usd", maxCostUsd),
    ...(resume ? ["--resume", resume.session] : ["--session-id", newSession]),
    // --allowedTools only skips the permission prompt; --tools removes the other tools.
    "--strict-mcp-config",
    "--tools",
    TOOLS[access].join(","),
    ...(access === "write" ? ["--permission-mode", "acceptEdits"] : []),
    ...(access === "none" ? [] : ["--allowedTools", ...TOOLS[access]]),
    ...(TOOLS[access].includes("Bash") ? ["--disallowedTools", ...DENIED_TOOLS] : []),
  ],
  parseOutput({ stdout }, { resume }) {
    const reply = extractJson(stdout, resultSchema);
    if (!reply) return {};
    const { usage, subtype = "success" } = reply;
    const metadata = {
      session: reply.session_id,
      costUsd: subtractCost(reply.total_cost_usd, reply.session_id === resume?.session ? resume.costUsd : 0),
      usage: usage && {
        input_tokens: usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
        cached_input_tokens: usage.cache_read_input_tokens,
        output_tokens: usage.output_tokens,
      },
    };
    if (!reply.is_error && subtype === "success") return { ...metadata, text: reply.result ?? undefined };
    const error = reply.result || reply.errors.join("; ") || subtype;
    return { ...metadata, error, hitLimit: /^error_max_(turns|budget)/.test(subtype) };
  },
};
