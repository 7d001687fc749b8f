import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as backgroundProcess from "../../src/platform/background-process.ts";
import { Log } from "../../src/storage/log/index.ts";
import { BackgroundSync, pullWithTimeout } from "../../src/sync/engine/index.ts";
import { createTempDirectory } from "../support/directories.ts";
import { execCli, execCliJson, expectRows, openTestLibrary, spawnCli } from "../support/harbor.ts";
import { connectMcpClient } from "../support/mcp.ts";
import {
  createDevicePair,
  enableSync,
  listNoteTexts,
  rememberTestNote,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";

const waitUntil = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });
const isSyncing = ({ home }) => fs.existsSync(path.join(home, "sync.pid"));

test("a note syncs between two devices' MCP servers, and the watchers exit with the servers", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  const [first, second] = [await connectMcpClient(laptop.home), await connectMcpClient(desktop.home)];
  await first.call("remember", { topic: "live", note: "no command was run" });
  await waitUntil(async () =>
    expect((await second.call("recall", { query: "command" })).data).toHaveLength(1),
  );
  expect((await second.call("context")).meta.last_synced).toBe("just now");
  await Promise.all([first.client.close(), second.client.close()]);
  await waitUntil(() => expect([laptop, desktop].filter(isSyncing)).toEqual([]));
});

test("a server starts no second watcher while its first is running, regardless of the PID file", async () => {
  const harbor = await openTestLibrary();
  await enableSync(harbor, { dir: createTempDirectory() });
  const watcher = new EventEmitter();
  const started = vi.spyOn(backgroundProcess, "startJob").mockReturnValue(watcher);
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  new BackgroundSync(new Log(harbor.home)).startWatcher();
  vi.advanceTimersByTime(5000);
  expect(started).toHaveBeenCalledTimes(1);
  watcher.emit("close");
  vi.advanceTimersByTime(5000);
  expect(started).toHaveBeenCalledTimes(2);
});

test("a CLI write is sent in the background", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  await execCli(laptop.home, ["remember", "test", "sent unasked"]);
  await waitUntil(async () => {
    await syncDevices(desktop);
    expect(await listNoteTexts(desktop)).toEqual(["sent unasked"]);
    expect(isSyncing(laptop)).toBe(false);
  });
});

test("sync --watch reconnects after a relay restart, and exits 0 on SIGINT", async () => {
  const server = await startTestRelay();
  const { laptop, desktop } = await createDevicePair(server);
  const watcher = spawnCli(desktop.home, ["sync", "--watch"]);
  await waitUntil(() => expect(watcher.output.stdout).toMatch(/Up to date/));
  await server.close();
  await startTestRelay(server);
  await rememberTestNote(laptop, "after the restart");
  await syncDevices(laptop);
  await waitUntil(async () => expect(await listNoteTexts(desktop)).toEqual(["after the restart"]));
  watcher.child.kill("SIGINT");
  expect((await watcher.done).code).toBe(0);
});

test("local commands complete while the relay hangs, and status shows the unsent count", async () => {
  const server = await startTestRelay();
  const { laptop } = await createDevicePair(server);
  await server.close();
  const sockets = [];
  const unresponsiveServer = net
    .createServer((socket) => sockets.push(socket.on("error", () => {}).resume()))
    .listen(server.port, "127.0.0.1");
  await once(unresponsiveServer, "listening");
  onTestFinished(() => void unresponsiveServer.close());

  expect((await execCli(laptop.home, ["remember", "test", "offline"])).code).toBe(0);
  await waitUntil(() => expect(sockets).toHaveLength(1));
  expect((await execCli(laptop.home, ["context"])).stdout).toMatch(
    /Last synced: \d{4}-.*timed out.*\n# Project\n.*offline/,
  );
  // Load can only increase the duration, so one attempt within the limit verifies the timeout.
  await vi.waitFor(async () => {
    const startedAt = performance.now();
    await pullWithTimeout(laptop.home, true);
    expect(performance.now() - startedAt).toBeLessThan(500);
  }, 5000);
  // The commands have returned while the first connection is still pending.
  expect(sockets.map(({ destroyed }) => destroyed)).toEqual([false]);
  unresponsiveServer.close();
  sockets[0].destroy();
  await waitUntil(() => expect(isSyncing(laptop)).toBe(false));
  expect((await expectRows(laptop.status()))[0].sync).toMatchObject({
    unsent: 1,
    problem: expect.stringMatching(/relay/),
  });
  expect(await execCliJson(laptop.home, ["sync"])).toMatchObject({
    code: 1,
    errors: [{ code: "unreachable" }],
  });
});
