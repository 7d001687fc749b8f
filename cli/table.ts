import { truncateText } from "../src/platform/text/index.ts";

/** Formats `rows` as a Markdown table, with cells truncated to `maxCellLength`. */
export async function formatTable(
  rows: object[],
  columns = Object.keys(rows[0] ?? {}),
  maxCellLength = 120,
): Promise<string> {
  const [{ markdownTable }, { default: width }] = await Promise.all([
    import("markdown-table"),
    import("string-width"),
  ]);
  const formatCell = (value: unknown) =>
    truncateText(Array.isArray(value) ? value.join(", ") : String(value ?? ""), maxCellLength).replaceAll(
      "|",
      "\\|",
    );
  const cells = [
    columns.map(formatCell),
    ...rows.map((row) => columns.map((column) => formatCell(Reflect.get(row, column)))),
  ];
  // One long cell would otherwise pad every row to its width.
  return markdownTable(cells, { stringLength: (text) => Math.min(width(text.slice(0, 200)), 100) });
}
