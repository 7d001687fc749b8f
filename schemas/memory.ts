import * as z from "zod";
import { defineEventType } from "./event.ts";

/** The `project` of a note that belongs to every project. */
export const GLOBAL_PROJECT = "*";

/** Replaces the `memory` stream for the notes of projects that are excluded from sync. */
export const LOCAL_MEMORY = "memory_local";

export const HANDOVER_TOPIC = "handover";

export const NOTE_KINDS = ["rule", "gotcha", "decision", "fact", "progress"] as const;
export type NoteKind = (typeof NOTE_KINDS)[number];
export const DEFAULT_KIND = "fact";

/** Ignores case, whitespace, underscores and dashes. */
export const isHandoverTopic = (topic: string): boolean =>
  topic.replace(/[\s_\p{Pd}]/gu, "").toLowerCase() === HANDOVER_TOPIC;

/** The maximum time value of a `Date`, in milliseconds. */
const MAX_DATE_MS = 8.64e15;

const id = z.string().min(1);
const ids = z.object({ ids: z.array(id) });
const edge = z.object({ from: id, to: id });

const note = z.object({
  id,
  topic: z.string(),
  note: z.string(),
  connector: z.string().optional(),
  project: z.string().optional(),
  branch: z.string().optional(),
  commit: z.string().optional(),
  refs: z.array(id).optional(),
  /** Not an enum, so that a kind from a later release does not invalidate the event. */
  kind: z.string().optional(),
  keywords: z.array(z.string()).optional(),
  /** The declared paths. Views add those that the text names. */
  files: z.array(z.string()).optional(),
  /** Milliseconds since 1970. Set only if it differs from the time of the event. */
  created_at: z.int().min(-MAX_DATE_MS).max(MAX_DATE_MS).optional(),
  /** Identifies the file that an imported Markdown section came from. */
  source: z.string().optional(),
  /** The note is hidden as a duplicate while an identical note is current. */
  mergeable: z.boolean().optional(),
});

export type NoteData = z.infer<typeof note>;
export type NoteAttributes = Pick<NoteData, "kind" | "keywords" | "files">;

const memory = { stream: "memory", v: 1 };
const purge = { kind: "note", idField: "id", tombstoneType: "note.purged" };
const getNoteIds = (data: { ids: string[] }) => data.ids;
const getEdgeIds = (data: { from: string; to: string }) => [data.from, data.to];

export const memoryEvents = {
  "note.remembered": defineEventType({ ...memory, purge, data: note, getEntityIds: (data) => [data.id] }),
  "note.forgotten": defineEventType({ ...memory, data: ids, getEntityIds: getNoteIds }),
  /** Repeats the note's data, because a view deletes forgotten text and cannot read the log. */
  "note.restored": defineEventType({
    ...memory,
    purge,
    data: note.extend({
      stamp: z.int(),
      author: z.string().optional(),
      session: z.string().optional(),
    }),
    getEntityIds: (data) => [data.id],
  }),
  "note.purged": defineEventType({ ...memory, data: ids, getEntityIds: getNoteIds }),
  /** Separate from the correction's text, so that purging that text does not make the old note current again. */
  "note.superseded": defineEventType({
    ...memory,
    data: z.object({ id, by: id }),
    getEntityIds: (data) => [data.id, data.by],
  }),
  "note.pinned": defineEventType({ ...memory, data: ids, getEntityIds: getNoteIds }),
  "note.unpinned": defineEventType({ ...memory, data: ids, getEntityIds: getNoteIds }),
  "note.linked": defineEventType({ ...memory, data: edge, getEntityIds: getEdgeIds }),
  "note.unlinked": defineEventType({ ...memory, data: edge, getEntityIds: getEdgeIds }),
};

const dataWithId = z.object({ id });

/** Returns the id of the note whose text `event` contains, for any event version. A purge erases such events. */
export function getContainedNoteId(event: { type: string; data?: unknown }): string | undefined {
  if (event.type !== "note.remembered" && event.type !== "note.restored") return undefined;
  return dataWithId.safeParse(event.data).data?.id;
}
