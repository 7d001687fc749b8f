/**
 * The state files under `conversations/`. Losing one only duplicates or skips a reminder, so none
 * is fsynced.
 */
import fs from "node:fs";
import path from "node:path";
import { replaceFile } from "../../platform/filesystem/index.ts";

const PRIVATE_FILE_OPTIONS = { mode: 0o600 };

type StateDirectory = "sessions" | "processes" | "turns" | "repositories" | "commits";

export const getStateDirectory = (home: string, name: StateDirectory): string =>
  path.join(home, "conversations", name);

export const readStateFile = (file: string): string | undefined =>
  fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;

export const listStateFiles = (directory: string): string[] =>
  fs.existsSync(directory) ? fs.readdirSync(directory) : [];

export function getFileAge(file: string): number | undefined {
  const stat = fs.statSync(file, { throwIfNoEntry: false });
  return stat && Date.now() - stat.mtimeMs;
}

function ensureParentDirectory(file: string): string {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  return file;
}

export function writeStateFile(file: string, text: string): void {
  if (readStateFile(file) === text) return;
  replaceFile(path.dirname(file), path.basename(file), Buffer.from(text));
}

export const appendStateLine = (file: string, line: string): void =>
  fs.appendFileSync(ensureParentDirectory(file), `${line}\n`, PRIVATE_FILE_OPTIONS);

/** Creates `file` exclusively. Returns true for exactly one of the calling processes. */
export function claimStateFile(file: string): boolean {
  if (fs.existsSync(file)) return false;
  try {
    fs.writeFileSync(ensureParentDirectory(file), "", { ...PRIVATE_FILE_OPTIONS, flag: "wx" });
    return true;
  } catch (error) {
    if (fs.existsSync(file)) return false;
    throw error;
  }
}

/** Succeeds at most once per `intervalMs`. Each claim creates a new numbered file, so renewal is also exclusive. */
export function claimOncePerInterval(intervalMs: number, file: string): boolean {
  let nextIndex = 0;
  while (fs.existsSync(`${file}.${nextIndex}`)) nextIndex++;
  return (
    Math.abs(getFileAge(`${file}.${nextIndex - 1}`) ?? intervalMs) >= intervalMs &&
    claimStateFile(`${file}.${nextIndex}`)
  );
}

export const removeStatePath = (target: string): void => fs.rmSync(target, { recursive: true, force: true });
