import { expect, test } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { execCliJson, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";

async function openWithPolicy(policy) {
  const home = createTempDirectory();
  writeFile(home, "policy.yaml", policy);
  return openTestLibrary({ home, role: "auditor" });
}

test("govern check rejects a field pattern in curly quotes, with its line", async () => {
  const { home } = await openWithPolicy("roles:\n  auditor: {}\nfield_overrides:\n  “*salary”: restricted\n");
  const { code, errors } = await execCliJson(home, ["govern", "check"]);
  expect(code).toBe(1);
  expect(errors[0].message).toMatch(/line 4: .*curly quotes/);
});

test.each([
  ["tools: [‘!harbor_forget’]", "curly quotes"],
  ["notes: { topics: [„!payroll“] }", "curly quotes"],
  ['notes: { projects: ["!«vault»"] }', "curly quotes"],
  [`notes: { authors: ['"!bot"'] }`, "curly quotes"],
  ["connectors: { “crm”: [] }", "curly quotes"],
  ["skills: { allowed_tags: [“!admin”] }", "curly quotes"],
  ['field_overrides: { "＊salary": restricted }', "lookalike"],
  ['tools: ["*", "！harbor_forget"]', "lookalike"],
  ['tools: ["!harbor_\u200bforget"]', "invisible"],
  ['notes: { topics: ["!pay\u00a0roll"] }', "no-break space"],
  ['notes: { topics: ["! payroll"] }', "space"],
  ['notes: { topics: ["!payroll, !bonus"] }', "several patterns"],
  ['connectors: { api.test: ["!/accounts/77"] }', "replace the id 77"],
  ['connectors: { api.test: ["!/admin/"] }', "trailing slash"],
])("a mistyped pattern invalidates the policy: %s", async (rule, expected) => {
  const agent = await openWithPolicy(`roles:\n  auditor:\n    ${rule}\n`);
  const { code, message } = await expectError(agent.recall());
  expect(code).toBe("forbidden");
  expect(message).toContain("line 3");
  expect(message).toContain(expected);
});

test("apostrophes, accents, emoji and root routes are valid in patterns", async () => {
  const topics = ["!owner’s pay", "!cafe\u0301", "!❤️"];
  const rules = { notes: { topics }, connectors: { "api.test": ["/", "!/", "!/v2/accounts/*"] } };
  const agent = await openWithPolicy(JSON.stringify({ roles: { auditor: rules } }));
  const owner = await openTestLibrary({ home: agent.home });
  for (const topic of ["owner’s pay", "caf\u00e9", "❤️", "menu"])
    await expectRows(owner.remember({ topic, note: "text" }));
  expect(await expectRows(agent.recall())).toMatchObject([{ topic: "menu" }]);
});
