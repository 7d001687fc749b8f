/** Redaction of tool results, which keeps JSON valid and uses its structure. */
import { isObject, type Json, mapObject, parseJson, rewriteText, stringify } from "../json/index.ts";
import { SECRET_MARKER } from "./assignments.ts";
import { redactBlockScalars } from "./block-scalars.ts";
import { classifyLabel, isLikelyGenerated, isPlaceholder, LABEL_SUFFIX } from "./classify.ts";
import { Redactor } from "./redactor.ts";

const ANY_LABEL = new RegExp(String.raw`${LABEL_SUFFIX}(?:\\{0,15}["'])?\s{0,20}[:=]`, "i");
/** A line of an environment file, also indented or numbered. Its value may contain spaces. */
const ENVIRONMENT_LINE = new RegExp(
  String.raw`^([ \t\d:|→-]{0,20}(?:export )?([\w.]{0,60}${LABEL_SUFFIX})=)([^\s="'].*)`,
  "gim",
);

function isSecretField(key: string, value: Json): boolean {
  if (value === null || typeof value === "boolean") return false;
  const labelClass = classifyLabel(key);
  if (labelClass === "harmless" || isPlaceholder(String(value))) return false;
  return labelClass === "certain" || isLikelyGenerated(String(value));
}

function redactFields(text: string): string {
  if (!ANY_LABEL.test(text)) return text;
  const root = parseJson(text);
  if (root === undefined) {
    return redactBlockScalars(text).text.replace(
      ENVIRONMENT_LINE,
      (line, context: string, label: string, value: string) =>
        isSecretField(label, value) ? context + SECRET_MARKER : line,
    );
  }
  let hasChanged = false;
  const redactValue = (value: Json, key = ""): Json => {
    if (Array.isArray(value)) return value.map((item) => redactValue(item, key));
    if (isObject(value)) return mapObject(value, redactValue);
    let redacted = typeof value === "string" ? redactFields(value) : value;
    if (isSecretField(key, value)) redacted = SECRET_MARKER;
    hasChanged ||= redacted !== value;
    return redacted;
  };
  const redacted = redactValue(root);
  return hasChanged ? stringify(redacted) : text;
}

/** Returns `text` unchanged if it has no secret. JSON remains valid, even if nested in a string. */
export function redactToolResult(text: string, redactor = new Redactor()): string {
  return rewriteText(redactFields(text), (part) => redactor.redactText(part));
}
