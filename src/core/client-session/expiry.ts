import path from "node:path";
import { isRunning } from "../../platform/pid.ts";
import { Conversation } from "./conversation.ts";
import { getFileAge, getStateDirectory, listStateFiles, removeStatePath, writeStateFile } from "./state.ts";

const DAY_MS = 86_400_000;
export const RETENTION_MS = 30 * DAY_MS;

const listFilePaths = (directory: string) =>
  listStateFiles(directory).map((name) => path.join(directory, name));

/** Removes the state of inactive conversations and exited processes, at most once a day. */
export function removeExpiredSessions(home: string): void {
  const lastRunFile = path.join(getStateDirectory(home, "sessions"), "..", "swept");
  if ((getFileAge(lastRunFile) ?? DAY_MS) < DAY_MS) return;
  writeStateFile(lastRunFile, String(Date.now()));
  const retainedKeys = new Set<string>();
  for (const conversation of Conversation.listAll(home)) {
    const age =
      getFileAge(conversation.getFilePath("tally.jsonl")) ?? getFileAge(conversation.getFilePath()) ?? 0;
    if (age > RETENTION_MS) removeStatePath(conversation.getFilePath());
    else retainedKeys.add(conversation.key);
  }
  const isExpired = (file: string, maxAgeMs: number) => (getFileAge(file) ?? 0) > maxAgeMs;
  for (const repository of listFilePaths(getStateDirectory(home, "repositories"))) {
    const staleFiles = listFilePaths(repository).filter(
      (cursorFile) => !retainedKeys.has(path.basename(cursorFile)) && isExpired(cursorFile, DAY_MS),
    );
    staleFiles.forEach(removeStatePath);
    if (staleFiles.length > 0 && listStateFiles(repository).length === 0) removeStatePath(repository);
  }
  for (const file of listFilePaths(getStateDirectory(home, "turns")))
    if (isExpired(file, RETENTION_MS)) removeStatePath(file);
  for (const file of listFilePaths(getStateDirectory(home, "commits")))
    if (isExpired(file, RETENTION_MS)) removeStatePath(file);
  for (const file of listFilePaths(getStateDirectory(home, "processes")))
    if (isExpired(file, DAY_MS) && !isRunning(Number.parseInt(path.basename(file), 10)))
      removeStatePath(file);
}
