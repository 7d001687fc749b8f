/** Heuristically selects the fields that best identify an item, from their names and the variation of their values. */
import { isObject, type Json } from "../../platform/json/index.ts";
import { collapseToLabel } from "./fields.ts";

const SUGGESTED_FIELD_COUNT = 6;
const SAMPLE_SIZE = 40;
const MAX_DEPTH = 3;
const MAX_PATH_LENGTH = 80;
const MAX_PATHS = 2000;

/** Base scores by the last word of a field's name. Further fields of the same kind are penalized. */
const FIELD_KINDS: [RegExp, number][] = [
  [/^(id|number|key|uuid|sku|code|symbol|sha)$/, 10],
  [/^(name|title|subject|label|slug|path|summary|headline)$/, 10],
  [/^(state|status|type|kind|level|severity|priority|action|category)$/, 7],
  [/^(login|username|author|user|owner|email|assignee|sender)$/, 7],
  [/^(description|body|message|text|content)$/, 5],
  [/^(at|date|time|timestamp|created|updated|modified)$/, 5],
  [/^(count|total|price|amount|value|score|size|language|version)$/, 5],
];
const DEFAULT_SCORE = 2.5;
const SAME_KIND_PENALTY = 0.62;
const SAME_PARENT_PENALTY = 0.6;

function collectLeafValues(
  value: Json,
  path: string,
  depth: number,
  valuesByPath: Map<string, Json[]>,
): void {
  if (isObject(value)) {
    for (const [key, child = null] of depth < MAX_DEPTH ? Object.entries(value) : [])
      collectLeafValues(child, path ? `${path}.${key}` : key, depth + 1, valuesByPath);
  } else if (
    path &&
    path.length <= MAX_PATH_LENGTH &&
    !/[{}[\]]/.test(path) &&
    value !== null &&
    value !== ""
  ) {
    if (valuesByPath.size < MAX_PATHS && !valuesByPath.has(path)) valuesByPath.set(path, []);
    valuesByPath.get(path)?.push(value);
  }
}

function scoreField(path: string, values: Json[], sampleSize: number) {
  const keys = path.split(".");
  const words = (keys.at(-1) ?? "")
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .split(/[_\s-]+/);
  const kind = FIELD_KINDS.findIndex(([names]) => names.test(words.at(-1) ?? ""));
  const texts = values.map((value) =>
    typeof value === "string" ? value : JSON.stringify(collapseToLabel(value)).slice(0, 1000),
  );
  const [first = ""] = texts;
  const distinct = new Set(texts).size;
  const length = texts.reduce((sum, text) => sum + text.length, 0) / texts.length;
  const factors: [boolean, number][] = [
    [keys.length > 1, 0.7 ** (keys.length - 1)],
    // A foreign key, or an opaque secondary id.
    [kind === 0 && (keys.length > 1 || words.length > 1), 0.4],
    [kind > 0 && words.length > 1, 0.9],
    [/^[a-z]+:\/\//.test(first), 0.3],
    [distinct === 1 && texts.length > 2, kind === 2 ? 0.6 : 0.25],
    [typeof values[0] === "boolean", 0.6],
    [Array.isArray(values[0]), 0.6],
    [length > 200, 0.7],
  ];
  const score = factors.reduce(
    (product, [applies, factor]) => (applies ? product * factor : product),
    ((FIELD_KINDS[kind]?.[1] ?? DEFAULT_SCORE) * values.length) / sampleSize,
  );
  return { path, kind, parent: keys.length > 1 ? keys[0] : undefined, score };
}

export function suggestFields(items: Json[]): string[] {
  const stride = Math.max(1, items.length / SAMPLE_SIZE);
  const sample = Array.from(
    { length: Math.min(items.length, SAMPLE_SIZE) },
    (_, index) => items[Math.floor(index * stride)],
  ).filter(isObject);
  const valuesByPath = new Map<string, Json[]>();
  for (const item of sample) collectLeafValues(item, "", 0, valuesByPath);
  const candidates = [...valuesByPath].map(([path, values]) => scoreField(path, values, sample.length));
  const selectedPaths = new Set<string>();
  while (selectedPaths.size < Math.min(SUGGESTED_FIELD_COUNT, candidates.length)) {
    const best = candidates
      .filter(({ path }) => !selectedPaths.has(path))
      .reduce((a, b) => (b.score > a.score ? b : a));
    selectedPaths.add(best.path);
    for (const other of candidates) {
      if (other.kind === best.kind && best.kind >= 0) other.score *= SAME_KIND_PENALTY;
      if (other.parent === best.parent && best.parent) other.score *= SAME_PARENT_PENALTY;
    }
  }
  return [...valuesByPath.keys()].filter((path) => selectedPaths.has(path));
}
