import fs from "node:fs";
import path from "node:path";
import * as Automerge from "@automerge/automerge";
import { expect, test } from "vitest";
import { syncFiles } from "../../src/core/sync-scope/index.ts";
import { encodeChange } from "../../src/storage/log/automerge.ts";
import { Log } from "../../src/storage/log/index.ts";
import { withRemote } from "../../src/sync/engine/index.ts";
import { deriveDocumentId } from "../../src/sync/engine/transfer.ts";
import { listFilesRecursively } from "../support/directories.ts";
import { expectError, expectRows } from "../support/harbor.ts";
import {
  createDevicePair,
  getMemoryHash,
  listNoteTexts,
  rememberTestNote,
  startInterceptingProxy,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";
import { createTestNoteDraft, flipBit, listFilesWithSuffix } from "../support/storage.ts";

const listLogFiles = ({ home }) => listFilesRecursively(path.join(home, "log"));

/** The desktop has the note "first". The note "second" is on the relay, not yet pulled. */
async function createFixture() {
  const proxy = await startInterceptingProxy(await startTestRelay());
  const { laptop, desktop } = await createDevicePair(proxy);
  await rememberTestNote(laptop, "first");
  await syncDevices(laptop, desktop);
  await rememberTestNote(laptop, "second");
  await syncDevices(laptop);
  const onFetch = (change) => {
    proxy.hooks.reply = (frame, request) =>
      void (request?.call === "fetch" && frame.reply.found && change(frame.reply.found));
  };
  return { between: proxy, laptop, desktop, onFetch };
}

/** Creates an Automerge change that depends on the device's current heads. */
function createChange({ home }, change) {
  const document = Automerge.load(
    Buffer.concat(listFilesWithSuffix(home, ".chunk").map((file) => fs.readFileSync(file))),
  );
  return Automerge.getLastLocalChange(Automerge.change(document, change));
}

const FORGERIES = {
  "a flipped bit": (chunk) => [
    Buffer.from(chunk.map((byte, index) => (index === chunk.length - 20 ? byte ^ 1 : byte))),
  ],
  "a cut chunk": (chunk) => [chunk.subarray(0, -10)],
  "an altered entry in a valid change": (chunk) => [
    encodeChange(Object.entries(Automerge.load(chunk)).map(([id, sealed]) => [id, sealed.toReversed()])),
  ],
  "an entry under another id": (chunk) => [
    encodeChange(Object.values(Automerge.load(chunk)).map((sealed) => ["evt_other", sealed])),
  ],
  "an Automerge deletion": (_chunk, device) => [
    createChange(device, (root) => delete root[Object.keys(root)[0]]),
  ],
  "an overwrite": (_chunk, device) => [
    createChange(device, (root) => Object.assign(root, { [Object.keys(root)[0]]: new Uint8Array(40) })),
  ],
  "a value that is no entry": () => [Automerge.save(Automerge.from({ list: [1, 2] }))],
  noise: () => [Buffer.from("not Automerge at all")],
};

test.each(Object.keys(FORGERIES))("%s changes nothing local, and is reported", async (name) => {
  const { between: proxy, laptop, desktop, onFetch } = await createFixture();
  const [before, hash] = [listLogFiles(desktop), await getMemoryHash(desktop)];
  onFetch((found) => Object.assign(found, { chunks: FORGERIES[name](found.chunks[0], desktop) }));
  expect((await expectError(desktop.sync())).code).toBe("damaged");
  expect(listLogFiles(desktop)).toEqual(before);
  expect(await getMemoryHash(desktop)).toBe(hash);

  proxy.hooks.reply = undefined;
  await syncDevices(desktop);
  expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));
});

test("rejects a deletion but stores the valid chunk in the same response", async () => {
  const { desktop, onFetch } = await createFixture();
  onFetch((found) => found.chunks.push(...FORGERIES["an Automerge deletion"](undefined, desktop)));
  await expectError(desktop.sync());
  expect(await listNoteTexts(desktop)).toEqual(["first", "second"]);
  await expectRows(desktop.verify());
});

test("replayed chunks add nothing", async () => {
  const { laptop, desktop, onFetch } = await createFixture();
  onFetch((found) =>
    found.chunks.push(...listFilesWithSuffix(laptop.home, ".chunk").map((file) => fs.readFileSync(file))),
  );
  expect(await expectRows(desktop.sync())).toEqual([{ sent: 0, received: 1 }]);
  expect(await expectRows(desktop.verify())).toEqual(await expectRows(laptop.verify()));
});

test("deletes nothing if the relay omits documents or marks them all as retired", async () => {
  const { between: proxy, desktop } = await createFixture();
  for (const docs of [() => [], (listed) => listed.map((doc) => ({ ...doc, retired: true }))]) {
    proxy.hooks.reply = (frame, request) =>
      void (request?.call === "list" && Object.assign(frame.reply, { docs: docs(frame.reply.docs ?? []) }));
    await desktop.sync();
    expect(await listNoteTexts(desktop)).toEqual(["first"]);
    await expectRows(desktop.verify());
  }
});

test("sync terminates if the relay always reports more chunks", async () => {
  const { desktop, onFetch } = await createFixture();
  onFetch((found) => Object.assign(found, { more: true }));
  expect((await expectError(desktop.sync())).code).toBe("damaged");
});

test("sync repairs a damaged chunk and a damaged key from the relay", async () => {
  const { laptop, desktop } = await createFixture();
  await syncDevices(desktop);
  for (const file of [
    listFilesWithSuffix(laptop.home, ".chunk")[0],
    ...listFilesWithSuffix(laptop.home, ".key"),
  ])
    flipBit(file);
  await expectError(laptop.verify());
  await syncDevices(laptop);
  expect(await getMemoryHash(laptop)).toBe(await getMemoryHash(desktop));
});

test("a local-only stream is neither uploaded nor accepted", async () => {
  const { laptop, desktop } = await createFixture();
  await expectRows(laptop.keysCreate({ name: "only-here" }));
  syncFiles.scope(laptop.home).write({ streams: ["memory", "device"], excluded_projects: [] });
  await syncDevices(laptop, desktop);

  const log = new Log(laptop.home);
  log.catalog.refresh();
  const replica = await log.createReplica();
  const segment = [...log.catalog.listSegments()].find(({ stream }) => stream === "device");
  await withRemote(syncFiles.account(laptop.home).read(), (remote, account) => {
    const key = replica.getSegmentKey(segment);
    const doc = deriveDocumentId(account, segment.id, key);
    const header = account.encrypt(doc, { format: 1, segment: segment.id, key });
    return remote.store({
      doc,
      header,
      chunks: [...replica.readDataFiles(segment).values()],
      purging: false,
    });
  });
  expect((await expectError(desktop.sync())).message).toContain(`${segment.id} was refused`);
  expect(await expectRows(desktop.keysList())).toEqual([]);
});

test("a segment in a later format fails with unsupported_format, and other segments still sync", async () => {
  const { laptop, desktop } = await createFixture();
  const doc = "0".repeat(32);
  await withRemote(syncFiles.account(laptop.home).read(), (remote, account) =>
    remote.store({
      doc,
      header: account.encrypt(doc, { format: 2 }),
      chunks: [new Uint8Array(1)],
      purging: false,
    }),
  );
  expect((await expectError(desktop.sync())).code).toBe("unsupported_format");
  expect(await listNoteTexts(desktop)).toEqual(["first", "second"]);
});

test("uploads only the included streams, with no plaintext note, topic, author or device name", async () => {
  const server = await startTestRelay();
  const proxy = await startInterceptingProxy(server);
  const { laptop, desktop } = await createDevicePair(proxy);
  const id = await rememberTestNote(laptop, "marked-text", {
    topic: "marked-topic",
    author: "marked-author",
    project: "marked-project",
  });
  await expectRows(laptop.share({ ids: [id] }));
  const log = new Log(laptop.home);
  for (const stream of ["worklog", "credentials", "device", "activity"])
    await log.append(stream, [log.createEvent({ ...createTestNoteDraft(stream), type: "other.happened" })]);
  await syncDevices(laptop, desktop);
  const stored = listFilesRecursively(server.storage.directory);
  const observedBytes = Buffer.concat([
    ...proxy.traffic,
    ...stored.map((file) => fs.readFileSync(file)),
    Buffer.from(stored.join()),
  ]).toString("latin1");
  expect(observedBytes).not.toMatch(/marked-|laptop|desktop|memory|mem_/);
  const listStreams = async () => (await expectRows(desktop.status()))[0].streams.map(({ stream }) => stream);
  expect(await listStreams()).toEqual(["memory"]);
  expect(stored.filter((file) => /\/[0-9a-f]{32}\.chunks$/.test(file))).toHaveLength(1);

  await expectRows(laptop.cloudInclude({ stream: "worklog" }));
  await syncDevices(laptop, desktop);
  expect(await listStreams()).toEqual(["memory", "worklog"]);
  expect((await expectError(laptop.cloudInclude({ stream: "device" }))).code).toBe("invalid_input");
});
