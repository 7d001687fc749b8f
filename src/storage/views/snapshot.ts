/**
 * A snapshot is a SQLite image, then a CRC-32 for each page. Its name is
 * `<view>.<version>.<time>.<events>.<forgets>.<purges>.<random>.snapshot`, a fixed format because
 * releases parse each other's names. It needs no fsync: a partial write fails its checksums and is rebuilt.
 */
import fs from "node:fs";
import path from "node:path";
import { crc32 } from "node:zlib";
import type { Projection } from "../../../projections/projection.ts";
import {
  createRandomId,
  createTemporaryPath,
  ignoreMissingFile,
  isTemporaryFile,
  listDirectory,
  PRIVATE_FILE_MODE,
  removePath,
} from "../../platform/filesystem/index.ts";
import { PAGE_BYTES, PagedFile } from "./paged-file.ts";

/** Counts of applied events. Of two views of one log, the one with fewer `forgets` or `purges` may contain erased text. */
export type AppliedCounts = Record<"events" | "forgets" | "purges", number>;

export interface Snapshot extends AppliedCounts {
  file: string;
  view: string;
  version: string;
  savedAt: number;
}

/** What publishing a snapshot deletes in addition to its predecessor and to snapshots that lack an erasure. */
export type CleanupScope = "nothing" | "drafts" | "every copy";

const SNAPSHOT_NAME_PATTERN = /^(\w+)\.(\w+)\.(\d+)\.(\d+)\.(\d+)\.(\d+)\.\w+\.snapshot$/;
const CHECKSUM_BYTES = 4;
/** Increment this when the snapshot format or the `log_*` tables change. */
const LAYOUT_VERSION = 3;
const UNUSED_AFTER_MS = 30 * 86_400_000;
/** A release in active use removes forgotten text from its own snapshot within this time, which avoids a rebuild. */
const FORGET_GRACE_PERIOD_MS = 86_400_000;

export const getSnapshotDirectory = (home: string): string => path.join(home, "views");

function computeViewVersion({ version, tables, events }: Projection): string {
  const types = Object.entries(events).map(([name, type]) => `${name}@${type.v}`);
  return crc32(`${LAYOUT_VERSION} ${version} ${types} ${tables}`).toString(16);
}

/** Returns the snapshots of `home`, newest first. */
export function listSnapshots(home: string): Snapshot[] {
  const directory = getSnapshotDirectory(home);
  return listDirectory(directory)
    .flatMap((name) => {
      const [, view, version, savedAt, events, forgets, purges] = SNAPSHOT_NAME_PATTERN.exec(name) ?? [];
      if (!view || !version) return [];
      return {
        file: path.join(directory, name),
        view,
        version,
        savedAt: Number(savedAt),
        events: Number(events),
        forgets: Number(forgets),
        purges: Number(purges),
      };
    })
    .sort((a, b) => b.savedAt - a.savedAt);
}

export function listCompatibleSnapshots(home: string, projection: Projection): Snapshot[] {
  const version = computeViewVersion(projection);
  return listSnapshots(home).filter(
    (snapshot) => snapshot.view === projection.name && snapshot.version === version,
  );
}

/** Returns undefined if `file` cannot be opened or its size is invalid for a snapshot. */
export function openSnapshot(file: string): PagedFile | undefined {
  let fd: number | undefined;
  try {
    fd = fs.openSync(file, "r");
    const pageCount = fs.fstatSync(fd).size / (PAGE_BYTES + CHECKSUM_BYTES);
    if (Number.isInteger(pageCount) && pageCount > 0) {
      const checksums = new Uint32Array(pageCount);
      fs.readSync(fd, checksums, 0, checksums.byteLength, pageCount * PAGE_BYTES);
      return new PagedFile(fd, checksums);
    }
  } catch {
    // A snapshot that cannot be opened is rebuilt from the log, whatever the cause.
  }
  if (fd !== undefined) fs.closeSync(fd);
  return undefined;
}

/**
 * A snapshot being written. Create it before the view catches up: an erasure deletes every draft,
 * so a draft either includes the erasure or cannot be published.
 */
export class SnapshotDraft {
  readonly #home: string;
  readonly #projection: Projection;
  readonly #file: string;
  readonly #fd: number;

  constructor(home: string, projection: Projection) {
    this.#home = home;
    this.#projection = projection;
    const directory = getSnapshotDirectory(home);
    // Does not recreate a home that was deleted concurrently.
    if (!fs.existsSync(directory)) fs.mkdirSync(directory, { mode: 0o700, recursive: fs.existsSync(home) });
    this.#file = createTemporaryPath(directory, `${projection.name}.`);
    this.#fd = fs.openSync(this.#file, "wx", PRIVATE_FILE_MODE);
  }

  /** Returns false if an erasure deleted the draft. */
  publish(image: Uint8Array, appliedCounts: AppliedCounts, cleanupScope: CleanupScope): boolean {
    const checksums = new Uint32Array(image.length / PAGE_BYTES).map((_, page) =>
      crc32(image.subarray(page * PAGE_BYTES, (page + 1) * PAGE_BYTES)),
    );
    fs.writeFileSync(this.#fd, image);
    fs.writeFileSync(this.#fd, checksums);
    const outdatedFiles = this.#listOutdatedFiles(appliedCounts, cleanupScope);
    const { name } = this.#projection;
    const { events, forgets, purges } = appliedCounts;
    const finalName = [
      name,
      computeViewVersion(this.#projection),
      Date.now(),
      events,
      forgets,
      purges,
      createRandomId(6),
      "snapshot",
    ].join(".");
    const renamed = ignoreMissingFile(() => {
      fs.renameSync(this.#file, path.join(path.dirname(this.#file), finalName));
      return true;
    });
    if (renamed) for (const file of outdatedFiles) removePath(file);
    return renamed ?? false;
  }

  [Symbol.dispose](): void {
    fs.closeSync(this.#fd);
    removePath(this.#file);
  }

  /** Listed before publishing, so that two writers cannot each delete the other's snapshot. */
  #listOutdatedFiles({ forgets, purges }: AppliedCounts, cleanupScope: CleanupScope): string[] {
    const directory = path.dirname(this.#file);
    const { name } = this.#projection;
    // A view named `<view>_<suffix>` holds a part of the view's text.
    const isSameView = (view = "") => view === name || view.startsWith(`${name}_`);
    const copies = (cleanupScope === "nothing" ? [] : listDirectory(directory))
      .filter((file) => isSameView(file.split(".")[0]) && file !== path.basename(this.#file))
      .map((file) => path.join(directory, file));
    for (const draft of copies.filter(isTemporaryFile)) removePath(draft);
    // A draft may have been published since that listing.
    const snapshots = listSnapshots(this.#home).filter((snapshot) => isSameView(snapshot.view));
    if (cleanupScope === "every copy") return [...copies, ...snapshots.map(({ file }) => file)];
    const version = computeViewVersion(this.#projection);
    const unparsableFiles = copies.filter((file) => !SNAPSHOT_NAME_PATTERN.test(path.basename(file)));
    return snapshots
      .filter((snapshot) => {
        const age = Date.now() - snapshot.savedAt;
        const isThisRelease = snapshot.version === version;
        const isGracePeriodOver = isThisRelease || age > FORGET_GRACE_PERIOD_MS;
        const lacksErasure = snapshot.purges < purges || (snapshot.forgets < forgets && isGracePeriodOver);
        return (isThisRelease && snapshot.view === name) || lacksErasure || age > UNUSED_AFTER_MS;
      })
      .map(({ file }) => file)
      .concat(unparsableFiles);
  }
}
