import { notesView } from "../../../projections/notes/index.ts";
import { type DataOf, parseEventData } from "../../../schemas/event.ts";
import { memoryEvents } from "../../../schemas/memory.ts";
import type { Context } from "../../core/operation/index.ts";

interface Original {
  note: DataOf<(typeof memoryEvents)["note.restored"]>;
  stream: string;
}

/** Returns the notes as first saved, keyed by id. Reads the log, because views contain no forgotten text. */
export async function readOriginals(ids: string[], context: Context): Promise<Map<string, Original>> {
  const { reader: notes, checkpoint } = await context.views.open(notesView);
  const claims = new Set(ids.flatMap((id) => notes.getFirstClaim(id) ?? []));
  const originals = new Map<string, Original>();
  for (const segmentId of new Set([...claims].flatMap((event) => checkpoint.listSegmentIds(event)))) {
    const readSegment = await context.log.loadSegmentReader();
    const segment = context.log.catalog.getSegment(segmentId);
    if (!segment) continue;
    for (const event of readSegment(segment, { skip: (id) => !claims.has(id) }).events) {
      const data = parseEventData(memoryEvents["note.remembered"], event);
      const { stamp, author, session } = event;
      // Prefer the synced copy: other devices received the forget event, so they must also receive the restore.
      if (data && originals.get(data.id)?.stream !== "memory")
        originals.set(data.id, { note: { ...data, stamp, author, session }, stream: segment.stream });
    }
  }
  return originals;
}
