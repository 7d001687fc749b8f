import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { createTempDirectory, listFilesRecursively } from "../support/directories.ts";
import { expectError, expectRows, openTestLibrary } from "../support/harbor.ts";
import {
  createDevicePair,
  createInviteCode,
  enableSync,
  getMemoryHash,
  listNoteTexts,
  rememberTestNote,
  syncDevices,
} from "../support/relay.ts";
import { flipBit, listFilesContainingText, listFilesWithSuffix } from "../support/storage.ts";

/** Creates two devices with separate sync directories, and a `copy` function that never deletes files. */
async function createReplicatedDevices() {
  const [laptopDirectory, desktopDirectory] = [createTempDirectory(), createTempDirectory()];
  const [laptop, desktop] = [await openTestLibrary(), await openTestLibrary()];
  await enableSync(laptop, { dir: laptopDirectory });
  const code = await createInviteCode(laptop);
  const copy = () =>
    [
      [laptopDirectory, desktopDirectory],
      [desktopDirectory, laptopDirectory],
    ].map(([from, to]) => fs.cpSync(from, to, { recursive: true }));
  copy();
  await expectRows(desktop.cloudJoin({ code, dir: desktopDirectory }));
  return { laptop, desktop, laptopDirectory, desktopDirectory, copy };
}

test("devices sync through a directory that contains no plaintext", async () => {
  const { laptop, desktop, desktopDirectory, copy } = await createReplicatedDevices();
  await rememberTestNote(laptop, "marked one");
  await rememberTestNote(desktop, "marked two");
  await syncDevices(laptop, desktop);
  copy();
  await syncDevices(laptop, desktop);
  expect(await listNoteTexts(desktop)).toEqual(["marked one", "marked two"]);
  expect(await getMemoryHash(laptop)).toBe(await getMemoryHash(desktop));
  expect(listFilesContainingText(desktopDirectory, "marked")).toEqual([]);
});

test("retries a partially copied file in the next cycle, and reports it if the copy stalls", async () => {
  const { laptop, desktop, desktopDirectory, copy } = await createReplicatedDevices();
  await rememberTestNote(laptop, "slow to arrive");
  await syncDevices(laptop);
  copy();
  const [chunk] = listFilesWithSuffix(desktopDirectory, ".chunk");
  const content = fs.readFileSync(chunk);
  fs.truncateSync(chunk, 30);
  expect(await expectRows(desktop.sync())).toEqual([{ sent: 0, received: 0 }]);
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 2 * 3_600_000);
  expect((await expectError(desktop.sync())).message).toContain(chunk);
  clock.mockRestore();
  fs.writeFileSync(chunk, content);
  await syncDevices(desktop);
  expect(await listNoteTexts(desktop)).toEqual(["slow to arrive"]);
});

test.each([".chunk", ".header"])(
  "reports a corrupt %s file, and uploads it again after it is deleted",
  async (kind) => {
    const dir = createTempDirectory();
    const { laptop, desktop } = await createDevicePair({ dir });
    await rememberTestNote(laptop, "spoiled on its way");
    await syncDevices(laptop);
    const [file] = listFilesWithSuffix(dir, kind);
    flipBit(file);
    expect(await expectError(desktop.sync())).toMatchObject({
      code: "damaged",
      message: expect.stringContaining(file),
    });
    fs.rmSync(file);
    await syncDevices(laptop, desktop);
    expect(await listNoteTexts(desktop)).toEqual(["spoiled on its way"]);
  },
);

test("rejects a directory with a later format, and ignores unrelated files", async () => {
  const dir = createTempDirectory();
  const { laptop } = await createDevicePair({ dir });
  const [format] = listFilesWithSuffix(dir, "format");
  const unrelatedFile = format.replace(/format$/, "invites/.DS_Store");
  fs.writeFileSync(unrelatedFile, "icons");
  await syncDevices(laptop);
  expect(fs.readFileSync(unrelatedFile, "utf8")).toBe("icons");
  fs.writeFileSync(format, "2");
  expect((await expectError(laptop.sync())).code).toBe("unsupported_format");
});

test("a purge deletes files from the sync directory, even if replication restores them", async () => {
  const { laptop, desktop, laptopDirectory, desktopDirectory, copy } = await createReplicatedDevices();
  const id = await rememberTestNote(laptop, "to be purged");
  await rememberTestNote(laptop, "to be kept");
  await syncDevices(laptop);
  copy();
  await syncDevices(desktop);
  const old = listFilesWithSuffix(laptopDirectory, ".chunk").map((file) =>
    file.slice(laptopDirectory.length),
  );
  await expectRows(laptop.purge({ ids: [id] }));
  await syncDevices(laptop);
  copy();
  await syncDevices(laptop, desktop);
  expect(await listNoteTexts(desktop)).toEqual(["to be kept"]);
  for (const directory of [laptopDirectory, desktopDirectory])
    expect(old.filter((file) => fs.existsSync(directory + file))).toEqual([]);
});

test("writes nothing to an unmounted sync directory", async () => {
  const dir = createTempDirectory();
  const { laptop } = await createDevicePair({ dir });
  await rememberTestNote(laptop, "waits");
  for (const name of fs.readdirSync(dir)) fs.rmSync(`${dir}/${name}`, { recursive: true });
  expect((await expectError(laptop.sync())).message).toMatch(/not mounted/);
  expect(listFilesRecursively(dir)).toEqual([]);
});

test("rejects a second account in one directory", async () => {
  const dir = createTempDirectory();
  await createDevicePair({ dir });
  expect((await expectError((await openTestLibrary()).cloudEnable({ dir }))).hint).toMatch(/cloud invite/);
});

test("a partially copied invite is not consumed, and works when the copy completes", async () => {
  const dir = createTempDirectory();
  const [laptop, desktop] = [await openTestLibrary(), await openTestLibrary()];
  await enableSync(laptop, { dir });
  const code = await createInviteCode(laptop);
  const invite = listFilesRecursively(dir).find((file) => file.includes("invites"));
  const content = fs.readFileSync(invite);
  fs.truncateSync(invite, 30);
  const { message } = await expectError(desktop.cloudJoin({ code }));
  fs.writeFileSync(invite, content);
  await expectRows(desktop.cloudJoin({ code }));
  expect(message).toMatch(/only partially copied to this device/);
});
