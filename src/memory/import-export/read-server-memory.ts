/** Reads the knowledge graph of `@modelcontextprotocol/server-memory`: one entity or relation per line. */
import * as z from "zod";
import { parseInput } from "../../core/operation/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { type ImportContext, type IncomingNote, parseIncomingNote } from "./incoming.ts";
import { addErrorLocation, type Line } from "./source.ts";

const kind = z.object({ type: z.enum(["entity", "relation"]) });
const entity = z.object({
  name: z.string().min(1),
  entityType: z.string().optional(),
  observations: z.array(z.string()).optional(),
});
const relation = z.object({ from: z.string().min(1), to: z.string().min(1), relationType: z.string() });

export const isServerMemory = (first: unknown): boolean =>
  (kind.safeParse(first).success || ["entityType", "relationType"].some((field) => field in Object(first))) &&
  !("note" in Object(first));

/** An entity is a note, and each observation and relation is a note that refers to its entities. */
export async function readServerMemory(
  lines: Iterable<Line>,
  importContext: ImportContext,
): Promise<IncomingNote[]> {
  const records = [...lines].map(({ location, value }) => {
    try {
      return {
        location,
        ...(parseInput(kind, value).type === "entity"
          ? parseInput(entity, value)
          : parseInput(relation, value)),
      };
    } catch (error) {
      throw addErrorLocation(location, error);
    }
  });
  const incoming: IncomingNote[] = [];
  const addNote = async (location: string, subject: string, note: string, refs: string[]) => {
    const parsedNote = await parseIncomingNote(
      location,
      { topic: truncateText(subject, 256), note, refs },
      importContext,
    );
    incoming.push(parsedNote);
    return parsedNote.data.id;
  };
  const idByEntityName = new Map<string, string>();
  for (const record of records) {
    if (!("name" in record)) continue;
    const { location, name, entityType, observations = [] } = record;
    const id = await addNote(location, name, entityType ? `${name} (${entityType})` : name, []);
    idByEntityName.set(name, id);
    for (const observation of observations)
      if (observation.trim()) await addNote(location, name, observation, [id]);
  }
  for (const record of records) {
    if (!("from" in record)) continue;
    const { location, from, to, relationType } = record;
    await addNote(
      location,
      from,
      `${from} ${relationType} ${to}`,
      [from, to].flatMap((name) => idByEntityName.get(name) ?? []),
    );
  }
  return incoming;
}
