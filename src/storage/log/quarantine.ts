/** Holds a log whose home key is lost, so that the home can start again with a new key. */
import fs from "node:fs";
import path from "node:path";
import {
  createDirectory,
  createRandomId,
  fsyncDirectory,
  ignoreMissingFile,
  listDirectory,
  removePath,
  renameFile,
} from "../../platform/filesystem/index.ts";
import { Catalog, type Segment } from "./catalog.ts";
import { BACKUP_KEY_FILE, KeyLostError, PRIMARY_KEY_FILE } from "./key-files.ts";
import type { Log } from "./log.ts";
import { listDataFiles } from "./reader.ts";

const QUARANTINE_DIRECTORY = "unreadable";

export function isKeyLost(log: Log): boolean {
  try {
    void log.account;
    return false;
  } catch (error) {
    if (error instanceof KeyLostError) return true;
    throw error;
  }
}

export function listQuarantinedLogs(home: string): string[] {
  const parent = path.join(home, QUARANTINE_DIRECTORY);
  return listDirectory(parent).map((name) => path.join(parent, name));
}

/** Moves the log and the files that depend on it to a new directory, which has the layout of a home. */
export function quarantineLog(log: Log): void {
  const directory = path.join(log.home, QUARANTINE_DIRECTORY, createRandomId());
  createDirectory(directory);
  fsyncDirectory(path.dirname(directory));
  // The log moves last, so that an interrupted call leaves the home in the key-lost state.
  for (const name of ["views", "journal", PRIMARY_KEY_FILE, BACKUP_KEY_FILE, "log"])
    ignoreMissingFile(() => renameFile(path.join(log.home, name), path.join(directory, name)));
  fsyncDirectory(directory);
  fsyncDirectory(log.home);
  log.rescan();
}

/** Returns true if the log now holds every event of the quarantined `segment`. */
async function salvageSegment(log: Log, segment: Segment): Promise<boolean> {
  const files = listDataFiles(segment);
  if (files.length === 0) return segment.damaged.size === 0;
  const replica = await log.createReplica();
  const syncedSegment = log.catalog.getSegment(segment.id);
  const key = syncedSegment && replica.getSegmentKey(syncedSegment);
  if (!key) return false;
  const chunks = files.map(({ name }) => fs.readFileSync(path.join(segment.directory, name)));
  if (replica.acceptChunks(segment, key, chunks).kind === "stored") return segment.damaged.size === 0;
  // One corrupt file must not block the others.
  for (const chunk of chunks) replica.acceptChunks(segment, key, [chunk]);
  return false;
}

/**
 * A sync downloads the key of every segment that was at least partly sent. This copies the unsent
 * events of those segments from quarantine to the log, and deletes what is then redundant.
 */
export async function salvageQuarantinedLogs(log: Log): Promise<void> {
  log.catalog.refresh();
  for (const directory of listQuarantinedLogs(log.home)) {
    const catalog = new Catalog(directory);
    catalog.refresh();
    let isComplete = true;
    for (const segment of catalog.listSegments()) {
      if (await salvageSegment(log, segment)) removePath(segment.directory);
      else isComplete = false;
    }
    removePath(isComplete ? directory : path.join(directory, "journal"));
  }
}
