import type { Database } from "sql.js";
import { projections } from "../../../projections/index.ts";
import type { LogPosition } from "../../../schemas/event.ts";
import { loadSqlite, type View, type Views } from "../../storage/views/index.ts";
import { MEMORY_LIMIT_MIB } from "./protocol.ts";

export const sqlViews = projections.flatMap((projection) => projection.sqlViews);

/** A read-only connection that exposes the documented tables by attaching the views that they need. */
export class Connection {
  readonly #views: Views;
  #current: { key: string; database: Database } | undefined;
  readonly #erasuresFlushed = new WeakMap<View, number>();

  constructor(views: Views) {
    this.#views = views;
  }

  /** Opens only the views whose tables `sql` mentions. */
  async openDatabase(sql: string, asOf: LogPosition | undefined): Promise<Database> {
    const words = new Set(sql.toLowerCase().match(/\w+/g));
    const tables = sqlViews.filter(({ name }) => words.has(name));
    const files = new Map<string, string>();
    for (const projection of projections) {
      const schema = `${projection.name}_view`;
      if (tables.some(({ select }) => select.includes(`${schema}.`)))
        files.set(schema, this.#shareView(await this.#views.open(projection, asOf)));
    }
    const key = JSON.stringify([...files, ...tables.map(({ name }) => name)]);
    if (this.#current?.key === key) return this.#current.database;

    const database = new (await loadSqlite()).Database();
    this.#current?.database.close();
    this.#current = { key, database };
    database.run(`PRAGMA temp_store = MEMORY; PRAGMA hard_heap_limit = ${MEMORY_LIMIT_MIB << 20}`);
    for (const [schema, file] of files) database.run(`ATTACH ? AS ${schema}`, [file]);
    for (const { name, select } of tables) database.run(`CREATE TEMP VIEW ${name} AS ${select}`);
    return database.run("PRAGMA query_only = ON");
  }

  #shareView(view: View): string {
    // A query can also name the view's internal tables, whose index drops forgotten terms only on a flush.
    if (view.db.erasureCount > (this.#erasuresFlushed.get(view) ?? 0)) view.fold.flush?.();
    this.#erasuresFlushed.set(view, view.db.erasureCount);
    return view.db.getAttachableName();
  }
}
