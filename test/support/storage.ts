import fs from "node:fs";
import { onTestFinished } from "vitest";
import { notesView } from "../../projections/notes/index.ts";
import { Log } from "../../src/storage/log/index.ts";
import { Views } from "../../src/storage/views/index.ts";
import { createTempHome, listFilesRecursively } from "./directories.ts";

export const createSegmentOptions = (entries) => ({ segmentSize: { entries, bytes: 1 << 20 } });

export const createTestNoteDraft = (id, note = `the text of ${id}`) => ({
  type: "note.remembered",
  v: 1,
  data: { id, topic: "test", note },
});

/** Opens a log and its views that share only the disk with other instances, like a separate process. */
export function openTestStorage(home = createTempHome(), options = {}) {
  const log = new Log(home, options);
  const views = new Views(log);
  onTestFinished(() => views.close());
  return {
    home,
    log,
    views,
    /** Writes one note per id, each in its own commit. */
    async write(...ids) {
      for (const id of ids) await log.append("memory", [log.createEvent(createTestNoteDraft(id))]);
    },
    listNoteIds: () =>
      views.retryOnCorruptSnapshot(async () =>
        (await views.open(notesView)).db.getColumn("SELECT id FROM notes ORDER BY id"),
      ),
  };
}

/** Returns the note ids and damage reports that a newly started process reads from `home`. */
export async function readHomeState(home) {
  const { log, views, listNoteIds } = openTestStorage(home);
  const ids = await listNoteIds();
  views.close();
  return { ids, damage: log.listDamage() };
}

export const listFilesWithSuffix = (home, suffix) =>
  listFilesRecursively(home).filter((file) => file.endsWith(suffix));

export const listFilesContainingText = (directory, text) =>
  listFilesRecursively(directory).filter((file) => fs.readFileSync(file).includes(text));

export function flipBit(file, offset = fs.statSync(file).size >> 1) {
  const bytes = fs.readFileSync(file);
  bytes[offset] ^= 1;
  fs.writeFileSync(file, bytes);
}
