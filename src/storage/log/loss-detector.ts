/** Detects log files that were deleted from outside, by comparing the journal with the catalog. */
import fs from "node:fs";
import path from "node:path";
import { PRIVATE_FILE_MODE, removePath } from "../../platform/filesystem/index.ts";
import type { Catalog } from "./catalog.ts";
import type { JournalEntry } from "./journal.ts";
import type { LogFile, SegmentName } from "./names.ts";
import { countSegmentEntries } from "./reader.ts";

type EventPredicate = (eventId: string) => boolean;

const groupBySegment = (journalEntries: JournalEntry[]): Map<string, JournalEntry[]> =>
  Map.groupBy(journalEntries, ({ segment }) => segment.id);

/** Returns the journaled commits whose first event fails `hasEvent` and was not erased by a purge. */
export function findMissingCommits(
  catalog: Catalog,
  journalEntries: JournalEntry[],
  hasEvent: (eventId: string) => boolean,
): { segment: SegmentName; chunk: LogFile }[] {
  return journalEntries.flatMap(({ segment, chunk }) =>
    !chunk || hasEvent(chunk.label) || catalog.getSegment(segment.id)?.retired ? [] : [{ segment, chunk }],
  );
}

export class LossDetector {
  readonly #catalog: Catalog;
  readonly #flagFile: string;
  #isSuspected = false;
  #hasCheckedTail = false;
  #hasCheckedCounts = false;

  constructor(home: string, catalog: Catalog) {
    this.#catalog = catalog;
    this.#flagFile = path.join(home, "log.suspect");
  }

  get isSuspected(): boolean {
    return this.#isSuspected;
  }

  /** Checks the flag file and the latest commits, which no snapshot may cover yet. Runs once per process. */
  checkRecentCommits(): void {
    if (this.#hasCheckedTail) return;
    this.#hasCheckedTail = true;
    this.#isSuspected ||= fs.existsSync(this.#flagFile);
    const journalEntries = this.#catalog.journal.readRecentEntries();
    this.#catalog.refresh();
    for (const [id, segmentEntries] of groupBySegment(journalEntries)) {
      const segment = this.#catalog.getSegment(id);
      if (segment?.retired) continue;
      // Packing appends an entry without a chunk, so only later chunks must still exist by name.
      const unpackedEntries = segmentEntries.slice(segmentEntries.findLastIndex(({ chunk }) => !chunk) + 1);
      const isEmpty = countSegmentEntries(segment) === 0 && segmentEntries.some(({ chunk }) => chunk);
      if (isEmpty || unpackedEntries.some(({ chunk }) => chunk && !segment?.files.has(chunk.name)))
        this.#setFlag();
    }
  }

  /** Compares each segment's entry count with the whole journal. Runs once per process unless `force` is set. */
  checkEntryCounts(force = false): void {
    if (this.#hasCheckedCounts && !force) return;
    this.#hasCheckedCounts = true;
    const journalEntries = this.#catalog.journal.readAllEntries();
    this.#catalog.refresh();
    for (const [id, segmentEntries] of groupBySegment(journalEntries)) {
      const segment = this.#catalog.getSegment(id);
      const countsByName = new Map(segmentEntries.map(({ chunk }) => [chunk?.name, chunk?.entries ?? 0]));
      const expectedCount = [...countsByName.values()].reduce((sum, count) => sum + count, 0);
      if (!segment?.retired && countSegmentEntries(segment) < expectedCount) this.#setFlag();
    }
  }

  /** Confirms or clears a suspicion. Commits of segments with reported damage are not counted twice. */
  async countMissingCommits(loadEventPredicate: () => Promise<EventPredicate>): Promise<number> {
    if (!this.#isSuspected) return 0;
    // Read first, so that every journaled commit was on disk before the log is listed.
    const journalEntries = this.#catalog.journal.readAllEntries();
    this.#catalog.rescan();
    const missing = findMissingCommits(this.#catalog, journalEntries, await loadEventPredicate());
    if (missing.length === 0) this.#clearFlag();
    return missing.filter(({ segment }) => !this.#catalog.getSegment(segment.id)?.damaged.size).length;
  }

  #setFlag(): void {
    this.#isSuspected = true;
    try {
      fs.writeFileSync(this.#flagFile, "", { mode: PRIVATE_FILE_MODE });
    } catch {
      // A read-only home cannot store a snapshot either, so each process detects the loss again.
    }
  }

  #clearFlag(): void {
    this.#isSuspected = false;
    try {
      removePath(this.#flagFile);
    } catch {
      // A read-only home keeps the flag file, and each process clears the suspicion again.
    }
  }
}
