/**
 * Lets sql.js read a snapshot page by page, so that opening a view costs the same at any size.
 *
 * sql.js stores a database in an in-memory file, whose content is the result of calling `slice()` on
 * the input array. After that it accesses the content only through `length`, `subarray` and `set`.
 * This class implements that interface: reads come from the snapshot and are verified against
 * per-page checksums, and writes stay in memory. The sql.js version is pinned for this reason.
 */
import fs from "node:fs";
import { crc32 } from "node:zlib";

export const PAGE_BYTES = 8192;

const WASI_EIO = 29;

/**
 * Creates an error that the WebAssembly runtime reports to SQLite as an I/O error. sql.js reads the
 * errno from a minified property and treats `undefined` as success, so every property returns it.
 */
const createIoError = () =>
  new Proxy(new Error("snapshot unreadable"), {
    get: (_, key) => (key === "name" ? "ErrnoError" : WASI_EIO),
  });

export class PagedFile implements ArrayLike<number> {
  readonly #fd: number;
  readonly #checksums: Uint32Array;

  readonly [index: number]: number;
  length: number;
  damaged = false;
  readonly #dirtyPages = new Map<number, Uint8Array>();
  readonly #readBuffer = Buffer.allocUnsafeSlow(PAGE_BYTES);

  constructor(fd: number, checksums: Uint32Array) {
    this.#fd = fd;
    this.#checksums = checksums;
    this.length = checksums.length * PAGE_BYTES;
  }

  /** Creates a file without a snapshot. It grows by pages, whereas the sql.js file grows by reallocation. */
  static fromFirstPage(firstPage: Uint8Array): PagedFile {
    const file = new PagedFile(-1, new Uint32Array(1));
    file.set(firstPage, 0);
    return file;
  }

  slice(): this {
    // sql.js has read the size by now. Unlimited capacity prevents it from reallocating the file.
    this.length = Number.MAX_SAFE_INTEGER;
    return this;
  }

  /** The result is valid until the next call. */
  subarray(start: number, end: number): Uint8Array {
    const offset = start % PAGE_BYTES;
    const firstPageIndex = (start - offset) / PAGE_BYTES;
    if (offset + end - start <= PAGE_BYTES)
      return this.#readPage(firstPageIndex).subarray(offset, offset + end - start);
    const pages = new Uint8Array(Math.ceil(end / PAGE_BYTES - firstPageIndex) * PAGE_BYTES);
    for (let position = 0; position < pages.length; position += PAGE_BYTES)
      pages.set(this.#readPage(firstPageIndex + position / PAGE_BYTES), position);
    return pages.subarray(offset, offset + end - start);
  }

  /** SQLite writes a database file only in whole pages. */
  set(page: ArrayLike<number>, start: number): void {
    if (page.length !== PAGE_BYTES || start % PAGE_BYTES !== 0) throw createIoError();
    const dirtyPage = this.#dirtyPages.get(start / PAGE_BYTES) ?? Buffer.allocUnsafeSlow(PAGE_BYTES);
    dirtyPage.set(page);
    this.#dirtyPages.set(start / PAGE_BYTES, dirtyPage);
  }

  verify(): void {
    for (let pageIndex = 0; pageIndex < this.#checksums.length; pageIndex++) this.#readPage(pageIndex);
  }

  close(): void {
    fs.closeSync(this.#fd);
  }

  #readPage(pageIndex: number): Uint8Array {
    const dirtyPage = this.#dirtyPages.get(pageIndex);
    if (dirtyPage) return dirtyPage;
    if (pageIndex >= this.#checksums.length) return this.#readBuffer.fill(0);
    try {
      const bytesRead = fs.readSync(this.#fd, this.#readBuffer, 0, PAGE_BYTES, pageIndex * PAGE_BYTES);
      if (bytesRead === PAGE_BYTES && crc32(this.#readBuffer) === this.#checksums[pageIndex])
        return this.#readBuffer;
    } catch {
      // A read error is handled like a checksum mismatch.
    }
    this.damaged = true;
    throw createIoError();
  }
}
