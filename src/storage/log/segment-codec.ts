export type SegmentCodec = typeof import("./automerge.ts");

let codecPromise: Promise<SegmentCodec> | undefined;

/** Loads Automerge lazily, because its initialization takes longer than a recall. */
export function loadSegmentCodec(): Promise<SegmentCodec> {
  codecPromise ??= import("./automerge.ts");
  return codecPromise;
}
