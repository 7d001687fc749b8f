/** Resolves the identifiers passed to a purge into everything that it erases. */
import { type History, historyView, type PurgeTarget } from "../../../projections/history/index.ts";
import { listNoteIdsWithText } from "../../../projections/notes/copies.ts";
import { type Notes, notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { getPurgeRule } from "../../../schemas/index.ts";
import type { Context } from "../../core/operation/index.ts";
import { ResultStore } from "../../storage/results/index.ts";
import { readOriginals } from "./originals.ts";

export interface PurgeTargets {
  noteIds: string[];
  /** Entities whose tombstone is `entity.purged`. */
  entities: PurgeTarget[];
  /** Stored results and entities that are already purged. They need no tombstone. */
  untracked: PurgeTarget[];
}

function findNoteId(identifier: string, notes: Notes, history: History): string | undefined {
  if (notes.getStatus(identifier) !== "unknown") return identifier;
  const event = history.getEvent(identifier);
  return event && getPurgeRule(event.type)?.kind === "note" ? event.entities[0] : undefined;
}

/** Returns `selectedIds`, their version chains, and every note with the same text as one of those versions. */
async function expandNoteIds(selectedIds: string[], context: Context): Promise<string[]> {
  if (selectedIds.length === 0) return [];
  const { reader: notes, db } = await context.views.open(notesView);
  const versionIds = new Set<string>();
  for (const id of selectedIds)
    if (!versionIds.has(id)) for (const versionId of notes.graph.listVersions(id)) versionIds.add(versionId);

  const forgotten = await readOriginals(notes.listForgottenIds(), context);
  const texts = new Set(
    [...versionIds].flatMap((id) => notes.getNote(id)?.note ?? forgotten.get(id)?.note.note ?? []),
  );
  const copyIds = [...texts].flatMap((text) => listNoteIdsWithText(db, text));
  for (const [id, { note }] of forgotten) if (texts.has(note.note)) copyIds.push(id);

  const relatedIds = [...versionIds, ...copyIds].filter((id) => notes.getStatus(id) !== "purged");
  const ids = new Set([...selectedIds, ...relatedIds]);
  // A copy's other versions have different text and were not selected, so erasing them could lose unrelated notes.
  const keptIds = new Set(
    copyIds
      .filter((id) => !versionIds.has(id))
      .flatMap((id) => notes.graph.listVersions(id))
      .filter((id) => !ids.has(id) && notes.getStatus(id) !== "purged"),
  );
  if (keptIds.size > 0)
    context.warnings.add(
      `Identical copies have other versions with different text, which are kept: ${[...keptIds].slice(0, 20).join(", ")}.`,
    );
  return [...ids];
}

/** Throws `not_found` if any of `identifiers` names nothing that can be purged. */
export async function resolvePurgeTargets(identifiers: string[], context: Context): Promise<PurgeTargets> {
  const notes = await context.read(notesView);
  const history = await context.read(historyView);
  const results = new ResultStore(context.home);
  const noteIds: string[] = [];
  const entities: PurgeTarget[] = [];
  const untracked: PurgeTarget[] = [];
  for (const id of identifiers) {
    const noteId = findNoteId(id, notes, history);
    const targets = noteId ? [] : history.purgeIndex.findTargets(id);
    if (noteId) noteIds.push(noteId);
    else if (targets.length > 0) for (const target of targets) entities.push(target);
    else if (history.isPurged(id)) untracked.push({ id, kind: "already purged" });
    else if (results.getStoredTime(id)) untracked.push({ id, kind: "result" });
    else
      throw new HarborError(
        "not_found",
        `ids: note or other purgeable entity ${id} not found`,
        '"harbor log" lists event and entity ids. "harbor auth delete" purges a credential.',
      );
  }
  return {
    noteIds: await expandNoteIds(noteIds, context),
    entities: history.purgeIndex.expandTargets(entities),
    untracked,
  };
}
