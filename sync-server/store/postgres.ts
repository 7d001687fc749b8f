import { randomBytes } from "node:crypto";
import pg from "pg";
import {
  type AccountRecord,
  type AccountStore,
  type Chunk,
  getNextExpiry,
  parseChunkCount,
  requireFormat,
  STORE_FORMAT,
  type Store,
  type StoredDocument,
} from "./store.ts";

const SETTINGS = "CREATE TABLE IF NOT EXISTS harbor_settings (name text PRIMARY KEY, value text NOT NULL)";
const TABLES = `
  CREATE TABLE IF NOT EXISTS harbor_accounts (account text PRIMARY KEY, record jsonb NOT NULL, next_expiry bigint);
  CREATE INDEX IF NOT EXISTS harbor_expiries ON harbor_accounts (next_expiry) WHERE next_expiry IS NOT NULL;
  CREATE TABLE IF NOT EXISTS harbor_signposts (
    account text PRIMARY KEY REFERENCES harbor_accounts ON DELETE CASCADE, name text NOT NULL UNIQUE
  );
  CREATE TABLE IF NOT EXISTS harbor_documents (
    account text REFERENCES harbor_accounts ON DELETE CASCADE, name text,
    head text NOT NULL, bytes integer NOT NULL, retired boolean NOT NULL, PRIMARY KEY (account, name)
  );
  CREATE TABLE IF NOT EXISTS harbor_chunks (
    account text, name text, number integer, position text NOT NULL, bytes bytea NOT NULL,
    PRIMARY KEY (account, name, number), FOREIGN KEY (account, name) REFERENCES harbor_documents ON DELETE CASCADE
  );
`;
const CHANNEL = "harbor_changes";
const RECONNECT_MS = 1000;

/** Inserts the setting `name` with the value `initial` unless it exists, and returns its value. */
async function readOrCreateSetting(
  database: pg.Pool | pg.PoolClient,
  name: string,
  initial: string,
): Promise<string> {
  const sql = `INSERT INTO harbor_settings AS old VALUES ($1, $2)
    ON CONFLICT (name) DO UPDATE SET value = old.value RETURNING value`;
  return (await database.query(sql, [name, initial])).rows[0].value;
}

class PostgresAccountStore implements AccountStore {
  readonly #client: pg.PoolClient;
  readonly #account: string;

  constructor(client: pg.PoolClient, account: string) {
    this.#client = client;
    this.#account = account;
  }

  async readRecord(): Promise<AccountRecord | undefined> {
    return (
      await this.#queryRows<{ record: AccountRecord }>(
        "SELECT record FROM harbor_accounts WHERE account = $1",
      )
    )[0]?.record;
  }

  async saveRecord(record: AccountRecord): Promise<void> {
    await this.#queryRows(
      "INSERT INTO harbor_accounts VALUES ($1, $2, $3) ON CONFLICT (account) DO UPDATE SET record = $2, next_expiry = $3",
      record,
      getNextExpiry(record),
    );
  }

  async deleteAccount(): Promise<void> {
    await this.#queryRows("DELETE FROM harbor_accounts WHERE account = $1");
  }

  listDocuments(): Promise<StoredDocument[]> {
    return this.#queryRows("SELECT name, head, bytes, retired FROM harbor_documents WHERE account = $1");
  }

  async findDocument(name: string): Promise<StoredDocument | undefined> {
    return (
      await this.#queryRows<StoredDocument>(
        "SELECT name, head, bytes, retired FROM harbor_documents WHERE account = $1 AND name = $2",
        name,
      )
    )[0];
  }

  async getUsedBytes(): Promise<number> {
    return Number(
      (
        await this.#queryRows<{ used: string | null }>(
          "SELECT sum(bytes) AS used FROM harbor_documents WHERE account = $1",
        )
      )[0]?.used,
    );
  }

  readChunks(name: string, startIndex: number, maxBytes: number): Promise<Chunk[]> {
    const sql = `SELECT bytes, position FROM (
        SELECT *, sum(length(bytes)) OVER (ORDER BY number) - length(bytes) AS before
        FROM harbor_chunks WHERE account = $1 AND name = $2 AND number > $3
      ) chunks WHERE before < $4 ORDER BY number`;
    return this.#queryRows(sql, name, startIndex, maxBytes);
  }

  async appendChunks(name: string, chunks: Chunk[]): Promise<void> {
    const positions = chunks.map(({ position }) => position);
    await this.#queryRows(
      `INSERT INTO harbor_documents AS old VALUES ($1, $2, $3, $4, false)
        ON CONFLICT (account, name) DO UPDATE SET head = $3, bytes = old.bytes + $4`,
      ...[name, positions.at(-1), chunks.reduce((sum, { bytes }) => sum + bytes.length, 0)],
    );
    await this.#queryRows(
      "INSERT INTO harbor_chunks SELECT $1, $2, * FROM unnest($3::integer[], $4::text[], $5::bytea[])",
      ...[
        name,
        positions.map(parseChunkCount),
        positions,
        chunks.map(({ bytes }) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)),
      ],
    );
  }

  async deleteDocument(name: string, shouldRetire: boolean): Promise<void> {
    await this.#queryRows("DELETE FROM harbor_documents WHERE account = $1 AND name = $2", name);
    if (shouldRetire)
      await this.#queryRows("INSERT INTO harbor_documents VALUES ($1, $2, '', 0, true)", name);
  }

  async registerAlias(name: string): Promise<void> {
    await this.#queryRows("INSERT INTO harbor_signposts VALUES ($1, $2) ON CONFLICT DO NOTHING", name);
  }

  async resolveAlias(name: string): Promise<string | undefined> {
    const sql = "SELECT account FROM harbor_signposts WHERE name = $1";
    return (await this.#client.query<{ account: string }>(sql, [name])).rows[0]?.account;
  }

  async #queryRows<Row extends pg.QueryResultRow>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return (await this.#client.query<Row>(sql, [this.#account, ...values])).rows;
  }
}

/** Supports any number of relay processes that serve the same accounts. */
export class PostgresStore implements Store {
  readonly #config: pg.ClientConfig;
  readonly #pool: pg.Pool;
  /** Distinguishes this process's notifications from those of other processes. */
  readonly #instanceId = randomBytes(8).toString("hex");
  #listenerClient: pg.Client | undefined;
  #isClosed = false;

  private constructor(config: pg.ClientConfig) {
    this.#config = config;
    // A connection that breaks while idle is replaced by the pool.
    this.#pool = new pg.Pool(config).on("error", () => {});
  }

  static async open(url: string): Promise<PostgresStore> {
    const store = new PostgresStore({
      connectionString: url,
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
    });
    try {
      await store.#withAdvisoryLock("tables", async (client) => {
        await client.query(SETTINGS);
        requireFormat(await readOrCreateSetting(client, "format", STORE_FORMAT), "The database");
        await client.query(TABLES);
      });
    } catch (error) {
      await store.close();
      throw error;
    }
    return store;
  }

  getSignupToken(): Promise<string> {
    return readOrCreateSetting(this.#pool, "signup_token", randomBytes(24).toString("hex"));
  }

  listAccounts(): Promise<string[]> {
    return this.#selectAccounts("ORDER BY account");
  }

  listExpiringAccounts(now: number): Promise<string[]> {
    return this.#selectAccounts("WHERE next_expiry <= $1", now);
  }

  withAccount<T>(account: string, callback: (accountStore: AccountStore) => Promise<T>): Promise<T> {
    return this.#withAdvisoryLock(account, (client) => callback(new PostgresAccountStore(client, account)));
  }

  async publishChange(account: string): Promise<void> {
    await this.#pool.query("SELECT pg_notify($1, $2)", [CHANNEL, `${this.#instanceId} ${account}`]);
  }

  async serve(listener: (account?: string) => void): Promise<void> {
    if (this.#isClosed) return;
    const client = new pg.Client(this.#config);
    this.#listenerClient = client;
    client
      .on("error", () => {})
      .once("end", () => setTimeout(() => void this.serve(listener).catch(() => {}), RECONNECT_MS).unref());
    client.on("notification", ({ payload = "" }) => {
      const [sender, account] = payload.split(" ");
      if (sender !== this.#instanceId) listener(account);
    });
    await client.connect();
    await client.query(`LISTEN ${CHANNEL}`);
    listener();
  }

  async checkHealth(): Promise<void> {
    await this.#pool.query("SELECT 1");
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#listenerClient?.end(), this.#pool.end()]);
  }

  async #selectAccounts(clause: string, ...values: unknown[]): Promise<string[]> {
    const { rows } = await this.#pool.query<{ account: string }>(
      `SELECT account FROM harbor_accounts ${clause}`,
      values,
    );
    return rows.map(({ account }) => account);
  }

  async #withAdvisoryLock<T>(name: string, callback: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect();
    // Pending queries reject too. Without a listener, a lost connection would crash the process.
    const ignoreError = () => {};
    client.on("error", ignoreError);
    try {
      await client.query(
        `BEGIN; SELECT pg_advisory_xact_lock(hashtextextended(${pg.escapeLiteral(`harbor ${name}`)}, 0))`,
      );
      const result = await callback(client);
      await client.query("COMMIT");
      return result;
    } catch (error) {
      await client.query("ROLLBACK").catch(ignoreError);
      throw error;
    } finally {
      client.off("error", ignoreError).release();
    }
  }
}
