import fs from "node:fs";
import path from "node:path";
import { crc32 } from "node:zlib";
import { expect, test, vi } from "vitest";
import { encodeFrame } from "../../src/sync/protocol/index.ts";
import { recoveryCode, resolveLocation } from "../../src/sync/remote/index.ts";
import {
  createGitRepository,
  createTempHome,
  execGit,
  listFilesRecursively,
  writeJsonLinesFile,
} from "../support/directories.ts";
import { execCli, expectError, expectRows, openTestLibrary, spawnCli } from "../support/harbor.ts";
import { readRecoverableText } from "../support/plaintext.ts";
import { findFreePort } from "../support/postgres.ts";
import {
  createDevicePair,
  createInviteCode,
  enableSync,
  getMemoryHash,
  joinAccount,
  listNoteTexts,
  rememberTestNote,
  startInterceptingProxy,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";

test("a device that already has notes joins, and both histories merge", async () => {
  const [laptop, desktop] = [await openTestLibrary(), await openTestLibrary()];
  await rememberTestNote(laptop, "from the laptop");
  await rememberTestNote(desktop, "from the desktop");
  await enableSync(laptop, await startTestRelay(), { name: "laptop" });
  const [row] = await expectRows(
    desktop.cloudJoin({ code: await createInviteCode(laptop), name: "desktop" }),
  );
  expect(row).toMatchObject({
    sent: 1,
    received: 1,
    kept_local: expect.arrayContaining(["worklog", "credentials"]),
  });
  await syncDevices(laptop);
  expect(await listNoteTexts(laptop)).toEqual(["from the desktop", "from the laptop"]);
  expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));
  expect(await expectRows(laptop.cloudDevices())).toMatchObject([
    { name: "laptop", current: true },
    { name: "desktop", current: false },
  ]);
});

test("creates no account by default", async () => {
  const harbor = await openTestLibrary();
  await rememberTestNote(harbor, "local");
  expect(await expectRows(harbor.whoami())).toEqual([{ account: null }]);
  expect((await expectError(harbor.sync())).message).toMatch(/not enabled/);
  expect((await expectError(harbor.cloudEnable({}))).hint).toMatch(/no hosted relay/);
  expect(fs.existsSync(path.join(harbor.home, "sync"))).toBe(false);
});

test("a wrong, mistyped, expired or used code each has its own message, and changes nothing", async () => {
  const server = await startTestRelay();
  const { laptop } = await createDevicePair(server);
  const other = await openTestLibrary();
  await enableSync(other, await startTestRelay());
  const newDevice = await openTestLibrary();
  await rememberTestNote(newDevice, "mine");
  const getErrorMessage = async (code, extraInput = {}) =>
    (await expectError(newDevice.cloudJoin({ code, ...extraInput }))).message;
  const shortLived = await createInviteCode(laptop, { ttl: "1m" });
  const used = await createInviteCode(laptop);
  await expectRows(
    (await openTestLibrary()).cloudJoin({ code: `${used.slice(0, 40)}\r\n  ${used.slice(40)}` }),
  );
  expect(await getErrorMessage(used)).toMatch(/already been used/);
  expect(await getErrorMessage(used.slice(0, -3))).toMatch(/not a valid invite code/);
  expect(await getErrorMessage(await createInviteCode(other), { relay: server.url })).toMatch(/is unknown/);
  vi.spyOn(Date, "now").mockReturnValue(Date.now() + 120_000);
  expect(await getErrorMessage(shortLived)).toMatch(/has expired/);
  expect(await expectRows(newDevice.whoami())).toEqual([{ account: null }]);
  expect(await listNoteTexts(newDevice)).toEqual(["mine"]);
});

test("exactly one of several concurrent joins with one invite succeeds", async () => {
  const { laptop } = await createDevicePair(await startTestRelay());
  const code = await createInviteCode(laptop);
  const outcomes = await Promise.all(
    [1, 2, 3, 4].map(async () => (await openTestLibrary()).cloudJoin({ code })),
  );
  expect(outcomes.filter(({ errors }) => errors.length === 0)).toHaveLength(1);
});

test("a join whose response was lost can be retried", async () => {
  const proxy = await startInterceptingProxy(await startTestRelay());
  const { laptop } = await createDevicePair(proxy);
  const [code, newDevice] = [await createInviteCode(laptop), await openTestLibrary()];
  proxy.hooks.reply = (_frame, request, { cut }) => (request?.call === "claim" ? cut() && [] : undefined);
  expect((await expectError(newDevice.cloudJoin({ code }))).code).toBe("unreachable");
  proxy.hooks.reply = undefined;
  await expectRows(newDevice.cloudJoin({ code }));
});

test("reports distinct errors for an invalid token, an invalid URL, an unreachable relay and a version mismatch", async () => {
  const server = await startTestRelay();
  const harbor = await openTestLibrary();
  const getErrorMessage = async (input) =>
    (await expectError(harbor.cloudEnable({ token: server.token, ...input }))).message;
  expect(await getErrorMessage({ relay: server.url, token: "guess" })).toMatch(
    /does not accept this signup token/,
  );
  expect(await getErrorMessage({ relay: server.url, token: undefined })).toMatch(/token is required/);
  expect(await getErrorMessage({ relay: "relay.invalid" })).toMatch(/not a valid relay URL/);
  expect(await getErrorMessage({ relay: `ws://127.0.0.1:${await findFreePort()}` })).toMatch(
    /cannot be reached/,
  );
  const newer = await startInterceptingProxy(server);
  newer.hooks.reply = (frame) => [{ ...frame, protocol: 2 }];
  expect(await getErrorMessage({ relay: newer.url })).toMatch(
    /protocol version 2, but this Harbor uses version 1/,
  );
  expect(await expectRows(harbor.whoami())).toEqual([{ account: null }]);
});

test("the recovery code enrols a new device, and is not stored on any device", async () => {
  const { laptop, recovery } = await createDevicePair(await startTestRelay());
  await rememberTestNote(laptop, "survives");
  await syncDevices(laptop);
  const secret = recoveryCode.decode(recovery, "code").secret;
  expect(readRecoverableText(laptop.home)).not.toContain(secret);
  const fresh = await openTestLibrary();
  const [row] = await expectRows(fresh.cloudRecover({ code: recovery }));
  expect(row.kept_local).toContain("worklog");
  expect(await listNoteTexts(fresh)).toEqual(["survives"]);
});

test("a device of another account gets a preview, and merges only once confirmed", async () => {
  const server = await startTestRelay();
  const [work, home] = [await createDevicePair(server), await createDevicePair(server)];
  await rememberTestNote(home.laptop, "private");
  const code = await createInviteCode(work.laptop);
  const { meta, errors } = await home.laptop.cloudJoin({ code });
  expect(meta).toMatchObject({ preview: true, notes: 1 });
  expect(errors[0].message).toMatch(/uploads this device's history, with 1 note/);
  await syncDevices(work.laptop, home.laptop, home.desktop);
  expect(await listNoteTexts(work.laptop)).toEqual([]);
  await expectRows(home.laptop.cloudJoin({ code, confirm: true }));
  await rememberTestNote(home.laptop, "after the move");
  await syncDevices(home.laptop, work.laptop, home.desktop);
  expect(await listNoteTexts(work.laptop)).toEqual(["after the move", "private"]);
  expect(await listNoteTexts(home.desktop)).toEqual(["private"]);
});

test("disable stops all traffic, status counts what is unsent, and enable resumes", async () => {
  const proxy = await startInterceptingProxy(await startTestRelay());
  const { laptop, desktop } = await createDevicePair(proxy);
  await expectRows(laptop.cloudDisable());
  const frames = proxy.traffic.length;
  await execCli(laptop.home, ["remember", "test", "while off"]);
  await execCli(laptop.home, ["context"]);
  expect((await expectRows(laptop.status()))[0].sync).toMatchObject({ enabled: false, unsent: 1 });
  expect(proxy.traffic).toHaveLength(frames);
  expect((await expectRows(laptop.cloudEnable({})))[0]).toMatchObject({ sent: 1 });
  expect((await expectRows(laptop.cloudStatus()))[0]).toMatchObject({ enabled: true, unsent: 0 });
  await syncDevices(desktop);
  expect(await listNoteTexts(desktop)).toEqual(["while off"]);
});

test("does not upload an excluded project's new notes, whichever operation writes them", async () => {
  const directory = createGitRepository();
  const laptop = await openTestLibrary({ cwd: directory });
  await enableSync(laptop, await startTestRelay());
  const desktop = await joinAccount(laptop);
  const before = await rememberTestNote(laptop, "before");
  await syncDevices(laptop);
  await expectRows(laptop.cloudExclude({ project: "." }));
  const kept = await rememberTestNote(laptop, "remembered-here");
  await rememberTestNote(laptop, "corrected-here", { supersedes: [before] });
  await expectRows(
    laptop.import({ path: writeJsonLinesFile([{ topic: "t", note: "imported-here" }]), project: "." }),
  );
  await expectRows(laptop.forget({ ids: [kept] }));
  await expectRows(laptop.restore({ ids: [kept] }));
  execGit(directory, "remote", "add", "origin", "https://example.com/acme/secret.git");
  await rememberTestNote(laptop, "renamed-here");
  await rememberTestNote(laptop, "everywhere", { global: true });
  await syncDevices(laptop, desktop);
  expect(await listNoteTexts(laptop)).toHaveLength(5);
  expect(await listNoteTexts(desktop)).toEqual(["before", "everywhere"]);
  expect(readRecoverableText(desktop.home)).not.toMatch(/\w+ed-here/);
  expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));
});

test("a project that is included again sends its new notes", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  await expectRows(laptop.cloudExclude({ project: "acme" }));
  await rememberTestNote(laptop, "stays", { project: "acme" });
  await expectRows(laptop.cloudInclude({ project: "acme" }));
  await rememberTestNote(laptop, "travels", { project: "acme" });
  await syncDevices(laptop, desktop);
  expect(await listNoteTexts(desktop)).toEqual(["travels"]);
});

test("a copy of a home syncs as a separate device", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  await rememberTestNote(laptop, "one");
  const copy = await openTestLibrary({ home: createTempHome() });
  fs.cpSync(laptop.home, copy.home, { recursive: true });
  await rememberTestNote(laptop, "two");
  await rememberTestNote(copy, "three");
  await syncDevices(laptop, copy, laptop, desktop);
  for (const device of [laptop, copy, desktop])
    expect(await listNoteTexts(device)).toEqual(["one", "three", "two"]);
});

test("plain ws:// beyond loopback is refused unless allowed", () => {
  for (const url of ["ws://relay.example.com", "http://10.0.0.5:4738", "ws://127.0.0.1.example.com"])
    expect(() => resolveLocation({ relay: url }, "/")).toThrow(/plain ws/);
  expect(resolveLocation({ relay: "ws://10.0.0.5:4738", insecure: true }, "/")).toEqual({
    relay: "ws://10.0.0.5:4738",
    insecure: true,
  });
  expect(resolveLocation({ relay: "https://relay.example.com/" }, "/")).toEqual({
    relay: "wss://relay.example.com",
  });
});

test("interrupting the first sync still shows the recovery code", async () => {
  const harbor = await openTestLibrary();
  await rememberTestNote(harbor, "not yet sent");
  const { url, token, hooks } = await startInterceptingProxy(await startTestRelay());
  const { child, done } = spawnCli(harbor.home, ["cloud", "enable", "--relay", url, "--token", token]);
  hooks.request = (frame) =>
    JSON.stringify(frame).includes("chunks") && child.kill("SIGINT") ? [] : undefined;
  expect(await done).toMatchObject({ code: 1, stdout: expect.stringContaining("hbr_") });
});

test("a sync that cannot send a segment does not succeed", async () => {
  const harbor = await openTestLibrary();
  await enableSync(harbor, await startTestRelay());
  await rememberTestNote(harbor, "sealed with a key that is then lost");
  for (const file of listFilesRecursively(harbor.home))
    if (file.endsWith(".key")) fs.writeFileSync(file, "torn");
  expect((await expectError((await openTestLibrary({ home: harbor.home })).sync())).message).toContain(
    "was not sent",
  );
});

test("a code from a later version fails with unsupported_format", async () => {
  const body = encodeFrame([2, "whatever it then holds"]);
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32LE(crc32(body));
  const code = `hbi_${Buffer.concat([checksum, body]).toString("base64url")}`;
  expect((await expectError((await openTestLibrary()).cloudJoin({ code }))).code).toBe("unsupported_format");
});
