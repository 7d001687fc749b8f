import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { Log } from "../../src/storage/log/index.ts";
import { expectError, expectRows, openTestLibrary } from "../support/harbor.ts";
import { readRecoverableText } from "../support/plaintext.ts";
import {
  createDevicePair,
  joinAccount,
  listNoteTexts,
  rememberTestNote,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";

test("a purge on a device that excludes the memory stream deletes no other note from the relay", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  const id = await rememberTestNote(desktop, "doomed");
  await rememberTestNote(desktop, "bystander");
  await syncDevices(desktop, laptop);
  await expectRows(laptop.cloudExclude({ stream: "memory" }));
  await expectRows(laptop.purge({ ids: [id] }));
  await syncDevices(laptop, desktop);
  const newDevice = await joinAccount(desktop);
  expect(await listNoteTexts(newDevice)).toContain("bystander");

  await expectRows(laptop.cloudInclude({ stream: "memory" }));
  await syncDevices(laptop, newDevice);
  expect(await listNoteTexts(newDevice)).toEqual(["bystander"]);
});

test("the next sync cycle applies a purge received in an interrupted cycle", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  const id = await rememberTestNote(laptop, "doomed-text");
  await syncDevices(laptop, desktop);
  await expectRows(laptop.purge({ ids: [id] }));
  await syncDevices(laptop);
  const erasing = vi.spyOn(Log.prototype, "retire").mockRejectedValueOnce(new Error("interrupted"));
  onTestFinished(() => erasing.mockRestore());
  await expectError(desktop.sync());
  await syncDevices(desktop);
  expect(readRecoverableText(desktop.home)).not.toContain("doomed-text");
  await expectRows(desktop.verify());
});

test("a forgotten note's share is withdrawn even when the quota is full", async () => {
  const { laptop } = await createDevicePair(await startTestRelay({ limits: { quotaBytes: 20_000 } }));
  const ids = [await rememberTestNote(laptop, "shared by mistake")];
  const [{ token }] = await expectRows(laptop.share({ ids }));
  await rememberTestNote(laptop, randomBytes(30_000).toString("hex"));
  await expectRows(laptop.forget({ ids }));
  expect((await expectError(laptop.sync())).code).toBe("quota");
  expect((await expectError((await openTestLibrary()).import({ path: token }))).message).toMatch(/withdrawn/);
});

test("a note saved while its project was excluded stays local, even if restored after inclusion", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  await expectRows(laptop.cloudExclude({ project: "acme" }));
  const ids = [await rememberTestNote(laptop, "kept-here", { project: "acme" })];
  await expectRows(laptop.forget({ ids }));
  await expectRows(laptop.cloudInclude({ project: "acme" }));
  await expectRows(laptop.restore({ ids }));
  await syncDevices(laptop, desktop);
  expect(readRecoverableText(desktop.home)).not.toContain("kept-here");
});
