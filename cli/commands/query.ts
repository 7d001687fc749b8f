import type { Envelope } from "../../schemas/envelope.ts";
import { runQuery } from "../../src/memory/sql/index.ts";
import { createCommand } from "../command.ts";
import { formatTable } from "../table.ts";

type Result = Envelope<Record<string, unknown>, { columns: string[] }>;

const formatResultTable = ({ data, meta }: Result) =>
  formatTable(data, meta.columns, Number.POSITIVE_INFINITY);

async function formatCsv({ data, meta: { columns = [] } }: Result): Promise<string> {
  const { stringify } = await import("csv-stringify/sync");
  // A spreadsheet evaluates a cell that starts like a formula, even after spaces. Numbers are not escaped.
  const escapeFormula = (text: string) =>
    /^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])/.test(text) ? `'${text}` : text;
  return stringify([columns, ...data.map((row) => columns.map((name) => row[name]))], {
    cast: { string: escapeFormula },
    quoted_string: true,
  });
}

/** CSV output has no token budget, because a file with missing rows would mislead. */
const UNLIMITED_PAGING = { budget: 100_000_000, limit: 10_000_000 };

export const commands = {
  query: createCommand(runQuery, {
    flags: { "--csv": "The same as --format csv" },
    run: (input, { call, format }) =>
      call(runQuery, format === "csv" ? { ...UNLIMITED_PAGING, ...input } : input),
    text: formatResultTable,
    formats: { table: formatResultTable, csv: formatCsv },
  }),
};
