import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { describeLogFile } from "../../src/storage/log/names.ts";
import { expectError, openTestLibrary } from "../support/harbor.ts";
import {
  createSegmentOptions,
  flipBit,
  listFilesWithSuffix,
  openTestStorage,
  readHomeState,
} from "../support/storage.ts";

const CORRUPTIONS = {
  "a flipped bit": (file) => flipBit(file),
  truncation: (file) => fs.truncateSync(file, 20),
  "truncation to 0 bytes": (file) => fs.truncateSync(file, 0),
};
const ALL_IDS = ["a", "b", "c", "d"];

/** Creates a home with a pack of notes a, b and c, and a chunk of note d in a second segment. */
async function createPackedHome() {
  const store = openTestStorage(undefined, createSegmentOptions(3));
  await store.write(...ALL_IDS);
  await store.log.pack();
  return store.home;
}

const CASES = [
  [".chunk", ["a", "b", "c"]],
  [".pack", ["d"]],
  [".key", ALL_IDS],
].flatMap(([extension, remainingIds]) =>
  Object.keys(CORRUPTIONS).map((corruption) => [corruption, extension, remainingIds]),
);

test.each(CASES)(
  "%s of a %s file causes quarantine and a damage report until the file is restored",
  async (corruption, extension, remainingIds) => {
    const home = await createPackedHome();
    const [file] = listFilesWithSuffix(home, extension);
    const original = fs.readFileSync(file);
    CORRUPTIONS[corruption](file);

    const openStore = openTestStorage(home);
    expect(await openStore.listNoteIds()).toEqual(remainingIds);
    await openStore.write("e");
    expect(await readHomeState(home)).toMatchObject({
      ids: [...remainingIds, "e"],
      damage: [{ file: `${file}.damaged` }],
    });
    expect(await openStore.listNoteIds()).toEqual([...remainingIds, "e"]);

    fs.writeFileSync(file, original);
    expect(await readHomeState(home)).toEqual({ ids: [...ALL_IDS, "e"], damage: [] });
    expect([await openStore.listNoteIds(), openStore.log.listDamage()]).toEqual([[...ALL_IDS, "e"], []]);
  },
);

test("a repaired file stays repaired after packing", async () => {
  const store = openTestStorage(undefined, createSegmentOptions(3));
  await store.write("a", "b", "c");
  const [file] = listFilesWithSuffix(store.home, ".chunk");
  flipBit(file);
  await readHomeState(store.home);
  fs.copyFileSync(`${file}.damaged`, file);
  flipBit(file);
  await openTestStorage(store.home, createSegmentOptions(3)).log.pack();
  expect(await readHomeState(store.home)).toEqual({ ids: ["a", "b", "c"], damage: [] });
});

test("reports an unloadable file with a valid checksum, and packs the other files", async () => {
  const { home, write } = openTestStorage(undefined, createSegmentOptions(3));
  await write("a", "b", "c");
  const invalidBytes = Buffer.from("no document");
  const file = path.join(
    path.dirname(listFilesWithSuffix(home, ".key")[0]),
    describeLogFile("chunk", "x", 1, invalidBytes).name,
  );
  fs.writeFileSync(file, invalidBytes);
  await openTestStorage(home, createSegmentOptions(3)).log.pack();
  expect(listFilesWithSuffix(home, ".chunk")).toEqual([file]);
  expect(await readHomeState(home)).toMatchObject({ ids: ["a", "b", "c"], damage: [{ file }] });
});

test("replies warn of damage, and verify names the file", async () => {
  const home = await createPackedHome();
  const [file] = listFilesWithSuffix(home, ".chunk");
  flipBit(file);
  const harbor = await openTestLibrary({ home });
  expect((await harbor.recall()).meta.warnings).toEqual([expect.stringContaining("1 damaged file")]);
  expect(JSON.stringify((await harbor.verify()).errors)).toContain(path.basename(file));
});

test("a segment with both key files missing is reported and receives no more writes", async () => {
  const store = openTestStorage();
  await store.write("a");
  for (const file of listFilesWithSuffix(store.home, ".key")) fs.rmSync(file);
  await store.write("b");
  expect(await readHomeState(store.home)).toMatchObject({
    ids: ["b"],
    damage: [{ problem: expect.stringContaining("key") }],
  });
});

test.each([
  ["missing", (file) => fs.rmSync(file), "damaged"],
  ["truncated", (file) => fs.truncateSync(file, 30), "damaged"],
  ["in a newer format", (file) => fs.writeFileSync(file, '{"format":99}'), "unsupported_format"],
])(
  "rejects writes instead of replacing the account key when both of its files are %s",
  async (_, corruption, code) => {
    const home = await createPackedHome();
    for (const name of ["account.json", "account.backup.json"]) corruption(path.join(home, name));
    const harbor = await openTestLibrary({ home });
    expect(await expectError(harbor.remember({ topic: "t", note: "n" }))).toMatchObject({ code });
    expect(listFilesWithSuffix(home, ".chunk")).toHaveLength(1);
  },
);

test("ignores unrelated files in the log directory", async () => {
  const home = await createPackedHome();
  for (const name of [".DS_Store", "memory/.DS_Store", "memory/other-000001"])
    fs.writeFileSync(path.join(home, "log", name), "");
  const { log, listNoteIds } = openTestStorage(home);
  expect(await listNoteIds()).toEqual(ALL_IDS);
  expect(() => log.removeTempFiles()).not.toThrow();
});
