/**
 * Event handlers for notes. The result is independent of arrival order: the first event that
 * claims an id wins, flags are last-writer-wins, and corrections and purges are irreversible.
 */
import { compareEvents, type EventHeader } from "../../schemas/event.ts";
import type { memoryEvents } from "../../schemas/memory.ts";
import type { Db, Handlers } from "../projection.ts";
import type { NoteStore } from "./store.ts";

export function createNoteHandlers(db: Db, store: NoteStore): Handlers<typeof memoryEvents> {
  return {
    "note.remembered"(data, event) {
      const state = store.getNoteState(data.id);
      if (state.purged) return;
      const existingClaim = state.claimed
        ? db.get<EventHeader>(
            "SELECT stamp, device, event AS id FROM claims WHERE id = ? ORDER BY stamp, device, event",
            data.id,
          )
        : undefined;
      db.run("INSERT INTO claims VALUES (?, ?, ?, ?)", data.id, event.stamp, event.device, event.id);
      if (state.forgotten !== null || (existingClaim && compareEvents(existingClaim, event) < 0)) return;
      if (existingClaim) store.deleteNote(data.id);
      store.insertNote(data, event, state);
    },

    "note.forgotten"({ ids }, event) {
      for (const id of ids) if (store.setFlag(["forgotten", id, ""], true, event)) store.deleteNote(id);
    },

    "note.restored"(data, event) {
      if (!store.setFlag(["forgotten", data.id, ""], false, event)) return;
      store.deleteNote(data.id);
      store.insertNote(data, data, store.getNoteState(data.id));
    },

    "note.purged"({ ids }) {
      for (const id of ids) {
        store.deleteNote(id);
        db.run("INSERT OR IGNORE INTO purged VALUES (?)", id);
        db.run("DELETE FROM claims WHERE id = ?", id);
        db.run("DELETE FROM marks WHERE kind IN ('forgotten', 'pinned', 'linked') AND id = ?", id);
        const unlinkSql = "DELETE FROM marks WHERE kind = 'linked' AND other = ? RETURNING id";
        for (const sourceId of db.getColumn<string>(unlinkSql, id)) store.updateStatus(sourceId);
      }
      db.requestScrub();
    },

    "note.superseded"({ id, by }, event) {
      store.recordFlagEvent(["superseded", id, by], true, event);
      store.addCorrection(id, by);
    },

    "note.pinned"({ ids }, event) {
      for (const id of ids) store.setFlag(["pinned", id, ""], true, event);
    },

    "note.unpinned"({ ids }, event) {
      for (const id of ids) store.setFlag(["pinned", id, ""], false, event);
    },

    "note.linked"({ from, to }, event) {
      store.setFlag(["linked", from, to], true, event);
    },

    "note.unlinked"({ from, to }, event) {
      store.setFlag(["linked", from, to], false, event);
    },
  };
}
