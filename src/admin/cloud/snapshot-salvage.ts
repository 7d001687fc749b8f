/** Restores the notes that only a quarantined snapshot holds, so that the plaintext can be deleted. */
import { getDeclaredAttributes, type Notes, notesView } from "../../../projections/notes/index.ts";
import type { Note } from "../../../projections/notes/note.ts";
import { LOCAL_MEMORY } from "../../../schemas/memory.ts";
import { type Context, createEventDraft, type EventDraft } from "../../core/operation/index.ts";
import { removePath } from "../../platform/filesystem/index.ts";
import { listQuarantinedLogs } from "../../storage/log/index.ts";
import {
  getSnapshotDirectory,
  listCompatibleSnapshots,
  listSnapshots,
  loadSqlite,
  openSnapshot,
  View,
} from "../../storage/views/index.ts";

function createNoteDraft(note: Note, refs: string[]): EventDraft {
  const data = {
    id: note.id,
    topic: note.topic,
    note: note.note,
    created_at: note.created_at,
    connector: note.connector ?? undefined,
    project: note.project ?? undefined,
    branch: note.branch ?? undefined,
    commit: note.commit_sha ?? undefined,
    source: note.source ?? undefined,
    mergeable: Boolean(note.mergeable),
    ...getDeclaredAttributes(note),
    refs,
  };
  return createEventDraft("note.remembered", data, {
    author: note.author ?? undefined,
    session: note.session_id ?? undefined,
  });
}

/** Corrections precede their note, so that repeating an interrupted salvage loses none. */
function* generateMissingNoteDrafts({ db, reader }: View<Notes>, currentNotes: Notes): Generator<EventDraft> {
  for (const note of db.all<Note>("SELECT * FROM notes ORDER BY stamp, id")) {
    const { id } = note;
    if (currentNotes.getStatus(id) !== "unknown") continue;
    const sql = "SELECT old AS id, new AS by FROM corrections WHERE old = ?1 OR new = ?1";
    for (const correction of db.all<{ id: string; by: string }>(sql, id))
      yield createEventDraft("note.superseded", correction);
    if (reader.isPinned(id)) yield createEventDraft("note.pinned", { ids: [id] });
    yield createNoteDraft(note, db.getColumn<string>("SELECT target FROM edges WHERE source = ?", id));
  }
}

/** Returns undefined if `directory` has a notes snapshot that is damaged or of another release. */
async function readMissingNotes(directory: string, context: Context): Promise<EventDraft[] | undefined> {
  if (!listSnapshots(directory).some(({ view }) => view === notesView.name)) return [];
  const engine = await loadSqlite();
  const { reader: currentNotes } = await context.views.open(notesView);
  const [snapshot] = listCompatibleSnapshots(directory, notesView);
  const pages = snapshot && openSnapshot(snapshot.file);
  if (!snapshot || !pages) return undefined;
  let view: View<Notes> | undefined;
  try {
    view = new View(notesView, context.log, engine, { from: { snapshot, pages } });
    return [...generateMissingNoteDrafts(view, currentNotes)];
  } catch (error) {
    if (pages.damaged) return undefined;
    throw error;
  } finally {
    (view ?? pages).close();
  }
}

/**
 * Must run after a complete sync, which identifies the notes that the account has, forgot or purged. The
 * events go to `memory_local`, because the exclusions that kept them out of sync may be lost with the key.
 */
export async function salvageQuarantinedSnapshots(context: Context): Promise<void> {
  const { log } = context;
  for (const directory of listQuarantinedLogs(log.home)) {
    const eventDrafts = await readMissingNotes(directory, context);
    if (!eventDrafts) continue;
    const events = eventDrafts.map(({ stream, ...eventDraft }) => log.createEvent(eventDraft));
    for await (const _ of log.appendInBulk(LOCAL_MEMORY, events));
    removePath(getSnapshotDirectory(directory));
  }
}
