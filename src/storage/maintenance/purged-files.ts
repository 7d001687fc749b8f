/** Files outside the log that hold the text of a purged entity. */
import path from "node:path";
import { historyView } from "../../../projections/history/index.ts";
import { type EventTypes, parseEventData, type StoredEvent } from "../../../schemas/event.ts";
import { eventTypes, getContentId } from "../../../schemas/index.ts";
import { memoryEvents } from "../../../schemas/memory.ts";
import { listDirectory, removePath } from "../../platform/filesystem/index.ts";
import type { Log } from "../log/index.ts";
import { EvidenceStore } from "../results/index.ts";
import type { Views } from "../views/index.ts";

const knownTypes: EventTypes = eventTypes;
const DIRECTORIES = new Set(Object.values(knownTypes).flatMap(({ purge }) => purge?.directory ?? []));
/** An entity with a directory is a job, whose events reference its evidence by digest. */
const JOB_KINDS = new Set(
  Object.values(knownTypes).flatMap(({ purge }) => (purge?.directory ? purge.kind : [])),
);

/** Matches `ids` against directory listings, so an id that contains a path separator matches nothing. */
export function findEntityDirectories(home: string, ids: ReadonlySet<string | undefined>): string[] {
  return [...DIRECTORIES].flatMap((directory) =>
    listDirectory(path.join(home, directory))
      .filter((name) => ids.has(name))
      .map((name) => path.join(home, directory, name)),
  );
}

const serializeData = ({ data }: StoredEvent): string => JSON.stringify(data);

/** Reads the events of the jobs that are not purged. */
async function readRetainedJobEvents(log: Log, views: Views): Promise<StoredEvent[]> {
  const { reader: history, checkpoint } = await views.open(historyView);
  const eventIds = new Set([...JOB_KINDS].flatMap((kind) => history.purgeIndex.listEventIds(kind)));
  const segmentIds = new Set([...eventIds].flatMap((id) => checkpoint.listSegmentIds(id)));
  const readSegment = await log.loadSegmentReader();
  return [...segmentIds].flatMap((segmentId) => {
    const segment = log.catalog.getSegment(segmentId);
    return segment ? readSegment(segment, { skip: (id) => !eventIds.has(id) }).events : [];
  });
}

/** Must run before `events` leave the log, because only they identify the files. */
export async function erasePurgedFiles(events: StoredEvent[], log: Log, views: Views): Promise<void> {
  const { home } = log;
  for (const directory of findEntityDirectories(home, new Set(events.map(getContentId))))
    removePath(directory);
  const evidence = new EvidenceStore(home);
  if (evidence.isEmpty) return;
  const noteEvents = events.filter(({ type }) => Object.hasOwn(memoryEvents, type));
  evidence.eraseQuotations(
    noteEvents.flatMap((event) => parseEventData(memoryEvents["note.remembered"], event)?.note ?? []),
  );
  const jobEvents = events.filter(({ type }) => knownTypes[type]?.purge?.directory);
  if (jobEvents.length === 0) return;
  const retainedEvents = await readRetainedJobEvents(log, views);
  evidence.eraseReferenced(jobEvents.map(serializeData), retainedEvents.map(serializeData));
}
