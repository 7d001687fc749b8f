import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openTestLibrary } from "../../support/harbor.ts";
import { createSegmentOptions, openTestStorage, readHomeState } from "../../support/storage.ts";

test.each([
  ["partially written", (file) => fs.appendFileSync(file, "\nmemory/ab")],
  ["truncated", (file) => fs.truncateSync(file, 9)],
  ["padded with zeros", (file) => fs.appendFileSync(file, Buffer.alloc(500))],
  ["emptied", (file) => fs.truncateSync(file, 0)],
  ["deleted", (file) => fs.rmSync(file)],
])("a journal that is %s hides no write from a running or a new process", async (_, corruptFile) => {
  const writer = openTestStorage();
  const reader = openTestStorage(writer.home);
  const journal = path.join(writer.home, "journal");
  await writer.write("a");
  await reader.listNoteIds();
  corruptFile(journal);
  await writer.write("b", "c", "d");
  expect(await reader.listNoteIds()).toEqual(["a", "b", "c", "d"]);
  expect(await readHomeState(writer.home)).toEqual({ ids: ["a", "b", "c", "d"], damage: [] });
});

test("detects a recreated journal of identical size", async () => {
  const writer = openTestStorage();
  const reader = openTestStorage(writer.home);
  const journal = path.join(writer.home, "journal");
  await writer.write("a");
  fs.appendFileSync(journal, "\n".repeat(20));
  fs.utimesSync(journal, 1, 1);
  await reader.listNoteIds();
  const { size } = fs.statSync(journal);
  fs.truncateSync(journal, 0);
  await writer.write("b");
  fs.appendFileSync(journal, "\n".repeat(size - fs.statSync(journal).size));
  expect(await reader.listNoteIds()).toEqual(["a", "b"]);
});

test("compaction shrinks the journal, hides no write and still reveals a deleted segment", async () => {
  const writer = openTestStorage(undefined, createSegmentOptions(2));
  const reader = openTestStorage(writer.home);
  const journal = path.join(writer.home, "journal");
  for (const id of ["a", "b", "c"]) await writer.write(id);
  await writer.log.pack();
  await reader.listNoteIds();
  await writer.write("d");
  const [firstSegment, lastSegment] = writer.log.catalog.listSegments();
  fs.appendFileSync(journal, `\n${lastSegment.id} *\n`.repeat(50_000));
  writer.log.compactJournal();
  expect(fs.statSync(journal).size).toBeLessThan(50_000);
  expect(await reader.listNoteIds()).toEqual(["a", "b", "c", "d"]);

  const getWarnings = async () =>
    (await (await openTestLibrary({ home: writer.home })).recall({})).meta.warnings;
  expect(await getWarnings()).toBeUndefined();
  fs.rmSync(firstSegment.directory, { recursive: true });
  expect(await getWarnings()).toEqual([expect.stringContaining("notes may be missing")]);
});
