/** Extracts the time periods that a query mentions, in the caller's time zone, for ranking. English only. */

export type Period = [from: number, to: number];

export interface TimeMentions {
  periods: Period[];
  /** The query without its time expressions. */
  rest: string;
}

const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const MONTH = `${MONTHS.join("|")}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec`;
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?`;
const YEAR = String.raw`(?:19|20)\d\d`;
const PREFIX_WORD = "in|on|of|during|last|this|early|late|mid";
const UNIT = "day|week|month|year";
const TIME_PREFILTER = new RegExp(String.raw`\b(?:${MONTH}|${YEAR}|today|yesterday|(?:${UNIT})s?)\b`, "i");
const COUNTS = "one two three four five six seven eight nine ten".split(" ");
const COUNT = String.raw`\d{1,3}|${COUNTS.join("|")}`;
const LOOKBACK_YEARS = 20;
const MAX_QUERY_LENGTH = 2000;

/** Defaults to one for an expression without a number, such as "a week ago" or "the past week". */
const parseCount = (word = "one") => (/\d/.test(word) ? Number(word) : COUNTS.indexOf(word) + 1);

/** Returns the period that starts on the date and lasts `length` of `unit`. */
function createPeriod(year: number, month: number, day: number, unit: string, length = 1): Period {
  const start = new Date(year, month, day).getTime();
  if (unit === "year") return [start, new Date(year + length, month, day).getTime()];
  if (unit === "month") return [start, new Date(year, month + length, day).getTime()];
  const dayCount = unit === "week" ? 7 * length : length;
  return [start, new Date(year, month, day + dayCount).getTime()];
}

/** Returns the calendar day, week, month or year that is `unitsAgo` units before the current one. */
function getCalendarPeriod(unit: string, unitsAgo: number, now: Date): Period {
  const [year, month, day] = [now.getFullYear(), now.getMonth(), now.getDate()];
  if (unit === "year") return createPeriod(year - unitsAgo, 0, 1, unit);
  if (unit === "month") return createPeriod(year, month - unitsAgo, 1, unit);
  return createPeriod(
    year,
    month,
    unit === "week" ? day - ((now.getDay() + 6) % 7) - 7 * unitsAgo : day - unitsAgo,
    unit,
  );
}

function parseMonthExpression(
  { lead, before, month = "", after, year }: Record<string, string | undefined>,
  now: Date,
): Period[] {
  const day = Number.parseInt(before ?? after ?? "", 10);
  // Without context, "may" and "march" are verbs, and short forms such as "dec" are ambiguous.
  if (!lead && !day && !year && (month.length <= 4 || month === "march") && !/^ju(ne|ly)$/.test(month))
    return [];
  const index = MONTHS.findIndex((name) => name.startsWith(month));
  const years = year
    ? [Number(year)]
    : Array.from({ length: LOOKBACK_YEARS }, (_, unitsAgo) => now.getFullYear() - unitsAgo);
  return years.map((candidateYear) =>
    day ? createPeriod(candidateYear, index, day, "day") : createPeriod(candidateYear, index, 1, "month"),
  );
}

type PeriodParser = (groups: Record<string, string | undefined>, now: Date) => Period[];

const TIME_EXPRESSIONS: [string, PeriodParser][] = [
  [
    String.raw`(?<year>${YEAR})-(?<month>0[1-9]|1[0-2])(?:-(?<day>0[1-9]|[12]\d|3[01]))?(?!-\d)`,
    ({ year, month, day }) => [
      createPeriod(Number(year), Number(month) - 1, Number(day ?? 1), day ? "day" : "month"),
    ],
  ],
  [
    `(?:(?<lead>${PREFIX_WORD}) )?(?:(?<before>${DAY}) (?:of )?)?(?<month>${MONTH})(?: (?<after>${DAY})\\b)?(?:,? ?(?<year>${YEAR}))?`,
    parseMonthExpression,
  ],
  [`(?:in|during|of) (?<year>${YEAR})`, ({ year }) => [createPeriod(Number(year), 0, 1, "year")]],
  [
    "(?<word>today|yesterday)",
    ({ word }, now) => [getCalendarPeriod("day", Number(word === "yesterday"), now)],
  ],
  [
    `(?:(?<count>${COUNT})|a) (?<unit>${UNIT})s? ago`,
    ({ count, unit = "" }, now) => [getCalendarPeriod(unit, parseCount(count), now)],
  ],
  [
    `(?:(?:last|past) (?<count>${COUNT})|past) (?<unit>${UNIT})s?`,
    ({ count, unit = "" }, now) => {
      const [, from] = createPeriod(
        now.getFullYear(),
        now.getMonth(),
        now.getDate(),
        unit,
        -parseCount(count),
      );
      return [[from, now.getTime() + 1]];
    },
  ],
  [`this (?<unit>${UNIT})`, ({ unit = "" }, now) => [getCalendarPeriod(unit, 0, now)]],
  // "Last week" can mean either the previous calendar week or the past seven days.
  [
    `last (?<unit>${UNIT})`,
    ({ unit = "" }, now) => {
      const [from, to] = getCalendarPeriod(unit, 1, now);
      return [[from, Math.max(to, now.getTime() - (to - from) / 2)]];
    },
  ],
];

let patterns: [RegExp, PeriodParser][] | undefined;

export function extractPeriods(query: string, now: number): TimeMentions {
  const periods: Period[] = [];
  let rest = query.slice(0, MAX_QUERY_LENGTH).toLowerCase();
  if (!TIME_PREFILTER.test(rest)) return { periods, rest: query };
  patterns ??= TIME_EXPRESSIONS.map(([source, parsePeriods]) => [
    new RegExp(String.raw`\b${source}\b`, "g"),
    parsePeriods,
  ]);
  for (const [pattern, parsePeriods] of patterns) {
    rest = rest.replace(pattern, (text, ...captures) => {
      const parsedPeriods = parsePeriods(captures.at(-1), new Date(now));
      periods.push(...parsedPeriods);
      return parsedPeriods.length > 0 ? " " : text;
    });
  }
  return { periods, rest };
}
