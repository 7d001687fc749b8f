/** Values assigned to a label such as `password`: in shell, JSON, YAML, code, queries and connection strings. */
import {
  classifyLabel,
  hasMixedCharacters,
  isEnvironmentVariable,
  isExpression,
  isLikelyGenerated,
  isPlaceholder,
  LABEL_SUFFIX,
} from "./classify.ts";
import type { RedactionResult } from "./formats.ts";

export const SECRET_MARKER = "[REDACTED:secret]";

const ASSIGNMENT = new RegExp(
  String.raw`${LABEL_SUFFIX}(?=[\\"'*\]\t :=])(?<=(?<label>[\w.-]{1,80}))(?<labelEnd>\\{0,7}["']\]?|\*\*)?` +
    String.raw`(?<operator>[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:)(?:\*\*(?= ))?)[ \t]{0,20})`,
  "gi",
);
const QUOTED_VALUE = /(?<quote>\\{0,7}["'`])(?<value>.*?(?<!\\)(?:\\\\){0,4}?)\k<quote>/y;
/** ADO.NET and ODBC values may contain spaces, and semicolons inside braces. */
const CONNECTION_VALUE = /\{[^{}\n]{1,128}\}(?=;|$)|[^;\n"'`]{1,128}(?=;)/y;
/** The first value of a connection string, identified by the parameter after it. */
const FIRST_CONNECTION_VALUE = /[^;=\n"'`]{1,128};[A-Z][A-Za-z ]{1,40}=/y;
/** Whitespace, a quote, an escaped line break, CJK punctuation or the next parameter. */
const VALUE_END = /[\s"'`，。；、]|\\[nr]|[&;](?=[\w .-]{1,40}=|[\s&"'`]|$)|,(?=[\w.-]{1,40}[=:])|$/;
/** Only this prefix of an unquoted value is classified, which keeps a scan of rejected values linear. */
const MAX_CLASSIFIED_LENGTH = 128;

interface Assignment {
  label: string;
  operator: string;
  isLabelQuoted: boolean;
  /** The character before the label. */
  previousCharacter: string;
  valueIndex: number;
}

interface Replacement {
  start: number;
  end: number;
  marker: string;
}

function matchAtIndex(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** Drops the punctuation of the surrounding sentence or code. */
function trimPunctuation(token: string): string {
  return token.endsWith("...") ? token : token.replace(/[.,;:)\]}\\]{1,8}$/, "");
}

/** `following` is the text after `value`, which distinguishes configuration from prose and code. */
function isUnquotedSecret(value: string, following: string, { label, operator }: Assignment): boolean {
  if (isPlaceholder(value) || /^\d{1,3}$/.test(value)) return false;
  // A YAML anchor or tag before a block scalar or a redacted value.
  if (/^[&!][\w-]+$/.test(value) && /^ (?:\[REDACTED|[|>][+\d-]*\r?\n)/.test(following)) return false;
  if (operator === "=" && isEnvironmentVariable(label)) return true;
  if (isExpression(value, label)) return false;
  // `user:password:host` and `token:read` are not assignments.
  if (operator === ":") return hasMixedCharacters(value) || /^\d+$/.test(value);
  if (hasMixedCharacters(value) || /^\d+$/.test(value)) return true;
  // A keyword argument, as in `connect(password=given)`.
  if (operator === "=") return !/^[,)]/.test(following);
  // In `PASSWORD= command`, the value is empty.
  if (/^=\s/.test(operator)) return false;
  return /^[!-~]+$/.test(value) && /^(?:[ \t]*(?:$|[\r\n}]|\\[rn])|[ \t]+#|["'`]|, \w+: )/.test(following);
}

function findReplacement(text: string, assignment: Assignment): Replacement | undefined {
  const { label, operator, previousCharacter, isLabelQuoted, valueIndex } = assignment;
  const labelClass = classifyLabel(label);
  if (labelClass === "harmless") return undefined;
  const isPlausibleValue = (value: string): boolean => labelClass === "certain" || isLikelyGenerated(value);

  const quoted = matchAtIndex(QUOTED_VALUE, text, valueIndex)?.groups;
  if (quoted) {
    const { quote = "", value = "" } = quoted;
    // In `input("Password: ") + "x"`, the quote closes a string.
    if (/^(?:[),;]|\s*[+%]\s|\s)/.test(value) && !isLabelQuoted) return undefined;
    if (isPlaceholder(value) || !isPlausibleValue(value)) return undefined;
    const start = valueIndex + quote.length;
    return { start, end: start + value.length, marker: SECRET_MARKER };
  }

  const isConnectionString =
    previousCharacter === ";" ||
    (/^(?:Password|Pwd)$/.test(label) && matchAtIndex(FIRST_CONNECTION_VALUE, text, valueIndex) !== null);
  const connectionValue =
    isConnectionString && operator === "=" && matchAtIndex(CONNECTION_VALUE, text, valueIndex)?.[0];
  if (connectionValue) {
    if (isPlaceholder(connectionValue) || !isPlausibleValue(connectionValue)) return undefined;
    return { start: valueIndex, end: valueIndex + connectionValue.length, marker: SECRET_MARKER };
  }

  // Truncated text may lack the closing quote.
  const start = valueIndex + (matchAtIndex(/["'](?=\w)/y, text, valueIndex) ? 1 : 0);
  const prefix = text.slice(start, start + MAX_CLASSIFIED_LENGTH);
  const tokenLength = prefix.search(VALUE_END);
  const token = prefix.slice(0, tokenLength);
  const value = trimPunctuation(token);
  if (isPlaceholder(token) || !isPlausibleValue(value)) return undefined;
  if (!isUnquotedSecret(value, prefix.slice(value.length), assignment)) return undefined;
  const length = tokenLength < MAX_CLASSIFIED_LENGTH ? value.length : text.slice(start).search(VALUE_END);
  // A JSON number becomes a string, so that the document still parses.
  const marker = isLabelQuoted && /^\d+$/.test(value) ? `"${SECRET_MARKER}"` : SECRET_MARKER;
  return { start, end: start + length, marker };
}

export function redactAssignments(text: string): RedactionResult {
  const redactedKinds: string[] = [];
  let output = "";
  let copiedLength = 0;
  let match = matchAtIndex(ASSIGNMENT, text, 0);
  while (match) {
    const { label: word = "", labelEnd = "", operator = "" } = match.groups ?? {};
    const valueIndex = match.index + match[0].length;
    const previousCharacter = text[valueIndex - operator.length - labelEnd.length - word.length - 1] ?? "";
    // The letter of an escaped line break is not part of the label.
    const label = previousCharacter === "\\" ? word.replace(/^[nrt]/, "") : word;
    const isLabelQuoted = labelEnd === '"';
    // `${PASSWORD:-default}` and `${PASSWORD:?message}` are shell expansions.
    const isExpansion =
      previousCharacter === "{" && /^:[-?+]/.test(text.slice(valueIndex - 1, valueIndex + 1));
    const replacement =
      !isExpansion &&
      findReplacement(text, { label, operator, isLabelQuoted, previousCharacter, valueIndex });
    if (replacement) {
      output += text.slice(copiedLength, replacement.start) + replacement.marker;
      copiedLength = replacement.end;
      redactedKinds.push("secret");
    }
    match = matchAtIndex(ASSIGNMENT, text, Math.max(valueIndex, copiedLength));
  }
  return { text: output + text.slice(copiedLength), redactedKinds };
}
