import path from "node:path";
import { historyView } from "../../../projections/history/index.ts";
import { projections } from "../../../projections/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { getContentId } from "../../../schemas/index.ts";
import { removeStaleTempFiles } from "../../platform/filesystem/index.ts";
import { toProblem } from "../../platform/problem.ts";
import type { Log, Segment } from "../log/index.ts";
import { ResultStore } from "../results/index.ts";
import type { Views } from "../views/index.ts";
import { erasePurgedFiles } from "./purged-files.ts";
import { appendMissingTombstones } from "./tombstones.ts";

/** An explicit list, because a home may contain directories that Harbor does not own. */
const TEMP_FILE_DIRECTORIES = ["views", "sync", "evidence", "installed"];

/** Returns a segment that still contains purged text, if any. */
export async function findPurgeableSegment(log: Log, views: Views): Promise<Segment | undefined> {
  const { reader: history, checkpoint } = await views.open(historyView);
  const segmentIds = history.listEventsToPurge().flatMap((event) => checkpoint.listSegmentIds(event));
  return (
    log.listPartiallyRetiredSegments()[0] ??
    segmentIds
      .map((id) => log.catalog.getSegment(id))
      .find((segment) => segment && !segment.retired && segment.files.size > 0)
  );
}

/**
 * Retires every segment that still contains purged text. Searches again after each one, because a
 * concurrent purge may have copied such text to a new segment.
 */
async function finishPurges(log: Log, views: Views): Promise<void> {
  for (;;) {
    const segment = await findPurgeableSegment(log, views);
    if (!segment) return;
    await retireSegment(segment, log, views);
  }
}

/** Deletes the files of `segment`, after copying the events that are neither purged nor in another segment. */
export async function retireSegment(segment: Segment, log: Log, views: Views): Promise<void> {
  const { reader: history, checkpoint } = await views.open(historyView);
  const isSuccessor = (other?: Segment) =>
    other && !other.retired && other.files.size > 0 && other.damaged.size === 0;
  const { events } = (await log.loadSegmentReader())(segment);
  const purgedEvents = events.filter((event) => history.isPurged(getContentId(event) ?? ""));
  await erasePurgedFiles(purgedEvents, log, views);
  await appendMissingTombstones(purgedEvents, segment.stream, history, log);
  await log.retire(
    segment,
    (event) =>
      !history.isPurged(getContentId(event) ?? "") &&
      !checkpoint.listSegmentIds(event.id).some((id) => isSuccessor(log.catalog.getSegment(id))),
  );
}

/** Deletes from disk everything that a purge event names. Idempotent. */
export async function erasePurgedData(log: Log, views: Views): Promise<void> {
  try {
    await views.retryOnCorruptSnapshot(async () => {
      // Any tool result may quote the text. This is the first step because it frees space for the others.
      new ResultStore(log.home).clear();
      // The journal omits a chunk whose writer was killed before journaling it.
      log.rescan();
      await finishPurges(log, views);
      log.removeTempFiles(true);
      await views.replaceAllSnapshots(projections);
    });
  } catch (error) {
    if (error instanceof HarborError) throw error;
    const { code } = toProblem(error, log.home);
    const remedy = code === "disk_full" ? "Free some disk space" : "Fix the cause";
    throw new HarborError(
      code,
      `The purge is recorded but unfinished: its text is hidden, and may still be on disk (${String(error)})`,
      `${remedy}, then repeat the command or run "harbor rebuild".`,
    );
  }
}

/** Finishes interrupted purges, packs segments, removes stale files and writes snapshots. No reply waits for it. */
export async function runMaintenance(log: Log, views: Views): Promise<void> {
  if (!log.account) return;
  try {
    await views.openAll(projections);
    await views.retryOnCorruptSnapshot(() => finishPurges(log, views));
    await log.pack();
    log.compactJournal();
    log.removeTempFiles();
    for (const name of ["", ...TEMP_FILE_DIRECTORIES]) removeStaleTempFiles(path.join(log.home, name));
    new ResultStore(log.home).trim();
  } finally {
    for (const projection of projections) {
      const view = await views.open(projection);
      if (view.hasUnsavedFiles || !views.findNewestSnapshot(projection)) await views.saveSnapshot(projection);
    }
  }
}
