import type * as z from "zod";

/** Each unclosed brace costs a scan to the end of the text, so this limit prevents quadratic time. */
const MAX_PARSE_FAILURES = 200;

/** Returns the index after the brace that closes the one at `start`. */
function findObjectEnd(text: string, start: number): number | undefined {
  let depth = 0;
  let isInString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (isInString && character === "\\") index++;
    else if (character === '"') isInString = !isInString;
    else if (!isInString && character === "{") depth++;
    else if (!isInString && character === "}" && --depth === 0) return index + 1;
  }
  return undefined;
}

/**
 * Returns the last JSON object in `text` that matches `schema`, in a code fence or in prose. The last
 * one is used because a model may quote the reply format or its input before it answers.
 */
export function extractJson<Value>(text: string, schema: z.ZodType<Value>): Value | undefined {
  const objectStart = /\{\s*"/g;
  let lastValue: Value | undefined;
  let parseFailureCount = 0;
  for (
    let match = objectStart.exec(text);
    match && parseFailureCount < MAX_PARSE_FAILURES;
    match = objectStart.exec(text)
  ) {
    const end = findObjectEnd(text, match.index) ?? match.index;
    try {
      lastValue = schema.safeParse(JSON.parse(text.slice(match.index, end))).data ?? lastValue;
      objectStart.lastIndex = end;
    } catch {
      parseFailureCount++;
    }
  }
  return lastValue;
}
