import fs from "node:fs";
import path from "node:path";
import {
  fsyncDirectory,
  ignoreMissingFile,
  listDirectory,
  removePath,
  renameFile,
} from "../../platform/filesystem/index.ts";
import type { Catalog, Segment } from "./catalog.ts";
import { RETIRED_SUFFIX } from "./names.ts";

/**
 * Renames the segment's directory, after which no writer or packer can modify it. The directory
 * is never deleted, so that the segment's name is never reused.
 */
export function markSegmentRetired(segment: Segment, catalog: Catalog): void {
  const activePath = path.join(catalog.directory, segment.id);
  if (fs.existsSync(activePath + RETIRED_SUFFIX)) removePath(activePath);
  else ignoreMissingFile(() => renameFile(activePath, activePath + RETIRED_SUFFIX));
  fsyncDirectory(path.dirname(activePath));
  catalog.journal.append(segment);
  catalog.rescanSegment(segment);
}

/** Deletes a retired segment's files. Key files are deleted last, so the remaining files stay readable. */
export function deleteSegmentFiles(segment: Segment, catalog: Catalog): void {
  const getDeletionOrder = (name: string) => Number(name.endsWith(".key"));
  const names = listDirectory(segment.directory).sort((a, b) => getDeletionOrder(a) - getDeletionOrder(b));
  for (const name of names) removePath(path.join(segment.directory, name));
  fsyncDirectory(segment.directory);
  catalog.journal.append(segment);
  catalog.rescanSegment(segment);
}
