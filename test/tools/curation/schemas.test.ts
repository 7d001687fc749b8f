import { expect, test } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { execCli, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { createTrackerIssues } from "../../support/issues.ts";
import { connectProxyClient } from "../../support/proxy.ts";

const getSummaryFields = async (call) =>
  (await expectRows(call)).map(({ summary_fields }) => summary_fields.join());

test("versions a schema, and records a rollback as a new version", async () => {
  const harbor = await openTestLibrary();
  const tool_name = "tracker/list";
  for (const field of ["a", "b", "b"])
    await expectRows(harbor.schemaLearn({ tool_name, summary_fields: [field] }));
  expect(await expectRows(harbor.schemaRollback({ tool_name: "list" }))).toMatchObject([
    { version: 3, restores: 1 },
  ]);
  expect(await getSummaryFields(harbor.schemaHistory({ tool_name }))).toEqual(["a", "b", "a"]);
  expect(await getSummaryFields(harbor.schemaList())).toEqual(["a"]);
  expect(await expectError(harbor.schemaRollback({ tool_name, to: 9 }))).toMatchObject({ code: "not_found" });
  expect(await expectError(harbor.schemaShow({ tool_name: "other" }))).toMatchObject({ code: "not_found" });
  expect(await expectRows(harbor.query({ sql: "SELECT max(version) AS v FROM schemas" }))).toEqual([
    { v: 3 },
  ]);
  await expectRows(harbor.schemaLearn({ tool_name: "wiki/list", summary_fields: ["c"] }));
  expect(await expectError(harbor.schemaShow({ tool_name: "list" }))).toMatchObject({ code: "conflict" });
  await expectRows(harbor.verify());
});

test("a route's schema applies to every id, and finds the list in a wrapper", async () => {
  const { url, host } = await startHttpMock(() => ({
    data: { search: { nodes: createTrackerIssues(40) } },
    cursor: "next",
  }));
  const harbor = await openTestLibrary({ allowHosts: [host] });
  const { meta } = await harbor.fetch({ url: `${url}/repos/17/issues` });
  expect(meta.hint).toContain(`tool_name="${host}/repos/*/issues"`);
  const learnArgs = ["schema", "learn", `${host}/repos/{id}/issues`, "--fields", "number, user.login,labels"];
  expect((await execCli(harbor.home, learnArgs)).code).toBe(0);
  const next = await harbor.fetch({ url: `${url}/repos/99/issues?state=open` });
  expect(next.data[39]).toEqual({ number: 40, "user.login": "user4", labels: ["bug"] });
  expect(next.meta).toMatchObject({ wrapper: { cursor: "next" }, recalls: [{ id: meta.id }] });
  expect((await harbor.fetch({ url: `${url}/repos/99/pulls` })).meta.hint).toContain("No schema yet");
});

test("imports the schemas of an oSEAItic Harbor home idempotently, without overriding newer ones", async () => {
  const source = createTempDirectory();
  const writeSchemaFile = (file, tool_name, version, summary_fields) =>
    writeFile(
      source,
      `schemas/${file}.json`,
      JSON.stringify({
        tool_name,
        summary_fields,
        version,
        learned_at: `2026-03-0${version}T10:00:00.123456789+08:00`,
      }),
    );
  writeSchemaFile("say.v1", "say", 1, ["state"]);
  writeSchemaFile("say.v2", "say", 2, ["number"]);
  writeSchemaFile("say", "say", 2, ["number"]);
  writeSchemaFile("a_b", "a.b", 1, ["old"]);
  writeFile(source, "schemas/torn.json", '{"tool');
  const harbor = await openTestLibrary();
  await expectRows(harbor.schemaLearn({ tool_name: "a.b", summary_fields: ["new"] }));
  expect(await harbor.import({ path: source, dry_run: true })).toMatchObject({
    data: [{ format: "oseaitic", schemas: 2 }],
    meta: { warnings: [expect.stringContaining("torn.json")] },
  });
  expect(await expectRows(harbor.import({ path: source }))).toMatchObject([{ schemas: 2 }]);
  expect(await expectRows(harbor.import({ path: source }))).toMatchObject([{ schemas: 0 }]);
  expect(await getSummaryFields(harbor.schemaList())).toEqual(["new", "number"]);
  const { texts } = await (await connectProxyClient(harbor.home)).say(createTrackerIssues(2));
  expect(JSON.parse(texts[0]).data).toEqual([{ number: 1 }, { number: 2 }]);
});

test("accepts a URL as tool_name, and field paths from the root of the result", async () => {
  const { url, host } = await startHttpMock(() => ({ items: createTrackerIssues(2) }));
  const harbor = await openTestLibrary({ allowHosts: [host] });
  const schemaInput = { summary_fields: ["items.number"], summary_template: "#{items.number}" };
  for (const tool_name of [`${url}/repos/12/issues/?state=open`, `${host}/repos/12/issues`])
    expect(await expectRows(harbor.schemaLearn({ tool_name, ...schemaInput }))).toMatchObject([
      { tool_name: `${host}/repos/*/issues` },
    ]);
  expect(await expectRows(harbor.fetch({ url: `${url}/repos/99/issues`, layer: "summary" }))).toEqual([
    { summary: "#1" },
    { summary: "#2" },
  ]);
});
