import fs from "node:fs";
import { expect, test } from "vitest";
import { createGitRepository, execGit, listFilesRecursively } from "../../support/directories.ts";
import { expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";

const countEvents = async (harbor) => (await expectRows(harbor.status()))[0].events;

test("recall returns every field that a note was saved with", async () => {
  const cwd = createGitRepository("https://example.com/team/shop.git");
  const harbor = await openTestLibrary({ cwd, author: "codex", session: "s1", now: () => 1_800_000_000_000 });
  const [ref] = await expectIds(harbor.remember({ topic: "other", note: "first" }));
  const note = "  line one\r\n\tline\0two 𝒳 \n";
  const [id] = await expectIds(harbor.remember({ topic: "cart", note, connector: "stripe", refs: [ref] }));
  expect(id).toMatch(/^mem_\w{14}$/);
  expect(await expectRows(harbor.recall({ id }))).toMatchObject([
    {
      id,
      note,
      topic: "cart",
      author: "codex",
      session_id: "s1",
      connector: "stripe",
      refs: [ref],
      project: "example.com/team/shop",
      branch: "main",
      commit: execGit(cwd, "rev-parse", "HEAD"),
      created_at: "2027-01-15T08:00:00.000Z",
      neighbours: expect.arrayContaining([{ id: ref, relation: "ref", topic: "other", note: "first" }]),
    },
  ]);
});

test("project and global override the working directory's project", async () => {
  const harbor = await openTestLibrary({ cwd: createGitRepository("https://example.com/team/shop.git") });
  await expectRows(
    harbor.remember({ topic: "t", note: "elsewhere", project: "git@example.com:Team/Blog.git" }),
  );
  await expectRows(harbor.remember({ topic: "t", note: "everywhere", global: true }));
  const [everywhere, elsewhere] = await expectRows(harbor.recall({ all_projects: true }));
  expect(elsewhere.project).toBe("example.com/team/blog");
  expect(everywhere.global).toBe(true);
  expect([elsewhere.branch, everywhere.branch, everywhere.project]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test.for([
  [{ topic: "t", note: " \n" }, "invalid_input", "note must not be empty"],
  [{ topic: "", note: "n" }, "invalid_input", "topic must not be empty"],
  [{ note: "n" }, "invalid_input", "topic is required"],
  [{ topic: "t", note: "n", refs: ["mem_none"] }, "not_found", "refs: note mem_none not found"],
  [{ topic: "t", note: "n", refs: ["../x"] }, "invalid_input", 'refs: "../x" must be a note id'],
  [{ topic: "t", note: "n", supersedes: "mem_none" }, "not_found", "supersedes: note mem_none not found"],
  [{ topic: "t", note: "n", tags: ["a"] }, "invalid_input", 'unknown field "tags"'],
  [{ topic: "t", note: "n", global: true, project: "p" }, "invalid_input", "global and project"],
  [{ topic: "t", note: "é".repeat(2 ** 21 + 1) }, "too_large", "note must be at most 4 MiB"],
])("reports invalid input %# and writes nothing", async ([input, code, message]) => {
  const harbor = await openTestLibrary();
  expect(await expectError(harbor.remember(input))).toMatchObject({
    code,
    message: expect.stringContaining(message),
  });
  expect(fs.existsSync(harbor.home)).toBe(false);
});

test("redacts a credential before storing it, and reports the redaction", async () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const harbor = await openTestLibrary();
  const { meta } = await harbor.remember({
    topic: `key ${token}`,
    note: `deploy with ${token} today`,
    author: token,
  });
  expect(meta.redacted).toEqual({ "github-token": 3 });
  expect(await expectRows(harbor.recall())).toMatchObject([
    { note: "deploy with [REDACTED:github-token] today" },
  ]);
  await expectRows(harbor.rebuild());
  for (const file of listFilesRecursively(harbor.home))
    expect(fs.readFileSync(file, "latin1").toLowerCase()).not.toContain("a1b2a1b2");
});

test("an exact repeat is stored but shows as one note, even while the first is still in flight", async () => {
  const harbor = await openTestLibrary();
  const saved = await Promise.all(
    [1, 2, 3].map(() => expectRows(harbor.remember({ topic: "t", note: "same" }))),
  );
  expect(new Set(saved.map(([{ id }]) => id)).size).toBe(1);
  expect(saved.map(([{ duplicate }]) => duplicate)).toEqual([undefined, true, true]);
  expect(await countEvents(harbor)).toBe(3);
  expect(await expectIds(harbor.recall())).toEqual([saved[0][0].id]);
  await expectRows(harbor.remember({ topic: "t", note: "same", project: "another" }));
  expect(await expectRows(harbor.recall())).toHaveLength(2);
});

test("suggests similar notes, and repeating the call with supersedes corrects them", async () => {
  const harbor = await openTestLibrary();
  const [old] = await expectIds(
    harbor.remember({ topic: "db", note: "The staging database listens on port 5432" }),
  );
  const unrelated = await harbor.remember({ topic: "ui", note: "The button is blue in staging" });
  expect(unrelated.meta.similar).toBeUndefined();
  const correction = { topic: "db", note: "The staging database listens on port 6543" };
  const { data, meta } = await harbor.remember(correction);
  expect(meta.similar.map(({ id }) => id)).toEqual([old]);
  expect(await expectRows(harbor.remember({ ...correction, supersedes: [old] }))).toMatchObject([
    { id: data[0].id, supersedes: [old] },
  ]);
  expect(await expectIds(harbor.recall({ query: "database port" }))).toEqual([data[0].id]);
});

test("detects duplicate and similar notes after the project gets a remote", async () => {
  const cwd = createGitRepository();
  const harbor = await openTestLibrary({ cwd });
  const note = { topic: "db", note: "the connection pool holds ten sockets" };
  const [id] = await expectIds(harbor.remember(note));
  execGit(cwd, "remote", "add", "origin", "https://example.com/team/shop.git");
  expect(await expectRows(harbor.remember(note))).toMatchObject([{ id, duplicate: true }]);
  const { meta } = await harbor.remember({ ...note, note: "the connection pool holds twenty sockets" });
  expect(meta.similar).toMatchObject([{ id }]);
  expect(await expectIds(harbor.remember({ ...note, project: "blog" }))).not.toEqual([id]);
});
