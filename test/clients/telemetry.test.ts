import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { createTempHome, writeFile } from "../support/directories.ts";
import { execCliJson, expectRows, spawnCli } from "../support/harbor.ts";
import { createSandbox } from "./support/sandbox.ts";

test.each(["claude-code", "codex"])("the receiver counts %s's tokens", async (client) => {
  const { home, runTurn } = await createSandbox();
  const harborHome = createTempHome();
  const { output } = spawnCli(harborHome, ["farm", "telemetry", "serve", "--json"]);
  await vi.waitFor(() => expect(output.stdout).toContain("\n"), { timeout: 20_000 });
  const [{ config_snippet, claude_config_snippet }] = JSON.parse(output.stdout).data;
  fs.appendFileSync(path.join(home, ".codex/config.toml"), `\n${config_snippet}\n`);
  writeFile(home, ".claude/settings.json", claude_config_snippet);
  const { requests } = await runTurn(client, [
    { shell: "echo first", inputTokens: 700 },
    { text: "Done.", inputTokens: 900 },
  ]);
  expect(requests).toHaveLength(2);
  const [farm] = await expectRows(execCliJson(harborHome, ["farm", "status"]));
  expect(farm.today_usage).toEqual({ input_tokens: 1600, output_tokens: 40 });
});
