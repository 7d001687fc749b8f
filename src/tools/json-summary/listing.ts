/** Normalizes any JSON value to a list of items and the wrapper object that contained the list. */
import { isDeepStrictEqual } from "node:util";
import { isObject, type Json, type JsonObject, mapObject } from "../../platform/json/index.ts";
import { getPathValue } from "./fields.ts";

export interface Listing {
  items: Json[];
  /** The path of the list in its wrapper, if any. */
  path?: string;
  /** The wrapper without the list: totals, cursors and the like. */
  wrapper?: JsonObject;
}

const CONVENTIONAL_LIST_KEYS =
  /^(items|data|results?|records|rows|entries|elements|nodes|edges|hits|values?|list|objects)$/i;
const IDENTITY_KEYS = ["id", "name", "title"];
/** Keys that typically accompany the list in a wrapper. */
const WRAPPER_KEYS =
  /^(ok|success|status|kind|object|limit|offset|start)|total|count|more|cursor|pag(e|in)|next|prev|meta|links/i;
/** GraphQL nests its lists this deep. */
const MAX_LIST_DEPTH = 8;
const SAMPLE_SIZE = 20;

function* findLists(value: JsonObject, keys: string[]): Generator<{ keys: string[]; items: Json[] }> {
  for (const [key, child] of Object.entries(value)) {
    if (Array.isArray(child)) yield { keys: [...keys, key], items: child };
    else if (isObject(child) && keys.length + 1 < MAX_LIST_DEPTH) yield* findLists(child, [...keys, key]);
  }
}

function omitPath(object: JsonObject, [first, ...rest]: string[]): JsonObject {
  return mapObject(object, (value, key) => {
    if (key !== first) return value;
    return rest.length > 0 && isObject(value) ? omitPath(value, rest) : undefined;
  });
}

/** Estimates the serialized size of `items` from a sample, so the cost is independent of their count. */
const estimateSize = (items: Json[]) =>
  (JSON.stringify(items.slice(0, SAMPLE_SIZE)).length * items.length) /
  Math.max(1, Math.min(items.length, SAMPLE_SIZE));

/** Makes `field` relative to an item. It may be a path from the root of the result, such as `items.id`. */
const toItemPath = (path: string | undefined, field: string) =>
  path && field.startsWith(`${path}.`) ? field.slice(path.length + 1) : field;

/** The factor by which a list must exceed the size of the rest of the result to be its main list. */
function getMinSizeRatio(items: Json[], isEntity: boolean): number {
  if (isEntity) return 20;
  return isObject(items[0]) ? 1 : 4;
}

/** Selects the list that has most of `fields`, if any are set. The returned `fields` are relative to an item. */
export function extractListing(value: Json, fields: string[] = []): Listing & { fields: string[] } {
  if (!isObject(value)) return { items: Array.isArray(value) ? value : [value], fields };
  const lists = [...findLists(value, [])]
    .map((list) => ({ ...list, path: list.keys.join("."), estimatedSize: estimateSize(list.items) }))
    .sort((a, b) => b.estimatedSize - a.estimatedSize)
    .slice(0, SAMPLE_SIZE);
  // An object with an identity key is an entity that has lists, not a wrapper around one.
  const isEntity = IDENTITY_KEYS.some((key) => Object.hasOwn(value, key));
  const hasConventionalKey = ({ keys }: { keys: string[] }) => CONVENTIONAL_LIST_KEYS.test(keys.at(-1) ?? "");
  // Prefer a conventional name, because secondary lists such as JSON:API's `included` can be larger.
  const namedList = lists.find(
    (list) => list.keys.length === 1 && hasConventionalKey(list) && isObject(list.items[0]),
  );
  const dominantList = lists.find((list, rank) => {
    if (rank > 0 && !hasConventionalKey(list)) return false;
    if (hasConventionalKey(list) && !isEntity) return list.items.length > 0 || lists[0]?.estimatedSize === 0;
    const minSizeRatio = getMinSizeRatio(list.items, isEntity);
    return list.estimatedSize > minSizeRatio * JSON.stringify(omitPath(value, list.keys)).length;
  });
  const countMatchingFields = (list?: { items: Json[]; path: string }) =>
    fields.filter((field) =>
      (list?.items.slice(0, SAMPLE_SIZE) ?? [value]).some(
        (item) => getPathValue(item, toItemPath(list?.path, field)) !== undefined,
      ),
    ).length;
  // An empty list cannot be identified by size, only by the absence of other data.
  const emptyList = lists.find(
    ({ items, keys }) =>
      items.length === 0 &&
      keys.length === 1 &&
      (Object.keys(value).every((key) => key === keys[0] || WRAPPER_KEYS.test(key)) ||
        (fields.length > 0 && countMatchingFields() === 0)),
  );
  const defaultList = isEntity ? dominantList : (namedList ?? dominantList ?? emptyList);
  const selectedList =
    defaultList?.items.length === 0 && (dominantList || fields.every((field) => !Object.hasOwn(value, field)))
      ? defaultList
      : [...lists, undefined].reduce(
          (best, other) => (countMatchingFields(other) > countMatchingFields(best) ? other : best),
          defaultList,
        );
  if (!selectedList) return { items: [value], fields };
  const { items, path, keys } = selectedList;
  return {
    items,
    path,
    wrapper: omitPath(value, keys),
    fields: fields.map((field) => toItemPath(path, field)),
  };
}

/** Merges `pages` into one result of the same shape, so role rules and schema paths still apply. */
export function joinPages(pages: Json[]): Json {
  const { path: mainPath } = extractListing(pages[0] ?? null);
  if (mainPath === undefined) return pages.flat();
  const mergeValues = (earlier: Json | undefined, later: Json, path: string): Json => {
    if (Array.isArray(earlier))
      // A list that every page repeats, such as the names of columns, is kept once.
      return path !== mainPath && isDeepStrictEqual(earlier, later) ? earlier : earlier.concat(later ?? []);
    if (!isObject(earlier) || !isObject(later))
      return mainPath.startsWith(`${path}.`) ? (earlier ?? later) : later;
    const joined = mapObject(later, (value, key) =>
      mergeValues(earlier[key], value, path ? `${path}.${key}` : key),
    );
    // Drop scalars that the later page lacks, such as a consumed cursor.
    return {
      ...mapObject(earlier, (value) => (Array.isArray(value) || isObject(value) ? value : undefined)),
      ...joined,
    };
  };
  return pages.every(isObject)
    ? pages.reduce<Json>((merged, page) => mergeValues(merged, page, ""), {})
    : pages.flat();
}
