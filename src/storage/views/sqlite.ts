import initSqlJs, { type Database, type SqlJsStatic, type Statement } from "sql.js";
import type { Db, Parameter, SqlValue } from "../../../projections/projection.ts";
import { PAGE_BYTES, PagedFile } from "./paged-file.ts";

declare global {
  interface EmscriptenModule {
    useOldExtensionFunctions: boolean;
  }
}

let enginePromise: Promise<SqlJsStatic> | undefined;

/** @internal */
export function loadSqlite(): Promise<SqlJsStatic> {
  enginePromise ??= initSqlJs({ useOldExtensionFunctions: false });
  return enginePromise;
}

// A view is rebuilt after any failure, so it needs no rollback. One transaction stays open because
// starting one costs more than most statements.
const SETTINGS = `PRAGMA journal_mode = OFF;
  PRAGMA synchronous = OFF; PRAGMA cache_size = -24000; PRAGMA temp_store = MEMORY; BEGIN`;

function createEmptyFile(engine: SqlJsStatic): PagedFile {
  const database = new engine.Database().run(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA user_version = 0`);
  const file = PagedFile.fromFirstPage(database.export());
  database.close();
  return file;
}

interface PreparedStatement {
  statement: Statement;
  columns: string[];
}

/** A sql.js database, and the only module that casts SQL rows to types. */
export class Sqlite implements Db {
  /** The number of erasures. Erased text may remain in free pages until the next `export`. */
  erasureCount = 0;
  #vacuumedErasureCount = 0;
  readonly #database: Database;
  readonly #statementCache = new Map<string, PreparedStatement>();

  /** @internal */
  constructor(engine: SqlJsStatic, file?: PagedFile) {
    this.#database = new engine.Database(file ?? createEmptyFile(engine));
    this.#database.run(SETTINGS);
  }

  /** Commits, and returns the file name under which another connection can attach this database. */
  getAttachableName(): string {
    this.#database.run("COMMIT; BEGIN");
    return this.getValue<string>("SELECT file FROM pragma_database_list WHERE name = 'main'") ?? "";
  }

  executeScript(sql: string): void {
    this.#database.run(sql);
  }

  run(sql: string, ...parameters: Parameter[]): number {
    this.#bindStatement(sql, parameters).statement.step();
    return this.#database.getRowsModified();
  }

  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    const [row] = this.iterate<Row>(sql, ...parameters);
    return row;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return [...this.iterate<Row>(sql, ...parameters)];
  }

  *iterate<Row>(sql: string, ...parameters: Parameter[]): Iterable<Row> {
    const { statement, columns } = this.#bindStatement(sql, parameters);
    try {
      while (statement.step()) {
        const values = statement.get();
        const row: Record<string, unknown> = {};
        columns.forEach((name, index) => {
          row[name] = values[index];
        });
        yield row as Row;
      }
    } finally {
      statement.reset();
    }
  }

  getValue<Value extends SqlValue>(sql: string, ...parameters: Parameter[]): Value | undefined {
    const { statement } = this.#bindStatement(sql, parameters);
    if (!statement.step()) return undefined;
    const [value] = statement.get();
    statement.reset();
    return value as Value;
  }

  getColumn<Value extends SqlValue>(sql: string, ...parameters: Parameter[]): Value[] {
    const { statement } = this.#bindStatement(sql, parameters);
    const values: Value[] = [];
    while (statement.step()) values.push(statement.get()[0] as Value);
    return values;
  }

  requestScrub(): void {
    this.erasureCount++;
  }

  get needsVacuum(): boolean {
    return this.erasureCount > this.#vacuumedErasureCount;
  }

  export(): Uint8Array {
    this.#database.run(this.needsVacuum ? "COMMIT; VACUUM" : "COMMIT");
    this.#vacuumedErasureCount = this.erasureCount;
    const image = this.#database.export();
    this.#database.run("BEGIN");
    return image;
  }

  close(): void {
    this.#database.close();
  }

  #bindStatement(sql: string, parameters: Parameter[]): PreparedStatement {
    let prepared = this.#statementCache.get(sql);
    if (!prepared) {
      const statement = this.#database.prepare(sql);
      prepared = { statement, columns: statement.getColumnNames() };
      this.#statementCache.set(sql, prepared);
    }
    prepared.statement.bind(parameters.map((parameter) => parameter ?? null));
    return prepared;
  }
}
