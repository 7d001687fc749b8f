import { expect, test } from "vitest";
import { ACCEPTED, formatBacklogTask } from "../support/backlog.ts";
import { execGit, writeFile } from "../support/directories.ts";
import { createSandbox } from "./support/sandbox.ts";

const NOTE = "The tide table is cached for six hours";
const LESSON = "Greetings go in hello.txt";
const PROVIDERS = [
  ["claude", "claude-code"],
  ["codex", "codex"],
];

const createJsonStep = (value) => ({ text: JSON.stringify(value) });
const createShellSteps = (count) => Array.from({ length: count }, (_, index) => ({ shell: `echo ${index}` }));
const getRole = ({ text }) => /Role: (\w+)/.exec(text)?.[1];

/** Prepares a backlog of one task. `overrides` replaces the model's steps for a role. */
async function createRunSandbox(config, overrides = {}) {
  const sandbox = await createSandbox();
  const { project, model } = sandbox;
  const stepsByRole = {
    doctor: [{ text: "OK" }],
    planner: [{ text: "Write hello.txt." }],
    plan_reviewer: [createJsonStep({ verdict: "APPROVED" })],
    implementer: [{ shell: "echo Hello > hello.txt" }, { text: "Done." }],
    acceptance: [createJsonStep(ACCEPTED)],
    code_reviewer: [createJsonStep({ verdict: "PASS" })],
    ...overrides,
  };
  model.respond = (request) => stepsByRole[getRole(request)]?.shift();
  model.respondWithoutTools = model.respond;
  writeFile(project, "BACKLOG.md", formatBacklogTask("A-1"));
  const settings = { verification_commands: ["test ! -e broken"], ...config };
  writeFile(project, ".manager/config.json", JSON.stringify(settings));
  execGit(project, "add", "--all");
  execGit(project, "commit", "--message", "Add a backlog");
  const listRequests = (role) => model.requests.filter((request) => getRole(request) === role);
  return { ...sandbox, listRequests };
}

test.each(PROVIDERS)(
  "after setup, a %s run merges its task, and no hook adds to its prompts",
  async (provider, client) => {
    const { execHarbor, listRequests, model, project } = await createRunSandbox(
      { provider },
      {
        implementer: [
          { shell: "echo Hello > hello.txt" },
          ...createShellSteps(10),
          createJsonStep({ learned: [LESSON] }),
        ],
        acceptance: [...createShellSteps(10), createJsonStep(ACCEPTED)],
      },
    );
    await execHarbor("setup", client);
    await execHarbor("remember", "tides", NOTE);
    const [run] = await execHarbor("run", "start");
    expect(run.status, run.stop_reason).toBe("complete");
    expect(execGit(project, "show", `${run.branch}:hello.txt`)).toContain("Hello");
    expect(await execHarbor("recall", "greetings")).toMatchObject([{ note: LESSON }]);
    expect([listRequests("implementer").length, listRequests("acceptance").length]).toEqual([12, 11]);
    for (const { text } of model.requests) {
      // The one copy is in the brief that the run puts in its prompt.
      expect(text.split(NOTE).length - 1).toBe(1);
      expect(text).not.toContain("nothing from this conversation is saved yet");
    }
  },
);

test.each(PROVIDERS)("eval sessions lists no call of a %s run", async (provider) => {
  const { exec, execHarbor } = await createRunSandbox({ provider });
  await execHarbor("run", "doctor");
  await execHarbor("run", "start");
  const { stdout } = await exec("harbor", ["--json", "eval", "sessions", "--all", "--preview"]);
  expect(JSON.parse(stdout).errors[0].message).toContain("(excluded: 6 backlog_run)");
});

const REPAIR_STEPS = [
  { shell: "touch broken" },
  ...createShellSteps(10),
  { text: "First attempt." },
  { shell: "mv broken hello.txt" },
  { text: "Second attempt." },
];

test.each(PROVIDERS)("a resumed %s implementer is charged only for its own call", async (provider) => {
  // The limit exceeds the cost of each attempt, and is below their sum.
  const limits = provider === "claude" ? { max_call_cost_usd: 0.01 } : {};
  const { execHarbor, listRequests } = await createRunSandbox(
    { provider, ...limits },
    { implementer: [...REPAIR_STEPS] },
  );
  const [run] = await execHarbor("run", "start");
  expect(run.status, run.stop_reason).toBe("complete");
  expect(listRequests("implementer").at(-1).text).toContain("First attempt.");
  const calls = await execHarbor("query", "SELECT * FROM run_calls ORDER BY call");
  const [planner, , firstAttempt, secondAttempt] = calls;
  // Every request has the same usage, and the planner makes one.
  expect([firstAttempt.output_tokens, secondAttempt.output_tokens]).toEqual([240, 40]);
  if (provider === "codex") return;
  expect(planner.cost_usd).toBeGreaterThan(0);
  expect(firstAttempt.cost_usd).toBeCloseTo(12 * planner.cost_usd, 8);
  expect(secondAttempt.cost_usd).toBeCloseTo(2 * planner.cost_usd, 8);
});

test.each([
  ["an environment variable", 'env_key = "GATEWAY_CREDENTIAL"', "from-the-environment"],
  ["a literal token", 'experimental_bearer_token = "from-the-file"', "from-the-file"],
])("Codex uses a custom model_provider with %s", async (_description, credential, expectedToken) => {
  const { exec, home, model } = await createRunSandbox({ provider: "codex" });
  const config = `model = "deployment-7"
model_provider = "gateway.example"
developer_instructions = "Unrelated setting"

[model_providers."gateway.example"]
name = "Gateway"
base_url = "${model.url}/gateway"
http_headers = { "X-Team" = "tides" }
${credential}`;
  writeFile(home, ".codex/config.toml", config);
  const env = { GATEWAY_CREDENTIAL: "from-the-environment" };
  const { code, stdout, stderr } = await exec("harbor", ["run", "doctor"], { env });
  expect(code, stdout + stderr).toBe(0);
  expect(model.requests).toMatchObject([
    {
      path: "/gateway/responses",
      headers: { authorization: `Bearer ${expectedToken}`, "x-team": "tides" },
      body: { model: "deployment-7" },
    },
  ]);
  expect(model.requests[0].text).not.toContain("Unrelated setting");
});

test("Codex's reviewers can create temporary files, and its code reviewer cannot change the worktree", async () => {
  const createTempFile = { shell: 'file=$(mktemp) && echo "created $((6 * 7))" > "$file" && cat "$file"' };
  const { execHarbor, listRequests, project } = await createRunSandbox(
    { provider: "codex" },
    {
      acceptance: [createTempFile, createJsonStep(ACCEPTED)],
      code_reviewer: [
        createTempFile,
        { shell: 'touch edited || echo "denied $((6 * 7))"' },
        createJsonStep({ verdict: "PASS" }),
      ],
    },
  );
  // A repository's own settings must not widen the sandbox.
  writeFile(project, ".codex/config.toml", 'sandbox_mode = "workspace-write"\n');
  execGit(project, "add", "--all");
  execGit(project, "commit", "--message", "Add Codex settings");
  expect(await execHarbor("run", "start")).toMatchObject([{ status: "complete" }]);
  expect(listRequests("acceptance").at(-1).text).toContain("created 42");
  expect(listRequests("code_reviewer").at(-1).text).toContain("created 42");
  expect(listRequests("code_reviewer").at(-1).text).toContain("denied 42");
});
