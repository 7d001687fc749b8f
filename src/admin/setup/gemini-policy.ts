/** Evaluates Gemini CLI's user policies for the tools that setup allows. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { parseToml } from "../../platform/toml.ts";
import { ALLOWED_TOOLS, type Client } from "./clients.ts";
import { getGeminiPolicyPath } from "./permissions.ts";

/** Strict, so that a rule with any other condition, such as `argsPattern` or `modes`, is not evaluated. */
const ruleSchema = z.strictObject({
  mcpName: z.string().optional(),
  toolName: z.union([z.string(), z.array(z.string())]).default("*"),
  decision: z.string(),
  priority: z.number(),
  denyMessage: z.string().optional(),
});
const policySchema = z.object({ rule: z.array(z.unknown()) });

type Rule = z.output<typeof ruleSchema>;

/** Returns no rules for an unreadable or invalid file. */
function readRules(file: string): Rule[] {
  try {
    const policy = policySchema.parse(parseToml(fs.readFileSync(file, "utf8")));
    return policy.rule.flatMap((rule) => ruleSchema.safeParse(rule).data ?? []);
  } catch {
    return [];
  }
}

function matchesTool({ mcpName, toolName }: Rule, tool: string): boolean {
  if (mcpName !== undefined && mcpName !== "harbor" && mcpName !== "*") return false;
  const names = mcpName ? ["*", tool] : ["*", "mcp_*", "mcp_harbor_*", `mcp_harbor_${tool}`];
  return [toolName].flat().some((name) => names.includes(name));
}

/** Returns the tools that headless runs omit. The matching rule with the highest priority decides. */
export function findMissingGeminiPermissions(client: Client, isServerTrusted: boolean): string[] {
  const directory = path.dirname(getGeminiPolicyPath(client));
  const rules = fs
    .globSync("*.toml", { cwd: directory })
    .flatMap((name) => readRules(path.join(directory, name)))
    .sort((a, b) => b.priority - a.priority);
  return ALLOWED_TOOLS.filter((tool) => {
    const rule = rules.find((candidate) => matchesTool(candidate, tool));
    return rule ? rule.decision !== "allow" : !isServerTrusted;
  });
}
