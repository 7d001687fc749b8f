import { findExcerptStart, type Match } from "../../../projections/search/index.ts";
import { type Measure, measureJsonBytes, sliceWithinBytes } from "../../core/operation/index.ts";

interface HasNote {
  note: string;
  truncated?: true;
  note_length?: number;
}

/** A note truncated below this size does not justify the overhead of its row. */
const MIN_NOTE_BYTES = 200;
const MARKER_BYTES =
  measureJsonBytes({ truncated: true, note_length: 1_000_000 }) + 2 * Buffer.byteLength("…");

function truncateNote<Row extends HasNote>(row: Row, bytes: number, matches: Match[], measure: Measure): Row {
  const { note } = row;
  const remainingBytes = Math.max(bytes - MARKER_BYTES, 20);
  const excerptStart = findExcerptStart(
    note,
    sliceWithinBytes(note, 0, remainingBytes, measure).length,
    matches,
  );
  const start = /[\udc00-\udfff]/.test(note.charAt(excerptStart)) ? excerptStart + 1 : excerptStart;
  const slice = sliceWithinBytes(note, start, remainingBytes, measure);
  const text = `${start > 0 ? "…" : ""}${slice}${start + slice.length < note.length ? "…" : ""}`;
  return { ...row, note: text, truncated: true, note_length: note.length };
}

/**
 * Returns the leading `rows` that fit in `bytes`, at least one. Short notes stay intact, and long ones
 * share the remainder equally, each truncated to its best-matching excerpt.
 */
export function fitNotes<Row extends HasNote>(
  rows: Row[],
  bytes: number,
  matches: Match[] = [],
  measure: Measure = measureJsonBytes,
): Row[] {
  if (rows.reduce((sum, row) => sum + row.note.length, 0) < bytes && measure(rows) <= bytes) return rows;
  const allocations: { row: Row; requiredBytes: number; allocatedBytes: number }[] = [];
  let textBytes = bytes;
  let unreservedBytes = bytes;
  for (const row of rows) {
    const overheadBytes = measure({ ...row, note: 0 });
    const requiredBytes = row.note.length > bytes ? Number.POSITIVE_INFINITY : measure(row.note);
    unreservedBytes -= overheadBytes + Math.min(requiredBytes, MIN_NOTE_BYTES);
    if (unreservedBytes < 0 && allocations.length > 0) break;
    textBytes -= overheadBytes;
    allocations.push({ row, requiredBytes, allocatedBytes: 0 });
  }
  allocations
    .toSorted((a, b) => a.requiredBytes - b.requiredBytes || 0)
    .forEach((entry, index) => {
      entry.allocatedBytes = Math.min(
        entry.requiredBytes,
        Math.floor(textBytes / (allocations.length - index)),
      );
      textBytes -= entry.allocatedBytes;
    });
  return allocations.map(({ row, requiredBytes, allocatedBytes }) =>
    requiredBytes <= Math.max(allocatedBytes, MIN_NOTE_BYTES / 2)
      ? row
      : truncateNote(row, allocatedBytes, matches, measure),
  );
}
