import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { callAgent, extractJson } from "../../../src/workflows/agent-cli/index.ts";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { createScriptedAgent } from "../../support/scripted-agent.ts";

async function callScriptedAgent(provider, rule, request = {}) {
  const cwd = createTempDirectory();
  const { agent, calls } = createScriptedAgent(cwd, provider, [rule]);
  const result = await callAgent(agent, { prompt: "Hi", cwd, access: "read", timeoutMs: 20_000, ...request });
  return { ...result, ...calls()[0] };
}

const USAGE = { input_tokens: 100, cached_input_tokens: 40, output_tokens: 10 };

test.each([
  ["claude", { usage: USAGE, costUsd: 0.01 }],
  ["codex", { usage: USAGE, costUsd: null }],
  ["command", { usage: null, costUsd: null, session: null }],
])("%s returns a reply, and each failure mode has its own kind", async (provider, expectedUsage) => {
  const result = await callScriptedAgent(provider, { reply: "it's done" });
  expect(result).toMatchObject({
    ok: true,
    prompt: "Hi",
    text: expect.stringMatching(/^it's done/),
    ...expectedUsage,
  });
  const getFailureKind = async (rule, request?) =>
    (await callScriptedAgent(provider, rule, request)).failure.kind;
  expect(await getFailureKind({ error: "401 Unauthorized" })).toBe("auth");
  expect(await getFailureKind({ error: "overloaded" })).toBe("failed");
  expect(await getFailureKind({ raw: provider === "command" ? "" : "<html>" })).toBe("junk");
  expect(await getFailureKind({ shell: "sleep 60" }, { timeoutMs: 50 })).toBe("timeout");
  expect(await getFailureKind({ shell: "sleep 60" }, { signal: AbortSignal.timeout(50) })).toBe("stopped");
  const missingAgent = { provider, command: ["/no/such/agent"] };
  expect(
    await callAgent(missingAgent, { prompt: "", cwd: "/", access: "none", timeoutMs: 5000 }),
  ).toMatchObject({
    failure: { kind: "missing" },
  });
});

test.each(["claude", "codex"])(
  "%s reports its session id before it exits, and resumes the session",
  async (provider) => {
    const controller = new AbortController();
    let session;
    const onSession = (id) => {
      session = id;
      controller.abort();
    };
    await callScriptedAgent(provider, { shell: "sleep 60" }, { onSession, signal: controller.signal });
    const usage = { input_tokens: 70, cached_input_tokens: 0, output_tokens: 4 };
    const resumed = await callScriptedAgent(provider, {}, { resume: { session, usage } });
    expect(resumed).toMatchObject({ session, usage: { output_tokens: provider === "codex" ? 6 : 10 } });
    const lost = await callScriptedAgent(
      provider,
      { error: "No conversation found" },
      { resume: { session } },
    );
    expect(lost.failure.kind).toBe("no_session");
  },
);

test("an agent with access none has no tools", async () => {
  const { args } = await callScriptedAgent("claude", {}, { access: "none" });
  expect(args.slice(-3)).toEqual(["--strict-mcp-config", "--tools", ""]);
  expect((await callScriptedAgent("codex", {}, { access: "none" })).args).toContain(
    "features.shell_tool=false",
  );
});

test("an agent inherits its vendor's environment variables and no other secrets", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "HARBOR_SIGNUP_TOKEN", "DEPLOY_TOKEN"])
    vi.stubEnv(name, "marked");
  const { failure } = await callScriptedAgent("claude", {
    shell: "env | sed -n 's/=marked$/ inherited/p' >&2; exit 1",
  });
  expect(failure.message.match(/\w+(?= inherited)/g)).toEqual(["ANTHROPIC_API_KEY"]);
});

test.each(["claude", "codex", "command"])("%s runs with Harbor's hooks disabled", async (provider) => {
  expect((await callScriptedAgent(provider, { shell: '[ "$HARBOR_HOOKS" = off ] || exit 1' })).ok).toBe(true);
});

test.each([
  [0.3, 0.1, 0.2],
  [0.3, 0.1 + 0.2, 0],
  [0.05, 0.1, 0.05],
])(
  "a resumed Claude session with the total %d after %d costs %d",
  async (cost, previousCost, expectedCost) => {
    const resume = { session: "00000000-0000-4000-8000-000000000000", costUsd: previousCost };
    expect((await callScriptedAgent("claude", { cost }, { resume })).costUsd).toBe(expectedCost);
  },
);

function stubCodexConfig(text) {
  onTestFinished(() => void vi.unstubAllEnvs());
  const codexHome = createTempDirectory();
  vi.stubEnv("CODEX_HOME", codexHome);
  writeFile(codexHome, "config.toml", text);
}

const GATEWAY_CONFIG = 'model = "m1"\nmodel_provider = "gateway"\n[model_providers.gateway]\n';

test("a Codex provider's credentials are neither on the command line nor in the reply", async () => {
  stubCodexConfig(`${GATEWAY_CONFIG}experimental_bearer_token = "plum-orchard"
http_headers = { "X-Api-Key" = "pear-orchard", Authorization = "lime-orchard" }
[mcp_servers.unrelated]`);
  const reply = "plum-orchard pear-orchard lime-orchard";
  const { args, text } = await callScriptedAgent("codex", { reply });
  expect(args).toEqual(expect.arrayContaining(['model_provider = "gateway"', 'model = "m1"']));
  expect(args.join(" ") + text).not.toMatch(/orchard|unrelated/);
});

test("Codex keeps the user's analytics setting, and the default model of the built-in provider", async () => {
  stubCodexConfig('model = "m1"\nanalytics.enabled = false');
  const { args } = await callScriptedAgent("codex", {});
  expect(args).toContain("analytics = { enabled = false }");
  expect(args).not.toContain('model = "m1"');
});

test.each([
  ["model_provider = ", "config.toml"],
  ["model_provider = 1", "model_provider"],
  [`${GATEWAY_CONFIG}query_params = { api_key = "x" }`, "query_params.api_key"],
])("Codex is not started with the configuration %j", async (config, expectedText) => {
  stubCodexConfig(config);
  const { failure, args } = await callScriptedAgent("codex", {});
  expect(failure.message).toContain(expectedText);
  expect(args).toBeUndefined();
});

test("extracts the last JSON object that matches the schema from prose", () => {
  const verdict = z.object({ pass: z.boolean() });
  const reply =
    'Like {"pass": true} or {"broken. \n```json\n{"pass": false, "why": "a } \\" b"}\n``` {"x":1}';
  expect(extractJson(reply, verdict)).toEqual({ pass: false });
  expect(extractJson('{"pass": "maybe", "inner": {"pass": true}}', verdict)).toBeUndefined();
  expect(extractJson('{"'.repeat(100_000), verdict)).toBeUndefined();
});
