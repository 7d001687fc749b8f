/** The tool permissions that setup grants, without which a headless client denies or omits Harbor's tools. */
import path from "node:path";
import { ALLOWED_TOOLS, type Client } from "./clients.ts";
import { wasCreatedBySetup } from "./receipt.ts";
import type { SettingsFile } from "./settings-file.ts";

const ALLOW_LIST = ["permissions", "allow"];
const CLAUDE_SERVER = "mcp__harbor";
export const CLAUDE_PLUGIN_SERVER = "mcp__plugin_harbor_harbor";

export const GEMINI_POLICY = `# Written by "harbor setup", and removed by "harbor setup --undo".
[[rule]]
mcpName = "harbor"
toolName = ${JSON.stringify(ALLOWED_TOOLS)}
decision = "allow"
priority = 100
`;

export const getGeminiPolicyPath = ({ directory }: Client): string =>
  path.join(directory, "policies", "harbor.toml");

const listClaudeRules = (server = CLAUDE_SERVER): string[] =>
  ALLOWED_TOOLS.map((tool) => `${server}__${tool}`);

export function addClaudePermissions(settings: SettingsFile): void {
  for (const rule of listClaudeRules()) settings.appendIfMissing(ALLOW_LIST, rule);
}

/** Preserves a rule that the list contained before setup. */
export function removeClaudePermissions(settings: SettingsFile): void {
  for (const rule of listClaudeRules())
    if (wasCreatedBySetup(settings, [...ALLOW_LIST, rule])) settings.removeItem(ALLOW_LIST, rule);
}

/** Returns the rules that Claude Code does not allow. Its `deny` and `ask` lists override `allow`. */
export function findMissingClaudePermissions(settings: SettingsFile, server = CLAUDE_SERVER): string[] {
  const isListed = (list: string, rule: string): boolean =>
    settings
      .getArray(["permissions", list])
      .some((item) => [rule, server, `${server}__*`].includes(String(item)));
  return listClaudeRules(server).filter(
    (rule) => !isListed("allow", rule) || isListed("deny", rule) || isListed("ask", rule),
  );
}
