/** YAML block scalars under a credential's label, such as `password: |` and its indented lines. */
import { SECRET_MARKER } from "./assignments.ts";
import { classifyLabel, isLikelyGenerated, isPlaceholder } from "./classify.ts";
import type { RedactionResult } from "./formats.ts";

const HEADER =
  /^(?<indent>[ -]{0,80})["']?(?<label>\w[\w.-]{0,79})["']?: {1,20}(?:[!&]\S{1,80} )?[|>][+\d-]{0,2}(?: {1,80}#.*| {0,80})\r?\n/gm;

/** Returns the range of the lines from `bodyIndex` that are indented by more than `keyColumn`, trimmed. */
function findBodyRange(text: string, bodyIndex: number, keyColumn: number): { start: number; end: number } {
  const linePattern = /\s*\S.*/y;
  linePattern.lastIndex = bodyIndex;
  let start: number | undefined;
  let end = bodyIndex;
  for (let line = linePattern.exec(text); line; line = linePattern.exec(text)) {
    const contentOffset = line[0].search(/\S/);
    const column = contentOffset - line[0].lastIndexOf("\n") - 1;
    if (column <= keyColumn) break;
    start ??= line.index + contentOffset;
    end = linePattern.lastIndex;
  }
  return { start: start ?? end, end };
}

export function redactBlockScalars(text: string): RedactionResult {
  const redactedKinds: string[] = [];
  let output = "";
  let copiedLength = 0;
  for (const header of text.matchAll(HEADER)) {
    const { indent = "", label = "" } = header.groups ?? {};
    const labelClass = classifyLabel(label);
    if (labelClass === "harmless" || header.index < copiedLength) continue;
    const { start, end } = findBodyRange(text, header.index + header[0].length, indent.length);
    const value = text.slice(start, end);
    if (isPlaceholder(value)) continue;
    if (labelClass === "ambiguous" && !isLikelyGenerated(value.replace(/\r?\n */g, ""))) continue;
    output += text.slice(copiedLength, start) + SECRET_MARKER;
    copiedLength = end;
    redactedKinds.push("secret");
  }
  return { text: output + text.slice(copiedLength), redactedKinds };
}
