import { expect, test } from "vitest";
import { writeFile } from "../support/directories.ts";
import { createSandbox } from "./support/sandbox.ts";
import { HAS_OPTIONAL_CLIENTS } from "./support/versions.ts";

test.runIf(HAS_OPTIONAL_CLIENTS)(
  "OpenClaw has the brief in every turn, keeps its answer, and is asked for a handover in the next turn",
  async () => {
    const { home, project, model, exec, execHarbor } = await createSandbox();
    const provider = {
      baseUrl: model.url,
      apiKey: "dummy",
      api: "anthropic-messages",
      models: [{ id: "scripted", name: "scripted", contextWindow: 200_000, maxTokens: 8000 }],
    };
    const settings = {
      models: { providers: { mock: provider } },
      agents: { defaults: { model: { primary: "mock/scripted" }, workspace: project, skipBootstrap: true } },
      update: { checkOnStart: false },
    };
    writeFile(home, ".openclaw/openclaw.json", JSON.stringify(settings));
    await execHarbor("setup", "openclaw");
    await execHarbor("remember", "tides", "The tide table is cached");

    async function runTurn(steps) {
      model.steps = steps;
      model.requests = [];
      const { code, stdout, stderr } = await exec("openclaw", [
        "agent",
        "--local",
        "--session-id",
        "s1",
        "--message",
        "Work.",
      ]);
      expect(code, stderr).toBe(0);
      expect(model.requests[0].text).toContain("The tide table is cached");
      return stdout;
    }

    const edits = ["a", "b", "c"].map((name) => ({
      clientTool: "write",
      input: { path: name, content: name },
    }));
    expect(await runTurn([...edits, { text: "First answer." }])).toContain("First answer.");
    expect(model.requests).toHaveLength(4);

    const save = {
      clientTool: "tool_call",
      input: { id: "harbor__harbor_remember", args: { topic: "handover", note: "Three files exist" } },
    };
    expect(await runTurn([save, { text: "Second answer." }])).toContain("Second answer.");
    expect(model.requests[0].text).toContain("nothing from this conversation is saved yet");
    expect(await execHarbor("recall", "--topic", "handover")).toMatchObject([{ author: "openclaw" }]);
  },
);
