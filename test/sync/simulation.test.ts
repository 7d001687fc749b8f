import os from "node:os";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { createInvite, enableSync, joinAccount } from "../../src/admin/cloud/index.ts";
import { Runtime } from "../../src/app/runtime.ts";
import { verifyHome } from "../../src/memory/history/index.ts";
import {
  forgetNotes,
  pinNotes,
  purgeEntities,
  recallNotes,
  rememberNote,
} from "../../src/memory/notes/index.ts";
import { runSync } from "../../src/sync/engine/index.ts";
import { createTempDirectory, createTempHome } from "../support/directories.ts";
import { expectRows } from "../support/harbor.ts";
import { readRecoverableText } from "../support/plaintext.ts";
import { startInterceptingProxy, startTestRelay } from "../support/relay.ts";
import { createSegmentOptions } from "../support/storage.ts";

const SKEWS_MS = [0, 40_000, -3_600_000, 86_400_000, -90 * 86_400_000];
const WEIGHTS = {
  remember: 10,
  sync: 7,
  cutSync: 3,
  repeatedSync: 2,
  forget: 1,
  purge: 1,
  pin: 1,
  pack: 2,
  restart: 1,
  partition: 1,
  restartRelay: 1,
};

const step = fc.record({
  action: fc.oneof(
    ...Object.entries(WEIGHTS).map(([action, weight]) => ({ weight, arbitrary: fc.constant(action) })),
  ),
  device: fc.nat(SKEWS_MS.length - 1),
  pick: fc.nat(1000),
});

function createDevice(skew) {
  const options = {
    home: createTempHome(),
    upkeep: false,
    now: () => Date.now() + skew,
    ...createSegmentOptions(6),
  };
  const device = {
    home: options.home,
    runtime: new Runtime(options),
    isCutOff: false,
    call: (operation, input = {}) => device.runtime.call(operation, input, { workingDirectory: os.tmpdir() }),
    notes: () => expectRows(device.call(recallNotes, { limit: 1000, budget: 1_000_000 })),
    async restart() {
      await device.runtime.close();
      device.runtime = new Runtime(options);
    },
  };
  onTestFinished(() => device.runtime.close());
  return device;
}

async function runSimulation(seed, transport) {
  const target = await startTestRelay();
  const proxy = await startInterceptingProxy(target);
  let running = target;
  const devices = SKEWS_MS.map(createDevice);
  await expectRows(
    devices[0].call(
      enableSync,
      transport === "relay" ? { relay: proxy.url, token: proxy.token } : { dir: createTempDirectory() },
    ),
  );
  for (const device of devices.slice(1))
    await expectRows(
      device.call(joinAccount, { code: (await expectRows(devices[0].call(createInvite)))[0].code }),
    );

  const acknowledged = new Map();
  const removedIds = { forget: new Set(), purge: new Set() };
  const createNoteAction = (name, operation) => async (device, randomValue) => {
    const notes = await device.notes();
    if (notes.length === 0) return;
    const { id } = notes[randomValue % notes.length];
    await expectRows(device.call(operation, { ids: [id] }));
    removedIds[name]?.add(id);
  };
  async function syncWithHooks(device, hooks) {
    Object.assign(proxy.hooks, hooks);
    const envelope = device.isCutOff ? { data: [], errors: [] } : await device.call(runSync);
    Object.assign(proxy.hooks, { request: undefined, reply: undefined });
    return envelope;
  }
  const actions = {
    async remember(device) {
      const text = `finding-${acknowledged.size}-end`;
      acknowledged.set(
        (await expectRows(device.call(rememberNote, { topic: "test", note: text })))[0].id,
        text,
      );
    },
    sync: (device) => expectRows(syncWithHooks(device, {})),
    // Disconnects after the relay has processed the request, so the device receives no acknowledgement.
    cutSync: (device, randomValue) =>
      syncWithHooks(device, {
        reply: ({ id }, _request, { cut }) => (id === 2 + (randomValue % 8) ? cut() && [] : undefined),
      }),
    repeatedSync: (device) =>
      expectRows(
        syncWithHooks(device, {
          request: (frame) => (frame.call === "store" ? [frame, frame] : undefined),
          reply: (frame) => (frame.id ? [frame, frame] : undefined),
        }),
      ),
    forget: createNoteAction("forget", forgetNotes),
    purge: createNoteAction("purge", purgeEntities),
    pin: createNoteAction("pin", pinNotes),
    pack: (device) => device.runtime.resources.log.pack(),
    restart: (device) => device.restart(),
    partition: (device) => Object.assign(device, { isCutOff: !device.isCutOff }),
    async restartRelay() {
      await running.close();
      running = await startTestRelay(target);
    },
  };
  for (const { action, device, pick: randomValue } of await fc.sample(step, {
    seed,
    numRuns: 150,
    unbiased: true,
  }))
    await actions[action](devices[device], randomValue);

  for (let transferredCount = 1, round = 0; transferredCount > 0; round++) {
    expect(round).toBeLessThan(6);
    transferredCount = 0;
    for (const device of devices)
      for (const { sent, received } of await expectRows(device.call(runSync)))
        transferredCount += sent + received;
  }
  const expected = [...acknowledged.keys()]
    .filter((id) => !removedIds.forget.has(id) && !removedIds.purge.has(id))
    .sort();
  const audit = await expectRows(devices[0].call(verifyHome));
  for (const device of devices) {
    expect((await device.notes()).map(({ id }) => id).sort()).toEqual(expected);
    expect((await expectRows(device.call(verifyHome))).map(({ hash }) => hash)).toEqual(
      audit.map(({ hash }) => hash),
    );
    const readable = readRecoverableText(device.home);
    expect([...removedIds.purge].filter((id) => readable.includes(acknowledged.get(id)))).toEqual([]);
  }
}

const seeds = Array.from({ length: Number(process.env.SIMULATION_SEEDS ?? 2) }, (_, seed) => seed + 1);

test.each(seeds)("five devices converge through a relay (seed %i)", (seed) => runSimulation(seed, "relay"));
test.each(seeds.slice(0, Math.ceil(seeds.length / 3)))(
  "five devices converge through a directory (seed %i)",
  (seed) => runSimulation(seed, "folder"),
);
