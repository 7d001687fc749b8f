import { describe, expect, test } from "vitest";
import {
  expectError,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";
import {
  createHistoryEvent,
  createRememberedEvent,
  openLibraryWithHistory,
} from "../../support/histories.ts";
import { listNoteTexts, rememberTestNote as saveNote } from "../../support/relay.ts";
import { exchangeEvents } from "../../support/replicas.ts";

const FIVE_MINUTES_MS = 300_000;
const openWithFastClock = () => openTestLibrary({ now: () => Date.now() + FIVE_MINUTES_MS });

async function getConflicts(harbor) {
  return Object.fromEntries((await expectRows(harbor.recall())).map((row) => [row.id, row.conflicts_with]));
}

describe("correction cycles", () => {
  test("two devices that each resolve a conflict with their own text keep both, in conflict", async () => {
    const [laptop, desktop] = [await openTestLibrary(), await openTestLibrary()];
    const original = await saveNote(laptop, "port is 1");
    await exchangeEvents(laptop, desktop);
    const supersedes = [
      await saveNote(laptop, "port is 2", { supersedes: [original] }),
      await saveNote(desktop, "port is 3", { supersedes: [original] }),
    ];
    await exchangeEvents(laptop, desktop);
    const first = await saveNote(laptop, "port is 2", { supersedes });
    const second = await saveNote(desktop, "port is 3", { supersedes });
    await exchangeEvents(laptop, desktop);
    for (const device of [laptop, desktop])
      expect(await getConflicts(device)).toEqual({ [first]: [second], [second]: [first] });
  });

  test.each([[["mem_x", "mem_y"]], [["mem_y"]]])(
    "a stored cycle is a conflict, which superseding %j resolves",
    async (supersedes) => {
      const harbor = await openLibraryWithHistory([
        createRememberedEvent("x", 0, "port is 2"),
        createRememberedEvent("y", 0, "port is 3"),
        createHistoryEvent("evt_1", 1, "note.superseded", { id: "mem_x", by: "mem_y" }),
        createHistoryEvent("evt_2", 1, "note.superseded", { id: "mem_y", by: "mem_x" }),
      ]);
      expect(await getConflicts(harbor)).toEqual({ mem_x: ["mem_y"], mem_y: ["mem_x"] });
      expect(JSON.stringify(await harbor.doctor())).toContain("--supersedes mem_x,mem_y");
      const id = await saveNote(harbor, "port is 2", { topic: "t", supersedes });
      expect(await getConflicts(harbor)).toEqual({ [id]: undefined });
    },
  );
});

describe("duplicates", () => {
  test("a repeat survives a concurrent forget, even from a fast clock", async () => {
    const [laptop, desktop] = [await openWithFastClock(), await openTestLibrary()];
    const id = await saveNote(laptop, "use UTC");
    await exchangeEvents(laptop, desktop);
    await expectRows(laptop.forget({ ids: [id] }));
    for (let count = 0; count < 2; count++) expect(await saveNote(desktop, "use UTC")).toBe(id);
    await exchangeEvents(laptop, desktop);
    for (const device of [laptop, desktop]) expect(await listNoteTexts(device)).toEqual(["use UTC"]);
  });

  test.each(["port is 1", "port is 2"])(
    "a repeat conflicts with a concurrent correction, until %j supersedes both",
    async (text) => {
      const [laptop, desktop] = [await openTestLibrary(), await openTestLibrary()];
      const originalId = await saveNote(laptop, "port is 1");
      await exchangeEvents(laptop, desktop);
      const correctionId = await saveNote(laptop, "port is 2", { supersedes: [originalId] });
      await saveNote(desktop, "port is 1");
      await exchangeEvents(laptop, desktop);
      const repeatId = (await expectIds(laptop.recall())).find((id) => id !== correctionId);
      for (const device of [laptop, desktop])
        expect(await getConflicts(device)).toEqual({
          [repeatId]: [correctionId],
          [correctionId]: [repeatId],
        });
      const supersedes = [repeatId, correctionId].sort();
      expect(JSON.stringify(await laptop.doctor())).toContain(`--supersedes ${supersedes}`);
      const id = await saveNote(laptop, text, { supersedes });
      expect(await getConflicts(laptop)).toEqual({ [id]: undefined });
    },
  );

  test("forget, restore and supersedes apply to a note and its repeats", async () => {
    const harbor = await openTestLibrary();
    const id = await saveNote(harbor, "use UTC");
    await saveNote(harbor, "use UTC");
    expect(await expectIds(harbor.forget({ topic: "test" }))).toEqual([id]);
    expect(await listNoteTexts(harbor)).toEqual([]);
    await expectRows(harbor.restore({ ids: [id] }));
    expect(await saveNote(harbor, "use UTC")).toBe(id);
    await saveNote(harbor, "use local time", { supersedes: [id] });
    expect(await listNoteTexts(harbor)).toEqual(["use local time"]);
  });

  test("text saved on two devices shows once, and either id pins and forgets it", async () => {
    const [laptop, desktop] = [await openTestLibrary(), await openWithFastClock()];
    const [shownId, hiddenId] = [await saveNote(laptop, "use UTC"), await saveNote(desktop, "use UTC")];
    await exchangeEvents(laptop, desktop);
    expect(await expectRows(desktop.recall({ id: hiddenId }))).toMatchObject([{ duplicate_of: shownId }]);
    await expectRows(desktop.pin({ ids: [hiddenId] }));
    expect(await expectRows(desktop.recall())).toMatchObject([{ id: shownId, pinned: true }]);
    await expectRows(desktop.forget({ ids: [hiddenId] }));
    expect(await listNoteTexts(desktop)).toEqual([]);
  });

  test("a repeated pin or link overrides an earlier removal on another device", async () => {
    let now = Date.now();
    const [laptop, desktop] = [
      await openTestLibrary({ now: () => now }),
      await openTestLibrary({ now: () => now }),
    ];
    const [from, to] = [await saveNote(laptop, "first"), await saveNote(laptop, "second")];
    const pinAndLink = async (device) => {
      await expectRows(device.pin({ ids: [from] }));
      await expectRows(device.link({ from, to }));
    };
    await pinAndLink(laptop);
    await exchangeEvents(laptop, desktop);
    await expectRows(laptop.unpin({ ids: [from] }));
    await expectRows(laptop.unlink({ from, to }));
    now += 1000;
    await pinAndLink(desktop);
    await exchangeEvents(laptop, desktop);
    expect(await expectRows(laptop.recall({ id: from }))).toMatchObject([{ pinned: true, refs: [to] }]);
  });
});

describe("handovers", () => {
  const saveHandover = (harbor, text, overrides = {}) =>
    saveNote(harbor, text, { topic: "handover", ...overrides });
  const getHandovers = async (harbor) =>
    (await expectRows(harbor.context())).filter((row) => row.section === "handover").map((row) => row.note);

  test("a repeated handover is the latest again", async () => {
    const harbor = await openTestLibrary();
    const id = await saveHandover(harbor, "A");
    await saveHandover(harbor, "B");
    await saveHandover(harbor, "A");
    expect(await expectRows(harbor.context())).toMatchObject([{ section: "handover", id, note: "A" }]);
  });

  test("a handover follows one that was written with a fast clock", async () => {
    const [laptop, desktop] = [await openWithFastClock(), await openTestLibrary()];
    await saveHandover(laptop, "older");
    await exchangeEvents(laptop, desktop);
    await saveHandover(desktop, "newer");
    await exchangeEvents(laptop, desktop);
    for (const device of [laptop, desktop]) expect(await getHandovers(device)).toEqual(["newer"]);
  });

  test("the latest handover of each author shows, newest first", async () => {
    const harbor = await openTestLibrary();
    await saveHandover(harbor, "outdated", { author: "codex" });
    await saveHandover(harbor, "backend", { author: "codex" });
    await saveHandover(harbor, "frontend", { author: "claude-code" });
    expect(await getHandovers(harbor)).toEqual(["frontend", "backend"]);
  });

  test("a handover hides an earlier one by its author only from the same session, or without one", async () => {
    const harbor = await openTestLibrary();
    await saveHandover(harbor, "outdated", { author: "codex", session_id: "first" });
    await saveHandover(harbor, "backend", { author: "codex", session_id: "first" });
    await saveHandover(harbor, "frontend", { author: "codex", session_id: "second" });
    expect(await getHandovers(harbor)).toEqual(["frontend", "backend"]);
    await saveHandover(harbor, "summary", { author: "codex" });
    expect(await getHandovers(harbor)).toEqual(["summary"]);
  });

  test.each(["Handover", "hand-over", "HAND OVER", "hand_over"])("%s is a handover topic", async (topic) => {
    const harbor = await openLibraryWithNotes([{ topic, note: "imported" }]);
    expect(await getHandovers(harbor)).toEqual(["imported"]);
    await saveNote(harbor, "saved", { topic });
    expect(await expectRows(harbor.context())).toMatchObject([{ section: "handover", topic: "handover" }]);
  });
});

test("the version chain continues through a forgotten version", async () => {
  const harbor = await openTestLibrary();
  const oldest = await saveNote(harbor, "port is 1");
  const middle = await saveNote(harbor, "port is 2", { supersedes: [oldest] });
  const newest = await saveNote(harbor, "port is 3", { supersedes: [middle] });
  await expectRows(harbor.forget({ ids: [middle] }));
  expect(await expectRows(harbor.recall({ id: oldest }))).toMatchObject([
    { superseded_by: [newest], neighbours: [{ id: newest, relation: "superseded_by" }] },
  ]);
  expect(await expectRows(harbor.recall())).toMatchObject([{ id: newest, supersedes: [oldest] }]);
  expect(await expectRows(harbor.query({ sql: "SELECT from_id, to_id FROM links" }))).toEqual([
    { from_id: newest, to_id: oldest },
  ]);
  const error = await expectError(
    harbor.remember({ topic: "test", note: "port is 4", supersedes: [oldest] }),
  );
  expect(error.hint).toContain(newest);
});
