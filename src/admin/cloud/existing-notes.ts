/** Handles a device's existing notes on its first join. */
import path from "node:path";
import { projections } from "../../../projections/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import { parseEventData } from "../../../schemas/event.ts";
import { LOCAL_MEMORY, memoryEvents } from "../../../schemas/memory.ts";
import type { Context } from "../../core/operation/index.ts";
import { readSyncScope, syncFiles } from "../../core/sync-scope/index.ts";
import { removePath } from "../../platform/filesystem/index.ts";
import { countSegmentEntries, isKeyLost, type Log, type Segment } from "../../storage/log/index.ts";

function listSegments(log: Log, stream: string): Segment[] {
  log.catalog.refresh();
  return [...log.catalog.listSegments()].filter(
    (segment) => segment.stream === stream && countSegmentEntries(segment) > 0,
  );
}

/** Counts the current notes that a first join would upload. Undefined if no confirmation is needed. */
export async function countNotesToUpload(context: Context): Promise<number | undefined> {
  const { log } = context;
  if (syncFiles.account(log.home).read() || isKeyLost(log)) return undefined;
  if (!readSyncScope(log.home).streams.includes("memory")) return undefined;
  if (listSegments(log, "memory").length === 0) return undefined;
  const notes = await context.read(notesView);
  const readSegment = await log.loadSegmentReader();
  const localIds = new Set(
    listSegments(log, LOCAL_MEMORY)
      .flatMap((segment) => readSegment(segment).events)
      .flatMap((event) => parseEventData(memoryEvents["note.remembered"], event)?.id ?? []),
  );
  return notes.size - [...localIds].filter((id) => notes.getStatus(id) === "current").length;
}

/** Moves every event of the `memory` stream to `memory_local`, which never syncs. */
export async function moveMemoryToLocalStream({ log, views }: Context): Promise<void> {
  log.rescan();
  const segments = listSegments(log, "memory");
  if (segments.length === 0) return;
  for (const segment of segments) {
    await log.retire(segment, () => true, LOCAL_MEMORY);
    // A tombstone would delete the segment from the account, if a copy of this home has uploaded it.
    removePath(segment.directory);
  }
  // The journal lists the removed segments. Deleting it also makes running processes rescan the log.
  removePath(path.join(log.home, "journal"));
  log.rescan();
  await views.rebuild(projections);
  await views.replaceAllSnapshots(projections);
}
