import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, listFilesRecursively } from "../../support/directories.ts";
import { expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";

const SECRET = "zqsecretzq";

/** Collects every reply, exported file name and content, and the views' internal tables, which SQL can also query. */
async function collectOutputs(harbor, [kept, hidden], as_of) {
  const directory = createTempDirectory();
  await expectRows(harbor.export({ path: path.join(directory, "notes.jsonl"), as_of }));
  await expectRows(harbor.export({ path: path.join(directory, "vault"), format: "markdown", as_of }));
  const runSql = (text) => expectRows(harbor.query({ sql: `${text} -- notes events`, as_of, budget: 1e6 }));
  const tables = await runSql("SELECT schema, name FROM pragma_table_list WHERE schema != 'main'");
  const calls = [
    ...["recall", "context", "topics", "sessions", "log", "diff", "status"].map((read) => [read, { as_of }]),
    ...[SECRET.slice(0, 7), "zqsecertzq", "token"].map((query) => [
      "recall",
      { query, as_of, explain: true },
    ]),
    ...[kept, hidden].flatMap((id) => [
      ["recall", { id, as_of }],
      ["graph", { root: id, as_of }],
    ]),
    ...["purge", "forget"].map((preview) => [preview, { connector: "vault" }]),
    ["doctor"],
    ["verify"],
  ];
  const outputs = [];
  for (const [name, input] of calls) outputs.push(await harbor[name](input));
  expect(outputs.flatMap(({ errors }) => errors).filter(({ code }) => code !== "not_found")).toEqual([]);
  for (const { schema, name } of tables) outputs.push(await runSql(`SELECT * FROM ${schema}.${name}`));
  return JSON.stringify([
    outputs,
    listFilesRecursively(directory).map((file) => [file, fs.readFileSync(file, "utf8")]),
  ]);
}

test("forgotten text appears only in the history export, which warns about it", async () => {
  const harbor = await openTestLibrary({ session: "s" });
  const [hidden] = await expectIds(
    harbor.remember({ topic: SECRET, note: `The token is ${SECRET}`, connector: "vault" }),
  );
  const [kept] = await expectIds(harbor.remember({ topic: "t", note: "The token rotates", refs: [hidden] }));
  await expectRows(harbor.pin({ ids: [hidden] }));
  const [before] = await expectIds(harbor.log());
  await expectRows(harbor.remember({ topic: "t", note: "The token is gone", supersedes: [hidden] }));
  await expectRows(harbor.rebuild());
  for (const as_of of [undefined, before])
    expect(await collectOutputs(harbor, [kept, hidden], as_of)).toContain(SECRET);

  await expectRows(harbor.forget({ ids: [hidden] }));
  for (const as_of of [before, undefined]) {
    const output = await collectOutputs(harbor, [kept, hidden], as_of);
    expect(output).not.toContain(SECRET);
    expect(output).not.toContain(Buffer.from(SECRET).toString("hex"));
  }
  const { meta } = await harbor.export({ path: `${harbor.home}.jsonl`, format: "history" });
  expect(fs.readFileSync(`${harbor.home}.jsonl`, "utf8")).toContain(SECRET);
  expect(meta.warnings[0]).toContain("forgotten");
});
