import { parseEventData, type StoredEvent } from "../../schemas/event.ts";
import { LOCAL_MEMORY } from "../../schemas/memory.ts";
import { skillEvents } from "../../schemas/skills.ts";
import { buildIsoTimeSql } from "../notes/index.ts";
import type { Db, Projection } from "../projection.ts";
import { SEARCH_TABLES } from "../search/index.ts";
import { STATE_MACHINE_TABLES } from "../state-machine.ts";
import { Skills } from "./reader.ts";

export type { Skill, Skills } from "./reader.ts";

const TABLES = `${STATE_MACHINE_TABLES}${SEARCH_TABLES}
  CREATE TABLE skills (
    doc INTEGER PRIMARY KEY AUTOINCREMENT, slot TEXT, id TEXT, name TEXT, pinned INTEGER, updated_at INTEGER, uses INTEGER, tools TEXT, card TEXT
  );
  CREATE INDEX skills_by_slot ON skills (slot);
  CREATE INDEX skills_by_name ON skills (name);
  CREATE INDEX recent_skills ON skills (pinned DESC, updated_at DESC, name);
  CREATE INDEX top_skills ON skills (pinned DESC, uses DESC, name);
  CREATE INDEX requiring ON skills (tools) WHERE tools != '[]';
  CREATE TABLE uses (slot TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
  -- File contents stay in the log, so that no snapshot contains them.
  CREATE TABLE attachments (sha256 TEXT, event TEXT, PRIMARY KEY (sha256, event)) WITHOUT ROWID;
`;

function updateAttachmentsAndUsage(db: Db, event: StoredEvent, delta: 1 | -1): void {
  const file = event.type === "skill.attached" && parseEventData(skillEvents[event.type], event);
  if (file && delta > 0) db.run("INSERT INTO attachments VALUES (?, ?)", file.sha256, event.id);
  else if (file) db.run("DELETE FROM attachments WHERE sha256 = ? AND event = ?", file.sha256, event.id);
  const usage = event.type === "skill.used" ? parseEventData(skillEvents[event.type], event) : undefined;
  for (const slot of usage?.slots ?? []) {
    db.run("INSERT INTO uses VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2", slot, delta);
    db.run("UPDATE skills SET uses = uses + ? WHERE slot = ?", delta, slot);
  }
}

export const skillsView: Projection<Skills> = {
  name: "skills",
  version: 3,
  events: skillEvents,
  streams: ["memory", LOCAL_MEMORY, "activity"],
  tables: TABLES,
  sqlViews: [
    {
      name: "skills",
      description: "Current skills and open proposals, without their text. tags is JSON.",
      select: `SELECT id, name, ${["scope", "origin", "task_type", "tags"].map((key) => `card ->> '${key}' AS ${key}`).join(", ")},
        card ->> 'proposer' IS NULL AS approved, pinned, uses, ${buildIsoTimeSql("updated_at")} AS updated_at FROM skills_view.skills`,
    },
    {
      name: "skill_versions",
      description: "Every version of a skill that was imported or proposed.",
      select: `SELECT data ->> 'id' AS id, data ->> '$.skill.name' AS name, type, data ->> 'hash' AS content_hash, author,
        ${buildIsoTimeSql("stamp / 1000")} AS at, void FROM skills_view.entries WHERE type IN ('skill.imported', 'skill.proposed')`,
    },
  ],
  open(db) {
    const reader = new Skills(db);
    const fold = reader.stateMachine.createFold(reader, "memory");
    return {
      ...fold,
      apply(event, stream) {
        updateAttachmentsAndUsage(db, event, 1);
        fold.apply(event, stream);
      },
      retract(event) {
        updateAttachmentsAndUsage(db, event, -1);
        fold.retract?.(event);
      },
      erase(events) {
        const eventIds = JSON.stringify(events.map(({ event }) => event));
        db.run("DELETE FROM attachments WHERE event IN (SELECT value FROM json_each(?))", eventIds);
        fold.erase?.(events);
      },
      flush: () => reader.index.flush(),
      *iterateContents(stream) {
        yield* fold.iterateContents(stream);
        if (stream === "memory") yield* db.iterate("SELECT card FROM skills ORDER BY slot, id");
        if (stream === "activity") yield* db.iterate("SELECT * FROM uses WHERE count > 0");
      },
    };
  },
};
