import type { Statement } from "sql.js";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  estimateTokenBytes,
  measureJsonBytes,
  paginateRows,
  RESERVED_BYTES,
  sliceWithinBytes,
} from "../../core/operation/index.ts";
import type { QueryRequest, QueryResult } from "./protocol.ts";

/** The published types lack the option that keeps large integers exact. */
type ExactStatement = Omit<Statement, "get"> & {
  get(parameters: null, config: { useBigInt: true }): unknown[];
};

/** Converts blobs, infinities and integers beyond 2^53 to strings, because JSON cannot represent them. */
function toJson(value: unknown, maxBytes: number): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  if (value instanceof Uint8Array) return Buffer.from(value.subarray(0, maxBytes)).toString("hex");
  return typeof value === "string" ? value.slice(0, maxBytes) : value;
}

/** A column without an alias is named by its whole expression, which every row would repeat. */
const MAX_COLUMN_NAME_LENGTH = 100;

/** A join can return duplicate column names, and a row object would keep only the last. */
function deduplicateNames(names: string[]): string[] {
  const usedNames = new Set<string>();
  for (const name of names.map((fullName) => fullName.slice(0, MAX_COLUMN_NAME_LENGTH).toWellFormed())) {
    let unique = name;
    for (let count = 2; usedNames.has(unique); count++) unique = `${name}_${count}`;
    usedNames.add(unique);
  }
  return [...usedNames];
}

/** Steps `statement` only as far as the limit and budget require. Truncates the strings of an oversized first row. */
export function collectRows(statement: ExactStatement, request: QueryRequest): QueryResult {
  const columns = deduplicateNames(statement.getColumnNames());
  const budget = request.budget - Math.ceil(measureJsonBytes(columns) / 4);
  const maxReplyBytes = estimateTokenBytes(budget) - RESERVED_BYTES;
  const rows: QueryResult["data"] = [];
  for (let skipped = 0; skipped < request.offset; skipped++)
    if (!statement.step()) return { data: [], meta: { columns } };
  for (
    let used = 0;
    rows.length <= request.limit && (used <= maxReplyBytes || rows.length < 2) && statement.step();
  ) {
    const values = statement.get(null, { useBigInt: true });
    const row = Object.fromEntries(
      columns.map((name, index) => [name, toJson(values[index], estimateTokenBytes(request.budget))]),
    );
    used += measureJsonBytes(row);
    rows.push(row);
  }
  const { data, meta } = paginateRows(rows, { ...request, budget });
  const [first] = data;
  if (!first || measureJsonBytes(first) <= maxReplyBytes) return { data, meta: { columns, ...meta } };
  const maxValueBytes = Math.max(
    8,
    Math.floor((maxReplyBytes - measureJsonBytes(columns) - 100) / columns.length) - 12,
  );
  const longColumns = columns.filter(
    (name) => measureJsonBytes(first[name]) > maxValueBytes && typeof first[name] === "string",
  );
  for (const name of longColumns) first[name] = `${sliceWithinBytes(String(first[name]), 0, maxValueBytes)}…`;
  if (measureJsonBytes(first) > maxReplyBytes) {
    throw new HarborError(
      "too_large",
      `sql: one row of ${columns.length} columns does not fit the budget`,
      "Select fewer columns, or raise the budget.",
    );
  }
  return {
    data,
    meta: {
      columns,
      ...meta,
      truncated: longColumns.length,
      hint: `Long values are truncated; raise the budget or use substr(). ${meta.hint ?? ""}`.trim(),
    },
  };
}
