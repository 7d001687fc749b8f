/** Concurrent corrections can form a cycle. An edge on a cycle supersedes nothing, so its notes conflict. */
import type { Db } from "../projection.ts";

/** Defines `later`: the id in parameter 1 and every id that corrections lead to from it. */
export const LATER_VERSIONS = `WITH RECURSIVE later (id) AS
  (VALUES (?1) UNION SELECT new FROM later JOIN corrections ON old = id)`;

export function hasCorrectionPath(db: Db, from: string, to: string): boolean {
  return db.getValue(`${LATER_VERSIONS} SELECT 1 FROM later WHERE id = ?2`, from, to) === 1;
}

/** Recomputes `cyclic` for the edges reachable from `id`. Returns the source id of each of them. */
export function updateCyclicEdges(db: Db, id: string): string[] {
  const edges = db.all<{ old: string; new: string }>(
    `${LATER_VERSIONS} SELECT old, new FROM later JOIN corrections ON old = id`,
    id,
  );
  for (const edge of edges) {
    const isCyclic = hasCorrectionPath(db, edge.new, edge.old);
    db.run(
      "UPDATE corrections SET cyclic = ? WHERE old = ? AND new = ?",
      Number(isCyclic),
      edge.old,
      edge.new,
    );
  }
  return edges.map((edge) => edge.old);
}
