import os from "node:os";
import path from "node:path";

/** The clients are installed here, outside the checkout, each in a directory named for its version. */
const INSTALL_ROOT = process.env.TEST_CLIENTS_DIR || path.join(os.tmpdir(), "harbor-clients");

export const CLIENT_PACKAGES = {
  "claude-code": { name: "@anthropic-ai/claude-code", version: "2.1.359", command: "claude" },
  codex: { name: "@openai/codex", version: "0.177.4", command: "codex" },
  "gemini-cli": { name: "@google/gemini-cli", version: "0.72.0", command: "gemini" },
  openclaw: { name: "openclaw", version: "2026.9.6", command: "openclaw", isOptional: true },
  opencode: { name: "opencode-ai", version: "1.19.6", command: "opencode", isOptional: true },
  "copilot-cli": { name: "@github/copilot", version: "1.0.102", command: "copilot", isOptional: true },
};

/** Set by `npm run test:clients -- --all`. */
export const HAS_OPTIONAL_CLIENTS = process.env.TEST_ALL_CLIENTS === "1";

export const getInstallDirectory = (client) =>
  path.join(INSTALL_ROOT, `${client}-${CLIENT_PACKAGES[client].version}`);

export function getClientProgram(client) {
  const modules = path.join(getInstallDirectory(client), "node_modules");
  // Without its install script, opencode's launcher is not linked to the platform binary.
  if (client === "opencode") return path.join(modules, `opencode-linux-${process.arch}/bin/opencode`);
  return path.join(modules, ".bin", CLIENT_PACKAGES[client].command);
}
