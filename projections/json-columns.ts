/** Builds the columns of an SQL view from the keys of a JSON column. */
import { buildIsoTimeSql } from "./notes/index.ts";

/** `names` is a space-separated list of keys. */
export const buildJsonColumns = (jsonColumn: string, names: string): string =>
  names
    .split(" ")
    .map((name) => `${jsonColumn} ->> '${name}' AS ${name}`)
    .join(", ");

export const buildTimeColumn = (jsonColumn: string, key: string, name = key): string =>
  `${buildIsoTimeSql(`${jsonColumn} ->> '${key}'`)} AS ${name}`;
