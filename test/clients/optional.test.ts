import { expect, test } from "vitest";
import { writeFile } from "../support/directories.ts";
import { createSandbox } from "./support/sandbox.ts";
import { HAS_OPTIONAL_CLIENTS } from "./support/versions.ts";

const NOTE = "The tide table is cached";

const CLIENT_MODES = {
  opencode: {
    tool: "harbor_harbor_remember",
    configure({ home, model }) {
      const provider = { anthropic: { options: { baseURL: `${model.url}/v1`, apiKey: "dummy" } } };
      writeFile(home, ".config/opencode/opencode.json", JSON.stringify({ provider, autoupdate: false }));
    },
    run: ({ exec }) =>
      exec("opencode", ["run", "--model", "anthropic/claude-sonnet-4-6", "Do the task."], {
        env: { OPENCODE_DISABLE_MODELS_FETCH: "1", npm_config_offline: "true" },
      }),
  },
  "copilot-cli": {
    tool: "harbor-harbor_remember",
    run: ({ exec, model }) =>
      exec("copilot", ["-p", "Do the task.", "--allow-tool", "harbor"], {
        env: {
          COPILOT_OFFLINE: "true",
          COPILOT_PROVIDER_BASE_URL: model.url,
          COPILOT_PROVIDER_TYPE: "anthropic",
          COPILOT_PROVIDER_API_KEY: "dummy",
          COPILOT_MODEL: "claude-sonnet-4.5",
        },
      }),
  },
};

test.runIf(HAS_OPTIONAL_CLIENTS).each(Object.keys(CLIENT_MODES))(
  "%s gets the brief and saves a note after setup, and has no Harbor after undo",
  async (client) => {
    const sandbox = await createSandbox();
    const { model, execHarbor } = sandbox;
    const { tool, configure, run } = CLIENT_MODES[client];
    async function runTurn(steps) {
      model.steps = [...steps, { text: "Done." }];
      model.requests = [];
      const { code, stdout, stderr } = await run(sandbox);
      expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: expect.stringContaining("Done.") });
      return model.requests[0].text;
    }
    configure?.(sandbox);
    await execHarbor("setup", client);
    await execHarbor("remember", "tides", NOTE);

    expect(await runTurn([{ clientTool: tool, input: { topic: "saved", note: "By the agent" } }])).toContain(
      NOTE,
    );
    expect(await execHarbor("recall", "--topic", "saved")).toMatchObject([{ author: client }]);
    expect((await execHarbor("doctor")).find(({ message }) => message.startsWith(client)).status).toBe("ok");

    await execHarbor("setup", "--undo", client);
    expect(await runTurn([])).not.toMatch(/harbor_remember|harbor_context/);
  },
);
