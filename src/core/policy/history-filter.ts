/** Removes from the history view every event of a feature, run, evaluation or skill that a role may not see. */
import * as z from "zod";
import type { History } from "../../../projections/history/index.ts";
import type { Db, Fold } from "../../../projections/projection.ts";
import { type EventTypes, parseEventData, type StoredEvent } from "../../../schemas/event.ts";
import { eventTypes } from "../../../schemas/index.ts";
import { createsDeniedEntity } from "./event-project.ts";
import type { Role } from "./role.ts";

export const HIDDEN_ENTITY_TABLE = "CREATE TABLE hidden_entities (entity TEXT PRIMARY KEY) WITHOUT ROWID;";

const ENTITY_EVENT_TYPE = /^(feature|run|eval|skill)\./;
const knownTypes: EventTypes = eventTypes;

/** A skill stores only a hash of its project, which no pattern can match, so all project skills are hidden. */
const projectSkill = z.object({ scope: z.literal("project") });

function getEntityIds(event: StoredEvent): string[] | undefined {
  const type = knownTypes[event.type];
  const data = type && parseEventData(type, event);
  return type && data !== undefined ? type.getEntityIds(data) : undefined;
}

/** The result is independent of event order: a late creation event retracts its entity's earlier events. */
export function filterHistory(fold: Fold<History>, db: Db, role: Role): Fold<History> {
  const isHidden = (entity: string): boolean =>
    db.getValue("SELECT 1 FROM hidden_entities WHERE entity = ?", entity) === 1;

  function hideEntity(entity: string): void {
    if (!db.run("INSERT OR IGNORE INTO hidden_entities VALUES (?)", entity)) return;
    for (const { id, type, stamp, device } of fold.reader.listEvents({ entity }, "ASC"))
      fold.retract?.({ id, type, stamp, device, v: 1, data: undefined });
  }

  function applyEvent(event: StoredEvent, stream: string): void {
    // These events hold project names.
    if (event.type.startsWith("project.")) return;
    if (ENTITY_EVENT_TYPE.test(event.type)) {
      const entityIds = getEntityIds(event);
      if (!entityIds) return;
      if (createsDeniedEntity(event, role) || projectSkill.safeParse(event.data).success)
        for (const entity of entityIds) hideEntity(entity);
      if (entityIds.some(isHidden)) return;
    }
    fold.apply(event, stream);
  }

  return { ...fold, apply: applyEvent };
}
