/** The gateway's API keys. Stores their SHA-256 digests, never the keys. */
import { stampToMillis } from "../schemas/event.ts";
import { keyEvents } from "../schemas/gateway.ts";
import { createDispatcher, type Db, type Projection } from "./projection.ts";

export interface Key {
  id: string;
  name: string;
  role: string | null;
  created_at: number;
}

const SELECT_ACTIVE_KEYS = "SELECT id, name, role, created_at FROM keys WHERE id NOT IN revoked";
/** If two events create the same key, the earlier one wins, regardless of arrival order. */
const INSERT_KEY = `
  INSERT INTO keys VALUES (?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET name = excluded.name, role = excluded.role, created_at = excluded.created_at
  WHERE excluded.created_at < created_at`;

class Keys {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  listKeys(): Key[] {
    return this.#db.all<Key>(`${SELECT_ACTIVE_KEYS} ORDER BY created_at, id`);
  }

  findByDigest(sha256: string): Key | undefined {
    return this.#db.get<Key>(`${SELECT_ACTIVE_KEYS} AND sha256 = ?`, sha256);
  }
}

export const keysView: Projection<Keys> = {
  name: "keys",
  version: 2,
  events: keyEvents,
  streams: ["device"],
  tables: `
    CREATE TABLE keys (sha256 TEXT, id TEXT, name TEXT, role TEXT, created_at INTEGER, PRIMARY KEY (sha256, id)) WITHOUT ROWID;
    CREATE TABLE revoked (id TEXT PRIMARY KEY) WITHOUT ROWID;
  `,
  sqlViews: [],
  open: (db) => ({
    reader: new Keys(db),
    apply: createDispatcher(keyEvents, {
      "key.created": ({ id, name, role, sha256 }, { stamp }) =>
        db.run(INSERT_KEY, sha256, id, name, role, stampToMillis(stamp)),
      "key.revoked": ({ id }) => db.run("INSERT OR IGNORE INTO revoked VALUES (?)", id),
    }),
    erase(events) {
      for (const { entity } of events) db.run("DELETE FROM keys WHERE id = ?", entity);
    },
    iterateContents: (stream) => (stream === "device" ? db.iterate(`${SELECT_ACTIVE_KEYS} ORDER BY id`) : []),
  }),
};
