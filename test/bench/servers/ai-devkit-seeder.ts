// Runs as a separate process, because the peer resolves its database path from HOME at import time.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Note, readJsonLines } from "../data-sets.ts";
import { toKnowledgeItem } from "./ai-devkit.ts";

interface Api {
  storeKnowledge(input: ReturnType<typeof toKnowledgeItem>): unknown;
}

interface Storage {
  getDatabase(): { transaction(work: () => void): void; execute(sql: string): unknown };
  closeDatabase(): void;
}

const [dist = "", notesFile = ""] = process.argv.slice(2);
const api: Api = await import(pathToFileURL(join(dist, "api.js")).href);
const storage: Storage = await import(pathToFileURL(join(dist, "database/index.js")).href);

const database = storage.getDatabase();
database.transaction(() => {
  for (const note of readJsonLines(notesFile, Note)) api.storeKnowledge(toKnowledgeItem(note));
});
// Optimizes the full-text index, as Harbor does after an import.
database.execute("insert into knowledge_fts(knowledge_fts) values ('optimize')");
storage.closeDatabase();
