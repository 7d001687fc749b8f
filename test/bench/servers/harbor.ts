import { type HarborHome, Ids, Rows } from "../harbor-home.ts";
import { type MemoryServer, RESULT_LIMIT } from "./memory-server.ts";

export const SingleId = Ids.refine((ids) => ids.length === 1);
export const HitCount = Ids.transform((ids) => ids.length);

export function seedHarbor(home: HarborHome, notesFile: string): MemoryServer {
  home.runCommand(["import", notesFile], Rows);
  return {
    name: "Harbor",
    startServer: () => home.startMcpServer(),
    remember: (server, { topic, note, author, session_id }) =>
      server.callTool("harbor_remember", { topic, note, author, session_id }, SingleId),
    recall: (server, query) => server.callTool("harbor_recall", { query, limit: RESULT_LIMIT }, HitCount),
  };
}
