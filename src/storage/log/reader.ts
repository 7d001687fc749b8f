import fs from "node:fs";
import path from "node:path";
import type { StoredEvent } from "../../../schemas/event.ts";
import { getErrorCode } from "../../platform/filesystem/index.ts";
import type { Account } from "./account.ts";
import type { Catalog, Segment } from "./catalog.ts";
import { decryptBytes } from "./encryption.ts";
import { decryptEntry } from "./entry.ts";
import { getKeySlot } from "./key-files.ts";
import { DAMAGED_SUFFIX, isFileIntact, type LogFile } from "./names.ts";
import type { SegmentCodec } from "./segment-codec.ts";

export interface Batch {
  events: StoredEvent[];
  /** The names of the files that were read completely, which excludes damaged ones. */
  files: string[];
}

export interface Selection {
  /** The names of the files that the caller has already read. */
  consumed?: ReadonlySet<string>;
  /** Returns true for an event id whose entry need not be decrypted. */
  skip?: (id: string) => boolean;
}

/** Returns the root map key that stores a segment's key, wrapped for `account`. */
export const getAccountKeySlot = (account: Account): string => getKeySlot(account.id);

/** Error codes that concern a single file, rather than the process or the machine. */
const FILE_ERROR_CODES = new Set(["ENOENT", "EIO", "EACCES", "EPERM", "EISDIR"]);

export const listDataFiles = (segment: Segment): LogFile[] =>
  [...segment.files.values()].filter((file) => file.kind !== "key");

export const countSegmentEntries = (segment: Segment | undefined): number =>
  segment ? listDataFiles(segment).reduce((sum, { entries }) => sum + entries, 0) : 0;

export const listKeyFiles = (segment: Segment): LogFile[] =>
  [...segment.files.values()].filter((file) => file.kind === "key");

function isIntactOnDisk(filePath: string, file: LogFile): boolean {
  try {
    return isFileIntact(file, fs.readFileSync(filePath));
  } catch {
    return false;
  }
}

/** Decodes a segment's files into events, and quarantines corrupt files. */
export class Reader {
  readonly #catalog: Catalog;
  readonly #account: Account;
  readonly #codec: SegmentCodec;
  readonly #keys = new Map<string, Uint8Array>();

  constructor(catalog: Catalog, account: Account, codec: SegmentCodec) {
    this.#catalog = catalog;
    this.#account = account;
    this.#codec = codec;
  }

  readSegment(segment: Segment, { consumed, skip }: Selection = {}): Batch {
    const contents = this.readFiles(segment, () =>
      listDataFiles(segment).filter((file) => !consumed?.has(file.name)),
    );
    const key = contents.size > 0 ? this.getSegmentKey(segment) : undefined;
    if (!key) return { events: [], files: [] };
    const events: StoredEvent[] = [];
    for (const [id, entry] of this.#decodeFiles(segment, contents)) {
      if (skip?.(id)) continue;
      const event = decryptEntry(key, segment.id, id, entry);
      if (event) events.push(event);
      else this.#catalog.recordDamage(segment, id, "is an entry that fails authentication");
    }
    return { events, files: [...contents.keys()] };
  }

  /** Reads the intact files that `selectFiles` returns. Calls it again if packing or a purge moves a file. */
  readFiles(segment: Segment, selectFiles: () => LogFile[]): Map<string, Buffer> {
    const contents = new Map<string, Buffer>();
    for (const file of selectFiles()) {
      if (segment.damaged.has(file.name)) continue;
      const content = this.#readFile(segment, file);
      if (content === "moved") return this.readFiles(segment, selectFiles);
      if (content) contents.set(file.name, content);
    }
    return contents;
  }

  /** Removes from `contents`, and reports, the files that pass their checksum but are not Automerge documents. */
  filterLoadableFiles(segment: Segment, contents: Map<string, Buffer>): Map<string, Buffer> {
    this.#decodeFiles(segment, contents);
    return contents;
  }

  getSegmentKey(segment: Segment): Uint8Array | undefined {
    // Includes the checksum, because a deleted and recreated segment has a different key.
    const cacheKey = `${segment.id} ${listKeyFiles(segment)[0]?.crc}`;
    const key = this.#keys.get(cacheKey) ?? this.readKeyCopies(segment)[0];
    if (key) this.#keys.set(cacheKey, key);
    else if (listDataFiles(segment).length > 0) {
      this.#catalog.recordDamage(segment, "", "has no key that this account can decrypt");
    }
    return key;
  }

  /** Returns the segment key once for each intact key file. */
  readKeyCopies(segment: Segment): Uint8Array[] {
    const copies = this.readFiles(segment, () => listKeyFiles(segment));
    return [...copies.values()].flatMap((copy) => {
      const wrappedKey = new Map(this.#codec.decodeEntries([copy])).get(getAccountKeySlot(this.#account));
      return (wrappedKey && decryptBytes(this.#account.key, segment.id, wrappedKey)) ?? [];
    });
  }

  /** Decodes all files as one batch, which is ten times faster, and individually only if that fails. */
  #decodeFiles(segment: Segment, contents: Map<string, Buffer>): [string, Uint8Array][] {
    try {
      return this.#codec.decodeEntries([...contents.values()]);
    } catch {
      return [...contents].flatMap(([name, content]) => {
        try {
          return this.#codec.decodeEntries([content]);
        } catch {
          contents.delete(name);
          this.#catalog.recordDamage(segment, name, "does not load as an Automerge document");
          return [];
        }
      });
    }
  }

  #readFile(segment: Segment, file: LogFile): Buffer | "moved" | undefined {
    const filePath = path.join(segment.directory, file.name);
    let content: Buffer;
    try {
      content = fs.readFileSync(filePath);
    } catch (error) {
      const code = getErrorCode(error) ?? "";
      if (!FILE_ERROR_CODES.has(code)) throw error;
      // If the directory entry exists, ENOENT means a dangling symbolic link rather than a race.
      if (code === "ENOENT" && !fs.lstatSync(filePath, { throwIfNoEntry: false })) {
        this.#catalog.rescanSegment(segment);
        this.#catalog.refresh();
        return "moved";
      }
      this.#catalog.recordDamage(segment, file.name, `cannot be read (${code})`, () =>
        isIntactOnDisk(filePath, file),
      );
      return undefined;
    }
    if (isFileIntact(file, content)) return content;
    this.#quarantineFile(segment, file);
    return undefined;
  }

  #quarantineFile(segment: Segment, file: LogFile): void {
    const filePath = path.join(segment.directory, file.name);
    try {
      fs.renameSync(filePath, filePath + DAMAGED_SUFFIX);
      this.#catalog.journal.append(segment);
      segment.files.delete(file.name);
      this.#catalog.recordQuarantinedFile(segment, file.name);
    } catch {
      // The home is read-only, or another process renamed the file first. The damage is still reported.
      this.#catalog.recordDamage(segment, file.name, "failed its checksum", () =>
        isIntactOnDisk(filePath, file),
      );
    }
  }
}
