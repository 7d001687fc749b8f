import path from "node:path";
import type { Damage } from "./catalog.ts";
import type { JournalEntry } from "./journal.ts";
import type { Log } from "./log.ts";
import { findMissingCommits } from "./loss-detector.ts";
import { KEY_COPIES } from "./writer.ts";

export interface LogFault extends Damage {
  kind: "damaged" | "missing";
}

/**
 * Returns the damaged and missing files. Call it after reading every segment: `hasEvent` tests whether
 * that read found an event, and the journal names the first event of every acknowledged commit.
 */
export async function verifyLog(
  log: Log,
  journalEntries: JournalEntry[],
  hasEvent: (eventId: string) => boolean,
): Promise<LogFault[]> {
  const { catalog } = log;
  const missing: Damage[] = [];
  for (const segment of catalog.listSegments()) {
    if (segment.retired || segment.files.size === 0) continue;
    const keyCopyCount = (await log.loadComponents()).reader.readKeyCopies(segment).length;
    if (keyCopyCount < KEY_COPIES.length && segment.damaged.size === 0) {
      missing.push({ file: segment.directory, problem: "has lost a copy of its key" });
    }
  }
  for (const { segment, chunk } of findMissingCommits(catalog, journalEntries, hasEvent)) {
    const file = path.join(catalog.directory, segment.id, chunk.name);
    missing.push({
      file,
      problem: `was committed, but no readable file holds its ${chunk.entries === 1 ? "event" : `${chunk.entries} events`}`,
    });
  }
  return [
    ...log.listDamage().map((fault): LogFault => ({ ...fault, kind: "damaged" })),
    ...missing.map((fault): LogFault => ({ ...fault, kind: "missing" })),
  ];
}
