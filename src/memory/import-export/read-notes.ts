import { type ImportContext, type IncomingNote, noteLine, parseIncomingNote } from "./incoming.ts";
import type { Line } from "./source.ts";

export async function readNotes(
  lines: Iterable<Line>,
  importContext: ImportContext,
): Promise<IncomingNote[]> {
  const incoming: IncomingNote[] = [];
  const ignored = new Set<string>();
  for (const { location, value } of lines) {
    incoming.push(await parseIncomingNote(location, value, importContext));
    for (const field in Object(value))
      if (!(field in noteLine.shape) && ignored.size < 10) ignored.add(field.slice(0, 40));
  }
  if (ignored.size > 0) importContext.warn(`Ignored unknown note fields: ${[...ignored].join(", ")}.`);
  return incoming;
}
