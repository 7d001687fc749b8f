import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, createTempHome } from "../../support/directories.ts";
import { expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";

const saveNote = async (harbor, note, overrides = {}) =>
  (await expectIds(harbor.remember({ topic: "t0", note, ...overrides })))[0];

test("a correction replaces the note in recall, which stays as history", async () => {
  const harbor = await openTestLibrary();
  const old = await saveNote(harbor, "timeout timeout timeout is 30");
  const current = await saveNote(harbor, "the timeout is 60 now", { supersedes: [old] });
  expect(await expectIds(harbor.recall({ query: "timeout", limit: 1 }))).toEqual([current]);
  expect(await expectIds(harbor.recall({ query: "30" }))).toEqual([]);
  expect(await expectIds(harbor.recall())).toEqual([current]);
  expect(await expectRows(harbor.recall({ id: old }))).toMatchObject([
    { note: "timeout timeout timeout is 30", superseded_by: [current] },
  ]);
  expect(await expectError(harbor.remember({ topic: "t0", note: "90", supersedes: [old] }))).toMatchObject({
    code: "conflict",
    hint: expect.stringContaining(current),
  });
});

test("a correction keeps the pin, project and connector of what it corrects", async () => {
  const harbor = await openTestLibrary();
  const old = await saveNote(harbor, "old", { global: true, connector: "github" });
  await expectRows(harbor.pin({ ids: [old] }));
  const id = await saveNote(harbor, "new", { supersedes: [old] });
  expect(await expectRows(harbor.recall())).toMatchObject([
    { id, pinned: true, global: true, connector: "github" },
  ]);
  await expectRows(harbor.unpin({ ids: [id] }));
  expect((await expectRows(harbor.recall()))[0].pinned).toBeUndefined();
});

test("forgetting a correction does not revive the superseded note, and returns a hint", async () => {
  const harbor = await openTestLibrary();
  const old = await saveNote(harbor, "limit is 1");
  const { meta } = await harbor.forget({
    ids: [await saveNote(harbor, "limit is 2", { supersedes: [old] })],
  });
  expect(meta.hint).toContain(old);
  expect(await expectIds(harbor.recall({ query: "limit" }))).toEqual([]);
});

test("concurrent corrections on two devices conflict until one note supersedes both", async () => {
  const laptop = await openTestLibrary();
  const old = await saveNote(laptop, "port is 1");
  const home = createTempHome();
  fs.cpSync(laptop.home, home, { recursive: true });
  const desktop = await openTestLibrary({ home });
  const laptopId = await saveNote(laptop, "port is 2", { supersedes: [old] });
  const desktopId = await saveNote(desktop, "port is 4", {
    supersedes: [await saveNote(desktop, "port is 3", { supersedes: [old] })],
  });
  const file = path.join(createTempDirectory(), "history.jsonl");
  await expectRows(desktop.export({ path: file, format: "history" }));
  await expectRows(laptop.import({ path: file }));

  const results = await expectRows(laptop.recall({ query: "port" }));
  expect(Object.fromEntries(results.map((row) => [row.id, row.conflicts_with]))).toEqual({
    [laptopId]: [desktopId],
    [desktopId]: [laptopId],
  });
  const resolvedId = await saveNote(laptop, "port is 5", { supersedes: [laptopId, desktopId] });
  expect(
    (await expectRows(laptop.recall({ query: "port" }))).map((row) => [row.id, row.conflicts_with]),
  ).toEqual([[resolvedId, undefined]]);
});
