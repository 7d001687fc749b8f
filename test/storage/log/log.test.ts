import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { decryptEntry, encryptEntry } from "../../../src/storage/log/entry.ts";
import { runMaintenance } from "../../../src/storage/maintenance/index.ts";
import { createTempHome, listFilesRecursively } from "../../support/directories.ts";
import {
  createSegmentOptions,
  createTestNoteDraft,
  listFilesContainingText,
  listFilesWithSuffix,
  openTestStorage,
  readHomeState,
} from "../../support/storage.ts";

test("reading creates no home", async () => {
  const home = createTempHome();
  expect(await readHomeState(home)).toEqual({ ids: [], damage: [] });
  expect(fs.existsSync(home)).toBe(false);
});

test("a copied home has every event and writes as a new device", async () => {
  const original = openTestStorage();
  await original.write("a");
  const copy = openTestStorage(createTempHome());
  fs.cpSync(original.home, copy.home, { recursive: true, preserveTimestamps: true });
  await copy.write("b");
  expect(await copy.listNoteIds()).toEqual(["a", "b"]);
  expect(copy.log.account.device).not.toBe(original.log.account.device);
  expect(openTestStorage(original.home).log.account.device).toBe(original.log.account.device);
});

test("the log contains no plaintext", async () => {
  const { home, log } = openTestStorage();
  await log.append("memory", [log.createEvent({ ...createTestNoteDraft("a", "zebra"), author: "zebra" })]);
  expect(listFilesContainingText(home, "zebra")).toEqual([]);
});

test("an entry decrypts only with its own key, segment id and event id", () => {
  const key = randomBytes(32);
  const event = { id: "evt_a", stamp: 1, device: "d", ...createTestNoteDraft("a") };
  const entry = encryptEntry(key, "memory/d-1", event);
  expect(decryptEntry(key, "memory/d-1", "evt_a", entry)).toEqual(event);
  expect(decryptEntry(key, "memory/d-2", "evt_a", entry)).toBeUndefined();
  expect(decryptEntry(key, "memory/d-1", "evt_b", entry)).toBeUndefined();
  expect(decryptEntry(randomBytes(32), "memory/d-1", "evt_a", entry)).toBeUndefined();
});

test.skipIf(process.platform === "win32")(
  "every file and directory is accessible only to its owner",
  async () => {
    const { home, log, views, write } = openTestStorage(undefined, createSegmentOptions(3));
    await write("a", "b", "c", "d");
    await runMaintenance(log, views);
    const entryNames = ["", ...fs.readdirSync(home, { recursive: true })];
    expect(entryNames.filter((name) => fs.statSync(path.join(home, name)).mode & 0o077)).toEqual([]);
  },
);

test.each([
  ["entries", { entries: 2, bytes: 1 << 20 }],
  ["bytes", { entries: 1000, bytes: 2000 }],
])("a segment closes at its limit of %s", async (_, segmentSize) => {
  const { log } = openTestStorage(undefined, { segmentSize });
  const events = ["a", "b", "c", "d", "e"].map((id) =>
    log.createEvent(createTestNoteDraft(id, "x".repeat(1000))),
  );
  const commits = [];
  for await (const count of log.appendInBulk("memory", events)) commits.push(count);
  expect(commits).toEqual([2, 2, 1]);
  expect([...log.catalog.listSegments()]).toHaveLength(3);
});

test("rejects an invalid event without failing concurrent appends", async () => {
  const { home, log } = openTestStorage();
  const event = (id, overrides?) => ({ ...log.createEvent(createTestNoteDraft(id)), ...overrides });
  const results = await Promise.allSettled([
    log.append("memory", [event("a", { id: "Not/A name" })]),
    log.append("memory", [event("b", { stamp: 2 ** 53 })]),
    log.append("No stream", [event("c")]),
    log.append("memory", [event("d")]),
    log.append("other", []),
  ]);
  expect(results.map(({ reason }) => reason?.code)).toEqual([
    ...Array(3).fill("invalid_input"),
    undefined,
    undefined,
  ]);
  expect(await readHomeState(home)).toEqual({ ids: ["d"], damage: [] });
  expect(listFilesWithSuffix(home, ".chunk")).toHaveLength(1);
});

test("a process whose home was deleted or replaced acknowledges nothing", async () => {
  const runningProcess = openTestStorage();
  await runningProcess.write("a");
  fs.rmSync(runningProcess.home, { recursive: true });
  await expect(runningProcess.write("b")).rejects.toThrow("deleted or replaced");
  expect(listFilesRecursively(runningProcess.home)).toEqual([]);
  await openTestStorage(runningProcess.home).write("c");
  await expect(runningProcess.write("d")).rejects.toThrow("deleted or replaced");
  expect(await readHomeState(runningProcess.home)).toEqual({ ids: ["c"], damage: [] });
});

test("a writer uses the new key of a deleted and recreated segment", async () => {
  const runningProcess = openTestStorage();
  await runningProcess.write("a");
  fs.rmSync(path.join(runningProcess.home, "log"), { recursive: true });
  await openTestStorage(runningProcess.home).write("b");
  await runningProcess.write("c");
  expect(await readHomeState(runningProcess.home)).toEqual({ ids: ["b", "c"], damage: [] });
});
