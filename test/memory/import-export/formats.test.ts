/** Formats that other programs and later versions rely on. Changing one requires a reader for the old format. */
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, writeFile, writeJsonLinesFile } from "../../support/directories.ts";
import {
  expectError,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";

const LINES = [
  '{"id":"mem_a","topic":"no","note":"one\\r\\ntwo ","author":"codex","created_at":"2026-05-31T00:00:00.000Z","session_id":"s","connector":"db","project":"shop","branch":"main","commit":"1e5","pinned":true,"refs":["mem_b"]}\n',
  '{"id":"mem_b","topic":"db","note":"b","created_at":"2026-06-01T00:00:00.000Z","global":true}\n',
].join("");

const PAGE = `---
harbor_id: mem_a
aliases:
  - one two
topic: "no"
author: codex
created_at: "2026-05-31T00:00:00.000Z"
session_id: s
connector: db
project: shop
branch: main
commit: "1e5"
pinned: true
refs:
  - "[[mem_b]]"
---
one\r\ntwo\x20
`;

const HISTORY = `{"harbor_history":1,"notice":"This history includes the text of forgotten notes. Only purged text is gone."}
{"stream":"memory","event":{"id":"evt_a","type":"note.remembered","v":1,"stamp":1,"device":"d","data":{"id":"mem_a","topic":"t","note":"a"}}}
{"events":1}
`;

const writeTemporaryFile = (name, text) => writeFile(createTempDirectory(), name, text);

async function importIntoNewHome(target) {
  const harbor = await openTestLibrary();
  await expectRows(harbor.import({ path: target }));
  return harbor;
}

const exportToTemporaryPath = async (harbor, format) =>
  (await expectRows(harbor.export({ path: path.join(createTempDirectory(), "out"), format })))[0].path;

test("notes keep their exact form, from JSON Lines through Markdown and back", async () => {
  const vault = await exportToTemporaryPath(
    await importIntoNewHome(writeTemporaryFile("n.jsonl", LINES)),
    "markdown",
  );
  expect(fs.readFileSync(path.join(vault, "no/mem_a.md"), "utf8")).toBe(PAGE);
  expect(
    fs
      .readFileSync(await exportToTemporaryPath(await importIntoNewHome(vault), "jsonl"), "utf8")
      .split("\n")
      .sort(),
  ).toEqual(LINES.split("\n").sort());
});

test("a history keeps its exact form, and any of its lines may gain fields", async () => {
  const harbor = await importIntoNewHome(
    writeTemporaryFile("h.jsonl", HISTORY.replaceAll("}\n", ',"later":1}\n')),
  );
  expect(fs.readFileSync(await exportToTemporaryPath(harbor, "history"), "utf8")).toBe(HISTORY);
});

test("a derived id is stable, so importing a file again does not duplicate its notes", async () => {
  const harbor = await openLibraryWithNotes([
    { topic: "t", note: "n", author: "a", project: "p", created_at: "2026-05-31" },
  ]);
  expect(await expectIds(harbor.recall())).toEqual(["mem_me7fpgwjq5gepa"]);
});

test("a line names its project as --project does", async () => {
  const names = ["git@example.com:Acme/shop.git", "global", "none"];
  const harbor = await openTestLibrary();
  await expectRows(
    harbor.import({
      path: writeJsonLinesFile(names.map((project) => ({ topic: "t", note: project, project }))),
    }),
  );
  const stored = await expectRows(harbor.query({ sql: "SELECT project FROM notes ORDER BY note" }));
  expect(stored.map(({ project }) => project)).toEqual(["example.com/acme/shop", "*", null]);
});

test("a single imported page ignores whitespace changes, keeps links on an edit, and fails on invalid front matter", async () => {
  const harbor = await importIntoNewHome(writeTemporaryFile("n.jsonl", LINES));
  const importPage = (text) => harbor.import({ path: writeTemporaryFile("mem_a.md", text) });
  expect(await expectRows(importPage(PAGE.replace("one\r\n", "one  \n")))).toMatchObject([{ imported: 0 }]);
  expect(await expectError(importPage(PAGE.replace("codex", "me: you")))).toMatchObject({
    code: "invalid_file",
  });
  await expectRows(importPage(PAGE.replace("\ntwo", "\nthree")));
  expect(await expectRows(harbor.recall({ topic: "no" }))).toMatchObject([
    { supersedes: ["mem_a"], refs: ["mem_b"] },
  ]);
});
