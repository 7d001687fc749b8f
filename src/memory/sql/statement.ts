import type { Database, Statement } from "sql.js";
import { HarborError } from "../../../schemas/envelope.ts";

const LEADING_TRIVIA = /^(?:[\s;]|--.*|\/\*[\s\S]*?(?:\*\/|$))*/;

const createReadOnlyError = (cause: string) =>
  new HarborError(
    "refused",
    `sql: ${cause}`,
    "Queries are read-only: use one SELECT, WITH or VALUES statement.",
  );

/** Checks the first keyword before calling SQLite, because preparing a PRAGMA already applies it. */
export function prepareQuery(database: Database, sql: string): Statement {
  const text = sql.replace(LEADING_TRIVIA, "");
  const [verb = ""] = /^\w*/.exec(text) ?? [];
  if (!/^(?:select|with|values)$/i.test(verb))
    throw createReadOnlyError(
      verb ? `${verb.slice(0, 20).toUpperCase()} is not allowed` : "the query is empty",
    );
  const statement = database.prepare(text);
  if (text.slice(statement.getSQL().length).replace(LEADING_TRIVIA, "") === "") return statement;
  statement.free();
  throw createReadOnlyError("multiple statements are not allowed");
}

/** Converts SQLite's error `message` to a `HarborError`. */
export function toQueryError(message: string, memoryLimitMib: number): HarborError {
  if (/readonly database|cannot modify|may not be modified/.test(message))
    return createReadOnlyError("writes are not allowed");
  if (/out of memory|too big/.test(message))
    return new HarborError(
      "too_large",
      `sql: the query needs more than ${memoryLimitMib} MiB of memory`,
      "Select fewer rows or smaller values.",
    );
  return new HarborError(
    "invalid_input",
    `sql: ${message.slice(0, 300)}`,
    /no such/.test(message) ? "Ask for the schema to see the tables and columns." : undefined,
  );
}
