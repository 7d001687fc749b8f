/** Patterns for the names that known clients report over MCP, by the author name that their hooks use. */
const MCP_NAME_PATTERNS = {
  "claude-code": /^claude-code$/,
  "claude-desktop": /^claude-ai$/,
  codex: /^codex[-_]/,
  "gemini-cli": /^gemini-cli\b/,
  cursor: /^cursor\b/i,
  openclaw: /^openclaw\b/i,
  opencode: /^opencode\b/i,
  "copilot-cli": /^(github-)?copilot-(cli|developer)\b/,
};

/** Returns one author name per client, whether or not its hooks ran. An unknown client keeps `mcpName`. */
export const normalizeClientName = (mcpName: string): string =>
  Object.entries(MCP_NAME_PATTERNS).find(([, pattern]) => pattern.test(mcpName))?.[0] ?? mcpName;
