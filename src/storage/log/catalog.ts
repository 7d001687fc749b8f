import fs from "node:fs";
import path from "node:path";
import { readDirectoryIfExists } from "../../platform/filesystem/index.ts";
import { Journal } from "./journal.ts";
import {
  DAMAGED_SUFFIX,
  type LogFile,
  parseFileName,
  parseSegmentId,
  RETIRED_SUFFIX,
  type SegmentName,
} from "./names.ts";

export interface Segment extends SegmentName {
  directory: string;
  /** True once a purge has made it read-only. It stays readable until its retained events are copied. */
  retired: boolean;
  files: Map<string, LogFile>;
  /** Maps a file name to a description of its corruption. */
  damaged: Map<string, string>;
  /** The catalog's revision when this segment last changed. */
  revision: number;
}

export interface Damage {
  file: string;
  problem: string;
}

/** The in-memory index of the log's files, updated from the journal. */
export class Catalog {
  readonly directory: string;
  readonly journal: Journal;
  /** Incremented whenever a segment changes. */
  revision = 0;
  readonly #segments = new Map<string, Segment>();
  readonly #damagedSegments = new Set<Segment>();
  /** For each damaged segment, predicates by file name that return true if the file's state has changed. */
  readonly #damageChecks = new Map<Segment, Map<string, () => boolean>>();
  #isComplete = false;

  constructor(home: string) {
    this.directory = path.join(home, "log");
    this.journal = new Journal(home);
  }

  /**
   * A listing that overlaps packing can miss both the old files and the new one. Packers append to
   * the journal before they delete, so repeating the listing until the journal has no new entry misses nothing.
   */
  refresh(): void {
    // Repairs are external, so the journal does not record them.
    for (const [segment, checks] of [...this.#damageChecks]) {
      if ([...checks.values()].some((hasChanged) => hasChanged())) this.rescanSegment(segment);
    }
    for (let hasRelisted = true; hasRelisted;) {
      const journalEntries = this.#isComplete ? this.journal.readNewEntries() : undefined;
      hasRelisted = !journalEntries;
      // Stays false if a listing throws, because the journal entries are already consumed.
      this.#isComplete = false;
      if (!journalEntries) this.#scanAllSegments();
      for (const { segment, chunk } of journalEntries ?? []) {
        const knownSegment = this.#segments.get(segment.id);
        if (knownSegment && chunk) this.addFile(knownSegment, chunk);
        else {
          this.rescanSegment(segment);
          hasRelisted = true;
        }
      }
      this.#isComplete = true;
    }
  }

  /** Lists every directory again, because the journal does not record external changes. */
  rescan(): void {
    this.#isComplete = false;
    this.refresh();
  }

  getSegment(id: string): Segment | undefined {
    return this.#segments.get(id);
  }

  listSegments(): IterableIterator<Segment> {
    return this.#segments.values();
  }

  hasStream(stream: string): boolean {
    return this.#segments.values().some((segment) => segment.stream === stream);
  }

  addFile(segment: Segment, file: LogFile): void {
    if (segment.files.has(file.name)) return;
    segment.files.set(file.name, file);
    segment.revision = ++this.revision;
  }

  rescanSegment(name: SegmentName): Segment {
    const activePath = path.join(this.directory, name.id);
    // Retiring renames the directory, so listing the active path first guarantees that one path is found.
    const activeNames = readDirectoryIfExists(activePath);
    const retiredNames = fs.existsSync(activePath + RETIRED_SUFFIX)
      ? readDirectoryIfExists(activePath + RETIRED_SUFFIX)
      : undefined;
    const names = retiredNames ?? activeNames ?? [];
    const segment = Object.assign(this.#segments.get(name.id) ?? { ...name }, {
      directory: retiredNames ? activePath + RETIRED_SUFFIX : activePath,
      retired: retiredNames !== undefined,
      files: new Map<string, LogFile>(),
      damaged: new Map<string, string>(),
      revision: ++this.revision,
    });
    this.#segments.set(name.id, segment);
    this.#damageChecks.delete(segment);
    for (const file of names.map(parseFileName)) if (file) segment.files.set(file.name, file);
    for (const quarantinedName of names.filter((entry) => entry.endsWith(DAMAGED_SUFFIX))) {
      const originalName = quarantinedName.slice(0, -DAMAGED_SUFFIX.length);
      if (!segment.files.has(originalName)) this.recordQuarantinedFile(segment, originalName);
    }
    return segment;
  }

  recordDamage(segment: Segment, file: string, problem: string, hasChanged?: () => boolean): void {
    segment.damaged.set(file, problem);
    this.#damagedSegments.add(segment);
    if (hasChanged) this.#damageChecks.getOrInsertComputed(segment, () => new Map()).set(file, hasChanged);
  }

  recordQuarantinedFile(segment: Segment, file: string): void {
    const filePath = path.join(segment.directory, file);
    this.recordDamage(
      segment,
      file + DAMAGED_SUFFIX,
      "failed its checksum and was quarantined",
      () => fs.existsSync(filePath) || !fs.existsSync(filePath + DAMAGED_SUFFIX),
    );
  }

  listDamage(): Damage[] {
    return [...this.#damagedSegments].flatMap((segment) =>
      [...segment.damaged].map(([name, problem]) => ({ file: path.join(segment.directory, name), problem })),
    );
  }

  #scanAllSegments(): void {
    this.journal.skipToEnd();
    const ids = new Set(this.#segments.keys());
    for (const stream of readDirectoryIfExists(this.directory) ?? []) {
      for (const entry of readDirectoryIfExists(path.join(this.directory, stream)) ?? []) {
        ids.add(`${stream}/${entry.replace(RETIRED_SUFFIX, "")}`);
      }
    }
    for (const name of [...ids].sort().map(parseSegmentId)) if (name) this.rescanSegment(name);
  }
}
