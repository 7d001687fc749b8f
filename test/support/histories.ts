import { writeJsonLinesFile } from "./directories.ts";
import { expectRows, openTestLibrary } from "./harbor.ts";

export const MAY_FIRST = Date.parse("2026-05-01T00:00:00Z");
export const DAY_MS = 86_400_000;

/** Creates a memory stream event whose stamp is `day` days after `MAY_FIRST`. */
export const createHistoryEvent = (id, day, type, data, overrides = {}) => ({
  id,
  type,
  v: 1,
  stamp: (MAY_FIRST + day * DAY_MS) * 1000,
  device: "laptop",
  data,
  ...overrides,
});

export const createRememberedEvent = (id, day, note, overrides = {}) =>
  createHistoryEvent(`evt_${id}`, day, "note.remembered", { id: `mem_${id}`, topic: "t", note }, overrides);

export const writeHistoryFile = (events) =>
  writeJsonLinesFile([
    { harbor_history: 1 },
    ...events.map(({ stream = "memory", ...rest }) => ({ stream, event: rest })),
    { events: events.length },
  ]);

export async function openLibraryWithHistory(events, options = {}) {
  const harbor = await openTestLibrary(options);
  await expectRows(harbor.import({ path: writeHistoryFile(events) }));
  return harbor;
}
