import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { syncFiles } from "../../src/core/sync-scope/index.ts";
import { pullAndDescribeLastSync } from "../../src/sync/engine/index.ts";
import { execCliJson, expectError, expectRows, openTestLibrary } from "../support/harbor.ts";
import {
  createDevicePair,
  createInviteCode,
  listNoteTexts,
  rememberTestNote,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";
import { listFilesWithSuffix } from "../support/storage.ts";

const KEY_FILES = ["account.json", "account.backup.json"];
const CORRUPTIONS = {
  deleted: (file) => fs.rmSync(file),
  truncated: (file) => fs.truncateSync(file, 30),
};

async function createHomeWithNote(text = "saved") {
  const harbor = await openTestLibrary();
  await rememberTestNote(harbor, text);
  await harbor.close();
  return harbor.home;
}

const readKeyFiles = (home) => KEY_FILES.map((name) => fs.readFileSync(path.join(home, name), "utf8"));

async function corruptBothKeyFiles(harbor, corrupt = CORRUPTIONS.deleted) {
  await harbor.close();
  for (const name of KEY_FILES) corrupt(path.join(harbor.home, name));
  return openTestLibrary({ home: harbor.home });
}

test.each(KEY_FILES.flatMap((name) => Object.keys(CORRUPTIONS).map((kind) => [name, kind])))(
  "repairs %s on the next read when it is %s",
  async (name, kind) => {
    const home = await createHomeWithNote();
    const expected = readKeyFiles(home);
    CORRUPTIONS[kind](path.join(home, name));
    const harbor = await openTestLibrary({ home });
    expect(await listNoteTexts(harbor)).toEqual(["saved"]);
    expect(readKeyFiles(home)).toEqual(expected);
    expect(fs.statSync(path.join(home, name)).mode & 0o777).toBe(0o600);
    await rememberTestNote(harbor, "written after the repair");
    await expectRows(harbor.verify());
  },
);

test.each(KEY_FILES)("uses the key that decrypts the log when %s is from another home", async (name) => {
  const [home, otherHome] = [await createHomeWithNote(), await createHomeWithNote("other")];
  const expected = readKeyFiles(home);
  const [otherKey] = readKeyFiles(otherHome);
  fs.writeFileSync(path.join(home, name), otherKey);
  expect(await listNoteTexts(await openTestLibrary({ home }))).toEqual(["saved"]);
  expect(readKeyFiles(home)).toEqual(expected);
  expect(fs.readFileSync(path.join(home, `account.${JSON.parse(otherKey).id}.json`), "utf8")).toBe(otherKey);
});

test("reads a read-only home from the backup key", async () => {
  const home = await createHomeWithNote();
  fs.rmSync(path.join(home, "account.json"));
  fs.chmodSync(home, 0o500);
  onTestFinished(() => fs.chmodSync(home, 0o700));
  expect(await listNoteTexts(await openTestLibrary({ home }))).toEqual(["saved"]);
});

test.each(Object.keys(CORRUPTIONS))(
  "cloud recover restores synced and unsent notes when both key files are %s",
  async (kind) => {
    const { laptop, desktop, recovery } = await createDevicePair(await startTestRelay());
    await rememberTestNote(laptop, "synced");
    await syncDevices(laptop);
    await rememberTestNote(laptop, "unsent");
    const reopened = await corruptBothKeyFiles(laptop, CORRUPTIONS[kind]);
    expect((await expectError(reopened.recall({}))).hint).toContain("harbor cloud recover");
    const [row] = await expectRows(reopened.cloudRecover({ code: recovery }));
    expect(row.unreadable_directories).toBeUndefined();
    expect(await listNoteTexts(reopened)).toEqual(["synced", "unsent"]);
    await expectRows(reopened.verify());
    await syncDevices(desktop);
    expect(await listNoteTexts(desktop)).toEqual(["synced", "unsent"]);
  },
);

test("cloud join preserves segments that never synced, and the original key decrypts them", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  await rememberTestNote(desktop, "synced");
  await syncDevices(desktop);
  await rememberTestNote(laptop, "never synced");
  const [originalKey] = readKeyFiles(laptop.home);
  const reopened = await corruptBothKeyFiles(laptop);
  const { errors, data } = await execCliJson(laptop.home, ["cloud", "join", await createInviteCode(desktop)]);
  expect(errors).toEqual([]);
  expect(await listNoteTexts(reopened)).toEqual(["synced"]);
  const [directory] = data[0].unreadable_directories;
  fs.writeFileSync(path.join(directory, "account.json"), originalKey);
  expect(await listNoteTexts(await openTestLibrary({ home: directory }))).toEqual(["never synced"]);
});

test("cloud recover leaves the log unchanged when the relay is unreachable", async () => {
  const server = await startTestRelay();
  const { laptop, recovery } = await createDevicePair(server);
  await rememberTestNote(laptop, "saved");
  const reopened = await corruptBothKeyFiles(laptop);
  const expected = fs.readdirSync(laptop.home, { recursive: true });
  await server.close();
  expect((await expectError(reopened.cloudRecover({ code: recovery }))).code).toBe("unreachable");
  expect(fs.readdirSync(laptop.home, { recursive: true })).toEqual(expected);
});

test("reports a timeout instead of a recent sync while a sync is still running", async () => {
  const { laptop } = await createDevicePair(await startTestRelay());
  expect(await pullAndDescribeLastSync(laptop.home, false)).toBe("just now");
  fs.writeFileSync(path.join(laptop.home, "sync.pid"), String(process.ppid));
  expect(await pullAndDescribeLastSync(laptop.home, false)).toMatch(/^\d{4}-.*timed out/);
});

test("reports a failure instead of a recent sync when the last attempt failed", async () => {
  const server = await startTestRelay();
  const { laptop } = await createDevicePair(server);
  await server.close();
  await expectError(laptop.sync());
  expect(syncFiles.status(laptop.home).read().synced_at).toBeGreaterThan(Date.now() - 60_000);
  expect(await pullAndDescribeLastSync(laptop.home, false)).toMatch(/^\d{4}-.*failed/);
});

async function recoverWithUnsyncedSnapshot(corruptSnapshot = () => {}) {
  const { laptop, recovery } = await createDevicePair(await startTestRelay());
  await rememberTestNote(laptop, "confidential draft");
  await rememberTestNote(laptop, "retained");
  await expectRows(laptop.rebuild());
  const reopened = await corruptBothKeyFiles(laptop);
  for (const file of listFilesWithSuffix(laptop.home, ".snapshot")) corruptSnapshot(file);
  await expectRows(reopened.cloudRecover({ code: recovery }));
  return reopened;
}

test("recovery restores notes from the old snapshot, and a purge leaves no plaintext", async () => {
  const harbor = await recoverWithUnsyncedSnapshot();
  expect(await listNoteTexts(harbor)).toEqual(["confidential draft", "retained"]);
  const { id } = (await expectRows(harbor.recall({}))).find((row) => row.note === "confidential draft");
  await expectRows(harbor.purge({ id }));
  const plaintextFiles = fs
    .readdirSync(harbor.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name))
    .filter((file) => fs.readFileSync(file).includes("confidential draft"));
  expect(plaintextFiles).toEqual([]);
  expect(await listNoteTexts(harbor)).toEqual(["retained"]);
  await expectRows(harbor.verify());
});

test("a purge fails as unfinished while a quarantined snapshot remains", async () => {
  const harbor = await recoverWithUnsyncedSnapshot((file) => fs.appendFileSync(file, "x"));
  await rememberTestNote(harbor, "new");
  const [{ id }] = await expectRows(harbor.recall({}));
  expect((await expectError(harbor.purge({ id }))).message).toContain(path.join(harbor.home, "unreadable"));
});
