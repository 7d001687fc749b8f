import path from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "./support/sandbox.ts";

const CHECKOUT = path.resolve(import.meta.dirname, "../..");
const PLUGIN = "harbor@harbor-marketplace";

test.for([
  {
    client: "claude-code",
    command: "claude",
    verb: "install",
    toolPrefix: "mcp__plugin_harbor_harbor__",
    args: ["--allowedTools", "mcp__plugin_harbor_harbor"],
  },
  {
    client: "codex",
    command: "codex",
    verb: "add",
    toolPrefix: "mcp__harbor__",
    args: ["-c", "mcp_optional_startup_grace_ms=10000"],
  },
])(
  "the $client plugin delivers the brief and saves a note",
  async ({ client, command, verb, toolPrefix, args }) => {
    const { exec, execHarbor, runTurn } = await createSandbox();
    await execHarbor("remember", "tides", "The tide table is cached");
    for (const words of [
      ["marketplace", "add", CHECKOUT],
      [verb, PLUGIN],
    ]) {
      const { code, stderr } = await exec(command, ["plugin", ...words]);
      expect(code, stderr).toBe(0);
    }
    const save = {
      tool: "harbor_remember",
      toolPrefix,
      input: { topic: "plugin", note: "Saved through the plugin" },
    };
    const { answer, requests } = await runTurn(client, [save, { text: "Done." }], {
      args,
    });
    expect(answer).toBe("Done.");
    expect(requests[0].text).toContain("The tide table is cached");
    expect(await execHarbor("recall", "--topic", "plugin")).toMatchObject([{ author: client }]);
    const findings = await execHarbor("doctor");
    expect(findings.find(({ message }) => message.startsWith(client)).message).toContain(
      "answered through the plugin",
    );
  },
);
