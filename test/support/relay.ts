import { once } from "node:events";
import { expect, onTestFinished, vi } from "vitest";
import WebSocket, { WebSocketServer } from "ws";
import * as z from "zod";
import { decodeFrame, encodeFrame } from "../../src/sync/protocol/index.ts";
import { openStore, startRelay } from "../../sync-server/index.ts";
import { createTempDirectory, createTempHome } from "./directories.ts";
import { expectRows, openTestLibrary, spawnCli } from "./harbor.ts";

/** Starts a relay in this process. */
export async function startTestRelay({
  storage = { directory: createTempDirectory() },
  port = 0,
  limits = {},
} = {}) {
  const store = await openStore(storage);
  const server = await startRelay({
    store,
    host: "127.0.0.1",
    port,
    limits: { requestsPerSecond: 100_000, ...limits },
  });
  let closing;
  const close = () => {
    closing ??= server.close().then(() => store.close());
    return closing;
  };
  onTestFinished(close);
  return {
    url: server.url,
    token: server.signupToken,
    port: Number(new URL(server.url).port),
    storage,
    store,
    close,
  };
}

/** Spawns `harbor relay` as a child process. */
export async function spawnRelay(storage, port = 0, extraArgs = []) {
  const storageArgs = storage.directory
    ? ["--data", storage.directory]
    : ["--database-url", storage.databaseUrl];
  const spawned = spawnCli(createTempHome(), [
    "relay",
    "--json",
    "--addr",
    `127.0.0.1:${port}`,
    ...storageArgs,
    ...extraArgs,
  ]);
  await vi.waitFor(() => expect(spawned.output.stdout).toContain("\n"), { timeout: 30_000, interval: 10 });
  const [{ url, signup_token }] = JSON.parse(spawned.output.stdout).data;
  return { ...spawned, url, token: signup_token, port: Number(new URL(url).port) };
}

export async function enableSync(harbor, { url, token, dir }, overrides = {}) {
  const [row] = await expectRows(
    harbor.cloudEnable({ ...(dir ? { dir } : { relay: url, token }), ...overrides }),
  );
  return row;
}

export const createInviteCode = async (harbor, input = {}) =>
  (await expectRows(harbor.cloudInvite(input)))[0].code;

export async function joinAccount(inviter, overrides = {}, harbor = undefined) {
  const device = harbor ?? (await openTestLibrary());
  await expectRows(device.cloudJoin({ code: await createInviteCode(inviter), ...overrides }));
  return device;
}

/** Creates an account on `remote` with two devices. */
export async function createDevicePair(remote) {
  const laptop = await openTestLibrary();
  const { recovery_code: recovery } = await enableSync(laptop, remote, { name: "laptop" });
  return { laptop, desktop: await joinAccount(laptop, { name: "desktop" }), recovery };
}

export const rememberTestNote = async (harbor, text, overrides = {}) =>
  (await expectRows(harbor.remember({ topic: "test", note: text, ...overrides })))[0].id;

export const listNoteTexts = async (harbor) =>
  (await expectRows(harbor.recall({ limit: 100_000, budget: 10_000_000 }))).map((row) => row.note).sort();

export async function syncDevices(...devices) {
  for (const device of devices) await expectRows(device.sync());
}

export const getMemoryHash = async (harbor) =>
  (await expectRows(harbor.verify())).find(({ stream }) => stream === "memory")?.hash;

const decodeAnyFrame = (data) => decodeFrame(z.any(), data);

/**
 * Starts a WebSocket proxy between devices and the relay `target`. `hooks.request(frame, link)` and
 * `hooks.reply(frame, request)` may mutate a frame, or return an array of frames to forward instead.
 */
export async function startInterceptingProxy(target) {
  const hooks = {};
  const traffic = [];
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  server.on("connection", (device) => {
    const upstream = new WebSocket(target.url);
    const disconnect = () => [device, upstream].map((socket) => socket.terminate());
    const requests = new Map();
    const forwardFrame = (destination, data, hook) => {
      traffic.push(data);
      const frame = decodeAnyFrame(data);
      for (const outgoingFrame of hook(frame) ?? [frame])
        if (destination.readyState === destination.OPEN) destination.send(encodeFrame(outgoingFrame));
    };
    for (const socket of [device, upstream]) socket.on("error", disconnect).on("close", disconnect);
    device.on("message", (data) =>
      forwardFrame(upstream, data, (frame) => {
        requests.set(frame.id, frame);
        return hooks.request?.(frame, { cut: disconnect });
      }),
    );
    upstream.on("message", (data) =>
      forwardFrame(device, data, (frame) =>
        hooks.reply?.(frame, requests.get(frame.id), { cut: disconnect }),
      ),
    );
  });
  await once(server, "listening");
  onTestFinished(() => {
    for (const client of server.clients) client.terminate();
    server.close();
  });
  return { url: `ws://127.0.0.1:${server.address().port}`, token: target.token, hooks, traffic };
}
