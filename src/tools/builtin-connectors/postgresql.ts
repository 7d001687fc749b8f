import * as z from "zod";
import { parseJson } from "../../platform/json/index.ts";
import { type Call, type Connector, ConnectorError, resource } from "../connector-sdk/index.ts";

const TIMEOUT_MS = Number(process.env.HARBOR_POSTGRESQL_TIMEOUT_MS) || 20_000;
/** OIDs of the numeric and JSON types. Other types except boolean remain text, so dates keep their time zone. */
const JSON_TYPE_OIDS = new Set([20, 21, 23, 700, 701, 1700, 114, 3802]);
const BOOLEAN_OID = 16;

const createTypeParser = (oid: number) => (text: string) => {
  if (oid === BOOLEAN_OID) return text === "t";
  const list = JSON_TYPE_OIDS.has(oid) ? parseJson(`[${text}]`) : undefined;
  return Array.isArray(list) ? list[0] : text;
};

const defineLimitParameter = (defaultLimit: number) =>
  z.int().min(1).max(1000).default(defaultLimit).describe("Maximum rows, up to 1000");

/** The connection URL comes only from the credential: a parameter would appear in argv, and be agent-controlled. */
async function runReadOnlyQuery(sql: string, values: string[], maxRows: number, { auth, more }: Call) {
  if (!auth) throw new ConnectorError("auth_required", "The connection URL is not stored");
  const statement = sql.replace(/^(?:\s|--.*|\/\*[\s\S]*?\*\/)*/, "");
  const isCursor = !/^(explain|show)\b/i.test(statement);
  // Only improves the error message: in a cursor, the server reports any other statement as a syntax error.
  if (isCursor && !/^(\(|(select|with|values|table)\b)/i.test(statement))
    throw new ConnectorError(
      "invalid_params",
      "sql must be one SELECT, EXPLAIN or SHOW; the connector is read-only",
    );
  const { default: pg } = await import("pg");
  const client = new pg.Client({
    connectionString: auth,
    connectionTimeoutMillis: 10_000,
    types: { getTypeParser: createTypeParser as never },
  });
  // The extended protocol accepts one statement, so `sql` cannot end the transaction and run another.
  const runStatement = (text: string, parameters: string[] = []) => {
    const query = { text, values: parameters, rowMode: "array", queryMode: "extended" } as const;
    return client.query(query);
  };
  await client.connect();
  try {
    await client.query(`BEGIN READ ONLY; SET LOCAL statement_timeout = ${TIMEOUT_MS}`);
    if (isCursor) await runStatement(`DECLARE harbor NO SCROLL CURSOR FOR ${sql}`, values);
    const { rows, fields } = await runStatement(isCursor ? `FETCH ${maxRows + 1} FROM harbor` : sql);
    if (rows.length > maxRows) more();
    const names: string[] = [];
    for (let { name } of fields) {
      while (names.includes(name)) name += `_${names.length + 1}`;
      names.push(name);
    }
    return rows
      .slice(0, maxRows)
      .map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])));
  } finally {
    await client.end();
  }
}

export const postgresql: Connector = {
  name: "postgresql",
  version: "1.0.0",
  resources: {
    query: resource({
      description: "Run one SELECT, EXPLAIN or SHOW in a read-only transaction.",
      params: z.object({
        sql: z.string().min(1).describe("The statement"),
        limit: defineLimitParameter(100),
      }),
      freshness: 0,
      freeForm: true,
      run: ({ sql, limit: maxRows }, call) => runReadOnlyQuery(sql, [], maxRows, call),
    }),
    tables: resource({
      description: "A schema's tables and views, with their columns.",
      params: z.object({
        schema: z.string().default("public").describe("The schema"),
        limit: defineLimitParameter(200),
      }),
      freshness: 60,
      run: ({ schema, limit: maxRows }, call) =>
        runReadOnlyQuery(
          `SELECT table_schema, table_name, table_type, string_agg(column_name || ' ' || data_type, ', ' ORDER BY ordinal_position) AS columns
            FROM information_schema.tables LEFT JOIN information_schema.columns USING (table_schema, table_name)
            WHERE table_schema = $1 GROUP BY 1, 2, 3 ORDER BY 2`,
          [schema],
          maxRows,
          call,
        ),
    }),
    schemas: resource({
      description: "The database's schemas.",
      params: z.object({}),
      freshness: 60,
      run: (_params, call) =>
        runReadOnlyQuery("SELECT schema_name FROM information_schema.schemata ORDER BY 1", [], 1000, call),
    }),
  },
};
