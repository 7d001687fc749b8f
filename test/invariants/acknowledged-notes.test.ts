/**
 * Oracle: an acknowledged note is current unless a later operation removed it. An operation is later
 * than a write if its device had received that write. The model knows only calls and their replies.
 */
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { memoryEvents } from "../../schemas/memory.ts";
import { expectRows, openTestLibrary } from "../support/harbor.ts";
import { getMemoryHash, listNoteTexts } from "../support/relay.ts";
import { copyEvents } from "../support/replicas.ts";

const TEXTS = ["alpha", "bravo", "charlie", "delta"];
const CLOCK_SKEWS_MS = [0, 300_000, -3_600_000];
const STEP_COUNT = 120;
const ACTION_WEIGHTS = { remember: 6, correct: 6, sync: 8, forget: 3, restore: 2, purge: 1, pin: 1, link: 1 };

const stepArbitrary = fc.record({
  action: fc.oneof(
    ...Object.entries(ACTION_WEIGHTS).map(([action, weight]) => ({ weight, arbitrary: fc.constant(action) })),
  ),
  deviceIndex: fc.nat(CLOCK_SKEWS_MS.length - 1),
  text: fc.constantFrom(...TEXTS),
  choice: fc.nat(1000),
});

/** Each operation is `{ kind, text, predecessors }`, where `kind` is "save", "restore" or "remove". */
function recordOperation(device, kind, text) {
  device.operations.add({ kind, text, predecessors: new Set(device.operations) });
}

function checkTexts(device, actualTexts, referencedTexts) {
  for (const text of TEXTS) {
    const operations = [...device.operations].filter((operation) => operation.text === text);
    const removals = operations.filter(({ kind }) => kind === "remove");
    const writes = operations.filter(({ kind }) => kind !== "remove");
    const survivors = writes.filter((write) => !removals.some(({ predecessors }) => predecessors.has(write)));
    // A restore and a concurrent removal are ordered by their stamps, so either result is valid.
    const isRequired = survivors.some(
      (write) => write.kind === "save" || removals.every((removal) => write.predecessors.has(removal)),
    );
    const count = actualTexts.filter((actual) => actual === text).length;
    if (isRequired) expect(count, `${text} is lost`).toBeGreaterThan(0);
    if (survivors.length === 0) expect(count, `${text} is not removed`).toBe(0);
    if (!referencedTexts.has(text)) expect(count, `${text} is duplicated`).toBeLessThan(2);
  }
}

async function syncDevice(source, target) {
  await copyEvents(source.harbor, target.harbor);
  target.operations = target.operations.union(source.operations);
}

async function runSimulation(seed) {
  let now = Date.UTC(2026, 0, 1);
  const devices = [];
  for (const skew of CLOCK_SKEWS_MS) {
    const harbor = await openTestLibrary({ now: () => now + skew });
    await expectRows(harbor.remember({ topic: "setup", note: "link target" }));
    devices.push({ harbor, operations: new Set(), forgottenNotes: [] });
  }
  /** Copies with their own pin or link are not merged. */
  const referencedTexts = new Set();
  const listNotes = (device) => expectRows(device.harbor.recall({ topic: "test", limit: 100 }));

  const actions = {
    async remember({ device, text }) {
      await expectRows(device.harbor.remember({ topic: "test", note: text }));
      recordOperation(device, "save", text);
    },
    async correct({ device, text, notes, target, choice }) {
      const oldNotes = notes.filter(({ note }) => choice % 3 === 0 || note === target.note);
      await expectRows(
        device.harbor.remember({ topic: "test", note: text, supersedes: oldNotes.map(({ id }) => id) }),
      );
      // A correction inherits links.
      if (oldNotes.some(({ refs }) => refs)) referencedTexts.add(text);
      for (const { note } of oldNotes) recordOperation(device, "remove", note);
      recordOperation(device, "save", text);
    },
    async forget({ device, notes, target }) {
      const ids = notes.filter(({ note }) => note === target.note).map(({ id }) => id);
      await expectRows(device.harbor.forget({ ids }));
      recordOperation(device, "remove", target.note);
      device.forgottenNotes.push(target);
    },
    async restore({ device }) {
      const note = device.forgottenNotes.pop();
      // Another device may have restored or purged it since.
      if (!note || (await device.harbor.restore({ ids: [note.id] })).errors.length > 0) return;
      const [restored] = await expectRows(device.harbor.recall({ id: note.id }));
      if (!restored.superseded_by) recordOperation(device, "restore", note.note);
    },
    async purge({ device, notes, target }) {
      const ids = notes.filter(({ note }) => note === target.note).map(({ id }) => id);
      const purgedIds = (await expectRows(device.harbor.purge({ ids, confirm: true }))).map(({ id }) => id);
      for (const { id, note } of notes) if (purgedIds.includes(id)) recordOperation(device, "remove", note);
    },
    async pin({ device, target }) {
      await expectRows(device.harbor[target.pinned ? "unpin" : "pin"]({ ids: [target.id] }));
      if (target.pinned) return;
      referencedTexts.add(target.note);
      if (seed % 2 === 0) await expectRows(device.harbor.unpin({ ids: [target.id] }));
    },
    async link({ device, target }) {
      const [{ id: to }] = await expectRows(device.harbor.recall({ topic: "setup" }));
      await expectRows(device.harbor.link({ from: target.id, to }));
      referencedTexts.add(target.note);
      if (seed % 2 === 0) await expectRows(device.harbor.unlink({ from: target.id, to }));
    },
    sync: ({ device, choice }) => syncDevice(devices.filter((other) => other !== device)[choice % 2], device),
  };

  for (const step of await fc.sample(stepArbitrary, { seed, numRuns: STEP_COUNT, unbiased: true })) {
    now += 1000;
    const device = devices[step.deviceIndex];
    const notes = (await listNotes(device)).sort((a, b) => a.note.localeCompare(b.note));
    const target = notes[step.choice % notes.length];
    const action = target || step.action === "sync" ? step.action : "remember";
    await actions[action]({ ...step, device, notes, target });
    checkTexts(device, await listNoteTexts(device.harbor), referencedTexts);
  }

  const [first, ...others] = devices;
  for (const other of others) await syncDevice(other, first);
  for (const other of others) await syncDevice(first, other);
  checkTexts(first, await listNoteTexts(first.harbor), referencedTexts);
  for (const other of others)
    expect(await getMemoryHash(other.harbor)).toBe(await getMemoryHash(first.harbor));
  return (await expectRows(first.harbor.query({ sql: "SELECT DISTINCT type FROM events" }))).map(
    ({ type }) => type,
  );
}

test("an acknowledged note is current on every device unless a later operation removed it", async () => {
  const eventTypes = new Set();
  for (let seed = 1; seed <= Number(process.env.SIMULATION_SEEDS ?? 3); seed++)
    for (const type of await runSimulation(seed)) eventTypes.add(type);
  expect(Object.keys(memoryEvents).filter((type) => !eventTypes.has(type))).toEqual([]);
});
