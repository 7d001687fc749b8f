/** Hook event counts of a conversation. Each hook appends one line, which contains no message text. */
import type { HookEvent } from "./dialects.ts";

export interface HookEntry {
  at: number;
  event: HookEvent | "commit" | "brief";
  /** The tool name, or the cause of a start event. */
  name?: string | undefined;
  id?: string | undefined;
}

export interface HookCounts {
  startedAt: number;
  lastEventAt: number;
  turnCount: number;
  commitCount: number;
  callCount: number;
  editCount: number;
  /** True if the agent has called `harbor_remember`. */
  hasSaved: boolean;
  briefCount: number;
  callsSinceBrief: number;
  compactedSinceBrief: boolean;
}

const EDIT_TOOL_PATTERN =
  /^(?:(?:multi|notebook)?edit|write(?:_file)?|(?:str_?)?replace|apply_patch|delete)$/i;
/** Equal events within this interval are duplicates from a plugin hook and a registered hook. */
const DEDUPLICATION_MS = 2000;

function parseEntries(text: string): HookEntry[] {
  return text.split("\n").flatMap((line) => {
    try {
      return line ? JSON.parse(line) : [];
    } catch {
      return [];
    }
  });
}

function removeDuplicates(entries: HookEntry[]): HookEntry[] {
  const ids = new Set<string>();
  let previousEntry: HookEntry | undefined;
  return entries.filter((entry) => {
    const { at, event, name, id } = entry;
    if (event === "brief") return true;
    const isDuplicate = id
      ? ids.has(id)
      : event !== "tool" &&
        previousEntry?.event === event &&
        previousEntry.name === name &&
        at - previousEntry.at < DEDUPLICATION_MS;
    if (id) ids.add(id);
    previousEntry = entry;
    return !isDuplicate;
  });
}

export function computeHookCounts(text: string): HookCounts {
  const entries = removeDuplicates(parseEntries(text));
  const filterByEvent = (requestedEvent: HookEntry["event"], candidates = entries) =>
    candidates.filter(({ event }) => event === requestedEvent);
  const sinceBrief = entries.slice(entries.findLastIndex(({ event }) => event === "brief") + 1);
  const calls = filterByEvent("tool");
  return {
    startedAt: entries[0]?.at ?? 0,
    lastEventAt: entries.at(-1)?.at ?? 0,
    turnCount: filterByEvent("stop").length,
    commitCount: filterByEvent("commit").length,
    callCount: calls.length,
    editCount: calls.filter(({ name = "" }) => EDIT_TOOL_PATTERN.test(name)).length,
    hasSaved: calls.some(({ name }) => name?.endsWith("harbor_remember")),
    briefCount: filterByEvent("brief").length,
    callsSinceBrief: filterByEvent("tool", sinceBrief).length,
    compactedSinceBrief: filterByEvent("compact", sinceBrief).length > 0,
  };
}
