import { measureJsonBytes, sliceWithinBytes } from "../../core/operation/index.ts";
import { isObject, type Json } from "../../platform/json/index.ts";

/** A value truncated below this size is uninformative, so fewer values are kept instead. */
const MIN_VALUE_BYTES = 60;
const MARKER_BYTES = 24;
/** An array keeps a few readable items instead of a fragment of each. */
const MIN_ITEM_BYTES = 400;

/** Allocates `bytes` by max-min fairness: small parts stay intact, and large ones share the remainder equally. */
function allocateBytes(parts: [string, Json][], bytes: number, minBytes: number): [string, Json][] {
  const allocations: { key: string; value: Json; requiredBytes: number; allocatedBytes: number }[] = [];
  let [availableBytes, unreservedBytes] = [bytes, bytes];
  for (const [key, value] of parts) {
    const [overheadBytes, requiredBytes] = [key ? measureJsonBytes(key) + 2 : 1, measureJsonBytes(value)];
    unreservedBytes -= overheadBytes + Math.min(requiredBytes, minBytes);
    if (unreservedBytes < 0) break;
    availableBytes -= overheadBytes;
    allocations.push({ key, value, requiredBytes, allocatedBytes: 0 });
  }
  for (const [index, part] of allocations.toSorted((a, b) => a.requiredBytes - b.requiredBytes).entries()) {
    part.allocatedBytes = Math.min(
      part.requiredBytes,
      Math.floor(availableBytes / (allocations.length - index)),
    );
    availableBytes -= part.allocatedBytes;
  }
  return allocations.map(({ key, value, requiredBytes, allocatedBytes }) => [
    key,
    requiredBytes <= allocatedBytes ? value : truncateValue(value, allocatedBytes),
  ]);
}

function truncateValue(value: Json, bytes: number): Json {
  const availableBytes = bytes - MARKER_BYTES;
  if (Array.isArray(value)) {
    const parts = value.slice(0, bytes).map((item): [string, Json] => ["", item]);
    const retained = allocateBytes(
      parts,
      availableBytes,
      Math.min(MIN_ITEM_BYTES, Math.max(availableBytes - 1, MIN_VALUE_BYTES)),
    );
    const items = retained.map(([, item]) => item);
    return retained.length < value.length ? [...items, `… ${value.length - retained.length} more`] : items;
  }
  if (!isObject(value)) return `${sliceWithinBytes(String(value), 0, Math.max(bytes - 3, 8))}…`;
  const parts = Object.entries(value).map(([key, child = null]): [string, Json] => [key, child]);
  const retained = allocateBytes(parts, availableBytes, MIN_VALUE_BYTES);
  if (retained.length < parts.length) retained.push(["…", `${parts.length - retained.length} more`]);
  return Object.fromEntries(retained);
}

/** Returns `value` itself if it fits in `bytes`, and otherwise a copy with "…" at each truncation. */
export const truncateJson = (value: Json, bytes: number): Json =>
  measureJsonBytes(value) <= bytes ? value : truncateValue(value, Math.max(bytes, MIN_VALUE_BYTES));
