import type { Note } from "../data-sets.ts";
import type { McpServer } from "../mcp-server.ts";
import type { Timed } from "../node-process.ts";

export const RESULT_LIMIT = 10;

/** A memory server under test, with its notes already stored on disk. */
export interface MemoryServer {
  name: string;
  startServer(): Promise<McpServer>;
  remember(server: McpServer, note: Note): Promise<Timed<unknown>>;
  /** The resolved `value` is the hit count. */
  recall(server: McpServer, question: string): Promise<Timed<number>>;
}

/** Returns the durations of `recalls`. Throws if under 80% have hits: an empty search may do no work. */
export function requireHits(name: string, recalls: Timed<number>[]): number[] {
  const hitQueryCount = recalls.filter(({ value }) => value > 0).length;
  if (hitQueryCount < recalls.length * 0.8) {
    throw new Error(`${name} returned hits for only ${hitQueryCount} of ${recalls.length} queries`);
  }
  return recalls.map(({ ms }) => ms);
}
