export { createTooLargeError, decodeFile, readText } from "./decode.ts";
export {
  formatCount,
  formatDuration,
  formatIsoTime,
  formatRelativeTime,
  quoteValue,
  truncateText,
} from "./format.ts";
export { computeOwnerKey, DEFAULT_TENANT } from "./owner-key.ts";
export { readBytes, splitLines } from "./streams.ts";
export { parseDate, parseDuration, parseTime } from "./time.ts";
