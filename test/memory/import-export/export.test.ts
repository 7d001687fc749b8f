import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Log } from "../../../src/storage/log/index.ts";
import {
  createGitRepository,
  createTempDirectory,
  execGit,
  listFilesRecursively,
  writeFile,
} from "../../support/directories.ts";
import {
  expectError,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";
import {
  createHistoryEvent,
  createRememberedEvent,
  openLibraryWithHistory,
  writeHistoryFile,
} from "../../support/histories.ts";

const readText = (file) => fs.readFileSync(file, "utf8");

async function exportToTemporaryPath(harbor, input = {}) {
  const [{ path: target }] = await expectRows(
    harbor.export({ path: path.join(createTempDirectory(), "out"), ...input }),
  );
  return target;
}

test("a history imports into an empty home with equal hashes, unknown events included", async () => {
  const source = await openLibraryWithHistory([
    ...["a", "b", "c", "d"].map((id, day) => createRememberedEvent(id, day, `note ${id}`, { session: "s" })),
    createHistoryEvent("evt_rival", 5, "note.remembered", { id: "mem_a", topic: "t", note: "void" }),
    createHistoryEvent("evt_new", 6, "plot.planted", { id: "plot_1" }, { stream: "farm", signature: "kept" }),
  ]);
  const log = new Log(source.home);
  await log.append("farm", [
    log.createEvent({ type: "plot.drawn", v: 3, data: { png: Buffer.from([0, 255]), n: 2n ** 60n } }),
  ]);
  await expectRows(
    source.remember({ topic: "t", note: "corrected", supersedes: ["mem_a"], refs: ["mem_b"] }),
  );
  await expectRows(source.forget({ ids: ["mem_b"] }));
  await expectRows(source.purge({ ids: ["mem_c"] }));
  const file = await exportToTemporaryPath(source, { format: "history" });
  const target = await openTestLibrary();
  expect(await target.import({ path: file })).toMatchObject({
    errors: [],
    meta: { warnings: [expect.stringContaining("cannot interpret 2 events")] },
  });
  expect(await expectRows(source.verify())).toMatchObject([
    { stream: "farm", events: 2 },
    { stream: "memory" },
  ]);
  expect(await expectRows(target.verify())).toEqual(await expectRows(source.verify()));
  const readSortedLines = (history) => readText(history).split("\n").sort();
  expect(readSortedLines(await exportToTemporaryPath(target, { format: "history" }))).toEqual(
    readSortedLines(file),
  );
  expect(readText(file)).toContain('"signature":"kept"');
  expect(readText(file)).not.toContain("note c");
  expect(await expectRows(source.import({ path: file }))).toMatchObject([{ imported: 0 }]);
  await expectRows(target.restore({ ids: ["mem_b"] }));
});

test("rejects an entire history that is truncated, newer or inconsistent with the log", async () => {
  const harbor = await openLibraryWithHistory([createRememberedEvent("a", 0, "one")]);
  const fullText = readText(writeHistoryFile([createRememberedEvent("b", 1, "two")]));
  const file = (text) => writeFile(createTempDirectory(), "h.jsonl", text);
  for (const [history, problem] of [
    [file(fullText.replace('{"events":1}', "")), /is incomplete/],
    [
      file(fullText.replace('history":1', 'history":99')),
      /line 1: this history was written by a newer version/,
    ],
    [file(fullText.replace('"memory"', '"../up"')), /line 2: is not a valid history line/],
    [
      writeHistoryFile([createRememberedEvent("b", 1, "two"), createRememberedEvent("a", 0, "other")]),
      /line 3: event evt_a is already known/,
    ],
    [
      writeHistoryFile([createRememberedEvent("b", 1, "two"), createRememberedEvent("b", 1, "other")]),
      /line 3: event evt_b is also at/,
    ],
  ])
    expect((await expectError(harbor.import({ path: history }))).message).toMatch(problem);
  expect(await expectIds(harbor.log())).toEqual(["evt_a"]);
});

test("a history's notes of an excluded project stay on the device", async () => {
  const note = (id, day, type, project) =>
    createHistoryEvent(`evt_${id}${day}`, day, type, {
      id: `mem_${id}`,
      topic: "t",
      note: id,
      project,
      stamp: 1,
    });
  const history = writeHistoryFile([
    note("open", 0, "note.remembered", "blog"),
    note("secret", 1, "note.remembered", "shop"),
    createHistoryEvent("evt_fix", 2, "note.superseded", { id: "mem_open", by: "mem_secret" }),
    createHistoryEvent("evt_forget", 3, "note.forgotten", { ids: ["mem_secret"] }),
    note("secret", 4, "note.restored", "shop"),
    { ...note("later", 5, "note.remembered", "shop"), v: 9 },
  ]);
  const harbor = await openTestLibrary();
  await expectRows(harbor.cloudExclude({ project: "shop" }));
  await expectRows(harbor.import({ path: history }));
  const syncedEvents = harbor.query({
    sql: "SELECT id FROM events WHERE stream NOT IN ('memory_local', 'projects') ORDER BY stamp",
  });
  expect(await expectIds(syncedEvents)).toEqual(["evt_open0"]);
  expect(await expectIds(harbor.recall())).toEqual(["mem_secret"]);
  expect(await expectRows(harbor.import({ path: history }))).toMatchObject([{ imported: 0 }]);
});

test("notes are exported by project and topic, and what is exported imports", async () => {
  const harbor = await openLibraryWithNotes([
    { id: "mem_a", topic: "db", note: "a", project: "shop", refs: ["mem_b"], pinned: true },
    { id: "mem_b", topic: "db", note: "b", project: "blog" },
    { id: "mem_c", topic: "ui", note: "c", global: true },
  ]);
  for (const format of ["jsonl", "markdown"]) {
    const exportAndImport = async (filter) => {
      const target = await openTestLibrary();
      await expectRows(target.import({ path: await exportToTemporaryPath(harbor, { format, ...filter }) }));
      return (await expectRows(target.recall())).sort((a, b) => a.id.localeCompare(b.id));
    };
    expect(await exportAndImport({ project: "shop" })).toMatchObject([{ id: "mem_a", pinned: true }]);
    expect(await exportAndImport({ project: "global" })).toMatchObject([{ id: "mem_c", global: true }]);
    expect(await exportAndImport({ topic: "db" })).toMatchObject([{ refs: ["mem_b"] }, { id: "mem_b" }]);
  }
  const existingPath = await exportToTemporaryPath(harbor);
  expect((await expectError(harbor.export({ path: existingPath }))).code).toBe("conflict");
  expect(
    (await expectError(harbor.export({ path: `${existingPath}2`, format: "history", topic: "db" }))).code,
  ).toBe("invalid_input");
});

test("unsafe topics and ids stay in the output directory, every link resolves, and the export reimports", async () => {
  const topics = [
    "../../up",
    "/etc/x",
    "..",
    "C:\\x",
    "con",
    "DB",
    "db",
    "a\n---\nb",
    "a\u2028b",
    "[[x]]#|^",
    "語".repeat(256),
    ".git",
    "node_modules",
    "123",
  ];
  const getNoteId = (n) => ["mem_A", "mem_a", "a:b..c"][n] ?? `mem_${n}`;
  const harbor = await openLibraryWithNotes(
    topics.map((topic, n) => ({
      id: getNoteId(n),
      topic,
      note: `---\n# ${n}: "x" \n`,
      refs: [getNoteId((n + 1) % topics.length)],
    })),
  );
  const outer = createTempDirectory();
  const directory = await exportToTemporaryPath(harbor, {
    format: "markdown",
    path: path.join(outer, "a/b/vault"),
  });
  const pages = listFilesRecursively(outer);
  for (const page of pages) expect(path.dirname(path.dirname(page))).toBe(directory);
  const names = pages.map((page) => path.basename(page, ".md"));
  expect(new Set(names.map((name) => name.toLowerCase())).size).toBe(topics.length);
  expect(pages.map((page) => /^ {2}- "\[\[(.*)\]\]"$/m.exec(readText(page))[1]).sort()).toEqual(names.sort());

  const target = await openTestLibrary();
  await expectRows(target.import({ path: directory }));
  const listAllNotes = async (home) =>
    (await expectRows(home.recall({ limit: 99 }))).sort((a, b) => (a.id < b.id ? -1 : 1));
  expect(await listAllNotes(target)).toEqual(await listAllNotes(harbor));
  expect(await expectRows(harbor.import({ path: directory }))).toMatchObject([{ imported: 0, linked: 0 }]);
});

test("an exported page that was edited corrects its note", async () => {
  const harbor = await openLibraryWithNotes([{ id: "mem_a", topic: "db", note: "v1" }]);
  const directory = await exportToTemporaryPath(harbor, { format: "markdown" });
  const [page] = listFilesRecursively(directory);
  for (const note of ["v2", "v2", "v3", "v2", "v1", "v1"]) {
    fs.writeFileSync(page, readText(page).replace(/v\d\n$/, `${note}\n`));
    await expectRows(harbor.import({ path: directory }));
    const current = await expectRows(harbor.recall());
    expect(current).toHaveLength(1);
    if (note === "v3") expect(current).toMatchObject([{ note, topic: "db" }]);
  }
  expect(await expectRows(harbor.status())).toMatchObject([{ superseded: 2 }]);
});

test("exporting over a vault removes the pages of forgotten notes and nothing else", async () => {
  const harbor = await openLibraryWithNotes(
    ["a", "b"].map((name) => ({ id: `mem_${name}`, topic: name, note: name })),
  );
  const directory = await exportToTemporaryPath(harbor, { format: "markdown" });
  writeFile(directory, "a/mine.md", "my own page");
  await expectRows(harbor.forget({ ids: ["mem_b"] }));
  await exportToTemporaryPath(harbor, { format: "markdown", path: directory, overwrite: true });
  expect(fs.readdirSync(directory, { recursive: true }).sort()).toEqual(
    ["a", "a/mem_a.md", "a/mine.md"].map(path.normalize),
  );
});

test("an exclusion covers the notes from before the repository had a remote", async () => {
  const cwd = createGitRepository();
  const first = await openTestLibrary({ cwd });
  await expectRows(first.remember({ topic: "t", note: "from before" }));
  const file = path.join(createTempDirectory(), "history.jsonl");
  await expectRows(first.export({ path: file, format: "history" }));
  execGit(cwd, "remote", "add", "origin", "https://example.com/acme/secret.git");
  const second = await openTestLibrary({ cwd });
  await expectRows(second.cloudExclude({ project: "." }));
  await expectRows((await openTestLibrary({ home: second.home })).import({ path: file }));
  expect((await expectRows(second.log())).map(({ stream }) => stream)).toEqual(["projects", "memory_local"]);

  const fork = createTempDirectory();
  execGit(fork, "clone", cwd, ".");
  execGit(fork, "remote", "set-url", "origin", "https://example.com/acme/open.git");
  await expectRows(
    (await openTestLibrary({ home: second.home, cwd: fork })).remember({ topic: "t", note: "of the fork" }),
  );
  expect(await expectRows(second.log({ limit: 1 }))).toMatchObject([{ stream: "memory" }]);
});
