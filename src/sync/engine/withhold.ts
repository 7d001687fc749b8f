/** Prevents the upload of unsent events that were written before the device received their project's exclusion. */
import { projections } from "../../../projections/index.ts";
import type { StoredEvent } from "../../../schemas/event.ts";
import {
  appendRouted,
  Exclusions,
  isRoutedStream,
  routeEvents,
  syncFiles,
} from "../../core/sync-scope/index.ts";
import type { Segment } from "../../storage/log/index.ts";
import type { SyncConnection } from "./transfer.ts";

/** For each stream, the stamp below which this device's events have been sent to the account. */
function readWatermarks({ log, key }: SyncConnection): Record<string, number> {
  const stored = syncFiles.watermarks(log.home).read();
  if (stored) return stored.account === key.id ? stored.stamps : {};
  return { memory: (syncFiles.status(log.home).read()?.synced_at ?? 0) * 1000 };
}

export function advanceWatermarks(connection: SyncConnection, streams: string[], stamp: number): void {
  const stamps = readWatermarks(connection);
  for (const stream of streams) stamps[stream] = stamp;
  syncFiles.watermarks(connection.log.home).write({ account: connection.key.id, stamps });
}

/** Packing and purging copy sent events into new files, so an unsent file does not prove an unsent event. */
async function readUnsentEvents(connection: SyncConnection, segment: Segment): Promise<StoredEvent[]> {
  const { log, syncState } = connection;
  const documentState = syncState.get(syncState.getDocumentId(segment) ?? "");
  const isOwnSegment = segment.device === log.account?.device;
  if (!isOwnSegment && documentState && documentState.entries > 0) return [];
  const watermark = readWatermarks(connection)[segment.stream] ?? 0;
  const accountDevices = new Set([...log.catalog.listSegments()].map(({ device }) => device));
  const { events } = (await log.loadSegmentReader())(segment, { consumed: new Set(documentState?.files) });
  return events.filter(({ device, stamp }) =>
    device === segment.device ? stamp >= watermark : !accountDevices.has(device),
  );
}

/** Moves the unsent events of excluded projects to the local streams, and the other events to new segments. */
export async function withholdExcluded(connection: SyncConnection, segments: Segment[]): Promise<void> {
  const { log, views } = connection;
  const candidates = segments.filter(({ stream }) => isRoutedStream(stream));
  if (candidates.length === 0 || (await Exclusions.load(connection)).isEmpty) return;
  const unsent = [];
  for (const segment of candidates)
    for (const event of await readUnsentEvents(connection, segment))
      unsent.push({ stream: segment.stream, event, segment });

  const routed = await routeEvents(connection, unsent, async () => ({}));
  const originalStreams = new Map(unsent.map(({ event, stream }) => [event, stream]));
  const changed = routed.filter(({ event, stream }) => originalStreams.get(event) !== stream);
  if (changed.length === 0) return;

  const changedIds = new Set(changed.map(({ event }) => event.id));
  const affected = new Set(
    unsent.filter(({ event }) => changedIds.has(event.id)).map(({ segment }) => segment),
  );
  // A replacement must not be appended to a segment that is about to be retired.
  const { writer } = await log.loadComponents();
  for (const stream of new Set([...affected].map((segment) => segment.stream))) writer.closeSegment(stream);
  await appendRouted(connection, changed);
  for (const segment of affected) await log.retire(segment, ({ id }) => !changedIds.has(id));
  // Views record the stream in which they first saw an event.
  await views.rebuild(projections);
  await views.replaceAllSnapshots(projections);
}
