import fs from "node:fs";
import path from "node:path";
import { getErrorCode, ignoreMissingFile } from "./errors.ts";

const PRIVATE_DIRECTORY_MODE = 0o700;

/** Returns the entry names, or undefined if `directory` does not exist or is not a directory. */
export function readDirectoryIfExists(directory: string): string[] | undefined {
  try {
    return ignoreMissingFile(() => fs.readdirSync(directory));
  } catch (error) {
    if (getErrorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

export const listDirectory = (directory: string): string[] => readDirectoryIfExists(directory) ?? [];

export function removePath(target: string): void {
  fs.rmSync(target, { force: true, recursive: true, maxRetries: process.platform === "win32" ? 5 : 0 });
}

/** Creates `directory` and its missing ancestors, without fsync. */
export function createDirectory(directory: string): void {
  fs.mkdirSync(directory, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
}

/** Fsyncs every ancestor of `directory`, since another process may have created them without fsync. */
export function fsyncAncestors(directory: string): void {
  for (let child = directory; child !== path.dirname(child); child = path.dirname(child)) {
    try {
      fsyncDirectory(path.dirname(child));
    } catch (error) {
      // Harbor did not create an ancestor that is unreadable or does not support fsync.
      if (getErrorCode(error) === "EIO" || getErrorCode(error) === "ENOSPC") throw error;
      return;
    }
  }
}

export function fsyncDirectory(directory: string): void {
  // Windows cannot open a directory for fsync, and NTFS journals directory entries.
  if (process.platform === "win32") return;
  const fd = fs.openSync(directory, "r");
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Whether `target` is `directory` or a descendant. Compares paths only, case-insensitively on Windows. */
export function isWithinDirectory(directory: string, target: string): boolean {
  const relativePath = path.relative(directory, target);
  return relativePath.split(path.sep)[0] !== ".." && !path.isAbsolute(relativePath);
}
