import fs from "node:fs";
import path from "node:path";
import { createDirectory, fsyncDirectory, removePath } from "./directories.ts";
import { getErrorCode } from "./errors.ts";
import { createTemporaryPath } from "./temporary.ts";

export const PRIVATE_FILE_MODE = 0o600;

/** On Windows, a rename fails temporarily while a reader or a virus scanner has either file open. */
const MAX_RENAME_ATTEMPTS = process.platform === "win32" ? 50 : 1;
const RENAME_RETRY_DELAY_MS = 20;

export function renameFile(sourcePath: string, targetPath: string): void {
  for (let attempt = 1; ; attempt++) {
    try {
      fs.renameSync(sourcePath, targetPath);
      return;
    } catch (error) {
      if (attempt >= MAX_RENAME_ATTEMPTS || !["EPERM", "EBUSY", "EACCES"].includes(getErrorCode(error) ?? ""))
        throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_RETRY_DELAY_MS);
    }
  }
}

export function writeFileDurably(file: string, bytes: Uint8Array): void {
  const fd = fs.openSync(file, "wx", PRIVATE_FILE_MODE);
  try {
    fs.writeFileSync(fd, bytes);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Writes `bytes` to `name` in `directory` atomically, and fsyncs the file and the directory. */
export function writeFileAtomically(directory: string, name: string, bytes: Uint8Array): void {
  const temporaryFile = createTemporaryPath(directory);
  try {
    writeFileDurably(temporaryFile, bytes);
    renameFile(temporaryFile, path.join(directory, name));
  } catch (error) {
    removePath(temporaryFile);
    throw error;
  }
  fsyncDirectory(directory);
}

/** Like `writeFileAtomically` without fsync: atomic for readers, but not durable across a power failure. */
export function replaceFile(directory: string, name: string, bytes: Uint8Array): void {
  const temporaryFile = createTemporaryPath(directory);
  if (!fs.existsSync(directory)) createDirectory(directory);
  try {
    fs.writeFileSync(temporaryFile, bytes, { mode: PRIVATE_FILE_MODE });
    renameFile(temporaryFile, path.join(directory, name));
  } catch (error) {
    removePath(temporaryFile);
    throw error;
  }
}

/** Like `writeFileAtomically`, but keeps an existing file: the first of concurrent writers succeeds. */
export function createFileExclusively(directory: string, name: string, bytes: Uint8Array): void {
  const temporaryFile = createTemporaryPath(directory);
  try {
    writeFileDurably(temporaryFile, bytes);
    fs.linkSync(temporaryFile, path.join(directory, name));
  } catch (error) {
    if (getErrorCode(error) !== "EEXIST") throw error;
  } finally {
    removePath(temporaryFile);
  }
  fsyncDirectory(directory);
}
