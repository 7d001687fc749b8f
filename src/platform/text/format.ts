export const formatCount = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Collapses whitespace in `text` and truncates it to `maxLength` characters, ending with an ellipsis. */
export function truncateText(text: string, maxLength: number): string {
  const line = text
    .slice(0, maxLength * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length <= maxLength && text.length <= maxLength * 4
    ? line
    : `${line.slice(0, maxLength - 1).toWellFormed()}…`;
}

/** Truncates and quotes `value` for an error message. */
export const quoteValue = (value: string): string => JSON.stringify(truncateText(value, 120));

const UNITS = [
  ["y", 365 * 86_400],
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
] as const;

export function formatRelativeTime(timestamp: number, now: number): string {
  const seconds = Math.abs(now - timestamp) / 1000;
  const unit = UNITS.find(([, size]) => seconds >= size);
  if (!unit) return "just now";
  const amount = `${Math.floor(seconds / unit[1])}${unit[0]}`;
  return timestamp > now ? `in ${amount}` : `${amount} ago`;
}

/** Formats `seconds` in its two largest units, such as 3h20m. */
export function formatDuration(seconds: number): string {
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [unit, size] = UNITS[index] ?? ["s", 1];
  const [next, nextSize = size] = index < 0 ? [] : (UNITS[index + 1] ?? []);
  const remainder = Math.floor((seconds % size) / nextSize);
  return `${Math.floor(seconds / size)}${unit}${remainder > 0 ? `${remainder}${next}` : ""}`;
}

export const formatIsoTime = (millis: number): string => new Date(millis).toISOString();
