import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { syncFiles } from "../../src/core/sync-scope/index.ts";
import { decodeEntries, encodeChange } from "../../src/storage/log/automerge.ts";
import { Log } from "../../src/storage/log/index.ts";
import { withRemote } from "../../src/sync/engine/index.ts";
import { Reconciler } from "../../src/sync/protocol/index.ts";
import { MAX_RECONCILED_BYTES } from "../../sync-server/limits.ts";
import { expectRows } from "../support/harbor.ts";
import {
  createDevicePair,
  getMemoryHash,
  listNoteTexts,
  rememberTestNote,
  startInterceptingProxy,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";
import { listFilesWithSuffix } from "../support/storage.ts";

/** The laptop's pack contains two notes that the relay has, and one that it lacks. */
async function createOverlappingPack({ sentAsPack = true } = {}) {
  const proxy = await startInterceptingProxy(await startTestRelay());
  const { laptop, desktop } = await createDevicePair(proxy);
  await rememberTestNote(laptop, "one");
  await rememberTestNote(laptop, "two");
  if (sentAsPack) await packAll(laptop);
  await syncDevices(laptop, desktop);
  await rememberTestNote(laptop, "three");
  await packAll(laptop);
  const calls = [];
  proxy.hooks.request = ({ call }) => void calls.push(call);
  return { between: proxy, laptop, desktop, calls };
}

async function packAll({ home }) {
  const log = new Log(home, { segmentSize: { entries: 2, bytes: 1 << 20 } });
  await log.pack();
}

test("uploads only the new commits of a pack whose other commits were sent individually", async () => {
  const { between: proxy, laptop, desktop, calls } = await createOverlappingPack({ sentAsPack: false });
  expect(await expectRows(laptop.sync())).toEqual([{ sent: 1, received: 0 }]);
  expect(calls).toEqual(["login", "list", "signpost", "store"]);
  await rememberTestNote(laptop, "four");
  await syncDevices(laptop);
  await packAll(laptop);
  calls.length = 0;
  expect(await expectRows(laptop.sync())).toEqual([{ sent: 0, received: 0 }]);
  expect(calls).toEqual(["login", "list", "signpost"]);
  const fetched = [];
  proxy.hooks.reply = ({ reply }) => void fetched.push(...(reply?.found?.chunks ?? []));
  await syncDevices(desktop);
  expect(fetched.map((chunk) => decodeEntries([chunk]).length)).toEqual([1, 1]);
  expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));
});

test("ignores a partially written pack of another device's segment", async () => {
  const { laptop, desktop, calls } = await createOverlappingPack({ sentAsPack: false });
  await syncDevices(laptop, desktop);
  const chunks = listFilesWithSuffix(desktop.home, ".chunk").map((file) => [file, fs.readFileSync(file)]);
  await packAll(desktop);
  for (const [file, content] of chunks) fs.writeFileSync(file, content);
  calls.length = 0;
  await syncDevices(desktop);
  expect(calls).toEqual(["login", "list", "signpost"]);
});

test("the sync state discards the commit digests of a segment that will not be packed again", async () => {
  const { laptop } = await createOverlappingPack({ sentAsPack: false });
  const getCommitCounts = async () => {
    await syncDevices(laptop);
    return Object.values(syncFiles.state(laptop.home).read().tracks).map(({ commits }) => commits?.length);
  };
  expect(await getCommitCounts()).toEqual([3]);
  (await new Log(laptop.home).createReplica()).closeSegments();
  expect(await getCommitCounts()).toEqual([undefined]);
});

test("a pack that overlaps the relay's copy is reconciled, with no fetch or store", async () => {
  const { laptop, desktop, calls } = await createOverlappingPack();
  expect(await expectRows(laptop.sync())).toEqual([{ sent: 1, received: 0 }]);
  expect([...new Set(calls)]).toEqual(["login", "list", "signpost", "reconcile", "settle"]);
  expect(await expectRows(desktop.sync())).toEqual([{ sent: 0, received: 1 }]);
  expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));
  calls.length = 0;
  await syncDevices(laptop);
  expect(calls).toEqual(["login", "list", "signpost"]);
  await rememberTestNote(laptop, "four");
  await packAll(laptop);
  await syncDevices(laptop);
  expect(calls).not.toContain("reconcile");
});

test("when the relay cannot reconcile, whole files are compared", async () => {
  const { between: proxy, laptop, desktop, calls } = await createOverlappingPack();
  proxy.hooks.reply = ({ id }, request) =>
    request?.call === "reconcile" ? [{ id, refused: "failed" }] : undefined;
  expect(await expectRows(laptop.sync())).toEqual([{ sent: 1, received: 0 }]);
  expect(calls).toContain("store");
  await syncDevices(desktop);
  expect(await listNoteTexts(desktop)).toEqual(["one", "three", "two"]);
});

test.each([
  { sessions: 1, bytes: 1000 },
  { sessions: 1000, bytes: 1 },
])(
  "starts no thread beyond the capacity, and immediately replaces an exhausted thread (%o)",
  async (capacity) => {
    const reconciler = new Reconciler({ threads: 1, ...capacity });
    onTestFinished(() => reconciler.close());
    const files = [encodeChange([["entry", new Uint8Array(1)]])];
    const first = await reconciler.begin(files);
    expect(await reconciler.begin(files)).toBeUndefined();
    await first.finish();
    expect(await reconciler.begin(files)).toBeDefined();
  },
);

test("the relay does not load a document that is too large to reconcile", async () => {
  const { laptop } = await createDevicePair(await startTestRelay());
  const doc = "0".repeat(32);
  const chunks = [encodeChange([["entry", new Uint8Array(1)]])];
  await withRemote(syncFiles.account(laptop.home).read(), async (remote) => {
    await remote.store({ doc, header: new Uint8Array(1), chunks, purging: false });
    await remote.reconcile(doc, chunks);
    const large = encodeChange([["large", randomBytes(MAX_RECONCILED_BYTES)]]);
    await remote.store({ doc, header: new Uint8Array(1), chunks: [large], purging: false });
    await expect(remote.reconcile(doc, chunks)).rejects.toMatchObject({ reason: "failed" });
  });
});
