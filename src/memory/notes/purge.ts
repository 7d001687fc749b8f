import path from "node:path";
import * as z from "zod";
import { historyView, type PurgeTarget } from "../../../projections/history/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { ENTITY_PURGED } from "../../../schemas/purge.ts";
import { OPTIONAL_STREAMS } from "../../../schemas/sync.ts";
import {
  type Context,
  createEventDraft,
  defineOperation,
  type EventDraft,
  toProblem,
} from "../../core/operation/index.ts";
import { readSyncScope } from "../../core/sync-scope/index.ts";
import { listDirectory } from "../../platform/filesystem/index.ts";
import { readLockState } from "../../platform/process/index.ts";
import { listQuarantinedLogs } from "../../storage/log/index.ts";
import { erasePurgedData, findEntityDirectories } from "../../storage/maintenance/index.ts";
import { getSnapshotDirectory } from "../../storage/views/index.ts";
import { buildPreview, listAffected, type NoteSelection, noteSelectionInput, selectNotes } from "./forget.ts";
import { readOriginals } from "./originals.ts";
import { type PurgeTargets, resolvePurgeTargets } from "./purge-targets.ts";

const identifier = z.string().min(1).max(1024);

async function selectTargets(input: NoteSelection, context: Context): Promise<PurgeTargets> {
  const notes = await context.read(notesView);
  const identifiers = await selectNotes(input, notes, context, async () =>
    [...(await readOriginals(notes.listForgottenIds(), context)).values()].map(({ note }) => note),
  );
  return resolvePurgeTargets(identifiers, context);
}

/** A process that is still working on an entity would write its text to disk again. */
function assertNotRunning(entities: PurgeTarget[], home: string): void {
  for (const directory of findEntityDirectories(home, new Set(entities.map(({ id }) => id)))) {
    const { holder } = readLockState(directory);
    if (holder !== undefined)
      throw new HarborError(
        "conflict",
        `ids: ${path.basename(directory)} is running in process ${holder}, so nothing was purged`,
        "Stop it, and repeat the purge.",
      );
  }
}

/** Key recovery deletes these snapshots only after it has restored their notes. */
function assertNoQuarantinedSnapshots(home: string): void {
  const directory = listQuarantinedLogs(home)
    .map(getSnapshotDirectory)
    .find((candidate) => listDirectory(candidate).length > 0);
  if (directory === undefined) return;
  throw new HarborError(
    "conflict",
    `The purge is recorded but unfinished: the snapshots in ${directory} may still hold its text`,
    'Repeat "harbor cloud recover" to restore their notes and delete them, or delete that directory.',
  );
}

/** Ids that are already purged get no second tombstone. */
async function draftTombstones({ noteIds, entities }: PurgeTargets, context: Context): Promise<EventDraft[]> {
  const notes = await context.read(notesView);
  const { purgeIndex } = await context.read(historyView);
  const sentStreams = readSyncScope(context.home).streams;
  const locations = entities.flatMap(({ id }) => {
    const streams = purgeIndex.listStreams(id);
    // Other devices can hold a stream that this one does not send, so the tombstone also syncs through `memory`.
    const isUnsent = streams.some(
      (stream) => OPTIONAL_STREAMS.includes(stream) && !sentStreams.includes(stream),
    );
    return [...new Set(isUnsent ? ["memory", ...streams] : streams)].map((stream) => ({ id, stream }));
  });
  const tombstones = [...Map.groupBy(locations, ({ stream }) => stream)].map(([stream, members]) => ({
    ...createEventDraft(ENTITY_PURGED, { ids: members.map(({ id }) => id) }),
    stream,
  }));
  const ids = noteIds.filter((id) => notes.getStatus(id) !== "purged");
  if (ids.length === 0) return tombstones;
  return [createEventDraft("note.purged", { ids }, { after: notes.getLastStamp(ids) }), ...tombstones];
}

/** A commit holds one stream, so a failure can leave the earlier tombstones recorded. */
async function commitTombstones(tombstones: EventDraft[], context: Context): Promise<void> {
  for (const [index, tombstone] of tombstones.entries()) {
    try {
      await context.commit([tombstone]);
    } catch (error) {
      if (index === 0) throw error;
      const pendingIds = tombstones.slice(index).flatMap(({ data }) => Object(data).ids);
      throw new HarborError(
        toProblem(error, context.home).code,
        `The purge is only partly recorded, and its text is still on disk (${String(error)})`,
        `Fix the cause, then run: harbor forget ${pendingIds.join(" ")} --purge`,
      );
    }
  }
}

export const purgeEntities = defineOperation({
  description: "Erase notes or other entities from every file under the home, permanently.",
  input: noteSelectionInput.extend({
    ids: z.array(identifier).max(10_000).optional().describe("Ids of entities or of their events"),
    id: identifier.optional().describe("The id of one entity or event"),
  }),
  library: "purge",
  async run(input, context) {
    const isPreview = input.connector && !input.confirm;
    const targets = await selectTargets(input, context).catch(async (error) => {
      // An interrupted purge has removed the topic, connector or group name, so repeating it selects nothing.
      const isNotFound = error instanceof HarborError && error.code === "not_found";
      if (isNotFound && !isPreview && (await context.read(historyView)).hasPurges()) {
        await erasePurgedData(context.log, context.views);
        assertNoQuarantinedSnapshots(context.home);
        context.warnings.add("Every earlier purge is finished.");
      }
      throw error;
    });
    if (isPreview) return buildPreview(targets.noteIds, await context.read(notesView), "erase");

    assertNotRunning(targets.entities, context.home);
    await commitTombstones(await draftTombstones(targets, context), context);
    await erasePurgedData(context.log, context.views);
    assertNoQuarantinedSnapshots(context.home);
    const rows = [
      ...targets.noteIds.map((id) => ({ id, kind: "note" })),
      ...targets.entities,
      ...targets.untracked,
    ];
    return listAffected(rows, rows.length);
  },
});
