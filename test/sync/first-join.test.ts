import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { createTempHome } from "../support/directories.ts";
import { execCli, expectError, expectRows, HARBOR, openTestLibrary } from "../support/harbor.ts";
import { readRecoverableText } from "../support/plaintext.ts";
import {
  createDevicePair,
  createInviteCode,
  enableSync,
  getMemoryHash,
  joinAccount,
  listNoteTexts,
  rememberTestNote,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";

async function createDevices() {
  const [member, newDevice] = [await openTestLibrary(), await openTestLibrary()];
  await rememberTestNote(member, "shared");
  await enableSync(member, await startTestRelay());
  await rememberTestNote(newDevice, "private 1");
  await rememberTestNote(newDevice, "private 2");
  return { member, newDevice, code: await createInviteCode(member) };
}

/** Runs `cloud join` in a pseudoterminal, and types `answer` at the prompt. */
async function joinAtTerminal(home, code, answer) {
  const commandLine = `"${process.execPath}" "${HARBOR}" cloud join ${code}`;
  const child = spawn("script", ["-qec", commandLine, "/dev/null"], {
    cwd: os.tmpdir(),
    env: { ...process.env, HARBOR_HOME: home },
  });
  onTestFinished(() => void child.kill());
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    output += text;
    if (text.includes("[u/k/C]")) child.stdin.write(`${answer}\n`);
  });
  const [exitCode] = await once(child, "close");
  return { output, exitCode };
}

test.runIf(process.platform === "linux").each([
  ["u", 0, ["private 1", "private 2", "shared"]],
  ["k", 0, ["shared"]],
  ["", 1, ["shared"]],
])("asks with the note count at a terminal, and applies the answer %j", async (answer, status, expected) => {
  const { member, newDevice, code } = await createDevices();
  const { output, exitCode } = await joinAtTerminal(newDevice.home, code, answer);
  expect(output).toContain("This device has 2 notes");
  expect(exitCode).toBe(status);
  await syncDevices(member);
  expect(await listNoteTexts(member)).toEqual(expected);
  expect(await listNoteTexts(newDevice)).toEqual([
    "private 1",
    "private 2",
    ...(status === 0 ? ["shared"] : []),
  ]);
});

test("uploads without a prompt when standard input is not a terminal", async () => {
  const { member, newDevice, code } = await createDevices();
  expect((await execCli(newDevice.home, ["cloud", "join", code])).code).toBe(0);
  await syncDevices(member);
  expect(await listNoteTexts(member)).toEqual(["private 1", "private 2", "shared"]);
});

test("keep_local keeps existing notes on the device, and syncs later ones", async () => {
  const { member, newDevice, code } = await createDevices();
  await expectRows(newDevice.forget({ ids: [await rememberTestNote(newDevice, "forgotten")] }));
  const otherProcess = await openTestLibrary({ home: newDevice.home });
  await rememberTestNote(otherProcess, "private 3");
  expect(await expectRows(newDevice.cloudJoin({ code, keep_local: true }))).toMatchObject([{ sent: 0 }]);
  await rememberTestNote(otherProcess, "later");
  await syncDevices(newDevice, member);
  expect(await listNoteTexts(member)).toEqual(["later", "shared"]);
  for (const harbor of [newDevice, otherProcess])
    expect(await listNoteTexts(harbor)).toEqual(["later", "private 1", "private 2", "private 3", "shared"]);
  expect(await getMemoryHash(newDevice)).toBe(await getMemoryHash(member));
});

test("keep_local on a copy of a member's home deletes nothing from the account", async () => {
  const member = await openTestLibrary();
  await rememberTestNote(member, "in both homes");
  const home = createTempHome();
  fs.cpSync(member.home, home, { recursive: true });
  await enableSync(member, await startTestRelay());
  await syncDevices(await joinAccount(member, { keep_local: true }, await openTestLibrary({ home })));
  expect(await listNoteTexts(await joinAccount(member))).toEqual(["in both homes"]);
});

test("rejects keep_local on a device that already has an account", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  const error = await expectError(
    desktop.cloudJoin({ code: await createInviteCode(laptop), keep_local: true }),
  );
  expect(error).toMatchObject({ code: "invalid_input", message: expect.stringContaining("keep_local") });
});

test("keep_local survives a purge, which erases the moved note and uploads no other", async () => {
  const { member, newDevice, code } = await createDevices();
  const id = await rememberTestNote(newDevice, "purged-marker");
  await expectRows(newDevice.cloudJoin({ code, keep_local: true }));
  await expectRows(newDevice.purge({ ids: [id] }));
  await syncDevices(newDevice, member);
  expect(readRecoverableText(newDevice.home)).not.toContain("purged-marker");
  expect(await listNoteTexts(newDevice)).toEqual(["private 1", "private 2", "shared"]);
  expect(await listNoteTexts(member)).toEqual(["shared"]);
});
