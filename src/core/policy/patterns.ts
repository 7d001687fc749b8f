/** In `pattern`, `*` matches any text. Matching ignores case and Unicode normalization. */
export const matchesName = (pattern: string, name: string): boolean =>
  new RegExp(`^${pattern.normalize().split(/\*+/).map(RegExp.escape).join(".*")}$`, "is").test(
    name.normalize(),
  );

/** True if `name` matches an inclusion (if there is any) and no "!" exclusion. Undefined allows every name, and an empty list none. */
export function isNameAllowed(patterns: string[] | undefined, name: string): boolean {
  if (!patterns) return true;
  const exclusions = patterns.filter((pattern) => pattern.startsWith("!"));
  const inclusions = patterns.filter((pattern) => !pattern.startsWith("!"));
  if (exclusions.some((pattern) => matchesName(pattern.slice(1), name))) return false;
  return inclusions.length > 0
    ? inclusions.some((pattern) => matchesName(pattern, name))
    : exclusions.length > 0;
}

/** Removes array subscripts, so `items[].id` and `items[0].id` become `items.id`. */
export const normalizeFieldPath = (path: string): string =>
  path.replace(/\[[\d*]*\]|^\$\./g, "").replace(/^\./, "");

/**
 * Matches a dotted path that contains `pattern` at any depth, so wrapping a field cannot bypass a rule.
 * `*` matches any text within one key, and `**` any number of keys. Between two keys a lone `*` also
 * matches zero keys, because users write `users.*.email` for the items of a list.
 */
export function compilePathPattern(pattern: string): RegExp {
  const keys = normalizeFieldPath(pattern)
    .split(".")
    .map((key, index, { length }) => {
      if (key === "**") return "(?:[^.]*\\.)*";
      if (key === "*" && index > 0 && index < length - 1) return "(?:[^.]*\\.)?";
      return `${key.split(/\*+/).map(RegExp.escape).join("[^.]*")}\\.`;
    });
  return new RegExp(`(?:^|\\.)${keys.join("")}`, "i");
}
