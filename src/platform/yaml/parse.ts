import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import type * as z from "zod";

/** Returns the source offset of the key at `path`, or else of its nearest existing ancestor. */
function findKeyOffset(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? findKeyOffset(document, path.slice(0, -1));
}

/** Parses YAML (or JSON) and validates it against `schema`. `createError` builds the error for a line number. */
export function parseYaml<Value>(
  text: string,
  schema: z.ZodType<Value>,
  createError: (line: number, problem: string, hint: string) => Error,
): Value {
  const lineCounter = new LineCounter();
  const source = text.replace(/\r\n?/g, "\n");
  const document = parseDocument(source, { lineCounter, prettyErrors: false, logLevel: "error" });
  const createErrorAtOffset = (offset: number, problem: string, hint = "") =>
    createError(lineCounter.linePos(offset).line, problem, hint);
  const QUOTING_HINT = 'Quote a value that starts with "*" or "!", or contains ": ".';
  // The parser only warns about an unquoted "!name", which would yield an empty pattern.
  const [syntaxError] = [...document.errors, ...document.warnings];
  const noBreakSpaceIndex = syntaxError ? source.indexOf("\u00a0") : -1;
  if (
    syntaxError &&
    noBreakSpaceIndex >= 0 &&
    lineCounter.linePos(noBreakSpaceIndex).line === lineCounter.linePos(syntaxError.pos[0]).line
  )
    throw createErrorAtOffset(
      noBreakSpaceIndex,
      syntaxError.message,
      "The line contains a no-break space (U+00A0), which is not whitespace in YAML.",
    );
  if (syntaxError)
    throw createErrorAtOffset(
      syntaxError.pos[0],
      syntaxError.message,
      /alias|tag|mappings/i.test(syntaxError.message) ? QUOTING_HINT : "",
    );
  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    throw createErrorAtOffset(Math.max(0, source.search(/(?<=[\s[,])\*\S/)), String(error), QUOTING_HINT);
  }
  const { data, error } = schema.safeParse(value ?? {}, {
    error: ({ input }) => (input === undefined ? "is required" : undefined),
  });
  if (!error) return data;
  const issue = error.issues.find(({ code }) => code === "unrecognized_keys") ?? error.issues[0];
  const path = [
    ...(issue?.path ?? []),
    ...(issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []),
  ];
  throw createErrorAtOffset(
    findKeyOffset(document, path),
    [path.join("."), issue?.message].filter(Boolean).join(": "),
  );
}
