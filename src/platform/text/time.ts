import { HarborError } from "../../../schemas/envelope.ts";
import { quoteValue } from "./format.ts";

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;
const DAY_OR_MONTH_FIRST = /(?<![\d/.:-])(\d\d?)([/.-])(\d\d?)\2(\d{2,4})\b/;
const DURATION_PART = /\d+(?:\.\d+)?\s*[a-z]+\s*/gi;

type DateParseResult = { millis: number; isWholeDay: boolean } | { problem: string };

/** `Date.parse` alone is not enough: it turns 30 February into 2 March. */
function isCalendarDate(isoDate: string): boolean {
  try {
    Temporal.PlainDate.from(isoDate);
    return true;
  } catch {
    return false;
  }
}

function tryParseIsoDate(text: string, zone: "utc" | "local"): DateParseResult | undefined {
  const [, day, time, offset] = ISO.exec(text) ?? [];
  if (!day) return undefined;
  const suffix = offset
    ?.toUpperCase()
    .replace("UTC", "Z")
    .replace(/^([+-]\d\d):?(\d\d)?$/, (_, hours, minutes = "00") => `${hours}:${minutes}`);
  const millis = Date.parse(`${day}T${time ?? "00:00"}${suffix ?? (zone === "utc" ? "Z" : "")}`);
  const isValid = !Number.isNaN(millis) && isCalendarDate(day);
  return isValid ? { millis, isWholeDay: !time } : { problem: "is not a valid calendar date" };
}

async function tryParseDate(text: string, zone: "utc" | "local"): Promise<DateParseResult> {
  const iso = tryParseIsoDate(text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3"), zone);
  if (iso) return iso;
  if (/^\d{9,10}(\.\d+)?$/.test(text)) return { millis: Math.round(Number(text) * 1000), isWholeDay: false };
  if (/^\d{13}$/.test(text)) return { millis: Number(text), isWholeDay: false };
  const [numeric, first, , second, year = ""] = DAY_OR_MONTH_FIRST.exec(text) ?? [];
  if (
    numeric &&
    (year.length < 4 || (Number(first) <= 12 && Number(second) <= 12 && Number(first) !== Number(second)))
  ) {
    return { problem: "is ambiguous: the order of day, month and year cannot be determined" };
  }
  const { strict } = await import("chrono-node/en");
  const [match] = strict.parse(text, zone === "utc" ? { timezone: 0 } : {});
  const { start } = match ?? {};
  if (
    !start ||
    match?.text !== text ||
    match.end ||
    !(["year", "month", "day"] as const).every((part) => start.isCertain(part))
  ) {
    return { problem: "is not a valid date or time" };
  }
  const isWholeDay = !start.isCertain("hour");
  const date = start.date();
  // chrono defaults a missing time to noon.
  if (isWholeDay) date[zone === "utc" ? "setUTCHours" : "setHours"](0, 0, 0, 0);
  return { millis: date.getTime(), isWholeDay };
}

/** Parses a date from a file. The default time zone is UTC, so the result is the same on every device. */
export async function parseDate(text: string, field: string): Promise<number> {
  const result = await tryParseDate(text.trim(), "utc");
  if ("millis" in result) return result.millis;
  throw new HarborError(
    "invalid_input",
    `${field}: ${quoteValue(text)} ${result.problem}`,
    "Use a format such as 2026-05-31 or 2026-05-31T14:00:00Z.",
  );
}

async function tryParseDuration(text: string): Promise<number | undefined> {
  const parts = text.match(DURATION_PART);
  if (parts?.join("") !== text) return undefined;
  const { default: parse } = await import("parse-duration");
  const durations = parts.map((part) => parse(part));
  return durations.includes(null)
    ? undefined
    : durations.reduce<number>((sum, length) => sum + (length ?? 0), 0);
}

/** Returns milliseconds. Throws `invalid_input`, naming `field`, if `text` is not a duration. */
export async function parseDuration(text: string, field: string): Promise<number> {
  const duration = await tryParseDuration(text);
  if (duration !== undefined) return duration;
  throw new HarborError(
    "invalid_input",
    `${field}: ${quoteValue(text)} is not a duration`,
    "Use a format such as 90s, 30m, 1h30m, 2d or 1w.",
  );
}

/**
 * Parses a duration before `now`, or a date whose default time zone is local. `edge` selects the start
 * or the end of the day for a date without a time.
 */
export async function parseTime(
  text: string,
  field: string,
  now: number,
  edge: "start" | "end" = "start",
): Promise<number> {
  const duration = text === "now" ? 0 : await tryParseDuration(text.replace(/\s*ago$/i, ""));
  if (duration !== undefined) return Math.max(0, now - Math.round(duration));
  const result = await tryParseDate(text, "local");
  if ("millis" in result) {
    // Uses calendar arithmetic, because a day with a daylight saving transition is not 24 hours long.
    return result.isWholeDay && edge === "end" ? new Date(result.millis).setHours(24) - 1 : result.millis;
  }
  throw new HarborError(
    "invalid_input",
    `${field}: ${quoteValue(text)} ${result.problem}`,
    "Use a duration such as 90s, 30m, 1h30m, 2d or 1w, or a date such as 2026-05-31 or 2026-05-31T14:00:00Z.",
  );
}
