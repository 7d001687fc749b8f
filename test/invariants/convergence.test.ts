import fs from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { projections } from "../../projections/index.ts";
import { eventTypes } from "../../schemas/index.ts";
import { memoryEvents } from "../../schemas/memory.ts";
import { extractDirectory } from "../compatibility/archive.ts";
import { createTempDirectory } from "../support/directories.ts";
import { expectRows, openTestLibrary } from "../support/harbor.ts";
import { createSegmentOptions, openTestStorage } from "../support/storage.ts";

const NOW = Date.UTC(2026, 0, 1);
const WORDS = ["cache", "deploy", "deploying", "parseConfig", "移行", "timeout"];

const idArbitrary = fc.constantFrom(..."abcdef".split("").map((letter) => `mem_${letter}`));
const createOptionalArbitrary = (...values) => fc.constantFrom(undefined, ...values);
// Few values, so that ties are common.
const stampArbitrary = fc.integer({ min: 1, max: 12 }).map((tick) => NOW * 1000 - tick * 400);
const origin = {
  stamp: stampArbitrary,
  author: createOptionalArbitrary("ada", "bob"),
  session: createOptionalArbitrary("one", "two"),
};
const note = {
  id: idArbitrary,
  topic: fc.constantFrom("build", "build", "build", "handover"),
  // Mostly from a small pool, so that duplicates are common.
  note: fc.oneof(
    { weight: 3, arbitrary: fc.constantFrom("cache deploy", "timeout") },
    fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 6 }).map((words) => words.join(" ")),
  ),
  project: createOptionalArbitrary("*", "p", "p", "p", "p"),
  refs: fc.array(idArbitrary, { maxLength: 2 }),
  mergeable: createOptionalArbitrary(true, true),
};
const ids = { ids: fc.array(idArbitrary, { minLength: 1, maxLength: 2 }) };
const edge = { from: idArbitrary, to: idArbitrary };
const WEIGHTED_EVENT_TYPES = {
  "note.remembered": [10, note],
  "note.forgotten": [2, ids],
  "note.restored": [2, { ...note, ...origin }],
  "note.purged": [1, { ids: fc.tuple(idArbitrary) }],
  "note.superseded": [4, { id: idArbitrary, by: idArbitrary }],
  "note.pinned": [1, ids],
  "note.unpinned": [1, ids],
  "note.linked": [2, edge],
  "note.unlinked": [2, edge],
};
const eventArbitrary = fc.oneof(
  ...Object.entries(WEIGHTED_EVENT_TYPES).map(([type, [weight, data]]) => ({
    weight,
    arbitrary: fc.record({
      type: fc.constant(type),
      device: fc.constantFrom("x", "y"),
      data: fc.record(data),
      ...origin,
    }),
  })),
);
const historyArbitrary = fc.array(eventArbitrary, { minLength: 8, maxLength: 24 }).chain((drafts) => {
  const events = drafts.map((draft, index) => ({ ...draft, id: `evt_${index}`, v: 1 }));
  const repeated = [...events, ...events.filter((_, index) => index % 3 === 0)];
  const size = { minLength: repeated.length, maxLength: repeated.length };
  return fc.record({
    events: fc.constant(events),
    arrivals: fc.shuffledSubarray(repeated, size),
    pauses: fc.array(fc.constantFrom("none", "read", "read", "read", "pack", "save", "restart"), size),
  });
});

async function readMemoryContents(views) {
  const contents = [];
  for (const projection of projections)
    contents.push([...(await views.open(projection)).fold.iterateContents("memory")]);
  return contents;
}

async function collectRecallResults(home) {
  const harbor = await openTestLibrary({ home, now: () => NOW });
  const answers = [];
  for (const query of [...WORDS, "cache deploy ada", undefined])
    answers.push(await expectRows(harbor.recall({ query })));
  await harbor.close();
  return answers;
}

test("the generated histories cover every memory event type", () => {
  expect(Object.keys(WEIGHTED_EVENT_TYPES).sort()).toEqual(Object.keys(memoryEvents).sort());
});

test("any arrival order, with duplicates, packing and snapshots, produces the same views as a rebuild", async () => {
  const property = fc.property(historyArbitrary, async ({ events, arrivals, pauses: interleavedActions }) => {
    const reference = openTestStorage();
    await reference.log.append("memory", events);

    const { home, log, views } = openTestStorage(undefined, createSegmentOptions(7));
    for (const [index, arrival] of arrivals.entries()) {
      await log.append("memory", [arrival]);
      const action = interleavedActions[index];
      if (action === "pack") await log.pack();
      for (const projection of projections) {
        if (action === "read") await views.open(projection);
        if (action === "save" || action === "restart") await views.saveSnapshot(projection);
      }
      if (action === "restart") views.close();
    }

    expect(await readMemoryContents(views)).toEqual(await readMemoryContents(reference.views));
    expect(await collectRecallResults(home)).toEqual(await collectRecallResults(reference.home));
    for (const openViews of [views, reference.views]) openViews.close();
  });
  await fc.assert(property, { seed: 20260101, numRuns: 25, endOnFailure: true });
});

/** Returns `{ stream, event }` for every event in the home of each frozen archive. */
async function readArchivedEvents() {
  const directory = path.join(import.meta.dirname, "../compatibility");
  const entries = [];
  for (const name of fs.readdirSync(directory).filter((file) => file.endsWith(".json"))) {
    const { files } = JSON.parse(fs.readFileSync(path.join(directory, name), "utf8"));
    const { log } = openTestStorage(path.join(extractDirectory(files, createTempDirectory()), "home"));
    log.catalog.refresh();
    const readSegment = await log.loadSegmentReader();
    for (const segment of log.catalog.listSegments())
      entries.push(...readSegment(segment).events.map((event) => ({ stream: segment.stream, event })));
  }
  return entries;
}

/** Returns `{ stream, event }` for each event type that no frozen archive contains. */
function createUnreleasedEvents(archivedEvents) {
  const { stream, event } = archivedEvents.find((entry) => entry.event.type === "feature.started");
  const samples = [
    [stream, "entity.purged", { ids: [event.data.id] }],
    ["projects", "project.merged", { from: "example.com/a/old", into: "example.com/a/new" }],
    ["projects", "project.excluded", { digest: "d1", related_digests: ["d2"] }],
    ["projects", "project.included", { digest: "d1" }],
  ];
  return samples.map(([sampleStream, type, data], index) => ({
    stream: sampleStream,
    event: { ...event, id: `evt_sample${index}`, type, v: 1, data },
  }));
}

test("events of every type, repeated by a second device, converge in any order of arrival", async () => {
  const archivedEvents = await readArchivedEvents();
  const originals = [...archivedEvents, ...createUnreleasedEvents(archivedEvents)];
  expect(new Set(originals.map(({ event }) => event.type))).toEqual(new Set(Object.keys(eventTypes)));
  const streams = [...new Set(originals.map(({ stream }) => stream))];
  const readContents = async (views) =>
    (await Promise.all(projections.map((projection) => views.open(projection)))).map(({ fold }) =>
      streams.map((stream) => [...fold.iterateContents(stream)]),
    );

  for (const seed of [1, 2, 3]) {
    const stamps = await fc.sample(fc.constantFrom(...originals.map(({ event }) => event.stamp)), {
      seed,
      numRuns: originals.length,
    });
    const repeats = originals.map(({ stream, event }, index) => ({
      stream,
      event: { ...event, id: `evt_repeat${index}`, device: "second", stamp: stamps[index] },
    }));
    const entries = [...originals, ...repeats.filter((_, index) => index % 3 === seed % 3)];
    const [arrivals] = await fc.sample(fc.shuffledSubarray(entries, { minLength: entries.length }), {
      seed,
      numRuns: 1,
    });
    const [rebuilt, incremental] = [openTestStorage(), openTestStorage()];
    for (const [stream, group] of Map.groupBy(entries, (entry) => entry.stream))
      await rebuilt.log.append(
        stream,
        group.map(({ event }) => event),
      );
    for (const { stream, event } of arrivals) {
      await incremental.log.append(stream, [event]);
      await incremental.views.openAll(projections);
    }
    expect(await readContents(incremental.views)).toEqual(await readContents(rebuilt.views));
  }
});
