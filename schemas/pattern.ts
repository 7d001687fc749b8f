/** Validates access rule patterns. A mistyped pattern would match nothing, and so allow what it should deny. */
import * as z from "zod";

const QUOTATION_MARK = "[\\p{Quotation_Mark}`´′″ʹʺʼˮ❛-❞]";

const TYPING_ERRORS: { expression: RegExp; message: string }[] = [
  {
    expression: new RegExp(`^!?${QUOTATION_MARK}|${QUOTATION_MARK}$`, "u"),
    message: 'starts or ends with curly quotes or another quotation mark; enclose it in straight quotes (")',
  },
  {
    expression: /^[！﹗ǃ]|[＊﹡∗⁎]/u,
    message: 'has a lookalike of "!" or "*"; use the ASCII character',
  },
  {
    // After a non-ASCII character, a joiner or variation selector can be part of a word or an emoji.
    expression: /(?:^|\p{ASCII})\p{Default_Ignorable_Code_Point}|[^\S ]/u,
    message: "has an invisible character or a no-break space; retype it",
  },
  { expression: /^!? | $|^!$/, message: 'has a leading or trailing space, or no name directly after "!"' },
  { expression: /, *!/, message: "contains several patterns; make each one a list item" },
];

export const pattern = z
  .string()
  .min(1)
  .max(256)
  .superRefine((text, context) => {
    const typingError = TYPING_ERRORS.find(({ expression }) => expression.test(text));
    if (typingError) context.addIssue(`the pattern ${text} ${typingError.message}`);
  });

/** A path segment that routes replace with `*`: a number, a UUID, a hash, or a long token with digits. */
export const ID_SEGMENT = /^(\d+|[0-9a-f-]{12,}|(?=.*\d)[\w.~%-]{20,}|[a-z]{2,8}_(?=.*\d)\w{8,})$/i;

/** A tool of a source. For a host this is a route, which is matched after normalization. */
export const toolPattern = pattern.superRefine((text, context) => {
  if (!/^!?\//.test(text)) return;
  const idSegment = text.split("/").find((segment) => ID_SEGMENT.test(segment));
  if (idSegment) context.addIssue(`the route ${text} never matches; replace the id ${idSegment} with "*"`);
  else if (/\?|[^!]\/$/.test(text))
    context.addIssue(`the route ${text} never matches; remove its query string or trailing slash`);
});

/** A map keyed by patterns. By default zod replaces a key's error message with a generic one. */
export function createPatternMap<Value extends z.ZodType>(value: Value): z.ZodRecord<typeof pattern, Value> {
  return z.record(pattern, value, {
    error: (issue) => (issue.code === "invalid_key" ? issue.issues[0]?.message : undefined),
  });
}
