import path from "node:path";
import {
  createRandomId,
  ignoreMissingFile,
  removePath,
  writeFileAtomically,
} from "../../platform/filesystem/index.ts";
import type { Catalog, Segment } from "./catalog.ts";
import { DAMAGED_SUFFIX, describeLogFile } from "./names.ts";
import { listDataFiles, type Reader } from "./reader.ts";
import type { SegmentCodec } from "./segment-codec.ts";

/**
 * Merges a segment's files into one. Safe with concurrent writers, readers and packers: the pack is
 * durable and journaled before any deletion, and only the merged files are deleted.
 */
export function packSegment(segment: Segment, catalog: Catalog, reader: Reader, codec: SegmentCodec): void {
  const contents = reader.filterLoadableFiles(
    segment,
    reader.readFiles(segment, () => listDataFiles(segment)),
  );
  if (contents.size < 2 || segment.retired) return;
  const { bytes, entries } = codec.mergeFiles([...contents.values()]);
  // Uses the active path, so that a concurrently retired segment is not modified.
  const directory = path.join(catalog.directory, segment.id);
  ignoreMissingFile(() => {
    writeFileAtomically(directory, describeLogFile("pack", createRandomId(), entries, bytes).name, bytes);
    catalog.journal.append(segment);
    for (const name of contents.keys()) {
      // Once the repaired file is deleted, its quarantined copy would be reported as damage again.
      removePath(path.join(directory, name + DAMAGED_SUFFIX));
      removePath(path.join(directory, name));
    }
    // Without a second entry, other processes would count the deleted files in the segment's size.
    catalog.journal.append(segment);
  });
  catalog.refresh();
}
