import { type History, historyView } from "../../../projections/history/index.ts";
import type { Context } from "../../core/operation/index.ts";
import { type Log, verifyLog } from "../../storage/log/index.ts";
import { type View, Views } from "../../storage/views/index.ts";

export interface Fault {
  kind: "damaged" | "missing" | "unfinished_purge";
  message: string;
  fix: string;
}

const FIXES = {
  damaged:
    'Restore the file from a backup, without .damaged in its name. To accept the loss, delete it and the journal file in the home, and run "harbor rebuild".',
  missing:
    'Restore it from a backup. To accept the loss, delete the journal file in the home and run "harbor rebuild".',
};

/** A purge replaces the history snapshot last, so a snapshot that predates it indicates an unfinished purge. */
async function hasUnpurgedSnapshot(log: Log): Promise<boolean> {
  // Open new views: this process's may have been loaded before a purge that has since finished.
  const views = new Views(log);
  try {
    const { source, db } = await views.open(historyView);
    return source.from !== undefined && db.needsVacuum;
  } finally {
    views.close();
  }
}

/** Reads and authenticates every entry of the log. The caller must close the returned view. */
export async function inspectLog({
  log,
  views,
}: Context): Promise<{ replayed: View<History>; faults: Fault[] }> {
  // Read the journal first, so every commit in it was on disk before the log was scanned.
  const journalEntries = log.catalog.journal.readAllEntries();
  log.rescan();
  const replayed = await views.replay(historyView);
  const { reader, checkpoint } = replayed;
  const logFaults = await verifyLog(
    log,
    journalEntries,
    (event) => checkpoint.findFirstSegmentKey(event) !== undefined,
  );
  const faults = logFaults.map(
    ({ kind, file, problem }): Fault => ({ kind, message: `${file} ${problem}`, fix: FIXES[kind] }),
  );
  if (
    reader.listEventsToPurge().length > 0 ||
    log.listPartiallyRetiredSegments().length > 0 ||
    (await hasUnpurgedSnapshot(log))
  ) {
    faults.push({
      kind: "unfinished_purge",
      message: "A purge is in progress or was interrupted, and its text may still be on disk",
      fix: 'Repeat the purge, or run "harbor rebuild".',
    });
  }
  return { replayed, faults };
}
