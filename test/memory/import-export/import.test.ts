import fs from "node:fs";
import { describe, expect, test } from "vitest";
import {
  createGitRepository,
  createTempDirectory,
  execGit,
  listFilesRecursively,
  writeFile,
  writeJsonLinesFile,
} from "../../support/directories.ts";
import {
  execCli,
  expectError,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";
import { createRememberedEvent, writeHistoryFile } from "../../support/histories.ts";

const NOTES = [
  { id: "mem_a", topic: "café", note: "première", author: "claude", created_at: "2026-05-31T14:00:00Z" },
  { topic: "db", note: "second", refs: ["mem_a"] },
];
const SERVER_MEMORY = [
  { type: "relation", from: "Shop", to: "Redis", relationType: "uses" },
  { type: "entity", name: "Shop", entityType: "service", observations: ["première", " "] },
  { type: "entity", name: "Redis", entityType: "store", observations: [] },
];

function createOseaiticHome() {
  const home = createTempDirectory();
  const writeJson = (name, value) => writeFile(home, `memory/${name}.json`, JSON.stringify(value));
  const createNoteObject = (id, summary, session_id) => ({
    id,
    schema: "harbor.note.v1",
    resource: "db",
    session_id,
    refs: null,
    created_at: "2026-05-31T14:00:00.123456789Z",
    layers: { raw: null, summary },
  });
  writeJson("objects/mem_a", createNoteObject("mem_a", "première", "s"));
  writeJson("objects/mem_b", createNoteObject("mem_b", "second", "s"));
  writeJson("objects/mem_c", createNoteObject("mem_c", "third"));
  writeJson("objects/mem_fetch", { ...createNoteObject("mem_fetch", "a cached response"), schema: "" });
  writeJson("trash/mem_old", createNoteObject("mem_old", "trashed"));
  writeFile(home, "memory/objects/mem_torn.json", '{"id":');
  writeJson("graph", {
    edges: ["ab", "ba", "ca", "cx"].map(([from, to]) => ({ from: `mem_${from}`, to: `mem_${to}` })),
  });
  return home;
}

const FORMATS = [
  ["jsonl", 2, () => writeJsonLinesFile(NOTES)],
  ["server-memory", 4, () => writeJsonLinesFile(SERVER_MEMORY)],
  [
    "history",
    2,
    () =>
      writeHistoryFile([createRememberedEvent("a", 0, "première"), createRememberedEvent("b", 1, "second")]),
  ],
  [
    "markdown",
    2,
    () => writeFile(createTempDirectory(), "a.md", "# One\n\npremière\nligne\n\n# Two\n\nsecond\n"),
  ],
  ["oseaitic", 3, createOseaiticHome],
];

test.each(FORMATS)(
  "%s supports a dry run, is idempotent and does not revive forgotten notes",
  async (format, count, createSource) => {
    const harbor = await openTestLibrary();
    const path = createSource();
    expect(await expectRows(harbor.import({ path, dry_run: true }))).toMatchObject([
      { format, imported: count },
    ]);
    expect(listFilesRecursively(harbor.home)).toEqual([]);
    expect(await expectRows(harbor.import({ path }))).toMatchObject([{ imported: count }]);
    const [first] = await expectIds(harbor.recall({ query: "première" }));
    await expectRows(harbor.forget({ ids: [first] }));
    const events = await expectIds(harbor.log());
    expect(await expectRows(harbor.import({ path }))).toMatchObject([{ imported: 0 }]);
    expect(await expectIds(harbor.log())).toEqual(events);
    expect(await expectIds(harbor.recall())).toHaveLength(count - 1);
  },
);

test.each(FORMATS.slice(0, 4))(
  "%s imports identically across encodings, line endings and whitespace",
  async (_, count, createSource) => {
    const harbor = await openTestLibrary();
    const path = createSource();
    const text = fs.readFileSync(path, "utf8");
    await expectRows(harbor.import({ path }));
    for (const variant of [
      `\ufeff${text}`,
      text.replaceAll("\n", "\r\n"),
      text.replaceAll("\n", " \n"),
      `\n\n${text}\n\n`,
      text.trimEnd(),
      Buffer.from(`\ufeff${text}`, "utf16le"),
    ]) {
      fs.writeFileSync(path, variant);
      expect(await expectRows(harbor.import({ path }))).toMatchObject([{ imported: 0, unchanged: count }]);
    }
    fs.writeFileSync(path, Buffer.from(text, "latin1"));
    expect((await expectError(harbor.import({ path }))).message).toContain("not UTF-8");
  },
);

describe("reports an invalid line and writes nothing", () => {
  test.each([
    ['{"topic":"t","note":', "is not valid JSON"],
    ["[1]", "expected an object"],
    ['{"topic":"t","note":" "}', "note must not be empty"],
    ['{"topic":"t","note":"x","refs":["mem_none"]}', "mem_none"],
    ['{"topic":"t","note":"x","created_at":"03/04/2026"}', '"03/04/2026" is ambiguous'],
    ['{"id":"mem_a","topic":"café","note":"other"}', "mem_a is already known with another note"],
    ['{"id":"mem_new","topic":"t","note":"other"}', "line 1 with another note"],
  ])("%s", async (line, problem) => {
    const harbor = await openLibraryWithNotes(NOTES);
    const before = listFilesRecursively(harbor.home);
    const path = writeFile(
      createTempDirectory(),
      "x.jsonl",
      `{"id":"mem_new","topic":"t","note":"fine"}\r\n\r\n${line}\r\n`,
    );
    const { message } = await expectError(harbor.import({ path }));
    expect(message).toContain("x.jsonl line 3: ");
    expect(message).toContain(problem);
    expect(listFilesRecursively(harbor.home)).toEqual(before);
  });

  test("with server-memory's field names", async () => {
    const path = writeJsonLinesFile([{ type: "Entity", name: "Shop", entityType: "service" }]);
    expect((await expectError((await openTestLibrary()).import({ path }))).message).toContain(
      "line 1: type must be one of",
    );
  });
});

test("server-memory's observations and relations refer to their entities", async () => {
  const harbor = await openLibraryWithNotes(SERVER_MEMORY);
  const sql =
    "SELECT a.note, b.note FROM links JOIN notes a ON a.id = from_id JOIN notes b ON b.id = to_id ORDER BY 1, 2";
  expect((await expectRows(harbor.query({ sql }))).map(Object.values)).toEqual([
    ["Shop uses Redis", "Redis (store)"],
    ["Shop uses Redis", "Shop (service)"],
    ["première", "Shop (service)"],
  ]);
});

test("imports an oSEAItic home's notes and explicit links without modifying it", async () => {
  const path = createOseaiticHome();
  const readFiles = () => listFilesRecursively(path).map((file) => [file, fs.readFileSync(file, "utf8")]);
  const before = readFiles();
  const harbor = await openTestLibrary();
  expect((await harbor.import({ path })).meta.warnings).toEqual([expect.stringContaining("mem_torn.json")]);
  const notes = await expectRows(harbor.recall());
  expect(Object.fromEntries(notes.map(({ id, refs }) => [id, refs]))).toEqual({ mem_c: ["mem_a"] });
  expect(notes[0]).toMatchObject({ topic: "db", created_at: "2026-05-31T14:00:00.123Z" });
  expect(readFiles()).toEqual(before);
});

test("redacts credentials, and warns about unknown fields and empty files", async () => {
  const harbor = await openTestLibrary();
  const token = `ghp_${"a1B2".repeat(9)}`;
  const { meta } = await harbor.import({
    path: writeJsonLinesFile([{ topic: "t", note: `use ${token}`, tags: [] }]),
  });
  expect(meta.warnings[0]).toContain("tags");
  expect(Object.values(meta.redacted)).toEqual([1]);
  expect(JSON.stringify(await expectRows(harbor.recall()))).not.toContain(token);
  expect((await harbor.import({ path: writeJsonLinesFile([]) })).meta.warnings[0]).toContain(
    "contains no notes",
  );
});

test("an export on standard output imports from standard input", async () => {
  const [source, target] = [await openLibraryWithNotes(NOTES), await openTestLibrary()];
  const { stdout } = await execCli(source.home, ["export"]);
  expect((await execCli(target.home, ["import", "-"], { input: stdout })).stdout).toBe("Imported 2 notes.\n");
  expect(await expectRows(target.recall())).toEqual(await expectRows(source.recall()));
});

test.each(FORMATS.slice(0, 2))(
  "%s stays imported when the project gets a remote",
  async (_, count, createSource) => {
    const cwd = createGitRepository();
    const harbor = await openTestLibrary({ cwd });
    const input = { path: createSource(), project: "." };
    await expectRows(harbor.import(input));
    await expectRows(harbor.forget({ ids: await expectIds(harbor.recall()) }));
    execGit(cwd, "remote", "add", "origin", "https://example.com/acme/shop.git");
    expect(await expectRows(harbor.import(input))).toMatchObject([{ imported: 0, forgotten: count }]);
  },
);
