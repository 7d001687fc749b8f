/** Edits TOML, in which a setting can be under a table header, in a dotted key or in an inline table. */
import { type AST, getStaticTOMLValue } from "toml-eslint-parser";
import {
  formatTomlKey,
  formatTomlPairs,
  formatTomlValue,
  parseToml,
  parseTomlDocument,
} from "../../platform/toml.ts";
import { detectLineEnding, type Format, isRecord, type Path, type Span, spliceText } from "./format.ts";

type Table = AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable;

interface Located<Node> {
  path: Path;
  node: Node;
}

const hasPrefix = (path: Path, start: Path) => start.every((key, index) => path[index] === key);

function indexDocument(text: string) {
  const tables: Located<Table>[] = [];
  const pairs: Located<AST.TOMLKeyValue>[] = [];
  const visitTable = (table: Table, path: Path) => {
    tables.push({ path, node: table });
    for (const node of table.body) {
      if (node.type === "TOMLTable") visitTable(node, node.resolvedKey);
      else {
        const fullPath = [...path, ...getStaticTOMLValue(node.key)];
        pairs.push({ path: fullPath, node });
        if (node.value.type === "TOMLInlineTable") visitTable(node.value, fullPath);
      }
    }
  };
  visitTable(parseTomlDocument(text).body[0], []);
  return { tables, pairs };
}

const findLineEnd = (text: string, offset: number) => offset + text.slice(offset).search(/\r?\n|$/);

function setValue(text: string, path: Path, value: unknown): string {
  const { tables, pairs } = indexDocument(text);
  const pair = pairs.find(
    (candidate) => candidate.path.length === path.length && hasPrefix(candidate.path, path),
  );
  if (pair) return spliceText(text, pair.node.value.range, formatTomlValue(value));
  const parentTable = tables
    .filter((table) => hasPrefix(path, table.path))
    .sort((a, b) => b.path.length - a.path.length)[0];
  const line = `${formatTomlKey(path.slice(parentTable?.path.length))} = ${formatTomlValue(value)}`;
  const last = parentTable?.node.body.findLast(({ type }) => type === "TOMLKeyValue");
  // Uses the last line's ending, because a new table is appended there.
  const eol = /\r?\n$/.exec(text)?.[0] ?? detectLineEnding(text);
  if (parentTable?.node.type === "TOMLInlineTable") {
    const insertOffset = last ? last.range[1] : parentTable.node.range[0] + 1;
    return spliceText(text, [insertOffset, insertOffset], last ? `, ${line}` : line);
  }
  if (isRecord(value)) {
    const table = [`[${formatTomlKey(path)}]`, ...formatTomlPairs(value)].join(eol);
    if (!text) return table + eol;
    return text.endsWith("\n") ? text + eol + table + eol : text + eol + eol + table;
  }
  const above = last ?? (parentTable?.node.type === "TOMLTable" ? parentTable.node.key : undefined);
  const insertOffset = above ? findLineEnd(text, above.range[1]) : 0;
  return spliceText(text, [insertOffset, insertOffset], above ? eol + line : line + eol);
}

/** Returns the span to delete: `node` with its comma if inline, else with its lines and a table's leading blank line. */
function getRemovalSpan(text: string, node: AST.TOMLTable | AST.TOMLKeyValue): Span {
  const [start, end] = node.range;
  const [before, after] = [text.slice(0, start), text.slice(end)];
  const getMatchLength = (pattern: RegExp, side: string) => pattern.exec(side)?.[0].length ?? 0;
  if (node.parent.type === "TOMLInlineTable") {
    const comma = getMatchLength(/^\s*, */, after);
    return comma ? [start, end + comma] : [start - getMatchLength(/, *$/, before), end];
  }
  if (!/^[ \t]*(?:\r?\n|$)/.test(after)) return [start, end];
  const above = getMatchLength(
    node.type === "TOMLTable" ? /(?:\r?\n){0,2}[ \t]*$/ : /(?:\r?\n)?[ \t]*$/,
    before,
  );
  const isFirst = above === start;
  return [start - above, end + getMatchLength(isFirst ? /^[ \t]*(?:\r?\n)?/ : /^[ \t]*/, after)];
}

function removeValue(text: string, path: Path): string {
  const { tables, pairs } = indexDocument(text);
  const node = [...tables.filter(({ node }) => node.type === "TOMLTable"), ...pairs].find((candidate) =>
    hasPrefix(candidate.path, path),
  )?.node;
  const isFound = node?.type === "TOMLTable" || node?.type === "TOMLKeyValue";
  return isFound ? removeValue(spliceText(text, getRemovalSpan(text, node)), path) : text;
}

const countComments = (text: string) => parseTomlDocument(text).comments.length;

export const TOML: Format = {
  name: "TOML",
  empty: "",
  parse: parseToml,
  set: setValue,
  remove: removeValue,
  hasComment: (text, path) =>
    countComments(text) > (path.length > 0 ? countComments(removeValue(text, path)) : 0),
};
