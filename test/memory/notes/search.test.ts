import path from "node:path";
import { expect, test } from "vitest";
import { createGitRepository, execGit, writeFile } from "../../support/directories.ts";
import {
  execCli,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";

const createNote = (id, note, overrides = {}) => ({ id, topic: `t_${id}`, note, ...overrides });
const FILLER = Array.from({ length: 300 }, (_, n) =>
  createNote(`filler${n}`, `the build step ${n} handles case c${n}`),
);

test("finds a note by a keyword, an alternative or an abbreviation", async () => {
  const harbor = await openLibraryWithNotes([
    ...FILLER,
    createNote("socket", "no backoff in ws.go", { keywords: ["reconnect storm"] }),
  ]);
  for (const input of [
    { query: "reconnect" },
    { query: "websocket" },
    { query: "retry delay", alternatives: ["backoff"] },
  ])
    expect(await expectIds(harbor.recall(input))).toEqual(["socket"]);
});

test("without limit, returns at most five good rows, or says to retry with alternatives", async () => {
  const harbor = await openLibraryWithNotes(FILLER);
  const query = "which payment provider handles refunds";
  expect(await harbor.recall({ query })).toMatchObject({
    data: [],
    meta: { hint: expect.stringContaining("alternatives") },
  });
  expect(await expectIds(harbor.recall({ query, limit: 7 }))).toHaveLength(7);
  const [first, second] = [
    await harbor.recall({ query: "build" }),
    await harbor.recall({ query: "build", offset: 5 }),
  ];
  expect(first.meta.next_offset).toBe(5);
  expect(new Set([...first.data, ...second.data].map(({ id }) => id)).size).toBe(10);
});

test("files alone are a query, by path, name or directory", async () => {
  const cwd = createGitRepository("https://example.com/a/b.git");
  const harbor = await openLibraryWithNotes(
    [
      createNote("older", "one", { files: ["src/net/ws.go"], created_at: "2020-01-01" }),
      createNote("newer", "two", { files: ["src/net/ws.go"], created_at: "2020-02-01" }),
      createNote("named", "no backoff in ws.go"),
      createNote("namesake", "three", { files: ["test/ws.go"] }),
    ].map((line) => ({ created_at: "2020-01-15", ...line })),
    { cwd },
  );
  const findIds = (file) => expectIds(harbor.recall({ files: [file] }));
  expect(await findIds(path.join(cwd, "src/net/ws.go"))).toEqual(["newer", "older", "named"]);
  expect(await findIds("src")).toEqual(["newer", "older"]);
  expect(await findIds("ws.go")).toHaveLength(4);
  expect(await findIds("src/other.go")).toEqual([]);
});

test("lasting kinds rank above progress, and kind filters", async () => {
  const harbor = await openLibraryWithNotes([
    createNote("rule", "the cache is cleared before every release build", { kind: "rule" }),
    createNote("progress", "cache done", { kind: "progress" }),
  ]);
  expect(await expectIds(harbor.recall({ query: "cache" }))).toEqual(["rule", "progress"]);
  for (const input of [{ query: "cache" }, {}])
    expect(await expectIds(harbor.recall({ ...input, kind: "progress" }))).toEqual(["progress"]);
});

test("finds features by title, outcome and decision, within the project and the role", async () => {
  const cwd = createGitRepository("https://example.com/a/shop.git");
  const harbor = await openTestLibrary({ cwd });
  execGit(cwd, "commit", "--allow-empty", "--message", "second");
  const [id] = await expectIds(harbor.featureStart({ title: "Partial refunds" }));
  const summarize = (decision) =>
    expectRows(
      harbor.checkpointFinalize({
        feature_id: id,
        base_sha: "HEAD~",
        head_sha: "HEAD",
        outcome: "Ledger balances",
        decisions: [decision],
      }),
    );
  await summarize("Use floats");
  await summarize("Store integer cents");
  for (const [query, part] of [
    ["refund", "title"],
    ["ledger", "outcome"],
    ["cents", "decision"],
  ])
    expect(await expectRows(harbor.recall({ query }))).toMatchObject([
      { id, type: "feature", part, topic: "Partial refunds" },
    ]);
  expect(await expectIds(harbor.recall({ query: "floats" }))).toEqual([]);
  for (const input of [{ id }, { query: id }])
    expect(JSON.stringify(await harbor.recall(input))).toContain(`harbor feature show ${id}`);

  const [noteId] = await expectIds(harbor.remember({ topic: "billing", note: "cents are rounded" }));
  const pages = [0, 1].map((offset) => expectIds(harbor.recall({ query: "cents", limit: 1, offset })));
  expect((await Promise.all(pages)).flat().sort()).toEqual([id, noteId]);

  const other = await openTestLibrary({
    home: harbor.home,
    cwd: createGitRepository("https://example.com/a/blog.git"),
  });
  expect(await expectIds(other.recall({ query: "refund" }))).toEqual([]);
  expect(await expectIds(other.recall({ query: "refund", all_projects: true }))).toEqual([id]);
  writeFile(harbor.home, "policy.yaml", "roles:\n  reader:\n    tools: [harbor_recall]\n");
  const reader = await openTestLibrary({ home: harbor.home, cwd, role: "reader" });
  expect(await expectIds(reader.recall({ query: "cents" }))).toEqual([noteId]);
});

test("edit saves the editor's text as a correction, and search finds it", async () => {
  const harbor = await openLibraryWithNotes([
    createNote("a1", "skew is 60 s", { kind: "rule", global: true, branch: "other" }),
  ]);
  const runEdit = (EDITOR, id = "a1") => execCli(harbor.home, ["edit", id], { env: { EDITOR } });
  expect((await runEdit("true")).stdout).toContain("unchanged");
  expect(await runEdit("false")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing was saved"),
  });
  expect((await runEdit("printf 'skew is 5 s\\r\\n' >")).stdout).toContain("superseding a1");
  expect(await expectRows(harbor.recall())).toMatchObject([
    { note: "skew is 5 s", kind: "rule", global: true, branch: "other" },
  ]);
  expect((await execCli(harbor.home, ["search", "skew"])).stdout).toContain("skew is 5 s");
  expect((await runEdit("true")).stderr).toContain("already superseded");
});
