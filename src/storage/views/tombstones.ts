import type { Db, Fold, PurgedEvent } from "../../../projections/projection.ts";
import { parseEventData, type StoredEvent } from "../../../schemas/event.ts";
import { getContentId } from "../../../schemas/index.ts";
import { ENTITY_PURGED, purgeEvents } from "../../../schemas/purge.ts";

export const TOMBSTONE_TABLES = `
  CREATE TABLE log_tombstones (entity TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE log_purgeable (entity TEXT, event TEXT, PRIMARY KEY (entity, event)) WITHOUT ROWID;
`;

/**
 * Wraps a fold that implements `erase`, so that it holds no event of a purged entity, whether the event
 * arrives before or after the tombstone.
 */
export function applyTombstones<Reader>(fold: Fold<Reader>, db: Db): Fold<Reader> {
  if (!fold.erase) return fold;

  function isPurged(entity: string | undefined): boolean {
    return entity !== undefined && db.getValue("SELECT 1 FROM log_tombstones WHERE entity = ?", entity) === 1;
  }

  function purgeEntities(entities: string[]): void {
    const events = entities.flatMap((entity) => {
      db.run("INSERT OR IGNORE INTO log_tombstones VALUES (?)", entity);
      return db.all<PurgedEvent>(
        "DELETE FROM log_purgeable WHERE entity = ? RETURNING entity, event",
        entity,
      );
    });
    if (events.length === 0) return;
    fold.erase?.(events);
    db.requestScrub();
  }

  function applyEvent(event: StoredEvent, stream: string): void {
    if (event.type === ENTITY_PURGED) {
      purgeEntities(parseEventData(purgeEvents[ENTITY_PURGED], event)?.ids ?? []);
      return;
    }
    const entity = getContentId(event);
    if (isPurged(entity)) return;
    if (entity !== undefined) db.run("INSERT OR IGNORE INTO log_purgeable VALUES (?, ?)", entity, event.id);
    fold.apply(event, stream);
  }

  return { ...fold, apply: applyEvent };
}
