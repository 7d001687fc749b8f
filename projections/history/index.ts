/** The type, author and time of every event in every stream. Stores no note text. */
import * as z from "zod";
import { type EventTypes, parseEventData, type StoredEvent } from "../../schemas/event.ts";
import { eventTypes, getContentId, isPurge } from "../../schemas/index.ts";
import { buildIsoTimeSql } from "../notes/index.ts";
import type { Db, Fold, Projection } from "../projection.ts";
import { EventPartitions, PARTITION_TABLES } from "./partitions.ts";
import { PURGE_INDEX_TABLES } from "./purge-index.ts";
import { EVENT_COLUMNS, History } from "./reader.ts";

export type { PurgeTarget } from "./purge-index.ts";
export type { EventFilter, History, ListedEvent } from "./reader.ts";

const TABLES = `${PARTITION_TABLES}${PURGE_INDEX_TABLES}
  -- carries is 1 if the event contains the text of its first entity.
  CREATE TABLE events (
    arrival INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, stamp INTEGER NOT NULL, lane INTEGER NOT NULL,
    session TEXT, entities TEXT NOT NULL, carries INTEGER NOT NULL
  );
  CREATE INDEX events_in_order ON events (stamp);
  CREATE INDEX events_by_lane ON events (lane, stamp);
  CREATE INDEX events_by_session ON events (session, stamp) WHERE session IS NOT NULL;
  CREATE TABLE subjects (entity TEXT, arrival INTEGER, PRIMARY KEY (entity, arrival)) WITHOUT ROWID;
  CREATE TABLE purged (entity TEXT PRIMARY KEY) WITHOUT ROWID;
  -- Events that contain purged text. Queries omit them, and they await deletion from the log.
  CREATE TABLE doomed (event TEXT PRIMARY KEY) WITHOUT ROWID;
`;

const dataWithId = z.object({ id: z.string() });
const knownTypes: EventTypes = eventTypes;

function openHistoryFold(db: Db): Fold<History> {
  const reader = new History(db);
  const partitions = new EventPartitions(db);
  let lastArrival = reader.getLastArrival();
  let hasPurges = reader.hasPurges();

  /** Deletes the events that match `condition`, and returns their ids. */
  function deleteEvents(condition: string, value: string): string[] {
    const rows = db.all<{ id: string; arrival: number; stamp: number; lane: number; entities: string }>(
      `DELETE FROM events WHERE ${condition} RETURNING id, arrival, stamp, lane, entities`,
      value,
    );
    for (const { arrival, stamp, lane: partition, entities } of rows) {
      partitions.updateCount(partition, stamp, -1);
      reader.purgeIndex.removeEvent(arrival);
      db.run(
        "DELETE FROM subjects WHERE entity IN (SELECT value FROM json_each(?)) AND arrival = ?",
        entities,
        arrival,
      );
    }
    return rows.map(({ id }) => id);
  }

  function purgeEntity(entity: string): void {
    hasPurges = true;
    db.run("INSERT OR IGNORE INTO purged VALUES (?)", entity);
    const eventIds = [
      ...deleteEvents("arrival IN (SELECT arrival FROM subjects WHERE entity = ?) AND carries", entity),
      ...deleteEvents("arrival IN (SELECT arrival FROM purgeable WHERE entity = ?)", entity),
    ];
    for (const id of eventIds) db.run("INSERT INTO doomed VALUES (?)", id);
    db.requestScrub();
  }

  function applyEvent(event: StoredEvent, stream: string): void {
    const { id, stamp, device, author = null, session } = event;
    const contentId = getContentId(event);
    if (contentId && hasPurges && reader.isPurged(contentId)) {
      db.run("INSERT OR IGNORE INTO doomed VALUES (?)", id);
      return;
    }
    const type = Object.hasOwn(knownTypes, event.type) ? knownTypes[event.type] : undefined;
    const data = type && parseEventData(type, event);
    const isKnown = type !== undefined && data !== undefined;
    const entities = isKnown
      ? type.getEntityIds(data)
      : [dataWithId.safeParse(event.data).data?.id ?? []].flat();
    const partition = partitions.getOrCreateId(stream, event.type, Number(isKnown), device, author);
    const arrival = ++lastArrival;
    db.run(
      "INSERT INTO events VALUES (?,?,?,?,?,?,?)",
      ...[
        arrival,
        id,
        stamp,
        partition,
        session,
        JSON.stringify(entities),
        Number(contentId !== undefined && contentId === entities[0]),
      ],
    );
    partitions.updateCount(partition, stamp, 1);
    reader.purgeIndex.addEvent(event, stream, arrival);
    for (const entity of entities) db.run("INSERT OR IGNORE INTO subjects VALUES (?, ?)", entity, arrival);
    if (isKnown && isPurge(event)) for (const entity of entities) purgeEntity(entity);
  }

  return {
    reader,
    apply: applyEvent,
    retract: ({ id }) => void deleteEvents("id = ?", id),
    finishBatch: () => partitions.flush(),
    iterateContents: (stream) =>
      db.iterate(
        `SELECT ${EVENT_COLUMNS} FROM events JOIN lanes USING (lane) WHERE stream = ? ORDER BY stamp, device, id`,
        stream,
      ),
  };
}

/** The projections that are state machines. */
const STATE_MACHINE_VIEWS = ["worklog", "farm", "skills", "runs", "evals"];
const buildVoidCondition = (name: string) =>
  `e.id IN (SELECT id FROM ${name}_view.entries WHERE void IS NOT NULL)`;

export const historyView: Projection<History> = {
  name: "history",
  version: 2,
  events: eventTypes,
  streams: "all",
  tables: TABLES,
  sqlViews: [
    {
      name: "events",
      description:
        "Every event, without its text. entity is the first related id; entities is a JSON array of all of them.",
      select: `SELECT id, type, stream, ${buildIsoTimeSql("stamp / 1000")} AS at, stamp, device, author, session AS session_id,
          entities ->> 0 AS entity, entities, known,
          type = 'note.remembered' AND known AND EXISTS (SELECT 1 FROM history_view.subjects s
            CROSS JOIN history_view.events rival USING (arrival) CROSS JOIN history_view.lanes its USING (lane)
            WHERE s.entity = e.entities ->> 0 AND its.type = l.type AND its.known
              AND (rival.stamp, its.device, rival.id) < (e.stamp, l.device, e.id))
            OR ${STATE_MACHINE_VIEWS.map(buildVoidCondition).join(" OR ")} AS void
        FROM history_view.events e JOIN history_view.lanes l USING (lane)`,
    },
  ],
  open: openHistoryFold,
};
