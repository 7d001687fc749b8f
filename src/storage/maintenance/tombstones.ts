import type { History } from "../../../projections/history/index.ts";
import type { StoredEvent } from "../../../schemas/event.ts";
import { getContentId, getPurgeRule } from "../../../schemas/index.ts";
import { ENTITY_PURGED } from "../../../schemas/purge.ts";
import type { Log } from "../log/index.ts";
import { createEventDraft } from "../log/index.ts";

/**
 * A view reads only its own streams, so it misses a tombstone that arrived in another. This appends one to
 * `stream` for each entity of `purgedEvents` that has none there.
 */
export async function appendMissingTombstones(
  purgedEvents: StoredEvent[],
  stream: string,
  history: History,
  log: Log,
): Promise<void> {
  const entities = purgedEvents
    .filter(({ type }) => !getPurgeRule(type)?.tombstoneType)
    .flatMap((event) => getContentId(event) ?? []);
  const ids = [...new Set(entities)].filter((entity) =>
    history
      .listEvents({ entity, types: [ENTITY_PURGED] }, "ASC")
      .every((tombstone) => tombstone.stream !== stream),
  );
  if (ids.length === 0) return;
  const { type, v, data } = createEventDraft(ENTITY_PURGED, { ids });
  await log.append(stream, [log.createEvent({ type, v, data })]);
}
