import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import writeFileAtomic from "write-file-atomic";
import { HarborError } from "../../../schemas/envelope.ts";
import { createDirectory, ignoreMissingFile, PRIVATE_FILE_MODE } from "../../platform/filesystem/index.ts";
import { type Format, getPathValue, isRecord, nestValue, type Path } from "./format.ts";

const BOM = "\ufeff";
const FIX_HINT = "Fix the file and run this again. The file was not modified.";

const isEmpty = (value: unknown) => typeof value === "object" && Object.keys(value ?? [0]).length === 0;

/** Normalizes for comparison, because removing the last key of an implicit TOML table removes the table. */
function removeEmptyTables(value: unknown): unknown {
  if (!isRecord(value) || value instanceof Date) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, removeEmptyTables(inner)]);
  return Object.fromEntries(
    entries.filter(([, inner]) => inner instanceof Date || !isRecord(inner) || !isEmpty(inner)),
  );
}

/** A client's settings, edited in memory. Each edit is re-parsed to verify that it changed nothing else. */
export class SettingsFile {
  readonly file: string;
  readonly #format: Format;
  /** The applied edits, each as "set" or "remove" and a key path. */
  readonly changes: string[] = [];
  /** The key paths that the edits created. The empty path is the file; a list item's path ends in its value. */
  readonly created: Path[] = [];
  readonly #original: Buffer | undefined;
  readonly #byteOrderMark: string;
  #text: string;
  #value: unknown;
  #isDeleted = false;

  constructor(file: string, format: Format) {
    this.file = file;
    this.#format = format;
    const stat = fs.statSync(file, { throwIfNoEntry: false });
    if (stat ? !stat.isFile() : fs.lstatSync(file, { throwIfNoEntry: false }))
      throw this.#createInvalidFileError(stat ? "is not a file" : "is a link to a file that is missing");
    this.#original = stat && fs.readFileSync(file);
    if (this.#original && (!isUtf8(this.#original) || this.#original.includes(0)))
      throw this.#createInvalidFileError("is not UTF-8 text");
    const text = this.#original?.toString() ?? "";
    this.#byteOrderMark = text.startsWith(BOM) ? BOM : "";
    this.#text = text.trim() ? text.slice(this.#byteOrderMark.length) : format.empty;
    try {
      this.#value = format.parse(this.#text);
    } catch (error) {
      const { message, lineNumber } = Object(error);
      throw this.#createInvalidFileError(
        `is not valid ${format.name}: ${message}${lineNumber ? ` (line ${lineNumber})` : ""}`,
      );
    }
    if (!isRecord(this.#value))
      throw this.#createInvalidFileError("does not contain an object at the top level");
  }

  get(path: Path): unknown {
    return getPathValue(this.#value, path);
  }

  /** Returns the array at `path`, or [] if it is missing. Throws if the value is not an array. */
  getArray(path: Path): unknown[] {
    const value = this.get(path) ?? [];
    if (Array.isArray(value)) return value;
    throw this.#createInvalidFileError(`has a ${path.join(".")} that is not a list`);
  }

  set(path: Path, value: unknown): void {
    if (isDeepStrictEqual(this.get(path), value)) return;
    const missingIndex = path.findIndex((_, index) => this.get(path.slice(0, index + 1)) == null);
    const depth = missingIndex < 0 ? path.length - 1 : missingIndex;
    const [parent, key = ""] = [path.slice(0, depth), path[depth]];
    if (typeof key === "number") this.getArray(parent);
    else if (!isRecord(this.get(parent)))
      throw this.#createInvalidFileError(`has a ${parent.join(".")} that is not an object`);
    if (!this.#original) this.created.push([]);
    if (missingIndex >= 0)
      for (let end = missingIndex + 1; end <= path.length; end++) this.created.push(path.slice(0, end));
    Object(this.get(parent))[key] = nestValue(path.slice(depth + 1), value);
    this.#commitEdit(this.#format.set(this.#text, path, value), "set", path);
  }

  remove(path: Path): void {
    if (this.get(path) === undefined) return;
    const [parent, key = ""] = [this.get(path.slice(0, -1)), path.at(-1)];
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else delete Object(parent)[key];
    this.#commitEdit(this.#format.remove(this.#text, path), "remove", path);
  }

  appendIfMissing(path: Path, item: string): void {
    const items = this.getArray(path);
    if (items.includes(item)) return;
    this.set([...path, items.length], item);
    this.created.push([...path, item]);
  }

  removeItem(path: Path, item: string): void {
    const index = this.getArray(path).indexOf(item);
    if (index >= 0) this.remove([...path, index]);
  }

  /** Removes the array or object at `path` if it is empty and has no comment. The empty path is the file. */
  prune(path: Path): void {
    if (!isEmpty(this.get(path)) || this.#format.hasComment(this.#text, path)) return;
    if (path.length > 0) this.remove(path);
    else this.#isDeleted = !fs.lstatSync(this.file, { throwIfNoEntry: false })?.isSymbolicLink();
  }

  get outcome(): "created" | "updated" | "removed" | "unchanged" {
    if (this.changes.length === 0) return "unchanged";
    if (this.#isDeleted) return "removed";
    return this.#original ? "updated" : "created";
  }

  /** Throws if the file is read-only or has changed since it was read, as a running client may cause. */
  assertWritable(): void {
    if (this.outcome === "unchanged") return;
    if (
      !isDeepStrictEqual(
        ignoreMissingFile(() => fs.readFileSync(this.file)),
        this.#original,
      )
    )
      throw new HarborError("conflict", `${this.file} changed while it was being edited`, "Run this again.");
    // An atomic rename would bypass the file's read-only mode, so check it explicitly.
    if (this.#original && (fs.statSync(this.file).mode & 0o200) === 0)
      throw new HarborError("read_only", `${this.file} is read-only`, FIX_HINT);
  }

  /** Follows symlinks, and preserves the file's mode and owner. */
  save(): void {
    if (this.outcome === "removed") fs.rmSync(this.file);
    else if (this.outcome !== "unchanged") {
      createDirectory(dirname(this.file));
      writeFileAtomic.sync(
        this.file,
        this.#byteOrderMark + this.#text,
        this.#original ? {} : { mode: PRIVATE_FILE_MODE },
      );
    }
  }

  #commitEdit(text: string, verb: string, path: Path): void {
    const expected = removeEmptyTables(this.#value);
    try {
      this.#value = this.#format.parse(text);
    } catch {
      this.#value = undefined;
    }
    if (!isDeepStrictEqual(removeEmptyTables(this.#value), expected))
      throw this.#createInvalidFileError(
        `uses syntax in which Harbor cannot ${verb} ${path.join(".")} without changing other settings`,
      );
    this.#text = text;
    this.changes.push(`${verb} ${path.join(".")}`);
  }

  #createInvalidFileError(reason: string): HarborError {
    return new HarborError("invalid_file", `${this.file} ${reason}`, FIX_HINT);
  }
}
