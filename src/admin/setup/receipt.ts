/**
 * Records the files, arrays, objects and list items that setup created. Undo removes those that become empty, and
 * preserves empty ones that existed before setup.
 */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { replaceFile } from "../../platform/filesystem/index.ts";
import { getDataDirectory } from "./clients.ts";
import type { Path } from "./format.ts";
import type { SettingsFile } from "./settings-file.ts";

const NAME = "created.json";
const receiptSchema = z.record(z.string(), z.array(z.array(z.string())));

export const getReceiptPath = (): string => path.join(getDataDirectory(), NAME);

function readReceipt(): Record<string, Path[]> {
  try {
    return receiptSchema.parse(JSON.parse(fs.readFileSync(getReceiptPath(), "utf8")));
  } catch {
    return {};
  }
}

const writeReceipt = (receipt: object) =>
  replaceFile(getDataDirectory(), NAME, Buffer.from(JSON.stringify(receipt)));

export const listReceiptFiles = (): string[] => Object.keys(readReceipt());

export const wasCreatedBySetup = ({ file }: SettingsFile, keyPath: Path): boolean =>
  readReceipt()[file]?.some((createdPath) => createdPath.join() === keyPath.join()) ?? false;

export function recordCreatedPaths({ file, created }: SettingsFile): void {
  if (created.length === 0) return;
  const receipt = readReceipt();
  // Skips paths with array indexes, which change when the user edits the array.
  const stablePaths = created.filter((keyPath) => keyPath.every((key) => typeof key === "string"));
  const keyPaths = new Map(
    [...(receipt[file] ?? []), ...stablePaths].map((keyPath) => [keyPath.join(), keyPath]),
  );
  writeReceipt({ ...receipt, [file]: [...keyPaths.values()] });
}

export function clearCreatedPaths({ file }: SettingsFile): void {
  const { [file]: keyPaths, ...rest } = readReceipt();
  if (keyPaths) writeReceipt(rest);
}

export function pruneCreatedPaths(settings: SettingsFile): void {
  const keyPaths = (readReceipt()[settings.file] ?? []).sort((a, b) => b.length - a.length);
  for (const keyPath of keyPaths) if (keyPath.length > 0) settings.prune(keyPath);
  // Cursor and Copilot CLI require "version" while the file has any hooks.
  if (keyPaths.some(([key]) => key === "version") && settings.get(["hooks"]) === undefined)
    settings.remove(["version"]);
  if (keyPaths.some((keyPath) => keyPath.length === 0)) settings.prune([]);
}
