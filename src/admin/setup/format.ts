export type Path = (string | number)[];

/** A settings file syntax. An edit changes only the text of the value at `path`. */
export interface Format {
  name: string;
  /** The text of a file with no settings. */
  empty: string;
  /** Throws on a syntax error. */
  parse(text: string): unknown;
  /** Creates missing parents. An index equal to the array length appends. */
  set(text: string, path: Path, value: unknown): string;
  remove(text: string, path: Path): string;
  /** Whether removing the value at `path` would also remove a comment. */
  hasComment(text: string, path: Path): boolean;
}

export type Span = readonly [start: number, end: number];

export const spliceText = (text: string, [start, end]: Span, inserted = ""): string =>
  text.slice(0, start) + inserted + text.slice(end);

export const detectLineEnding = (text: string): string => /\r\n|\n|\r/.exec(text)?.[0] ?? "\n";

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Wraps `value` in one object or array for each key of `path`. */
export const nestValue = (path: Path, value: unknown): unknown =>
  path.reduceRight((inner, key) => (typeof key === "number" ? [inner] : { [key]: inner }), value);

export const getPathValue = (root: unknown, path: Path): unknown =>
  path.reduce((value, key) => (Object.hasOwn(Object(value), key) ? Object(value)[key] : undefined), root);
