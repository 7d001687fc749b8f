import { HarborError } from "../../../../schemas/envelope.ts";
import { type Row, readEndpoint } from "../../api.ts";

const MAX_VERSIONS = 20;

/** Returns `note` and its nearest superseded and superseding versions, newest first. */
export async function fetchVersions(note: Row<"recall">, asOf: string | undefined, signal: AbortSignal) {
  const versions = [note];
  const visitedIds = new Set([note.id]);
  for (const { supersedes = [], superseded_by = [] } of versions) {
    for (const id of [...superseded_by, ...supersedes]) {
      if (visitedIds.has(id) || visitedIds.size >= MAX_VERSIONS) continue;
      visitedIds.add(id);
      try {
        versions.push(...(await readEndpoint("recall", { id, as_of: asOf, budget: 1000 }, signal)).data);
      } catch (error) {
        // Skips forgotten versions.
        if (!(error instanceof HarborError && error.code === "not_found")) throw error;
      }
    }
  }
  return versions.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
}
