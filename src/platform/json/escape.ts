/** Replaces each match of the global `pattern` in `json` with its `\uXXXX` escape. The parsed value is unchanged. */
export const escapeJsonCharacters = (json: string, pattern: RegExp): string =>
  json.replace(pattern, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
