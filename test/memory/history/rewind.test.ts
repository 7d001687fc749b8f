import * as fc from "fast-check";
import { expect, test } from "vitest";
import { historyView } from "../../../projections/history/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import { compareEvents } from "../../../schemas/event.ts";
import { createSegmentOptions, openTestStorage } from "../../support/storage.ts";

const MINUTE = 60_000_000;
const START = Date.UTC(2026, 0, 1) * 1000;
const IDS = [..."abcdefgh"].map((letter) => `mem_${letter}`);
const EVENT_KINDS = [
  "forgotten",
  "restored",
  "restored",
  "superseded",
  "pinned",
  "unpinned",
  "linked",
  "unlinked",
];

const createNote = (id) => {
  // The last three notes are identical to the first three.
  const n = IDS.indexOf(id) % 5;
  return {
    id,
    topic: `topic${n % 3}`,
    note: `cache word${n}`,
    project: [undefined, "p"][n % 2],
    refs: [IDS[0]],
    mergeable: n < 3,
  };
};

/** Each note is saved when it is first mentioned. */
function createEvents(steps) {
  const events = [];
  const origins = new Map();
  const addEvent = (type, data, overrides) => {
    const n = events.length;
    events.push({
      id: `evt_${n}`,
      type,
      v: 1,
      stamp: START + n * 25 * MINUTE,
      device: "xy"[n % 2],
      data,
      ...overrides,
    });
    return events[n];
  };
  for (const [kind, id, other] of steps) {
    for (const item of [...new Set([id, other])].filter((named) => !origins.has(named))) {
      const by = { author: `agent${events.length % 3}`, session: `session${events.length % 2}` };
      origins.set(item, { stamp: addEvent("note.remembered", createNote(item), by).stamp, ...by });
    }
    const data = { restored: { ...createNote(id), ...origins.get(id) }, superseded: { id, by: other } }[kind];
    addEvent(`note.${kind}`, data ?? (kind.endsWith("linked") ? { from: id, to: other } : { ids: [id] }));
  }
  return events;
}

const readResults = ({ reader: notes, fold }) => ({
  // All but the claims and marks, which differ for the notes that are hidden.
  notes: [...fold.iterateContents("memory")].filter((row) => Array.isArray(row) || !row.id),
  pinned: notes.listPinned().map(({ id }) => id),
  neighbours: IDS.filter((id) => notes.getNote(id)).map((id) =>
    notes.graph.listNeighbours(id).map(({ doc, ...rest }) => rest),
  ),
});

const id = fc.constantFrom(...IDS);
const histories = fc.array(fc.tuple(fc.constantFrom(...EVENT_KINDS), id, id), {
  minLength: 36,
  maxLength: 45,
});

test("rewinding the latest events equals folding only the earlier ones", async () => {
  const property = fc.property(histories.map(createEvents), fc.nat(7), async (events, rewindCount) => {
    const { log, views } = openTestStorage(undefined, createSegmentOptions(4));
    const purge = {
      ...events.at(-1),
      id: "evt_purge",
      type: "note.purged",
      data: { ids: [IDS[rewindCount]] },
    };
    const purges = rewindCount % 2 ? [purge] : [];
    for await (const _ of log.appendInBulk("memory", events.slice(0, -2)));
    for (const projection of [notesView, historyView]) await views.saveSnapshot(projection);
    await log.append("memory", [...events.slice(-2), ...purges]);
    const cut = events.at(-2 - rewindCount);
    const earlier = events.filter((event) => compareEvents(event, cut) <= 0);
    const forgotten = (await views.open(notesView)).reader.listForgottenIds();
    const [visible, unfiltered] = [openTestStorage(), openTestStorage()];
    await visible.log.append(
      "memory",
      earlier.filter(({ data }) => !(data.note && forgotten.includes(data.id))),
    );
    await visible.log.append("memory", purges);
    await unfiltered.log.append(
      "memory",
      earlier.filter(({ data }) => !(data.note && purges[0]?.data.ids.includes(data.id))),
    );

    const notes = await views.open(notesView, cut);
    expect(notes.source.from).toBeDefined();
    expect(readResults(notes)).toEqual(readResults(await visible.views.open(notesView)));
    const readLog = ({ reader }) => [
      reader.listStreamCounts(),
      reader.countEventsInRange(0),
      reader.listEvents({}, "ASC").map(({ id }) => id),
    ];
    expect(readLog(await views.open(historyView, cut))).toEqual(
      readLog(await unfiltered.views.open(historyView)),
    );
    for (const item of [views, visible.views, unfiltered.views]) item.close();
  });
  await fc.assert(property, { seed: 20260101, numRuns: 20, endOnFailure: true });
});

test("a filtered log page and a count match those computed from the full list", async () => {
  const events = createEvents((await fc.sample(histories, { seed: 1, numRuns: 1 }))[0]).map((event, n) => ({
    ...event,
    stamp: START + (n >> 2) * 25 * MINUTE,
  }));
  const { log, views } = openTestStorage();
  await log.append("memory", events);
  const { reader } = await views.open(historyView);
  const sorted = events.toSorted(compareEvents);
  const cut = fc.constantFrom(undefined, ...sorted);
  const filters = fc.record({
    types: fc.constantFrom(undefined, ["note"], ["note.pinned", "note.linked"], ["note.pin"]),
    device: fc.constantFrom(undefined, "x"),
    author: fc.constantFrom(undefined, undefined, "agent1"),
    after: cut,
    upTo: cut,
  });
  const property = fc.property(
    filters,
    fc.constantFrom("ASC", "DESC"),
    fc.nat(5),
    (filter, direction, offset) => {
      const { types, device, author, after, upTo } = filter;
      const expected = sorted
        .filter((event) => types?.some((type) => type === "note" || type === event.type) ?? true)
        .filter(
          (event) => (device ?? event.device) === event.device && (author ?? event.author) === event.author,
        )
        .filter(
          (event) =>
            (!after || compareEvents(event, after) > 0) && (!upTo || compareEvents(event, upTo) <= 0),
        );
      const page = (direction === "ASC" ? expected : expected.toReversed()).slice(offset, offset + 3);
      expect(reader.listEvents(filter, direction, 3, offset).map(({ id }) => id)).toEqual(
        page.map(({ id }) => id),
      );
      const [from, to] = [after?.stamp ?? 0, upTo?.stamp ?? Number.MAX_SAFE_INTEGER];
      expect(reader.countEventsInRange(from, to)).toBe(
        sorted.filter(({ stamp }) => stamp > from && stamp <= to).length,
      );
    },
  );
  await fc.assert(property, { seed: 20260101, numRuns: 500 });
  views.close();
});

test("a past view has a note's original text, even if conflicting text was later restored under its id", async () => {
  const { log, views } = openTestStorage(undefined, createSegmentOptions(2));
  const earlier = createEvents(IDS.map((item) => ["pinned", item, item]));
  const stamp = earlier.at(-1).stamp + MINUTE;
  const conflicting = { ...createNote("mem_a"), note: "later text" };
  const later = [
    ["remembered", conflicting],
    ["forgotten", { ids: ["mem_a"] }],
    ["restored", { ...conflicting, stamp }],
  ].map(([kind, data], n) => ({
    id: `evt_later${n}`,
    type: `note.${kind}`,
    v: 1,
    stamp: stamp + n,
    device: "z",
    data,
  }));
  for await (const _ of log.appendInBulk("memory", [...earlier, ...later]));
  await views.saveSnapshot(notesView);
  expect((await views.open(notesView)).reader.getNote("mem_a").note).toBe("later text");
  expect((await views.open(notesView, earlier.at(-1))).reader.getNote("mem_a").note).toBe("cache word0");
});

test.each(["\ufeffa long name of many bytes", "half \ud83d", "one\0two"])(
  "a note under %j can be forgotten",
  async (unusualText) => {
    const { log, views } = openTestStorage();
    const data = { id: "mem_a", topic: unusualText, project: unusualText, note: unusualText };
    await log.append("memory", [
      log.createEvent({ type: "note.remembered", v: 1, session: unusualText, author: unusualText, data }),
    ]);
    await views.open(notesView);
    await log.append("memory", [log.createEvent({ type: "note.forgotten", v: 1, data: { ids: ["mem_a"] } })]);
    const { db, fold } = await views.open(notesView);
    fold.flush();
    expect(["groups", "postings"].flatMap((table) => db.all(`SELECT * FROM ${table}`))).toEqual([]);
  },
);
