/** Runs users' SQL on separate views, in a worker thread that can be terminated at any time. */
import { parentPort, workerData } from "node:worker_threads";
import { HarborError } from "../../../schemas/envelope.ts";
import { toProblem } from "../../core/operation/index.ts";
import { Log } from "../../storage/log/index.ts";
import { Views } from "../../storage/views/index.ts";
import { Connection, sqlViews } from "./connection.ts";
import { MEMORY_LIMIT_MIB, type QueryRequest, type QueryResult, type WorkerMessage } from "./protocol.ts";
import { collectRows } from "./rows.ts";
import { prepareQuery, toQueryError } from "./statement.ts";

const home = String(workerData);
const views = new Views(new Log(home));
const connection = new Connection(views);
const sendMessage = (message: WorkerMessage) => parentPort?.postMessage(message);

async function describeTables(): Promise<QueryResult> {
  const database = await connection.openDatabase(sqlViews.map(({ name }) => name).join(" "), undefined);
  const data = sqlViews.map(({ name, description }) => {
    const columns = database.exec("SELECT name FROM pragma_table_info(?)", [name])[0]?.values.flat();
    return { table: name, columns, description };
  });
  return { data, meta: { columns: ["table", "columns", "description"] } };
}

async function executeQuery(sql: string, request: QueryRequest): Promise<QueryResult> {
  const database = await connection.openDatabase(sql, request.asOf);
  sendMessage({ started: true });
  try {
    const statement = prepareQuery(database, sql);
    try {
      return collectRows(statement, request);
    } finally {
      statement.free();
    }
  } catch (error) {
    throw error instanceof HarborError
      ? error
      : toQueryError(error instanceof Error ? error.message : String(error), MEMORY_LIMIT_MIB);
  }
}

parentPort?.on("message", (request: QueryRequest) => {
  views
    .retryOnCorruptSnapshot(() =>
      request.sql === undefined ? describeTables() : executeQuery(request.sql, request),
    )
    .then(
      (result) => sendMessage({ result }),
      (error) => sendMessage({ problem: toProblem(error, home) }),
    );
});
