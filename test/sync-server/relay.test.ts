import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import WebSocket from "ws";
import { MAX_FRAME_BYTES } from "../../schemas/relay.ts";
import { syncFiles } from "../../src/core/sync-scope/index.ts";
import { withRemote } from "../../src/sync/engine/index.ts";
import { encodeFrame } from "../../src/sync/protocol/index.ts";
import { connectRemote } from "../../src/sync/remote/index.ts";
import { openStore, removeAccount } from "../../sync-server/index.ts";
import { removeExpiredBlobs } from "../../sync-server/shared-blobs.ts";
import {
  createTempDirectory,
  createTempHome,
  listFilesRecursively,
  writeJsonLinesFile,
} from "../support/directories.ts";
import { execCliJson, expectError, expectRows, openTestLibrary, spawnCli } from "../support/harbor.ts";
import { readRecoverableText } from "../support/plaintext.ts";
import { postgresDirectory, runSql, usePostgres } from "../support/postgres.ts";
import { isMissing } from "../support/programs.ts";
import {
  createDevicePair,
  createInviteCode,
  enableSync,
  getMemoryHash,
  joinAccount,
  listNoteTexts,
  rememberTestNote,
  spawnRelay,
  startInterceptingProxy,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";
import { listFilesWithSuffix } from "../support/storage.ts";

const withDeviceRemote = ({ home }, callback) => withRemote(syncFiles.account(home).read(), callback);
const buildStorageFlags = ({ directory, databaseUrl }) =>
  directory ? ["--data", directory] : ["--database-url", databaseUrl];
const fetchRoute = ({ url }, route) => fetch(url.replace("ws", "http") + route);

async function readStoredBytes({ directory, databaseUrl }) {
  if (directory) return Buffer.concat(listFilesRecursively(directory).map((file) => fs.readFileSync(file)));
  return Buffer.concat(
    (await runSql(databaseUrl, "SELECT bytes FROM harbor_chunks")).rows.map(({ bytes }) => bytes),
  );
}

function defineRelayTests(createStorage) {
  const started = async (options = {}) => startTestRelay({ storage: await createStorage(), ...options });

  test("loses no acknowledged data when killed during a push", async () => {
    const storage = await createStorage();
    const first = await spawnRelay(storage);
    const proxy = await startInterceptingProxy(first);
    const { laptop, desktop } = await createDevicePair(proxy);
    const notes = Array.from({ length: 3500 }, (_, index) => ({ topic: "bulk", note: `note ${index}` }));
    await expectRows(laptop.import({ path: writeJsonLinesFile(notes) }));
    let storeCallCount = 0;
    proxy.hooks.request = ({ call }) =>
      void (call === "store" && ++storeCallCount === 3 && setImmediate(() => first.child.kill("SIGKILL")));
    expect((await expectError(laptop.sync())).code).toBe("unreachable");
    await first.done;
    await spawnRelay(storage, first.port);
    await syncDevices(desktop);
    expect((await listNoteTexts(desktop)).length).toBeGreaterThanOrEqual(2000);
    await syncDevices(laptop, desktop);
    expect(await listNoteTexts(desktop)).toHaveLength(3500);
    expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));
  });

  test("devices restore a wiped relay after they enroll again", async () => {
    const old = await started();
    const { laptop, desktop, recovery } = await createDevicePair(old);
    const lost = await joinAccount(laptop);
    await rememberTestNote(lost, "from a lost device");
    await rememberTestNote(desktop, "from the desktop");
    await syncDevices(lost, desktop);
    await old.close();
    const wiped = await started({ port: old.port });
    expect((await expectError(laptop.sync())).hint).toMatch(/cloud enable/);
    await enableSync(laptop, wiped);
    await joinAccount(laptop, {}, desktop);
    const fresh = await openTestLibrary();
    await expectRows(fresh.cloudRecover({ code: recovery }));
    expect(await listNoteTexts(fresh)).toEqual(["from a lost device", "from the desktop"]);
  });

  test("a purge erases the note from relay storage, and an offline device cannot restore it", async () => {
    const server = await started();
    const { laptop, desktop } = await createDevicePair(server);
    const id = await rememberTestNote(laptop, "the-purged-text");
    const ciphertext = fs.readFileSync(listFilesWithSuffix(laptop.home, ".chunk")[0]).subarray(-60);
    await rememberTestNote(laptop, "kept");
    await syncDevices(laptop, desktop);
    expect((await readStoredBytes(server.storage)).includes(ciphertext)).toBe(true);
    await expectRows(laptop.purge({ ids: [id] }));
    await syncDevices(laptop);
    expect((await readStoredBytes(server.storage)).includes(ciphertext)).toBe(false);
    await expectRows(desktop.forget({ ids: [id] }));
    await expectRows(desktop.restore({ ids: [id] }));
    await syncDevices(desktop, laptop);
    for (const device of [laptop, desktop, await joinAccount(laptop)]) {
      expect(await listNoteTexts(device)).toEqual(["kept"]);
      expect(readRecoverableText(device.home)).not.toContain("the-purged-text");
    }
  });

  test("a revoked device receives no new data, even on an open socket, and its invites are invalidated", async () => {
    const { laptop, desktop } = await createDevicePair(await started());
    const code = await createInviteCode(desktop);
    await withDeviceRemote(desktop, async (remote) => {
      await expectRows(laptop.cloudRevoke({ device: "desktop" }));
      await expect(remote.list()).rejects.toThrow(/revoked/);
    });
    await rememberTestNote(laptop, "new");
    await syncDevices(laptop);
    expect((await expectError(desktop.sync())).message).toBe("This device was revoked");
    expect(await listNoteTexts(desktop)).toEqual([]);
    expect((await expectError((await openTestLibrary()).cloudJoin({ code }))).message).toMatch(/withdrawn/);
  });

  test("one account can neither read nor write another's documents", async () => {
    const server = await started();
    const [ours, theirs] = [await createDevicePair(server), await createDevicePair(server)];
    await rememberTestNote(ours.laptop, "ours");
    await syncDevices(ours.laptop);
    const listed = await withDeviceRemote(ours.laptop, (remote) => remote.list());
    const [{ doc, head }] = listed;
    await withDeviceRemote(theirs.laptop, async (remote) => {
      expect(await remote.fetch(doc)).toBeUndefined();
      await remote.retire(doc, head);
      await remote.store({ doc, header: Buffer.from("x"), chunks: [Buffer.from("y")], purging: false });
    });
    const [{ account }] = await expectRows(ours.laptop.whoami());
    const authClient = await connectRemote({ relay: server.url });
    const { seed } = syncFiles.account(theirs.laptop.home).read();
    await expect(authClient.logIn(account, seed)).rejects.toThrow(/does not know this device/);
    await expect(
      authClient.signUp({ account, seed, name: new Uint8Array() }, "0".repeat(64), server.token),
    ).rejects.toThrow(/account already exists/);
    expect(await withDeviceRemote(ours.laptop, (remote) => remote.list())).toEqual(listed);
  });

  test("an exceeded quota is reported without data loss, and a purge frees space", async () => {
    const { laptop, desktop } = await createDevicePair(await started({ limits: { quotaBytes: 50_000 } }));
    const saveLargeNote = () => rememberTestNote(laptop, randomBytes(15_000).toString("hex"));
    const first = await saveLargeNote();
    await syncDevices(laptop);
    await saveLargeNote();
    expect((await expectError(laptop.sync())).code).toBe("quota");
    expect(await listNoteTexts(laptop)).toHaveLength(2);
    await expectRows(laptop.purge({ ids: [first] }));
    await syncDevices(laptop, desktop);
    expect(await listNoteTexts(desktop)).toHaveLength(1);
  });

  test("cleanup opens only the accounts with expired blobs, also after a restart", async () => {
    const first = await started();
    const [sharer, other] = [await openTestLibrary(), await openTestLibrary()];
    const { account } = await enableSync(sharer, first);
    await enableSync(other, first);
    await expectRows(sharer.share({ ids: [await rememberTestNote(sharer, "shared")], ttl: "1h" }));
    await first.close();
    const store = await openStore(first.storage);
    onTestFinished(() => store.close());
    const withAccountSpy = vi.spyOn(store, "withAccount");
    const listCleanedAccounts = async (hours) => {
      withAccountSpy.mockClear();
      await removeExpiredBlobs(store, Date.now() + hours * 3_600_000);
      return withAccountSpy.mock.calls.map(([accountId]) => accountId);
    };
    const before = (await readStoredBytes(first.storage)).length;
    expect(await listCleanedAccounts(0)).toEqual([]);
    expect(await listCleanedAccounts(2)).toEqual([account]);
    expect((await readStoredBytes(first.storage)).length).toBeLessThan(before);
    expect(await listCleanedAccounts(3)).toEqual([]);
    expect(await listCleanedAccounts(200)).toEqual([account]);
    expect(await listCleanedAccounts(400)).toEqual([]);
  });

  test("an alias resolves to the first account that registered it, until that account is removed", async () => {
    const { store } = await started();
    const [first, second, name] = ["1", "2", "f"].map((digit) => digit.repeat(32));
    for (const account of [first, second])
      await store.withAccount(account, async (accountStore) => {
        await accountStore.saveRecord({
          created_at: 0,
          recovery: "",
          devices: {},
          drops: {},
          signpost: name,
        });
        await accountStore.registerAlias(name);
      });
    const resolveAlias = () => store.withAccount(second, (accountStore) => accountStore.resolveAlias(name));
    await removeAccount(store, second);
    expect(await resolveAlias()).toBe(first);
    await removeAccount(store, first);
    expect(await resolveAlias()).toBeUndefined();
  });

  test("rejects a newer storage format", async () => {
    const { storage, close } = await started();
    await close();
    if (storage.directory) fs.writeFileSync(`${storage.directory}/format`, "2");
    else await runSql(storage.databaseUrl, "UPDATE harbor_settings SET value = '2' WHERE name = 'format'");
    await expect(openStore(storage)).rejects.toMatchObject({ code: "unsupported_format" });
  });

  test("lists and removes accounts while the relay runs, and then shuts down cleanly", async () => {
    const storage = await createStorage();
    const running = await spawnRelay(storage);
    const { laptop } = await createDevicePair(running);
    const runAdminCommand = (...args) =>
      execCliJson(createTempHome(), ["relay", ...args, ...buildStorageFlags(storage)]);
    const { data } = await runAdminCommand("accounts");
    expect(data).toMatchObject([{ account: (await expectRows(laptop.whoami()))[0].account, devices: 2 }]);
    expect((await runAdminCommand("remove", data[0].account)).code).toBe(0);
    expect((await expectError(laptop.sync())).message).toMatch(/was removed/);
    expect((await fetchRoute(running, "/healthz")).status).toBe(200);
    expect(await (await fetchRoute(running, "/metrics")).text()).toMatch(
      /harbor_relay_request_seconds_count\{call="signup",outcome="ok"\} 1/,
    );
    running.child.kill("SIGTERM");
    expect(await running.done).toMatchObject({ code: 0, stderr: "" });
  });
}

describe("on files", () => {
  defineRelayTests(() => ({ directory: createTempDirectory() }));

  test("rejects a second process on the same directory or port, and a connection over the limit", async () => {
    const storage = { directory: createTempDirectory() };
    const { port, url } = await spawnRelay(storage, 0, ["--connections", "1"]);
    await once(
      new WebSocket(url).on("error", () => {}),
      "message",
    );
    await expect(once(new WebSocket(url), "message")).rejects.toThrow();
    const getStartupError = async (addr, directory) =>
      (await execCliJson(createTempHome(), ["relay", "--addr", addr, "--data", directory])).errors[0].message;
    expect(await getStartupError("0", storage.directory)).toMatch(/another relay is serving/);
    expect(await getStartupError(`127.0.0.1:${port}`, createTempDirectory())).toMatch(/is already in use/);
  });

  test("listing accounts reports a missing directory and does not create it", async () => {
    const directory = `${createTempDirectory()}/mistyped`;
    const { errors } = await execCliJson(createTempHome(), ["relay", "accounts", "--data", directory]);
    expect(errors).toMatchObject([{ code: "not_found" }]);
    expect(fs.existsSync(directory)).toBe(false);
  });

  test("a malformed or oversized frame closes that socket only", async () => {
    const server = await startTestRelay();
    const { laptop } = await createDevicePair(server);
    const frames = [
      "text",
      Buffer.from([0xc1]),
      encodeFrame({ id: 1, call: "constructor" }),
      encodeFrame({ id: 1, call: "list", with: {} }),
      Buffer.alloc(MAX_FRAME_BYTES + 1),
    ];
    await withDeviceRemote(laptop, async (remote) => {
      for (const frame of frames) {
        const socket = new WebSocket(server.url).on("error", () => {});
        await once(socket, "message");
        socket.send(frame);
        await new Promise((resolve) => socket.on("close", resolve));
        expect(await remote.list()).toEqual([]);
      }
    });
  });

  test("client and relay tolerate unknown calls, fields, rejection reasons and notifications", async () => {
    const proxy = await startInterceptingProxy(await startTestRelay());
    const laptop = await openTestLibrary();
    await enableSync(laptop, proxy);
    await withDeviceRemote(laptop, async (remote) => {
      proxy.hooks.request = (frame) => [{ ...frame, call: "later" }];
      await expect(remote.list()).rejects.toMatchObject({ reason: "unknown_call" });
      proxy.hooks.request = (frame) => [{ ...frame, with: { ...frame.with, later: 1 } }];
      proxy.hooks.reply = ({ id }) => [{ id, refused: "later" }];
      await expect(remote.list()).rejects.toMatchObject({ reason: "failed" });
      proxy.hooks.reply = (frame) => [{ later: 1 }, { ...frame, reply: { ...frame.reply, later: 1 } }];
      expect(await remote.list()).toEqual([]);
    });
  });

  test("requests above the rate limit are delayed and succeed", async () => {
    const server = await startTestRelay({ limits: { requestsPerSecond: 20 } });
    const laptop = await openTestLibrary();
    await enableSync(laptop, server);
    await withDeviceRemote(laptop, async (remote) => {
      const isRateLimited = async () =>
        /harbor_relay_paced_total [1-9]/.test(await (await fetchRoute(server, "/metrics")).text());
      expect(await isRateLimited()).toBe(false);
      for (let batch = 0; batch < 50 && !(await isRateLimited()); batch++)
        for (let count = 0; count < 10; count++) await remote.list();
      expect(await isRateLimited()).toBe(true);
    });
  });

  test("devices upload the missing data after the relay is restored from an old backup", async () => {
    const server = await startTestRelay();
    const { laptop, desktop } = await createDevicePair(server);
    await rememberTestNote(laptop, "old");
    await syncDevices(laptop);
    const backup = { directory: createTempDirectory() };
    fs.cpSync(server.storage.directory, backup.directory, { recursive: true });
    await rememberTestNote(laptop, "newer");
    await syncDevices(laptop);
    await server.close();
    await startTestRelay({ storage: backup, port: server.port });
    await syncDevices(laptop, desktop);
    expect(await listNoteTexts(desktop)).toEqual(["newer", "old"]);
  });
});

describe.skipIf(isMissing("PostgreSQL", postgresDirectory))("on PostgreSQL", () => {
  const createDatabase = usePostgres();
  defineRelayTests(async () => ({ databaseUrl: await createDatabase() }));

  test("two processes serve one account and tell each other of changes", async () => {
    const storage = { databaseUrl: await createDatabase() };
    const [first, second] = await Promise.all([spawnRelay(storage), spawnRelay(storage)]);
    expect(second.token).toBe(first.token);
    const laptop = await openTestLibrary();
    await enableSync(laptop, first);
    const desktop = await joinAccount(laptop, { relay: second.url });
    const watching = spawnCli(desktop.home, ["sync", "--watch"]);
    await vi.waitFor(() => expect(watching.output.stdout).toMatch(/Up to date/), 20_000);
    await rememberTestNote(laptop, "across processes");
    await syncDevices(laptop);
    // Well below the watcher's 30-second polling interval.
    await vi.waitFor(async () => expect(await listNoteTexts(desktop)).toEqual(["across processes"]), 15_000);
  });
});
