import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { projections } from "../../../projections/index.ts";
import { PidFile } from "../../../src/platform/filesystem/index.ts";
import { runMaintenance } from "../../../src/storage/maintenance/index.ts";
import { listSnapshots } from "../../../src/storage/views/index.ts";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { execCliJson, expectRows, openTestLibrary } from "../../support/harbor.ts";
import {
  createTestNoteDraft,
  listFilesContainingText,
  listFilesWithSuffix,
  openTestStorage,
  readHomeState,
} from "../../support/storage.ts";

const waitUntil = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

function expectMaintenanceComplete(home) {
  expect(fs.readdirSync(home).sort()).toEqual([
    "account.backup.json",
    "account.json",
    "journal",
    "log",
    "views",
  ]);
  expect(listSnapshots(home)).toHaveLength(projections.length);
  expect(listFilesWithSuffix(home, ".tmp")).toEqual([]);
}

test("a running process packs the log and writes snapshots in the background", async () => {
  const { home, write } = openTestStorage();
  const ids = Array.from({ length: 260 }, (_, index) => `mem_${index}`).sort();
  await write(...ids);
  await expectRows((await openTestLibrary({ home, upkeep: true })).recall());
  await waitUntil(() => expectMaintenanceComplete(home));
  expect([listFilesWithSuffix(home, ".chunk").length, listFilesWithSuffix(home, ".pack").length]).toEqual([
    0, 1,
  ]);
  expect(await readHomeState(home)).toEqual({ ids, damage: [] });
});

test("removes forgotten text from the snapshots after the command exits", async () => {
  const { home, log, views, write } = openTestStorage();
  await write("mem_kept");
  await log.append("memory", [log.createEvent(createTestNoteDraft("mem_gone", "zanzibar"))]);
  await runMaintenance(log, views);
  expect(listFilesContainingText(home, "zanzibar")).not.toEqual([]);
  expect((await execCliJson(home, ["forget", "mem_gone"])).errors).toEqual([]);
  await waitUntil(() => {
    expect(listFilesContainingText(home, "zanzibar")).toEqual([]);
    expectMaintenanceComplete(home);
  });
  expect((await readHomeState(home)).ids).toEqual(["mem_kept"]);
});

test("a single write starts no maintenance process", async () => {
  const harbor = await openTestLibrary({ upkeep: true });
  await expectRows(harbor.remember({ topic: "t", note: "n" }));
  await harbor.close();
  expect(fs.readdirSync(harbor.home).sort()).toEqual([
    "account.backup.json",
    "account.json",
    "journal",
    "log",
  ]);
});

test("removes stale temporary files, and keeps recent and unrelated ones", async () => {
  const { home, log, views, write } = openTestStorage();
  await write("a");
  const segment = path.dirname(listFilesWithSuffix(home, ".key")[0]);
  const createTempFile = (directory, letter, pid, secondsOld) => {
    const file = writeFile(directory, `${letter.repeat(16)}.${pid}.tmp`, "");
    fs.utimesSync(file, 1, Date.now() / 1000 - secondsOld);
    return file;
  };
  const { pid: exitedPid } = spawnSync("git", ["--version"]);
  createTempFile(segment, "a", process.pid, 3600);
  createTempFile(path.join(home, "results"), "b", exitedPid, 30);
  const activeFiles = [
    createTempFile(segment, "c", process.pid, 30),
    createTempFile(segment, "d", exitedPid, 0),
  ];
  const unrelatedFile = writeFile(home, "config.tmp", "");
  fs.utimesSync(unrelatedFile, 1, 1);
  await runMaintenance(log, views);
  expect(listFilesWithSuffix(home, ".tmp")).toEqual([unrelatedFile, ...activeFiles]);
});

test("a PID file is valid only while it is recent and its process is running", () => {
  const home = createTempDirectory();
  const pidFile = new PidFile(home, "upkeep");
  pidFile.writePid(process.ppid);
  expect(pidFile.isProcessRunning()).toBe(true);
  fs.utimesSync(path.join(home, "upkeep.pid"), 1, 1);
  expect(pidFile.isProcessRunning()).toBe(false);
  pidFile.writePid(2 ** 30);
  expect(pidFile.isProcessRunning()).toBe(false);
});
