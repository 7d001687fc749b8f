/** Formats numbers and times in the browser's locale and time zone. */
type Time = string | number | Date;

const createDateFormatter = (options: Intl.DateTimeFormatOptions) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time: Time) => format.format(new Date(time));
};

export const formatMonth = createDateFormatter({ month: "long", year: "numeric" });
export const formatWeekday = createDateFormatter({ weekday: "short" });
export const formatShortDate = createDateFormatter({ month: "short", day: "numeric" });
export const formatDate = createDateFormatter({ dateStyle: "medium" });
export const formatLongDate = createDateFormatter({ dateStyle: "full" });
export const formatTime = createDateFormatter({ timeStyle: "short" });
export const formatDateTime = createDateFormatter({ dateStyle: "medium", timeStyle: "short" });

export const formatCount = new Intl.NumberFormat().format;
export const formatCompactNumber = new Intl.NumberFormat(undefined, {
  notation: "compact",
  maximumFractionDigits: 1,
}).format;
export const formatPercent = new Intl.NumberFormat(undefined, { style: "percent" }).format;

export const formatPlural = (amount: number, noun: string) =>
  `${formatCount(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** Formats `seconds` with at most two units, such as "2d 4h". */
export function formatDuration(seconds: number): string {
  if (seconds < 60) return `${Math.round(seconds)}s`;
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const parts = hours >= 24 ? { d: Math.floor(hours / 24), h: hours % 24 } : { h: hours, m: minutes % 60 };
  return Object.entries(parts)
    .flatMap(([unit, amount]) => (amount > 0 ? `${amount}${unit}` : []))
    .join(" ");
}

/** Formats `time` as the value of a `datetime-local` input: `2026-05-31T14:00:00`. */
export function formatLocalIso(time: Time): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** Returns undefined if `text`, which may come from the URL, is not a valid ISO date. */
export const parseDate = (text = ""): Date | undefined =>
  /^\d{4}-/.test(text) && !Number.isNaN(Date.parse(text)) ? new Date(text) : undefined;

/** Returns the last path segment: `shop` for `github.com/acme/shop`. */
export const getProjectName = (project: string) => /[^/\\]+$/.exec(project)?.[0] ?? project;
