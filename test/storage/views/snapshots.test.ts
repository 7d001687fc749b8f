import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { notesView } from "../../../projections/notes/index.ts";
import type { Log } from "../../../src/storage/log/index.ts";
import { getSnapshotDirectory, listSnapshots } from "../../../src/storage/views/index.ts";
import { PAGE_BYTES } from "../../../src/storage/views/paged-file.ts";
import { SnapshotDraft } from "../../../src/storage/views/snapshot.ts";
import { createTempHome } from "../../support/directories.ts";
import { withFsInterceptor } from "../../support/disk-faults.ts";
import { expectIds, openTestLibrary } from "../../support/harbor.ts";
import {
  createSegmentOptions,
  createTestNoteDraft,
  flipBit,
  listFilesContainingText,
  listFilesWithSuffix,
  openTestStorage,
  readHomeState,
} from "../../support/storage.ts";

async function createHomeWithSnapshot(...notes) {
  const store = openTestStorage(undefined, createSegmentOptions(3));
  await store.write(...notes);
  await store.views.saveSnapshot(notesView);
  return { ...store, file: listSnapshots(store.home)[0].file };
}

test("a new process reads no log file if the snapshot is current", async () => {
  const { home } = await createHomeWithSnapshot("a", "b");
  const readFileNames = [];
  const recordRead = (name, args, originalFunction) => {
    if (name === "readFileSync") readFileNames.push(path.basename(args[0]));
    return originalFunction(...args);
  };
  expect((await withFsInterceptor(recordRead, () => readHomeState(home))).ids).toEqual(["a", "b"]);
  expect(readFileNames).toEqual(["account.json", "account.backup.json"]);
});

test("a stale snapshot is kept and caught up, also across packing", async () => {
  const { home, log, write, file } = await createHomeWithSnapshot("a", "b");
  await write("c", "d");
  await log.pack();
  expect((await readHomeState(home)).ids).toEqual(["a", "b", "c", "d"]);
  expect(fs.existsSync(file)).toBe(true);
});

test.each([
  ["missing", (file) => fs.rmSync(file)],
  ["empty", (file) => fs.truncateSync(file, 0)],
  ["truncated mid-page", (file) => fs.truncateSync(file, 10_000)],
  ["truncated to a valid size", (file) => fs.truncateSync(file, 3 * (PAGE_BYTES + 4))],
  ["all zeros", (file) => fs.writeFileSync(file, Buffer.alloc(fs.statSync(file).size))],
  ["of another home", async (file) => fs.copyFileSync((await createHomeWithSnapshot("foreign")).file, file)],
])("a snapshot that is %s is rebuilt automatically", async (_, corruptFile) => {
  const { home, file } = await createHomeWithSnapshot("a", "b");
  await corruptFile(file);
  expect(await readHomeState(home)).toEqual({ ids: ["a", "b"], damage: [] });
});

test("reads succeed when the snapshot directory path is a regular file", async () => {
  const { home, write } = openTestStorage();
  await write("a");
  fs.writeFileSync(getSnapshotDirectory(home), "");
  expect((await readHomeState(home)).ids).toEqual(["a"]);
});

test("rebuilds a snapshot that is newer than a log restored from a backup", async () => {
  const { home, write, views } = await createHomeWithSnapshot("a");
  const backup = createTempHome();
  fs.cpSync(home, backup, { recursive: true });
  await write("b");
  await views.saveSnapshot(notesView);
  fs.cpSync(getSnapshotDirectory(home), getSnapshotDirectory(backup), { recursive: true });
  expect((await readHomeState(backup)).ids).toEqual(["a"]);
});

test("a flipped bit in any page affects neither results nor later snapshots", async () => {
  const { home, log, views } = openTestStorage();
  const drafts = ["a", "b", "c"].map((id) =>
    createTestNoteDraft(`mem_${id}`, `${id} needle ${"straw ".repeat(1500)}`),
  );
  await log.append(
    "memory",
    drafts.map((draft) => log.createEvent(draft)),
  );
  await views.saveSnapshot(notesView);
  const [{ file }] = listSnapshots(home);
  const intactBytes = fs.readFileSync(file);
  const contents = [...(await views.open(notesView)).fold.iterateContents("memory")];
  const now = Date.now();
  const harbor = await openTestLibrary({ home, now: () => now });
  const inputs = [{ query: "needle" }, { query: "straw", topic: "test" }, { id: "mem_b" }, {}];
  // Concurrent, so that one call detects the corruption while others use the same view.
  const runQueries = () => Promise.all(inputs.map((input) => harbor.recall(input))).finally(harbor.close);
  const expected = await runQueries();

  for (let offset = 100; offset < intactBytes.length; offset += PAGE_BYTES) {
    const corruptFile = () => {
      for (const snapshot of listFilesWithSuffix(home, ".snapshot")) fs.rmSync(snapshot);
      fs.writeFileSync(file, intactBytes);
      flipBit(file, offset);
    };
    corruptFile();
    expect(await runQueries(), `byte ${offset}`).toEqual(expected);
    corruptFile();
    const reopenedViews = openTestStorage(home).views;
    await reopenedViews.saveSnapshot(notesView);
    reopenedViews.close();
    expect(
      [...(await reopenedViews.open(notesView)).fold.iterateContents("memory")],
      `byte ${offset}`,
    ).toEqual(contents);
    reopenedViews.close();
  }
});

test("a call succeeds when a concurrent call rebuilds the view that it uses", async () => {
  const { home, file } = await createHomeWithSnapshot("a");
  const { views, listNoteIds } = openTestStorage(home);
  await views.open(notesView);
  fs.writeFileSync(file, Buffer.alloc(fs.statSync(file).size));
  const note = await views.retryOnCorruptSnapshot(async () => {
    const { reader } = await views.open(notesView);
    await listNoteIds();
    return reader.getNote("a");
  });
  expect(note.id).toBe("a");
});

test("concurrent reads with different as_of values do not close each other's views", async () => {
  let now = Date.UTC(2026, 0, 1);
  const harbor = await openTestLibrary({ now: () => now });
  const times = [];
  for (const note of ["one", "two", "three"]) {
    await expectIds(harbor.remember({ topic: "t", note }));
    times.push(new Date(now + 1000).toISOString());
    now += 60_000;
  }
  const historicalResults = await Promise.all(times.map((as_of) => expectIds(harbor.recall({ as_of }))));
  expect(historicalResults.map((noteIds) => noteIds.length)).toEqual([1, 2, 3]);
});

test("a draft created before an erasure is never published", async () => {
  const { home, views } = await createHomeWithSnapshot("a");
  using draft = new SnapshotDraft(home, notesView);
  const image = (await views.open(notesView)).exportImage();
  await openTestStorage(home).views.saveSnapshot(notesView, true);
  expect(draft.publish(image, { events: 1, forgets: 0, purges: 0 }, "nothing")).toBe(false);
  expect(listSnapshots(home)).toHaveLength(1);
});

const RELEASES = [notesView, { ...notesView, version: notesView.version + 1 }];

/** Opens and saves the view once per release. Returns, for each release, whether it replayed the log. */
async function openWithEachRelease(home) {
  const replays = [];
  for (const release of RELEASES) {
    const { views } = openTestStorage(home);
    replays.push((await views.open(release)).source.from === undefined);
    await views.saveSnapshot(release);
  }
  return replays;
}

const appendRemoval = (log: Log, type, id) =>
  log.append("memory", [log.createEvent({ type, v: 1, data: { ids: [id] } })]);

test("two releases share a home, through writes and forgetting, without rebuilding", async () => {
  const { home, log, write } = openTestStorage();
  await write("a", "b");
  await appendRemoval(log, "note.forgotten", "a");
  expect(await openWithEachRelease(home)).toEqual([true, true]);
  await write("c");
  await appendRemoval(log, "note.forgotten", "b");
  expect(await openWithEachRelease(home)).toEqual([false, false]);
  expect(listSnapshots(home)).toHaveLength(2);
  expect(listFilesContainingText(path.join(home, "views"), "the text of b")).toEqual([]);
});

test("a purge costs the other release one rebuild", async () => {
  const { home, log, write } = openTestStorage();
  await write("a", "b");
  await openWithEachRelease(home);
  await appendRemoval(log, "note.purged", "a");
  expect(await openWithEachRelease(home)).toEqual([false, true]);
  expect(await openWithEachRelease(home)).toEqual([false, false]);
});

test("deletes an unused release's snapshot with forgotten text after one day", async () => {
  const { home, log, views, write } = openTestStorage();
  await write("a");
  await views.saveSnapshot(RELEASES[1]);
  const [{ file, savedAt }] = listSnapshots(home);
  fs.renameSync(file, file.replace(`.${savedAt}.`, `.${savedAt - 25 * 3_600_000}.`));
  await appendRemoval(log, "note.forgotten", "a");
  await views.saveSnapshot(notesView);
  expect(listFilesContainingText(path.join(home, "views"), "the text of a")).toEqual([]);
});
