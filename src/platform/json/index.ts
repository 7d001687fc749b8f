export { escapeJsonCharacters } from "./escape.ts";
export { ExactNumber, type Json, type JsonObject, parseJson, stringify } from "./exact.ts";
export { isObject, mapObject, mapStrings, rewriteText } from "./value.ts";
