/** The Harbor-managed files that client settings reference: the launcher and the OpenClaw plugin. */
import fs from "node:fs";
import path from "node:path";
import writeFileAtomic from "write-file-atomic";
import {
  createDirectory,
  ignoreMissingFile,
  listDirectory,
  removePath,
} from "../../platform/filesystem/index.ts";
import { type Client, getDataDirectory, listSupportedClients } from "./clients.ts";
import { buildLauncherScript, getHarborCommand, getLauncherPath, resolvePackagePath } from "./launcher.ts";
import { getPluginDirectory } from "./openclaw-entry.ts";
import { getReceiptPath, listReceiptFiles } from "./receipt.ts";

interface ManagedFile {
  file: string;
  outcome: "created" | "updated" | "unchanged";
  save(): void;
}

export function planManagedFile(file: string, text: string, mode: number): ManagedFile {
  const stat = fs.statSync(file, { throwIfNoEntry: false });
  const isCurrent = stat && (stat.mode & mode) === mode && fs.readFileSync(file, "utf8") === text;
  const writeOutcome = stat ? "updated" : "created";
  return {
    file,
    outcome: isCurrent ? "unchanged" : writeOutcome,
    save() {
      createDirectory(path.dirname(file));
      if (!isCurrent) writeFileAtomic.sync(file, text, { mode });
    },
  };
}

export function planManagedFiles({ name }: Client, home: string): ManagedFile[] {
  const source = resolvePackagePath("src", "plugins", "openclaw");
  const planCopy = (file: string) =>
    planManagedFile(
      path.join(getPluginDirectory(), file),
      fs.readFileSync(path.join(source, file), "utf8"),
      0o600,
    );
  return [
    ...(getHarborCommand().includes(getLauncherPath())
      ? [planManagedFile(getLauncherPath(), buildLauncherScript(home), 0o700)]
      : []),
    ...(name === "openclaw" ? fs.readdirSync(source).map(planCopy) : []),
  ];
}

/** Searches the raw text, so that it works on a file with syntax errors. True if `file` is unreadable. */
function hasReference(file: string, target: string): boolean {
  try {
    return (
      ignoreMissingFile(() => fs.readFileSync(file, "utf8"))?.includes(JSON.stringify(target).slice(1, -1)) ??
      false
    );
  } catch {
    return true;
  }
}

/** Returns the managed files that no client references. Settings files in `clearedFiles` are ignored. */
export function findUnusedManagedFiles(clearedFiles: string[]): string[] {
  const settings = listSupportedClients()
    .flatMap(({ file, hooks }) => [file, hooks?.file ?? file])
    .filter((file) => !clearedFiles.includes(file));
  // Only the receipt lists settings files that were located through different environment variables.
  const settingsFiles = [...settings, ...listReceiptFiles().filter((file) => !clearedFiles.includes(file))];
  return [getLauncherPath(), getPluginDirectory()].filter(
    (target) => fs.existsSync(target) && !settingsFiles.some((file) => hasReference(file, target)),
  );
}

export function removeManagedFiles(targets: string[]): void {
  for (const target of targets) removePath(target);
  if (listReceiptFiles().length === 0) removePath(getReceiptPath());
  if (listDirectory(getDataDirectory()).length === 0) removePath(getDataDirectory());
}
