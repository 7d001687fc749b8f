import type { Notes } from "../../../projections/notes/index.ts";
import { createEventDraft, type EventDraft } from "../../core/operation/index.ts";

/** Drafts the events that give the correction `id` the references and backlinks of `correctedIds`. */
export function draftInheritedLinks(
  id: string,
  correctedIds: string[],
  notes: Notes,
  attribution: Pick<EventDraft, "author" | "session">,
): EventDraft[] {
  const listCurrentEnds = (listEnds: (correctedId: string) => string[]): string[] =>
    [...new Set(correctedIds.flatMap(listEnds))].filter(
      (end) => end !== id && !correctedIds.includes(end) && notes.getNote(end)?.current,
    );
  const edges = [
    ...listCurrentEnds((old) => notes.graph.listRefs(old)).map((to) => ({ from: id, to })),
    ...listCurrentEnds((old) => notes.graph.listBacklinks(old)).map((from) => ({ from, to: id })),
  ];
  return edges
    .filter(({ from, to }) => !notes.graph.wasLinked(from, to))
    .map((edge) =>
      createEventDraft("note.linked", edge, { ...attribution, after: notes.getLastStamp([edge.from]) }),
    );
}
