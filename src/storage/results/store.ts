/**
 * Content-addressed storage under `results/` for tool results. It is a cache: nothing is fsynced,
 * and a file that does not match its digest is treated as missing.
 */
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import {
  type CachePointer,
  cachePointer,
  type ResultHeader,
  resultHeader,
} from "../../../schemas/curation.ts";
import {
  ignoreMissingFile,
  listDirectory,
  removePath,
  removeStaleTempFiles,
  replaceFile,
} from "../../platform/filesystem/index.ts";
import { parseJson } from "../../platform/json/index.ts";

export const RESULT_ID_PATTERN = /^res_[0-9a-f]{16}$/;

const RETENTION_LIMITS = { ms: 7 * 86_400_000, bytes: 256 << 20, results: 5000 };
/** How much a process may add to the store before it applies `RETENTION_LIMITS` again. */
const TRIM_THRESHOLD = { bytes: 16 << 20, results: 500 };

export interface StoredResult extends ResultHeader {
  id: string;
  text: string;
  /** When a tool last returned this result, in epoch milliseconds. */
  at: number;
}

const computeDigest = (content: string | Buffer) => hash("sha256", content, "hex").slice(0, 16);

export class ResultStore {
  readonly #directory: string;
  /** Starts at the threshold, so that a short-lived process also trims. */
  #addedSinceTrim = { ...TRIM_THRESHOLD };

  constructor(home: string) {
    this.#directory = path.join(home, "results");
  }

  put({ source, tool, request, declared, project, role }: ResultHeader, text: string): string {
    const content = Buffer.from(
      `${JSON.stringify({ source, tool, request, declared, project, role })}\n${text}`,
    );
    const id = `res_${computeDigest(content)}`;
    replaceFile(this.#directory, id, content);
    this.#addedSinceTrim.bytes += content.length;
    if (
      ++this.#addedSinceTrim.results > TRIM_THRESHOLD.results ||
      this.#addedSinceTrim.bytes > TRIM_THRESHOLD.bytes
    )
      this.trim();
    return id;
  }

  get(id: string): StoredResult | undefined {
    const at = this.getStoredTime(id);
    const content = at && ignoreMissingFile(() => fs.readFileSync(path.join(this.#directory, id)));
    if (!content || `res_${computeDigest(content)}` !== id) return undefined;
    const headerEnd = content.indexOf("\n");
    const header = resultHeader.safeParse(parseJson(content.toString("utf8", 0, headerEnd))).data;
    return header && { ...header, id, at, text: content.toString("utf8", headerEnd + 1) };
  }

  /** Returns undefined if the result is missing or expired. */
  getStoredTime(id: string): number | undefined {
    const at = RESULT_ID_PATTERN.test(id) ? this.#statFile(id)?.mtimeMs : undefined;
    return at && Date.now() - at < RETENTION_LIMITS.ms ? at : undefined;
  }

  /** Yields the results newest first, and reads each one lazily. */
  *iterateResults(): Generator<StoredResult> {
    for (const { id } of this.#listResultFiles()) {
      const stored = this.get(id);
      if (stored) yield stored;
    }
  }

  /** Returns the cached result for `key`, unless it has expired. */
  getCachedResult(source: string, key: string): (CachePointer & { result: StoredResult }) | undefined {
    const text = ignoreMissingFile(() =>
      fs.readFileSync(path.join(this.#getCacheDirectory(source), computeDigest(key)), "utf8"),
    );
    const pointer = cachePointer.safeParse(parseJson(text ?? "")).data;
    const result = pointer && pointer.at <= Date.now() && Date.now() < pointer.until && this.get(pointer.id);
    return result ? { ...pointer, result } : undefined;
  }

  setCacheEntry(source: string, key: string, pointer: CachePointer): void {
    replaceFile(this.#getCacheDirectory(source), computeDigest(key), Buffer.from(JSON.stringify(pointer)));
  }

  /** Removes the cache entries of `source`, or only that of `onlyKey`. Call it after a call that may have modified the source. */
  invalidateCache(source: string, onlyKey?: string): void {
    const target = path.join(this.#getCacheDirectory(source), onlyKey ? computeDigest(onlyKey) : "");
    if (fs.existsSync(target)) removePath(target);
  }

  trim(): void {
    this.#addedSinceTrim = { bytes: 0, results: 0 };
    let bytes = 0;
    for (const [index, { id, at, size }] of this.#listResultFiles().entries()) {
      bytes += size;
      if (
        index >= RETENTION_LIMITS.results ||
        bytes > RETENTION_LIMITS.bytes ||
        Date.now() - at > RETENTION_LIMITS.ms
      )
        removePath(path.join(this.#directory, id));
    }
    removeStaleTempFiles(this.#directory);
    for (const source of listDirectory(path.join(this.#directory, "cache"))) {
      for (const key of listDirectory(path.join(this.#directory, "cache", source))) {
        const pointer = path.join("cache", source, key);
        if (Date.now() - (this.#statFile(pointer)?.mtimeMs ?? 0) > RETENTION_LIMITS.ms)
          removePath(path.join(this.#directory, pointer));
      }
    }
  }

  clear(): void {
    fs.rmSync(this.#directory, { force: true, recursive: true, maxRetries: 5 });
  }

  #listResultFiles(): { id: string; at: number; size: number }[] {
    return listDirectory(this.#directory)
      .flatMap((id) => {
        const stat = RESULT_ID_PATTERN.test(id) && this.#statFile(id);
        return stat ? { id, at: stat.mtimeMs, size: stat.size } : [];
      })
      .sort((a, b) => b.at - a.at);
  }

  #statFile(name: string): fs.Stats | undefined {
    return fs.statSync(path.join(this.#directory, name), { throwIfNoEntry: false });
  }

  #getCacheDirectory(source: string): string {
    return path.join(this.#directory, "cache", computeDigest(source));
  }
}
