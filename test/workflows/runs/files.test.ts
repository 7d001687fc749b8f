import { expect, test } from "vitest";
import { agreement } from "../../../schemas/agreement.ts";
import { parseEventData } from "../../../schemas/event.ts";
import { runEvents } from "../../../schemas/runs.ts";
import { parseBacklog } from "../../../src/workflows/runs/backlog.ts";
import { formatBacklogTask } from "../../support/backlog.ts";
import { createGitRepository } from "../../support/directories.ts";
import { expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { createProject } from "./project.ts";

const HAND_WRITTEN_BACKLOG = `# Backlog
Status: draft

## Follow-up notes
Prose, and an example:
\`\`\`
## X-1 - Not a task
\`\`\`
## BUG-001: Fix it
* priority: High Risk
* **Depends on**: \`api-2\`, API-3
* **ACCEPTANCE CRITERIA:**
  1. Status: 401 for a token
     that has expired
  - [ ] Nothing is logged
* **Owner:** nobody

More prose.
<!-- ## X-2 - Nor this -->
## API-2—Two
**Status:** Done
## API-3 – Three
### Acceptance criteria

- It works
`;

test.each(["\n", "\r\n"])("parses a hand-written backlog with line ending %j", (lineEnding) => {
  expect(parseBacklog(HAND_WRITTEN_BACKLOG.replaceAll("\n", lineEnding), "B.md")).toMatchObject([
    {
      id: "BUG-001",
      title: "Fix it",
      line: 9,
      priority: "high_risk",
      dependencies: ["API-2", "API-3"],
      criteria: ["Status: 401 for a token that has expired", "Nothing is logged"],
      description: expect.stringContaining("More prose."),
    },
    { id: "API-2", title: "Two", is_complete: true, criteria: [] },
    { id: "API-3", title: "Three", priority: "core", criteria: ["It works"] },
  ]);
});

const BOTH_DEPENDENCIES = { dependencies: ["B-1", "B-2"] };
const TWO_CRITERIA = { criteria: ["one", "two"] };

test.each([
  ["- Dependencies: B-1,\nB-2", BOTH_DEPENDENCIES],
  ["- Dependencies: B-1\n  B-2", BOTH_DEPENDENCIES],
  ["- Dependencies: B-1\n  - B-2\n- Other", BOTH_DEPENDENCIES],
  ["- Blocked by: B-1, B-2\nProse.", BOTH_DEPENDENCIES],
  ["- Dependencies: B-1, B-2\n\n  Prose.", BOTH_DEPENDENCIES],
  ["- Dependencies:\n- Owner: Bo", { dependencies: [] }],
  ["- Acceptance criteria:\n- Next action: Plan it", { criteria: [] }],
  ["Acceptance criteria\n- one\n- two", TWO_CRITERIA],
  ["### Acceptance criteria\n- one\n#### Errors\n- two\n### Ideas\n- three", TWO_CRITERIA],
  ["**Acceptance criteria:**\n\nUsual:\n- one\n\nErrors:\n- two\n\nNotes:\n- three", TWO_CRITERIA],
  ["Acceptance criteria:\n- one\n- two\n\nIdeas:\n- three", TWO_CRITERIA],
  ["- Acceptance criteria:\n  - one\n  # of them\n  - two", { criteria: ["one # of them", "two"] }],
  ["Acceptance criteria:\n- Plan: is shown\n- two", { criteria: ["Plan: is shown", "two"] }],
  [
    "Acceptance criteria:\n- one\n- two\nPlan:\n1. Parse",
    { ...TWO_CRITERIA, description: "Plan:\n1. Parse" },
  ],
  ["- Plan: parse it first", { description: "- Plan: parse it first", plan_file: undefined }],
  ["- **Plan:** plans/a 1.md", { plan_file: "plans/a 1.md" }],
])("parses exactly the values in %j", (fields, expected) => {
  expect(
    parseBacklog(`## A-1 - Do\n${fields}\n${formatBacklogTask("B-1")}${formatBacklogTask("B-2")}`, "B.md")[0],
  ).toMatchObject(expected);
});

test.each(["A-1- Do", "A-1 -Do", "A-1 − Do"])("the heading %j has an id and a title", (heading) => {
  expect(parseBacklog(`## ${heading}`, "B.md")).toMatchObject([{ id: "A-1", title: "Do" }]);
});

test.each([
  [
    formatBacklogTask("A-1", "- Dependencies: A-2") + formatBacklogTask("A-2", "- Dependencies: A-1"),
    "line 2: the dependencies form a cycle: A-1 -> A-2 -> A-1",
  ],
  [formatBacklogTask("A-1", "- Dependencies: A-9"), 'line 2: A-1 depends on "A-9"'],
  [formatBacklogTask("A-1", "- Priority: urgent"), 'line 2: "urgent" is not a priority'],
  [formatBacklogTask("A-1") + formatBacklogTask("a-1"), "line 5: a-1 is already"],
  ["## Fix the login\n- Priority: core", "line 1"],
  [`\`\`\`\n${formatBacklogTask("A-1")}`, "line 1: this code block is never closed"],
  ["Only prose", "has no tasks"],
])("an invalid backlog reports the line number: %#", (text, message) => {
  expect(() => parseBacklog(text, "B.md")).toThrow(message);
});

test("a chain of dependencies may be as long as the backlog", () => {
  const createChain = (last) =>
    Array.from(
      { length: 12_000 },
      (_, index) => `## T-${index} - Do\nDependencies: ${index < 11_999 ? `T-${index + 1}` : last}\n`,
    ).join("");
  expect(parseBacklog(createChain("none"), "B.md")).toHaveLength(12_000);
  expect(() => parseBacklog(createChain("T-11998"), "B.md")).toThrow("cycle: T-11998 -> T-11999 -> T-11998");
});

test("replies for a long backlog stay within the budget and give a pagination hint", async () => {
  const { harbor } = await createProject({
    backlog: Array.from({ length: 600 }, (_, index) => formatBacklogTask(`T-${index}`)).join(""),
    config: { setup_commands: ["false"] },
  });
  expect((await harbor.runStart()).meta.warnings).toEqual([expect.stringContaining("status --offset 500")]);
  for (const call of [harbor.runValidate, harbor.runReview]) {
    const reply = await call({ budget: 1000, offset: 7 });
    expect(JSON.stringify(reply).length).toBeLessThanOrEqual(4000);
    expect([(reply.data[0].tasks ?? reply.data)[0].id, reply.meta.hint]).toEqual([
      "T-7",
      expect.stringContaining("offset"),
    ]);
  }
});

test("a stored task stays readable when a later version adds to its agreement", () => {
  const [spec] = parseBacklog(formatBacklogTask("A-1"), "B.md");
  const fix = { ...spec, agreement: { ...agreement.parse({}), reviewers: 2 } };
  const data = { run: "r", commit: "c", verdict: "CHANGES_REQUIRED", fix };
  expect(parseEventData(runEvents["run.code_reviewed"], { v: 1, data })).toMatchObject({
    fix: { id: "A-1" },
  });
});

test("a task id may be a property name of Object.prototype", async () => {
  const { harbor, write } = await createProject({
    backlog: formatBacklogTask("constructor") + formatBacklogTask("__proto__") + formatBacklogTask("A-1"),
  });
  expect(await expectRows(harbor.runValidate())).toHaveLength(3);
  write("../asked.json", { questions: { toString: "Why?" } });
  for (const id of ["__proto__", "A-1"])
    await expectRows(harbor.runContract({ task: id, file: "../asked.json" }));
  const [{ checks }] = await expectRows(harbor.runCheck());
  expect(checks.map(({ detail }) => detail)).toContain("blocked by open questions: __proto__, A-1");
});

test("an invalid configuration or agreement reports the line number, and an unknown setting warns", async () => {
  const { harbor, write } = await createProject();
  for (const [name, text, message] of [
    ["contracts", '{\n"A-9": {}}', "line 2: A-9: is not a task"],
    ["contracts", '{"A-1": {"acceptance_checks": {\n\n"AC-2": ["true"]}}}', "line 3"],
    ["contracts", '{"A-1": {\n"risc": "low"}}', "line 2: A-1.risc"],
    ["config", '{\n"provider": "codex",\n"max_run_cost_usd": 5}', "line 3: max_run_cost_usd"],
    ["config", '{\n"max_agent_calls": 0}', "line 2: max_agent_calls"],
  ]) {
    write(`.manager/${name}.json`, text);
    expect((await expectError(harbor.runValidate())).message).toContain(`${name}.json ${message}`);
  }
  write(".manager/contracts.json", {});
  write(".manager/config.json", { max_agent_call: 5, max_agent_calls: null, claude_bin: "/no/such/agent" });
  expect(await harbor.runCheck()).toMatchObject({
    data: [{ agent: { call_limit: 100 } }],
    meta: { warnings: [expect.stringContaining("max_agent_call.")] },
  });
});

test("start rejects an existing branch that conflicts with the run's branch prefix", async () => {
  const { harbor, git } = await createProject();
  git("branch", "manager");
  expect((await expectError(harbor.runStart())).message).toContain("under the branch manager;");
});

test("init writes a valid backlog and preserves existing files", async () => {
  const harbor = await openTestLibrary({ cwd: createGitRepository() });
  for (const created of [true, false])
    expect(await expectRows(harbor.runInit())).toMatchObject([{ created }, { created }]);
  expect(await expectRows(harbor.runValidate())).toMatchObject([{ id: "DOC-1" }]);
});

test("preflight runs the checks without a model, and doctor makes one call", async () => {
  const { harbor, roles, configure } = await createProject({
    files: { "package.json": { scripts: { test: "x" } } },
  });
  expect(await expectRows(harbor.runPreflight({ run_checks: true }))).toMatchObject([
    { suggested: { verification_commands: ["npm run test"] }, result: { status: "PASS" } },
  ]);
  configure({ verification_commands: ["touch litter"] });
  expect((await expectError(harbor.runPreflight({ run_checks: true }))).message).toMatch(
    /ENVIRONMENT_BLOCKED.*litter/,
  );
  await expectRows(harbor.runDoctor());
  expect(roles()).toEqual(["doctor"]);
});
