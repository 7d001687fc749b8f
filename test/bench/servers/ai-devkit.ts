import { join } from "node:path";
import { z } from "zod";
import type { Note } from "../data-sets.ts";
import { startMcpServer } from "../mcp-server.ts";
import { runNode } from "../node-process.ts";
import { getPeerDirectory } from "../peers.ts";
import type { TempDirectory } from "../temp-directory.ts";
import { type MemoryServer, RESULT_LIMIT } from "./memory-server.ts";

const StoreReply = z.object({ success: z.literal(true) });
const HitCount = z.object({ results: z.array(z.unknown()) }).transform(({ results }) => results.length);

/** The title includes `id` because the peer requires unique titles. */
export function toKnowledgeItem({ id, topic, note, author }: Note) {
  return { title: `${topic} ${id}`, content: note, tags: author ? [author] : [] };
}

export function seedAiDevkit(tempDirectory: TempDirectory, notesFile: string): MemoryServer {
  const processOptions = tempDirectory.createUserHome();
  const dist = join(getPeerDirectory("@ai-devkit/memory"), "dist");
  const seeder = join(import.meta.dirname, "ai-devkit-seeder.ts");
  runNode([seeder, dist, notesFile], processOptions);
  return {
    name: "ai-devkit",
    startServer: () => startMcpServer([join(dist, "index.js")], processOptions),
    remember: (server, note) => server.callTool("memory_storeKnowledge", toKnowledgeItem(note), StoreReply),
    recall: (server, query) =>
      server.callTool("memory_searchKnowledge", { query, limit: RESULT_LIMIT }, HitCount),
  };
}
