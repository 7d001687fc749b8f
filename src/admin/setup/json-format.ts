/** Edits JSONC and JSON5 at the source offsets from the parser, preserving all other text. */
import {
  type ArrayNode,
  type ElementNode,
  evaluate,
  type MemberNode,
  type Node,
  type ObjectNode,
  parse,
  type Token,
  type ValueNode,
} from "@humanwhocodes/momoa";
import { detectLineEnding, type Format, nestValue, type Path, type Span, spliceText } from "./format.ts";

type Item = MemberNode | ElementNode;
type Container = ObjectNode | ArrayNode;

interface PathMatch {
  node: ValueNode;
  parent?: Container;
  item?: Item;
  /** The suffix of the path that does not exist in the document. */
  rest: Path;
}

const getSpan = ({ loc }: Node | Token): Span => [loc.start.offset, loc.end.offset];
const isContainer = (node: ValueNode): node is Container => node.type === "Object" || node.type === "Array";
const isComment = ({ type }: Token) => type.endsWith("Comment");
const listItems = (node: Container): Item[] => (node.type === "Object" ? node.members : node.elements);
const getItemSpan = (item: Item) => getSpan(item.type === "Member" ? item : item.value);
const hasLineBreak = (text: string) => /[\r\n]/.test(text);

/** Returns the last of duplicate members, as JSON parsers do. */
const findItem = (node: Container, key: Path[number]): Item | undefined =>
  node.type === "Object"
    ? node.members.findLast(({ name }) => evaluate(name) === key)
    : node.elements[Number(key)];

/** Returns the indentation of the line that contains `offset`. */
function getLineIndent(text: string, offset: number): string {
  const start = Math.max(text.lastIndexOf("\n", offset), text.lastIndexOf("\r", offset)) + 1;
  return /^[ \t]*/.exec(text.slice(start, offset))?.[0] ?? "";
}

const findWhitespaceStart = (text: string, offset: number) => text.slice(0, offset).trimEnd().length;

class Source {
  readonly #text: string;
  readonly #root: ValueNode;
  readonly #tokens: Token[];

  constructor(text: string, mode: "jsonc" | "json5") {
    this.#text = text;
    const { body, tokens = [] } = parse(text, { mode, tokens: true });
    this.#root = body;
    this.#tokens = tokens;
  }

  /** Returns the deepest existing node along `path`. */
  #resolvePath(path: Path): PathMatch {
    let match: PathMatch = { node: this.#root, rest: path };
    for (const key of path) {
      const { node, rest } = match;
      const item = isContainer(node) && findItem(node, key);
      if (!item) break;
      match = { node: item.value, parent: node, item, rest: rest.slice(1) };
    }
    return match;
  }

  #findTrailingComma(item: Item): Token | undefined {
    const next = this.#tokens.find((token) => getSpan(token)[0] >= getItemSpan(item)[1] && !isComment(token));
    return next?.type === "Comma" ? next : undefined;
  }

  get #indentUnit(): string {
    return /^[ \t]+(?=["'\w])/m.exec(this.#text)?.[0] ?? "  ";
  }

  #formatValue(value: unknown, indent: string | undefined): string {
    if (indent === undefined) return JSON.stringify(value);
    return JSON.stringify(value, null, this.#indentUnit).replaceAll(
      "\n",
      detectLineEnding(this.#text) + indent,
    );
  }

  set(path: Path, value: unknown): string {
    const text = this.#text;
    const { node, parent = node, rest } = this.#resolvePath(path);
    const [key, ...remainingPath] = rest;
    if (key !== undefined && isContainer(node))
      return this.#appendItem(node, key, nestValue(remainingPath, value));
    const indent = hasLineBreak(text.slice(...getSpan(parent)))
      ? getLineIndent(text, getSpan(node)[0])
      : undefined;
    return spliceText(text, getSpan(node), this.#formatValue(nestValue(rest, value), indent));
  }

  #appendItem(container: Container, key: Path[number], value: unknown): string {
    const text = this.#text;
    const [open, end] = getSpan(container);
    const last = listItems(container).at(-1);
    // Inserts after any trailing comment, which belongs to the existing line.
    const insertOffset = findWhitespaceStart(text, end - 1);
    const closesOnOwnLine = hasLineBreak(text.slice(insertOffset, end));
    const outer = getLineIndent(text, open);
    const isFirstOnLine = last && hasLineBreak(text.slice(open, getItemSpan(last)[0]));
    const indent = isFirstOnLine ? getLineIndent(text, getItemSpan(last)[0]) : outer + this.#indentUnit;
    const name = container.type === "Object" ? `${JSON.stringify(key)}: ` : "";
    const entry =
      last && !closesOnOwnLine
        ? ` ${name}${this.#formatValue(value, undefined)}`
        : `${detectLineEnding(text)}${indent}${name}${this.#formatValue(value, indent)}`;
    if (!last)
      return spliceText(
        text,
        [insertOffset, insertOffset],
        closesOnOwnLine ? entry : entry + detectLineEnding(text) + outer,
      );
    if (this.#findTrailingComma(last)) return spliceText(text, [insertOffset, insertOffset], `${entry},`);
    const [, after] = getItemSpan(last);
    return spliceText(spliceText(text, [insertOffset, insertOffset], entry), [after, after], ",");
  }

  remove(path: Path): string {
    const text = this.#text;
    const { parent, item, rest } = this.#resolvePath(path);
    if (!parent || !item || rest.length > 0) return text;
    const items = listItems(parent);
    const [start, end] = getItemSpan(item);
    const [open, close] = getSpan(parent);
    const siblingText = text.slice(open + 1, start) + text.slice(end, close - 1);
    if (/^[\s,]*$/.test(siblingText)) return spliceText(text, [open + 1, close - 1]);
    const following = this.#findTrailingComma(item);
    const previous = items[items.indexOf(item) - 1];
    const comma = following ?? (previous && this.#findTrailingComma(previous));
    const space = findWhitespaceStart(text, start);
    // Keeps the preceding line break if the rest of the item's line would otherwise join the previous line.
    const keepsBreak =
      hasLineBreak(text.slice(space, start)) && !/^[ \t]*,?[ \t]*[\r\n]/.test(text.slice(end));
    const deletedSpans: Span[] = [[keepsBreak ? start : space, end], ...(comma ? [getSpan(comma)] : [])];
    return deletedSpans
      .sort((a, b) => b[0] - a[0])
      .reduce((remainingText, span) => spliceText(remainingText, span), text);
  }

  hasComment(path: Path): boolean {
    const { item } = this.#resolvePath(path);
    const [start, end] = item ? getItemSpan(item) : [0, this.#text.length];
    return this.#tokens.some(
      (token) => isComment(token) && getSpan(token)[0] >= start && getSpan(token)[0] < end,
    );
  }
}

const createJsonFormat = (name: string, mode: "jsonc" | "json5"): Format => ({
  name,
  empty: "{}\n",
  parse: (text) => evaluate(parse(text, { mode })),
  set: (text, path, value) => new Source(text, mode).set(path, value),
  remove: (text, path) => new Source(text, mode).remove(path),
  hasComment: (text, path) => new Source(text, mode).hasComment(path),
});

export const JSONC = createJsonFormat("JSON", "jsonc");
export const JSON5 = createJsonFormat("JSON5", "json5");
