import { hash } from "node:crypto";
import { historyView } from "../../../projections/history/index.ts";
import type { Projection } from "../../../projections/projection.ts";
import { parseEventData, type StoredEvent } from "../../../schemas/event.ts";
import { getContainedNoteId, memoryEvents } from "../../../schemas/memory.ts";
import { CREATION_TYPES, createsDeniedEntity } from "./event-project.ts";
import { filterHistory, HIDDEN_ENTITY_TABLE } from "./history-filter.ts";
import type { Role } from "./role.ts";

function isVisible(event: StoredEvent, role: Role): boolean {
  if (getContainedNoteId(event) === undefined) return true;
  const note =
    event.type === "note.restored"
      ? parseEventData(memoryEvents["note.restored"], event)
      : parseEventData(memoryEvents["note.remembered"], event);
  return (
    note !== undefined &&
    role.canSeeNote(event.type === "note.restored" ? note : { ...note, author: event.author })
  );
}

function isAffected({ events }: Projection, role: Role): boolean {
  if (role.hasProjectRules) return Object.keys(events).some((type) => CREATION_TYPES.has(type));
  return role.rules.notes !== undefined && Object.hasOwn(events, "note.remembered");
}

function createHistoryProjection(role: Role): Projection {
  return {
    ...historyView,
    tables: historyView.tables + HIDDEN_ENTITY_TABLE,
    open: (db) => filterHistory(historyView.open(db), db, role),
  };
}

function createFilteredProjection(projection: Projection, name: string, role: Role): Projection {
  const base =
    projection === historyView && role.hasProjectRules ? createHistoryProjection(role) : projection;
  // The history filter needs the creation event of a denied entity, to hide that entity's other events.
  const isIncluded = (event: StoredEvent): boolean =>
    isVisible(event, role) && (projection === historyView || !createsDeniedEntity(event, role));
  return {
    ...base,
    name,
    open(db) {
      const fold = base.open(db);
      return { ...fold, apply: (event, stream) => void (isIncluded(event) && fold.apply(event, stream)) };
    },
  };
}

/**
 * Returns `projection` without the notes, features, runs and evaluations that `role` may not see. No
 * operation has to filter, and no score, count or neighbour discloses a hidden entity. A state machine
 * that lacks an entity's creation event treats its other events as void.
 */
export function filterProjectionByRole<Reader>(
  projection: Projection<Reader>,
  role: Role,
  cache: Map<string, Projection>,
): Projection<Reader> {
  if (!isAffected(projection, role)) return projection;
  const rulesDigest = hash("sha256", JSON.stringify(role.rules.notes), "hex").slice(0, 16);
  const name = `${projection.name}_${rulesDigest}`;
  const filteredProjection = cache.getOrInsertComputed(name, () =>
    createFilteredProjection(projection, name, role),
  );
  return filteredProjection as Projection<Reader>;
}
