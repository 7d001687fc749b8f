import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { extractFilePaths } from "../../../projections/notes/files.ts";
import { createGitRepository, createTempDirectory, writeFile } from "../../support/directories.ts";
import { expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";

const ATTRIBUTES = { kind: "gotcha", keywords: ["clock drift"], files: ["src/auth.ts"] };
const NOTE = { topic: "tokens", note: "They expire early", ...ATTRIBUTES };

const getNote = async (harbor, id) => (await expectRows(harbor.recall({ id })))[0];

test.for([
  [
    "no backoff in ws.go, see ./src/net/retry.ts:42 and `docs/a-b.md`.",
    ["ws.go", "src/net/retry.ts", "docs/a-b.md"],
  ],
  [
    "src/café.ts, app/[id]/page.tsx (app/(auth)/login.tsx)",
    ["src/café.ts", "app/[id]/page.tsx", "app/(auth)/login.tsx"],
  ],
  ["Node.js calls response.json() and/or user.name at 9 a.m., in v1.2.3", []],
  ["https://example.com/src/a.ts, /etc/app.conf and ../other/b.ts", []],
])("extracts the paths of %j", ([text, expected]) => {
  expect(extractFilePaths(text)).toEqual(expected);
});

test.for(["notes.jsonl", "pages"])("attributes survive an export to %s and an import", async (name) => {
  const [source, destination] = [await openTestLibrary(), await openTestLibrary()];
  const [id] = await expectIds(source.remember({ ...NOTE, note: "See clock.go" }));
  const target = path.join(createTempDirectory(), name);
  await expectRows(source.export({ path: target, format: name === "pages" ? "markdown" : "jsonl" }));
  for (const harbor of [source, destination]) await expectRows(harbor.import({ path: target }));
  expect(await getNote(destination, id)).toMatchObject({ ...ATTRIBUTES, files: ["src/auth.ts", "clock.go"] });
  expect(
    await expectRows(
      source.query({ sql: "SELECT id, kind, keywords ->> 0 AS keyword, files ->> 1 AS file FROM notes" }),
    ),
  ).toEqual([{ id, kind: "gotcha", keyword: "clock drift", file: "clock.go" }]);
});

test("stores absolute and directory-relative paths relative to the repository", async () => {
  const root = createGitRepository("https://example.com/a/b.git");
  writeFile(root, "src/local.ts", "");
  const link = path.join(createTempDirectory(), "link");
  fs.symlinkSync(root, link);
  const harbor = await openTestLibrary({ cwd: path.join(root, "src") });
  const files = [
    path.join(root, "a.ts"),
    path.join(link, "new/b.ts"),
    "local.ts",
    "../c.ts",
    "lib\\d.ts",
    "docs/",
  ];
  const [id] = await expectIds(harbor.remember({ ...NOTE, files }));
  expect((await getNote(harbor, id)).files).toEqual([
    "a.ts",
    "new/b.ts",
    "src/local.ts",
    "c.ts",
    "lib/d.ts",
    "docs",
  ]);
});

test("a repeat keeps the attributes, and a repeat with other attributes is a new version", async () => {
  const harbor = await openTestLibrary();
  const [id] = await expectIds(harbor.remember(NOTE));
  const { topic, note } = NOTE;
  expect(await expectRows(harbor.remember({ topic, note }))).toMatchObject([{ id, duplicate: true }]);
  expect(await expectRows(harbor.remember({ topic, note, kind: "rule" }))).toMatchObject([
    { supersedes: [id] },
  ]);
  const rows = await expectRows(harbor.recall());
  expect(rows).toMatchObject([{ ...ATTRIBUTES, kind: "rule" }]);
  expect(rows[0].conflicts_with).toBeUndefined();
});

test("a repeat adds keywords, and a correction of several notes inherits those of all", async () => {
  const harbor = await openTestLibrary();
  await expectRows(harbor.remember(NOTE));
  const [first] = await expectIds(harbor.remember({ ...NOTE, keywords: ["skew"] }));
  expect(await expectRows(harbor.remember(NOTE))).toMatchObject([{ id: first, duplicate: true }]);
  const [second] = await expectIds(
    harbor.remember({ topic: "t", note: "Other", keywords: ["ntp"], files: ["b.ts"] }),
  );
  await expectRows(harbor.remember({ topic: "t", note: "Merged", supersedes: [first, second] }));
  expect(await expectRows(harbor.recall())).toMatchObject([
    { kind: "gotcha", keywords: ["skew", "clock drift", "ntp"], files: ["src/auth.ts", "b.ts"] },
  ]);
});

test("a correction inherits attributes, references and backlinks", async () => {
  const harbor = await openTestLibrary();
  const [target] = await expectIds(harbor.remember({ topic: "a", note: "target" }));
  const [old] = await expectIds(harbor.remember({ ...NOTE, note: "See old.ts", refs: [target] }));
  const [source] = await expectIds(harbor.remember({ topic: "b", note: "source", refs: [old] }));
  const [id] = await expectIds(harbor.remember({ topic: "tokens", note: "Corrected", supersedes: [old] }));
  expect(await getNote(harbor, id)).toMatchObject({ ...ATTRIBUTES, refs: [target] });
  expect((await getNote(harbor, source)).refs).toContain(id);
});

test("attributes are redacted, hidden while forgotten, and restored", async () => {
  const harbor = await openTestLibrary();
  const token = `ghp_${"a1B2".repeat(9)}`;
  const [id] = await expectIds(harbor.remember({ ...NOTE, keywords: ["clock drift", token] }));
  expect(JSON.stringify(await getNote(harbor, id))).not.toContain(token);
  await expectRows(harbor.forget({ ids: [id] }));
  const outputs = [
    await expectRows(harbor.log()),
    await expectRows(harbor.query({ sql: "SELECT * FROM events" })),
  ];
  expect(JSON.stringify(outputs)).not.toMatch(/clock drift|auth\.ts/);
  expect(await expectIds(harbor.recall({ files: ATTRIBUTES.files }))).toEqual([]);
  await expectRows(harbor.restore({ ids: [id] }));
  expect(await expectIds(harbor.recall({ files: ATTRIBUTES.files }))).toEqual([id]);
});

test.for([
  ["remember", "keywords", 32],
  ["remember", "files", 1000],
  ["recall", "alternatives", 8],
])("%s refuses more %s than %i", async ([method, field, limit]) => {
  const harbor = await openTestLibrary();
  const input = {
    ...(method === "remember" && NOTE),
    [field]: Array.from({ length: limit + 1 }, (_, n) => `item${n}`),
  };
  expect((await harbor[method](input)).errors).toMatchObject([
    { message: `${field} must be at most ${limit} items` },
  ]);
});

test("similar reports a contradiction only under the same topic", async () => {
  const harbor = await openTestLibrary();
  const [id] = await expectIds(harbor.remember({ topic: "jwt", note: "skew is 60 s" }));
  await expectRows(harbor.remember({ topic: "jwt", note: "keys rotate monthly" }));
  expect((await harbor.remember({ topic: "jwt", note: "skew is now 5 s" })).meta.similar).toMatchObject([
    { id },
  ]);
  expect(
    (await harbor.remember({ topic: "plots", note: "skew is actually 3 degrees" })).meta.similar,
  ).toBeUndefined();
});
