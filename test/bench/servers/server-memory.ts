import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Note, readJsonLines } from "../data-sets.ts";
import { startMcpServer } from "../mcp-server.ts";
import { getPeerDirectory } from "../peers.ts";
import type { TempDirectory } from "../temp-directory.ts";
import type { MemoryServer } from "./memory-server.ts";

const CreateReply = z.array(z.unknown()).length(1);
const HitCount = z.object({ entities: z.array(z.unknown()) }).transform((graph) => graph.entities.length);

function toEntity({ id, topic, note }: Note) {
  return { name: id, entityType: topic, observations: [note] };
}

export function seedServerMemory(tempDirectory: TempDirectory, notesFile: string): MemoryServer {
  const { home, cwd, env } = tempDirectory.createUserHome();
  const file = join(home, "memory.jsonl");
  const notes = readJsonLines(notesFile, Note);
  const lines = notes.map((note) => JSON.stringify({ type: "entity", ...toEntity(note) }));
  writeFileSync(file, lines.join("\n"));

  const script = join(getPeerDirectory("@modelcontextprotocol/server-memory"), "dist/index.js");
  // The peer matches `query` as one substring and has no result limit, so a question has no hits and a
  // word has thousands. An entity name costs the same scan, and its one hit proves that the scan ran.
  const query = notes.at(-1)?.id;
  return {
    name: "server-memory",
    startServer: () => startMcpServer([script], { cwd, env: { ...env, MEMORY_FILE_PATH: file } }),
    remember: (server, note) =>
      server.callTool("create_entities", { entities: [toEntity(note)] }, CreateReply),
    recall: (server) => server.callTool("search_nodes", { query }, HitCount),
  };
}
