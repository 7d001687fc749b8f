import { expect, test } from "vitest";
import { createGitRepository, createTempDirectory, execGit } from "../../support/directories.ts";
import {
  expectError,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";

const CURRENT_PROJECT = "example.com/x/here";
const NOTES = [
  { id: "a", topic: "db", project: CURRENT_PROJECT, connector: "pg" },
  { id: "b", topic: "db", project: CURRENT_PROJECT },
  { id: "c", topic: "db", project: "elsewhere", connector: "pg" },
  { id: "d", topic: "db", global: true },
].map((fields) => ({ ...fields, note: `text of ${fields.id}`, author: "codex", session_id: "s" }));

const createStore = () =>
  openLibraryWithNotes(NOTES, { cwd: createGitRepository(`https://${CURRENT_PROJECT}`) });
const listRemainingIds = async (harbor) =>
  (await expectIds(harbor.recall({ all_projects: true }))).sort().join("");

test("forget hides a note, and restore returns it unchanged", async () => {
  const harbor = await createStore();
  const before = await expectRows(harbor.recall({ id: "b" }));
  expect((await harbor.forget({ ids: ["b"] })).meta.restore).toBe("harbor restore b");
  expect(await listRemainingIds(harbor)).toBe("acd");
  expect(await expectError(harbor.recall({ id: "b" }))).toMatchObject({
    code: "not_found",
    hint: expect.stringContaining("harbor restore b"),
  });
  await expectRows(harbor.restore({ ids: ["b"] }));
  expect(await expectRows(harbor.recall({ id: "b" }))).toEqual(before);
  expect((await expectError(harbor.restore({ ids: ["b"] }))).message).toContain("not forgotten");
});

test("one unknown id fails the call, and nothing is forgotten", async () => {
  const harbor = await createStore();
  expect((await expectError(harbor.forget({ ids: ["a", "mem_none"] }))).message).toContain("mem_none");
  expect((await expectError(harbor.forget({}))).code).toBe("invalid_input");
  expect(await listRemainingIds(harbor)).toBe("abcd");
});

test("forgets a topic without confirmation, in the current project only", async () => {
  const harbor = await createStore();
  await expectRows(harbor.forget({ topic: "db" }));
  expect(await listRemainingIds(harbor)).toBe("cd");
  expect((await expectError(harbor.forget({ topic: "db" }))).hint).toMatch(/global, elsewhere/);
});

test("a connector is only previewed until it is confirmed", async () => {
  const harbor = await createStore();
  expect((await harbor.forget({ connector: "pg" })).meta).toMatchObject({ preview: true, count: 2 });
  expect(await listRemainingIds(harbor)).toBe("abcd");
  await expectRows(harbor.forget({ connector: "pg", confirm: true }));
  expect(await listRemainingIds(harbor)).toBe("bd");
});

test("a large forget is undone by the one id that it prints", async () => {
  const harbor = await openLibraryWithNotes(
    Array.from({ length: 1200 }, (_, index) => ({ topic: "bulk", note: `entry n${index}` })),
  );
  const { data, meta } = await harbor.forget({ topic: "bulk" });
  expect(data.length).toBeLessThan(meta.count);
  expect(await expectIds(harbor.recall({ query: "entry" }))).toEqual([]);
  expect((await harbor.restore({ ids: [meta.restore.split(" ").at(-1)] })).meta.count).toBe(1200);
  expect((await expectRows(harbor.recall({ query: "n1199" })))[0].note).toBe("entry n1199");
});

test("an earlier tombstone does not affect the same text saved again", async () => {
  const harbor = await openTestLibrary();
  await expectRows(harbor.remember({ topic: "t", note: "again" }));
  await expectRows(harbor.forget({ topic: "t" }));
  const saved = await expectIds(harbor.remember({ topic: "t", note: "again" }));
  await expectRows(harbor.rebuild());
  expect(await expectIds(harbor.recall({ query: "again" }))).toEqual(saved);
});

test("notes from before a repository had a commit or a remote still belong to it", async () => {
  const cwd = createTempDirectory();
  const harbor = await openTestLibrary({ cwd });
  const steps = [
    ["init"],
    ["commit", "--allow-empty", "-m", "first"],
    ["remote", "add", "origin", `https://${CURRENT_PROJECT}`],
  ];
  for (const step of steps) {
    execGit(cwd, ...step);
    await expectRows(harbor.remember({ topic: "t", note: step[0] }));
  }
  expect(
    new Set((await expectRows(harbor.recall({ project: "." }))).map(({ project }) => project)).size,
  ).toBe(3);
  expect((await harbor.forget({ topic: "t" })).meta.count).toBe(3);
});

test("rejects an oversized id without echoing it", async () => {
  const { code, message } = await expectError((await openTestLibrary()).forget({ id: "x".repeat(100_000) }));
  expect([code, message.length < 200]).toEqual(["invalid_input", true]);
});
