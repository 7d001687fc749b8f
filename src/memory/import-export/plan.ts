import type { Schemas } from "../../../projections/learned.ts";
import type { Note, Notes } from "../../../projections/notes/index.ts";
import type { Learned } from "../../../schemas/curation.ts";
import { createEventDraft, type EventDraft } from "../../core/operation/index.ts";
import { hasOtherAttributes } from "../notes/index.ts";
import type { IncomingNote } from "./incoming.ts";
import { createImportError } from "./source.ts";

export interface ImportStats {
  imported: number;
  /** Already stored, or duplicated in the input. */
  unchanged: number;
  /** Skipped because they were forgotten or purged in this home. */
  forgotten: number;
  superseded: number;
  linked: number;
}

type Content = Pick<Note, "topic" | "note"> & {
  [Field in "author" | "session_id" | "connector" | "created_at"]?: Note[Field] | undefined;
};

const getContent = ({ data, author, session }: IncomingNote): Content => ({
  topic: data.topic,
  note: data.note,
  author,
  session_id: session,
  connector: data.connector,
  created_at: data.created_at,
});

/** Throws if `incoming` differs from `existing`. A field that `incoming` omits matches any value. */
function requireSameContent(incoming: IncomingNote, existing: Content, conflictDescription: string): void {
  const [field] =
    Object.entries(getContent(incoming)).find(
      ([name, value]) => value !== undefined && value !== Reflect.get(existing, name),
    ) ?? [];
  if (field)
    throw createImportError(
      incoming.location,
      `id ${incoming.data.id} is ${conflictDescription} with another ${field}`,
      "Assign a new id, or omit the id.",
    );
}

function requireSameAttributes({ location, data }: IncomingNote, existing: Note): void {
  if (!hasOtherAttributes(existing, data)) return;
  throw createImportError(
    location,
    `note ${data.id} is already known with another kind, keywords or files`,
    'Save it with "harbor remember" to change these, or assign a new id.',
  );
}

function mergeDuplicates(first: IncomingNote, repeat: IncomingNote): IncomingNote {
  const mergeIds = (a: string[] = [], b: string[] = []) => [...new Set([...a, ...b])];
  const refs = mergeIds(first.data.refs, repeat.data.refs);
  return {
    ...first,
    data: { ...repeat.data, ...first.data, refs: refs.length > 0 ? refs : undefined },
    pinned: first.pinned || repeat.pinned,
    supersedes: mergeIds(first.supersedes, repeat.supersedes),
  };
}

/** Drafts the events that supersede `earlierIds` with the note `id`, which inherits their pins. */
function draftSupersessions(
  id: string,
  earlierIds: string[],
  notes: Notes,
): { drafts: EventDraft[]; supersededCount: number } {
  const drafts: EventDraft[] = [];
  let supersededCount = 0;
  for (const oldId of notes.graph.includeDuplicates(earlierIds).filter((other) => other !== id)) {
    drafts.push(
      createEventDraft("note.superseded", { id: oldId, by: id }, { after: notes.getLastStamp([oldId]) }),
    );
    if (!notes.getNote(oldId)?.current) continue;
    supersededCount++;
    if (notes.isPinned(oldId)) drafts.push(createEventDraft("note.pinned", { ids: [id] }));
  }
  return { drafts, supersededCount };
}

/** Validates all of `incoming` against the stored notes, and returns the events to write. */
export function planNoteImport(
  incoming: IncomingNote[],
  notes: Notes,
): { writes: EventDraft[]; stats: ImportStats } {
  const stats: ImportStats = { imported: 0, unchanged: 0, forgotten: 0, superseded: 0, linked: 0 };
  const distinct = new Map<string, IncomingNote>();
  for (const item of incoming) {
    const first = distinct.get(item.data.id);
    if (first) requireSameContent(item, getContent(first), `also at ${first.location}`);
    distinct.set(item.data.id, first ? mergeDuplicates(first, item) : item);
  }
  stats.unchanged = incoming.length - distinct.size;

  const writes: EventDraft[] = [];
  for (const [id, item] of distinct) {
    const { data, author, session } = item;
    const unknownRef = data.refs?.find((ref) => !distinct.has(ref) && notes.getStatus(ref) === "unknown");
    if (unknownRef) throw createImportError(item.location, `refs: note ${unknownRef} not found`);
    const isNew = notes.getStatus(id) === "unknown";
    const existing = isNew ? undefined : notes.getNote(id);
    if (isNew) {
      stats.imported++;
      writes.push(createEventDraft("note.remembered", data, { author, session }));
      if (item.pinned) writes.push(createEventDraft("note.pinned", { ids: [id] }));
    } else if (existing) {
      stats.unchanged++;
      requireSameContent(item, existing, "already known");
      requireSameAttributes(item, existing);
      for (const to of data.refs?.filter(
        (ref) => notes.getStatus(ref) !== "purged" && !notes.graph.wasLinked(id, ref),
      ) ?? []) {
        stats.linked++;
        writes.push(createEventDraft("note.linked", { from: id, to }, { after: notes.getLastStamp([id]) }));
      }
    } else {
      stats.forgotten++;
      continue;
    }
    // An unknown id is superseded too, so that a share with that version can be imported later.
    const earlierIds = (item.supersedes ?? []).filter(
      (old) => !distinct.has(old) && !notes.graph.hasCorrectionPath(old, id),
    );
    const { drafts, supersededCount } = draftSupersessions(id, earlierIds, notes);
    writes.push(...drafts);
    stats.superseded += supersededCount;
  }
  return { writes, stats };
}

/** Imports only versions newer than every stored version, so an import never overrides a newer schema. */
export function planSchemas(incoming: Learned[], schemas: Schemas): EventDraft[] {
  return incoming
    .filter(({ name, learned_at = 0 }) =>
      schemas.listVersions(name).every((existing) => existing.learned_at < learned_at),
    )
    .map((data) =>
      createEventDraft("schema.learned", data, { after: schemas.getCurrentVersions().get(data.name)?.stamp }),
    );
}
