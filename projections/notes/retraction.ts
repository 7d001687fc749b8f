/** Retracts events to build a historical view. Text that is forgotten or purged in the present is not restored. */
import type { EventHeader } from "../../schemas/event.ts";
import { memoryEvents } from "../../schemas/memory.ts";
import { createDispatcher, type Db } from "../projection.ts";
import type { NoteStore } from "./store.ts";

export function createNoteRetraction(db: Db, store: NoteStore) {
  /** Note ids to re-evaluate after the batch, because their existence depends on all retracted events together. */
  const pendingIds = new Set<string>();
  const retractPin = ({ ids }: { ids: string[] }, event: EventHeader) => {
    for (const id of ids) store.retractFlag(["pinned", id, ""], event);
  };
  const retractLink = ({ from, to }: { from: string; to: string }, event: EventHeader) =>
    void store.retractFlag(["linked", from, to], event);
  const retractForget = (id: string, event: EventHeader) => {
    store.retractFlag(["forgotten", id, ""], event);
    pendingIds.add(id);
  };

  return {
    retract: createDispatcher(memoryEvents, {
      "note.remembered"({ id }, event) {
        db.run("DELETE FROM claims WHERE id = ? AND event = ?", id, event.id);
        pendingIds.add(id);
      },
      "note.forgotten"({ ids }, event) {
        for (const id of ids) retractForget(id, event);
      },
      "note.restored"({ id, stamp }, event) {
        const firstStamp =
          db.getValue<number | null>("SELECT min(stamp) FROM claims WHERE id = ?", id) ?? stamp;
        if (firstStamp !== stamp)
          throw new Error(`Cannot retract event ${event.id}: it replaced the original note ${id}`);
        retractForget(id, event);
      },
      // A purge applies to historical views too.
      "note.purged"() {},
      "note.superseded"({ id, by }, event) {
        if (!store.retractFlag(["superseded", id, by], event)) store.removeCorrection(id, by);
      },
      "note.pinned": retractPin,
      "note.unpinned": retractPin,
      "note.linked": retractLink,
      "note.unlinked": retractLink,
    }),

    finishBatch(): void {
      for (const id of pendingIds) {
        const { claimed, forgotten } = store.getNoteState(id);
        if (forgotten ?? !claimed) store.deleteNote(id);
      }
      pendingIds.clear();
    },
  };
}
