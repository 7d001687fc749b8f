import { type Note, type Notes, parseListColumn } from "../../../projections/notes/index.ts";
import { GLOBAL_PROJECT, type NoteKind } from "../../../schemas/memory.ts";
import { formatIsoTime } from "../../platform/text/index.ts";

/** A note as returned to callers. Unset fields are omitted. */
export interface NoteRow {
  id: string;
  topic: string;
  note: string;
  author: string | null;
  created_at: string;
  kind?: NoteKind;
  keywords?: string[];
  files?: string[];
  session_id?: string | undefined;
  connector?: string | undefined;
  project?: string | undefined;
  global?: true;
  branch?: string | undefined;
  commit?: string | undefined;
  refs?: string[];
  pinned?: true;
  supersedes?: string[];
  superseded_by?: string[];
  /** The identical note that searches and lists show instead of this one. */
  duplicate_of?: string;
  /** Other current notes that correct the same note. Supersede them all to resolve the conflict. */
  conflicts_with?: string[];
  /** `note` is an excerpt of the text, which has `note_length` characters. */
  truncated?: true;
  note_length?: number;
  /** A list of ids is truncated. `harbor graph` returns all links. */
  more_links?: true;
}

const MAX_IDS = 20;
/** SQL and exports have the whole list. */
const MAX_LISTED_FILES = 50;

/** Converts the fields that `note` stores directly, without querying the graph. */
function buildBaseRow(note: Note): NoteRow {
  const { id, topic, author, project } = note;
  const row: NoteRow = {
    id,
    topic,
    note: note.note,
    author,
    created_at: formatIsoTime(note.created_at),
    kind: note.kind,
  };
  if (note.keywords) row.keywords = parseListColumn(note.keywords);
  if (note.files) row.files = parseListColumn(note.files).slice(0, MAX_LISTED_FILES);
  if (note.session_id) row.session_id = note.session_id;
  if (note.connector) row.connector = note.connector;
  if (project === GLOBAL_PROJECT) row.global = true;
  else if (project) row.project = project;
  if (note.branch) row.branch = note.branch;
  if (note.commit_sha) row.commit = note.commit_sha;
  return row;
}

/** Returns a function that converts a note to a row. It queries only the relation types that `notes` contains. */
export function createNoteRowMapper(notes: Notes): (note: Note) => NoteRow {
  const { graph } = notes;
  const has = graph.getPresence();
  return (note) => {
    const { id } = note;
    const row = buildBaseRow(note);
    if (has.pins && notes.isPinned(id)) row.pinned = true;
    const setIdList = (field: "refs" | "supersedes" | "superseded_by" | "conflicts_with", ids: string[]) => {
      if (ids.length > 0) row[field] = ids.slice(0, MAX_IDS);
      if (ids.length > MAX_IDS) row.more_links = true;
    };
    if (has.links) setIdList("refs", graph.listRefs(id));
    if (has.corrections) setIdList("supersedes", graph.listPredecessors(id));
    if (note.duplicate_of !== null) row.duplicate_of = note.duplicate_of;
    else if (!note.current) setIdList("superseded_by", graph.listSuccessors(id));
    else if (has.corrections) {
      const conflictingIds = row.supersedes ? graph.findConflictingNotes(id) : [];
      setIdList(
        "conflicts_with",
        [...new Set([...conflictingIds, ...graph.listCorrectionsOfRepeat(id)])].sort(),
      );
    }
    return row;
  };
}
