/** Finds the entities that a purge must erase together, from the `PurgeRule` of each event type. */
import type { StoredEvent } from "../../schemas/event.ts";
import { getContentId, getPurgeRule, readStringField } from "../../schemas/index.ts";
import type { Db } from "../projection.ts";

export const PURGE_INDEX_TABLES = `
  -- Entities with their own tombstone type are not indexed here.
  CREATE TABLE purgeable (
    arrival INTEGER PRIMARY KEY, entity TEXT NOT NULL, kind TEXT NOT NULL, stream TEXT NOT NULL,
    is_independent INTEGER NOT NULL
  );
  CREATE INDEX purgeable_by_entity ON purgeable (entity);
  -- role is 'group' or 'reference'.
  CREATE TABLE purge_keys (arrival INTEGER, role TEXT, key TEXT, PRIMARY KEY (arrival, role, key)) WITHOUT ROWID;
  CREATE INDEX purge_keys_by_key ON purge_keys (key, role);
`;

export interface PurgeTarget {
  id: string;
  kind: string;
}

type KeyRole = "group" | "reference";

export class PurgeIndex {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  addEvent(event: StoredEvent, stream: string, arrival: number): void {
    const rule = getPurgeRule(event.type);
    if (!rule || rule.tombstoneType) return;
    const entity = getContentId(event);
    if (entity === undefined) return;
    const isIndependent = Number(rule.isIndependent ?? false);
    this.#db.run(
      "INSERT INTO purgeable VALUES (?,?,?,?,?)",
      arrival,
      entity,
      rule.kind,
      stream,
      isIndependent,
    );
    const sql = "INSERT OR IGNORE INTO purge_keys VALUES (?,?,?)";
    const groupKeys = (rule.groupFields ?? []).flatMap((field) => readStringField(event.data, field) ?? []);
    for (const key of groupKeys) this.#db.run(sql, arrival, "group", key);
    for (const key of rule.listReferences?.(event.data) ?? []) this.#db.run(sql, arrival, "reference", key);
  }

  removeEvent(arrival: number): void {
    if (this.#db.run("DELETE FROM purgeable WHERE arrival = ?", arrival))
      this.#db.run("DELETE FROM purge_keys WHERE arrival = ?", arrival);
  }

  /** Lists the entities that `identifier` names. It is an entity id, an event id or a group value. */
  findTargets(identifier: string): PurgeTarget[] {
    return this.#db.all<PurgeTarget>(
      `SELECT DISTINCT entity AS id, kind FROM purgeable WHERE arrival IN (
        SELECT arrival FROM purgeable WHERE entity = ?1
        UNION SELECT arrival FROM events WHERE id = ?1
        UNION SELECT arrival FROM purge_keys WHERE key = ?1 AND role = 'group') ORDER BY arrival`,
      identifier,
    );
  }

  /** Returns `selected`, the members of their groups, and the entities that only those reference. */
  expandTargets(selected: PurgeTarget[]): PurgeTarget[] {
    const targets = new Map(selected.map((target) => [target.id, target]));
    const visitedGroups = new Set<string>();
    // Iteration also visits the entries that it adds.
    for (const { id, kind } of targets.values()) {
      for (const key of this.#listKeys(id, "group")) {
        if (visitedGroups.has(`${kind} ${key}`)) continue;
        visitedGroups.add(`${kind} ${key}`);
        for (const member of this.#listEntities(key, "group"))
          if (member.kind === kind) targets.set(member.id, member);
      }
    }
    for (const key of new Set([...targets.keys()].flatMap((id) => this.#listKeys(id, "reference")))) {
      if (!this.#listEntities(key, "reference").every(({ id }) => targets.has(id))) continue;
      for (const member of this.#listEntities(key, "group")) targets.set(member.id, member);
    }
    return [...targets.values()];
  }

  /** Lists the ids of the events that carry an entity of `kind`. */
  listEventIds(kind: string): string[] {
    const sql = "SELECT events.id FROM purgeable CROSS JOIN events USING (arrival) WHERE purgeable.kind = ?";
    return this.#db.getColumn<string>(sql, kind);
  }

  listStreams(entity: string): string[] {
    return this.#db.getColumn<string>("SELECT DISTINCT stream FROM purgeable WHERE entity = ?", entity);
  }

  #listKeys(entity: string, role: KeyRole): string[] {
    const sql = `SELECT DISTINCT key FROM purgeable CROSS JOIN purge_keys USING (arrival)
      WHERE entity = ? AND role = ?`;
    return this.#db.getColumn<string>(sql, entity, role);
  }

  #listEntities(key: string, role: KeyRole): PurgeTarget[] {
    const sql = `SELECT DISTINCT entity AS id, kind FROM purge_keys CROSS JOIN purgeable USING (arrival)
      WHERE key = ? AND role = ? AND (role = 'reference' OR NOT is_independent) ORDER BY arrival`;
    return this.#db.all<PurgeTarget>(sql, key, role);
  }
}
