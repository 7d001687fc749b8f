import { getContainedNoteId, LOCAL_MEMORY, memoryEvents } from "../../schemas/memory.ts";
import { createDispatcher, type Projection } from "../projection.ts";
import { createNoteHandlers } from "./fold.ts";
import type { Note } from "./note.ts";
import { NoteIndex } from "./note-index.ts";
import { Notes } from "./reader.ts";
import { createNoteRetraction } from "./retraction.ts";
import { NoteStore } from "./store.ts";
import { SQL_VIEWS, TABLES } from "./tables.ts";

export type { Neighbour, Relation } from "./graph.ts";
export type { Group, GroupKind } from "./groups.ts";
export { type Filter, getDeclaredAttributes, matchesFilter, type Note, parseListColumn } from "./note.ts";
export type { Notes, Status } from "./reader.ts";
export type { Hit, ScoreComponents, Search } from "./search.ts";
export { buildIsoTimeSql } from "./tables.ts";

export const notesView: Projection<Notes> = {
  name: "notes",
  version: 3,
  events: memoryEvents,
  streams: ["memory", LOCAL_MEMORY],
  tables: TABLES,
  sqlViews: SQL_VIEWS,
  forgetting: {
    type: "note.forgotten",
    listHiddenIds: (currentNotes) => currentNotes.listForgottenIds(),
    getContentId: getContainedNoteId,
  },

  open(db) {
    const index = new NoteIndex(db);
    const store = new NoteStore(db, index);
    const retraction = createNoteRetraction(db, store);
    return {
      reader: new Notes(db, index),
      apply: createDispatcher(memoryEvents, createNoteHandlers(db, store)),
      retract: retraction.retract,
      finishBatch: retraction.finishBatch,
      flush: () => index.flush(),
      *iterateContents(stream) {
        if (stream !== "memory") return;
        for (const { doc, ...note } of db.iterate<Note>("SELECT * FROM notes ORDER BY id"))
          yield [note, index.getColumnValues(doc)];
        // These tables have no rowid, so they are scanned in primary key order.
        for (const table of ["claims", "marks", "refs", "corrections", "purged"]) {
          yield* db.iterate(`SELECT * FROM ${table} NOT INDEXED`);
        }
        index.groups.flush();
        yield* db.iterate("SELECT * FROM groups ORDER BY kind, name, project");
        yield index.text.computeChecksum((doc) => index.idHash.get(doc));
      },
    };
  },
};
