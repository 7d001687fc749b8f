/** The files that a note is about: extraction from its text, and the index labels that match paths. */

const MAX_EXTRACTED_FILES = 20;
const MAX_SCANNED_CHARACTERS = 20_000;
/** Each directory is a label, so without a limit their total size would be quadratic in the length of a path. */
const MAX_DIRECTORY_DEPTH = 24;
/** The weight of a match on a file's name or directory, relative to a match on its whole path. */
const PARTIAL_MATCH_WEIGHT = 0.6;

/** An extension is required, because a slash or a dot alone also occurs in prose and in member expressions. */
const EXTENSIONS =
  "[cm]?[jt]s|[jt]sx|jsonc?|jsonl|ya?ml|toml|ini|cfg|conf|xml|html?|s?css|less|vue|svelte|astro|mdx?|rst|txt|csv|" +
  "pyi?|ipynb|rb|go|rs|java|kts?|scala|swift|mm?|cc?|cpp|cxx|h|hpp|cs|csproj|php|pl|lua|exs?|erl|hs|clj|dart|zig|" +
  "sh|bash|zsh|ps1|bat|sql|proto|graphql|prisma|tf|nix|gradle|cmake|mk|lock|mod";
/** Includes accented Latin, Greek and Cyrillic letters. Scripts without spaces would join the prose to the path. */
const NAME_CHARACTER = "\\w\\u00c0-\\u052f@.";
/** A plain name, or a route segment such as `[id]` or `(auth)`. */
const SEGMENT = `(?:[${NAME_CHARACTER}-]{1,120}|\\[{1,2}[\\w.-]{1,40}\\]{1,2}|\\([\\w.-]{1,40}\\))`;
/** The lookbehind excludes URLs and absolute paths. The lookahead excludes calls such as `response.json()`. */
const RELATIVE_PATH = new RegExp(
  `(?<![${NAME_CHARACTER}/\\\\:~)\\]-])(?:\\./)?((?:${SEGMENT}/){0,16}${SEGMENT}\\.(?:${EXTENSIONS}))(?![\\w(/-]|\\.\\w)`,
  "g",
);
/** Much faster than `RELATIVE_PATH`, and most notes name no file. */
const ANY_EXTENSION = new RegExp(`\\.(?:${EXTENSIONS})\\b`);
/** Product names such as Node.js, abbreviations such as a.m, and paths that leave the repository. */
const NON_FILE = /^(?:(?:[A-Z]\w*|node)\.js|\w\.\w|\.\.\/.*)$/;

export function extractFilePaths(text: string): string[] {
  const scannedText = text.slice(0, MAX_SCANNED_CHARACTERS);
  if (!ANY_EXTENSION.test(scannedText)) return [];
  const paths = new Set<string>();
  for (const [, path = ""] of scannedText.matchAll(RELATIVE_PATH))
    if (!NON_FILE.test(path) && paths.add(path).size === MAX_EXTRACTED_FILES) break;
  return [...paths];
}

/** Returns every split of `path` at a slash, as the directory before it and the suffix after it. */
const splitPath = (path: string): { directory: string; suffix: string }[] =>
  Array.from(path.matchAll(/(?<!^)\//g), ({ index }) => ({
    directory: path.slice(0, index),
    suffix: path.slice(index + 1),
  }));

/** The labels under which a note about `paths` is indexed. */
export function listFileLabels(paths: string[]): string[] {
  const labels = new Set<string>();
  for (const path of paths) {
    const splits = splitPath(path);
    labels.add(`file ${path}`);
    for (const { directory } of splits.slice(0, MAX_DIRECTORY_DEPTH)) labels.add(`contains ${directory}`);
    const name = splits.at(-1)?.suffix;
    if (name) labels.add(`contains ${name}`);
  }
  return [...labels];
}

/** The labels that a query for `path` matches. The query or the note may give only a name or a directory. */
export function listMatchingLabels(path: string): { label: string; weight: number }[] {
  const partialLabels = splitPath(path).flatMap(({ directory, suffix }) => [
    `file ${directory}`,
    `file ${suffix}`,
  ]);
  return [
    { label: `file ${path}`, weight: 1 },
    ...[`contains ${path}`, ...partialLabels].map((label) => ({ label, weight: PARTIAL_MATCH_WEIGHT })),
  ];
}
