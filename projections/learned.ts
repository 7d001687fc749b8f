/** Learned schemas. A schema's versions are its events in the total order, and the last one is current. */
import { curationEvents } from "../schemas/curation.ts";
import { compareText, stampToMillis } from "../schemas/event.ts";
import { LOCAL_MEMORY } from "../schemas/memory.ts";
import { buildIsoTimeSql } from "./notes/index.ts";
import { createDispatcher, type Db, type Projection } from "./projection.ts";

export interface Schema {
  name: string;
  version: number;
  fields: string[];
  template: string | null;
  restores: number | null;
  author: string | null;
  learned_at: number;
  stamp: number;
}

const TABLES = `
  CREATE TABLE learned (
    name TEXT, stamp INTEGER, device TEXT, event TEXT, fields TEXT NOT NULL, template TEXT,
    restores INTEGER, author TEXT, learned_at INTEGER NOT NULL, PRIMARY KEY (name, stamp, device, event)
  ) WITHOUT ROWID;
`;

const VERSION_EXPRESSION = "row_number() OVER (PARTITION BY name ORDER BY stamp, device, event)";

/** If two schemas have the same name, the later one wins. */
const indexByName = (schemas: Schema[]) =>
  new Map(schemas.sort((a, b) => compareText(a.name, b.name)).map((schema) => [schema.name, schema]));

export class Schemas {
  readonly #db: Db;
  /** Cached, because every proxied call reads it and it rarely changes. */
  #currentVersions: Map<string, Schema> | undefined;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Returns the current version of each schema, keyed by name. */
  getCurrentVersions(): ReadonlyMap<string, Schema> {
    this.#currentVersions ??= indexByName(this.#selectVersions("1"));
    return this.#currentVersions;
  }

  /** Oldest first. */
  listVersions(name: string): Schema[] {
    return this.#selectVersions("name = ?", name);
  }

  refreshCache(name: string): void {
    const current = this.#currentVersions;
    const latest = current && this.listVersions(name).at(-1);
    this.#currentVersions = latest && indexByName([...current.values(), latest]);
  }

  #selectVersions(condition: string, ...values: string[]): Schema[] {
    const sql = `SELECT name, ${VERSION_EXPRESSION} AS version, fields, template, restores, author, learned_at, stamp
      FROM learned WHERE ${condition} ORDER BY name, version`;
    return this.#db
      .all<Omit<Schema, "fields"> & { fields: string }>(sql, ...values)
      .map((row) => ({ ...row, fields: JSON.parse(row.fields) }));
  }
}

export const learnedView: Projection<Schemas> = {
  name: "learned",
  version: 1,
  events: curationEvents,
  streams: ["memory", LOCAL_MEMORY],
  tables: TABLES,
  sqlViews: [
    {
      name: "schemas",
      description: "Every version of every learned schema. The highest is current. fields is JSON.",
      select: `SELECT name, ${VERSION_EXPRESSION} AS version, fields, template, author,
        ${buildIsoTimeSql("learned_at")} AS learned_at FROM learned_view.learned`,
    },
  ],
  open(db) {
    const reader = new Schemas(db);
    return {
      reader,
      apply: createDispatcher(curationEvents, {
        "schema.learned"({ name, fields, template, restores, learned_at }, { stamp, device, id, author }) {
          db.run(
            "INSERT INTO learned VALUES (?,?,?,?,?,?,?,?,?)",
            ...[name, stamp, device, id, JSON.stringify(fields), template, restores, author],
            learned_at ?? stampToMillis(stamp),
          );
          reader.refreshCache(name);
        },
      }),
      retract: createDispatcher(curationEvents, {
        "schema.learned"({ name }, { id }) {
          db.run("DELETE FROM learned WHERE name = ? AND event = ?", name, id);
          reader.refreshCache(name);
        },
      }),
      erase(events) {
        const names = db.getColumn<string>(
          "DELETE FROM learned WHERE event IN (SELECT value FROM json_each(?)) RETURNING name",
          JSON.stringify(events.map(({ event }) => event)),
        );
        for (const name of new Set(names)) reader.refreshCache(name);
      },
      iterateContents: (stream) => (stream === "memory" ? db.iterate("SELECT * FROM learned") : []),
    };
  },
};
