import { DEFAULT_KIND, type NoteAttributes, type NoteKind } from "../../schemas/memory.ts";
import type { Db } from "../projection.ts";

/** A row of the `notes` table. */
export interface Note {
  doc: number;
  id: string;
  current: number;
  /** Milliseconds since 1970. */
  created_at: number;
  stamp: number;
  topic: string;
  author: string | null;
  session_id: string | null;
  connector: string | null;
  project: string | null;
  branch: string | null;
  commit_sha: string | null;
  source: string | null;
  note: string;
  digest: number;
  is_handover: number;
  mergeable: number;
  /** The current note that this one is identical to. A duplicate is neither current nor superseded. */
  duplicate_of: string | null;
  kind: NoteKind;
  /** JSON arrays, or null if empty. In `files`, the declared paths precede those that the text names. */
  keywords: string | null;
  files: string | null;
  declared_file_count: number;
}

export const parseListColumn = (json: string | null): string[] => (json === null ? [] : JSON.parse(json));

/** Returns the attributes as an event stores them: without defaults, and without the paths that only the text names. */
export function getDeclaredAttributes({ kind, keywords, files, declared_file_count }: Note): NoteAttributes {
  return {
    ...(kind !== DEFAULT_KIND && { kind }),
    ...(keywords !== null && { keywords: parseListColumn(keywords) }),
    ...(declared_file_count > 0 && { files: parseListColumn(files).slice(0, declared_file_count) }),
  };
}

/** The fields that a filter compares for equality. */
export const FACETS = ["topic", "author", "session_id", "connector", "project", "kind"] as const;
export type Facet = (typeof FACETS)[number];

/** A facet must have one of the listed values; null matches an unset facet. Time bounds are inclusive. */
export type Filter = { [Name in Facet]?: (string | null)[] | undefined } & {
  /** Null matches notes without a branch. */
  branch?: string | null | undefined;
  since?: number | undefined;
  until?: number | undefined;
};

/** Whether the facets of `note` match `filter`. Ignores the branch and the time bounds. */
export const matchesFilter = (
  note: { [Name in Facet]?: string | null | undefined },
  filter: Filter,
): boolean => FACETS.every((facet) => filter[facet]?.includes(note[facet] ?? null) ?? true);

export const NEWEST_FIRST = "created_at DESC, stamp DESC, id DESC";

export const getNoteByDoc = (db: Db, doc: number): Note | undefined =>
  db.get<Note>("SELECT * FROM notes WHERE doc = ?", doc);

export const getNoteIdByDoc = (db: Db, doc: number): string =>
  db.getValue<string>("SELECT id FROM notes WHERE doc = ?", doc) ?? "";
