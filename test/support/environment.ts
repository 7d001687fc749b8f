import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll } from "vitest";

// Isolates tests and their child processes from the real user's home, agents, session, project, keychain, proxy and Git settings.
for (const name of Object.keys(process.env)) {
  if (
    /^(HARBOR_|CLAUDE_|CODEX_|CURSOR_|GEMINI_|COPILOT_|LOCALAPPDATA|OPENCLAW_|XDG_|GIT_)|_proxy$/i.test(name)
  )
    delete process.env[name];
}
const userHome = fs.mkdtempSync(path.join(os.tmpdir(), "harbor user-"));
afterAll(() => fs.rmSync(userHome, { recursive: true, force: true }));
Object.assign(process.env, {
  // The tests that install the package still need the registry and the cache.
  npm_config_userconfig: process.env.npm_config_userconfig ?? path.join(os.homedir(), ".npmrc"),
  npm_config_cache: process.env.npm_config_cache ?? path.join(os.homedir(), ".npm"),
  HOME: userHome,
  USERPROFILE: userHome,
  APPDATA: userHome,
  HARBOR_HOME: path.join(os.devNull, "a-test-forgot-its-home"),
  HARBOR_KEYCHAIN: "off",
  GIT_CONFIG_GLOBAL: os.devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
});
