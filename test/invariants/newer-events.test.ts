import { expect, test } from "vitest";
import * as z from "zod";
import { createDispatcher } from "../../projections/projection.ts";
import { runMaintenance } from "../../src/storage/maintenance/index.ts";
import { expectRows, openTestLibrary } from "../support/harbor.ts";
import {
  createSegmentOptions,
  createTestNoteDraft,
  listFilesWithSuffix,
  openTestStorage,
} from "../support/storage.ts";

/** A later release's projection, whose version 2 renamed `crop` to `plant`. */
function createGardenProjection() {
  const events = {
    "plot.planted": {
      stream: "garden",
      v: 2,
      data: z.object({ plant: z.string() }),
      about: () => [],
      upcast: ({ crop }) => ({ plant: crop }),
    },
  };
  return {
    name: "garden",
    version: 1,
    streams: "all",
    events,
    tables: "CREATE TABLE plants (name TEXT)",
    sqlViews: [],
    open: (db) => ({
      reader: () => db.getColumn("SELECT name FROM plants ORDER BY name"),
      apply: createDispatcher(events, {
        "plot.planted": ({ plant }) => db.run("INSERT INTO plants VALUES (?)", plant),
      }),
      iterateContents: () => [],
    }),
  };
}

async function createHomeWithNewerEvents() {
  const { home, log, views } = openTestStorage(undefined, createSegmentOptions(3));
  const events = {
    memory: [
      { type: "note.starred", v: 1, data: { bytes: Buffer.from([0, 255]), nested: [{ a: null }, 1.5] } },
      { ...createTestNoteDraft("later"), v: 2 },
      {
        type: "note.remembered",
        v: 1,
        signature: "s",
        data: { ...createTestNoteDraft("known").data, mood: "calm" },
      },
    ].map((draft) => log.createEvent(draft)),
    garden: [
      { v: 1, data: { crop: "bean" } },
      { v: 2, data: { plant: "corn" } },
      { v: 3, data: { plant: "kale" } },
    ].map((draft) => log.createEvent({ type: "plot.planted", ...draft })),
  };
  for (const [stream, streamEvents] of Object.entries(events))
    for (const event of streamEvents) await log.append(stream, [event]);
  await runMaintenance(log, views);
  expect(listFilesWithSuffix(home, ".chunk")).toEqual([]);
  return { home, events };
}

test("packing preserves unknown types, versions, fields and streams", async () => {
  const { home, events } = await createHomeWithNewerEvents();
  const { log } = openTestStorage(home);
  log.catalog.refresh();
  const readSegment = await log.loadSegmentReader();
  const storedEvents = [...log.catalog.listSegments()].map((segment) => [
    segment.stream,
    readSegment(segment).events.sort((a, b) => a.stamp - b.stamp),
  ]);
  expect(Object.fromEntries(storedEvents)).toEqual(events);
});

test("counts unknown events and applies only known events", async () => {
  const harbor = await openTestLibrary({ home: (await createHomeWithNewerEvents()).home });
  expect(await expectRows(harbor.status())).toMatchObject([{ events: 6, unknown_events: 5, healthy: true }]);
  expect(await expectRows(harbor.recall())).toMatchObject([{ id: "known" }]);
});

test("an upgraded projection applies newly known events despite an older snapshot", async () => {
  const { views } = openTestStorage((await createHomeWithNewerEvents()).home);
  const garden = createGardenProjection();
  expect((await views.open(garden)).reader()).toEqual(["bean", "corn"]);
  await views.saveSnapshot(garden);

  const upgraded = createGardenProjection();
  Object.assign(upgraded.events["plot.planted"], { v: 3, upcast: ({ crop, plant = crop }) => ({ plant }) });
  expect((await views.open(upgraded)).reader()).toEqual(["bean", "corn", "kale"]);
});
