/** Reads the reflog of HEAD, which distinguishes commits from checkouts, pulls and resets. */
import fs from "node:fs";
import path from "node:path";
import { readStateFile } from "./state.ts";

export interface Commit {
  id: string;
  /** The parent revision, or undefined for a root commit. */
  parent: string | undefined;
  /** The previous value of HEAD. */
  from: string;
  isAmendment: boolean;
  committedAt: number;
}

const REFLOG_LINE_PATTERN = /^([0-9a-f]+) ([0-9a-f]+) [^\t]* (\d+) \S+\t(.*)/;
const MAX_REFLOG_ENTRIES = 1000;

/** Returns the Git directory of the working tree that contains `directory`. */
export function findGitDirectory(directory: string): string | undefined {
  const entry = path.resolve(directory, ".git");
  const stat = fs.statSync(entry, { throwIfNoEntry: false });
  if (stat?.isDirectory()) return entry;
  const pointer = stat && /^gitdir: (.+)/.exec(readStateFile(entry) ?? "")?.[1];
  if (pointer) return path.resolve(directory, pointer.trim());
  const parent = path.resolve(directory, "..");
  return parent === path.resolve(directory) ? undefined : findGitDirectory(parent);
}

export interface Reflog {
  /** Returns a serialized cursor for the current end of the reflog. */
  getEndCursor(previousCursor?: string): string;
  /** Returns the commits after `cursor`, oldest first. */
  listCommitsAfter(cursor: string): Commit[];
}

function parseCommitEntry(from: string, id: string, seconds: string, message: string): Commit[] {
  const [isCommit, amended] = /^(?:commit|cherry-pick|revert)( \(amend\))?/.exec(message) ?? [];
  if (!isCommit) return [];
  const previousHead = /^0*$/.test(from) ? undefined : from;
  const parent = amended ? `${id}^` : previousHead;
  return [{ id, parent, from, isAmendment: Boolean(amended), committedAt: Number(seconds) * 1000 }];
}

/** Opens a reflog in Git's default format, which has one line per entry. */
function openFileReflog(file: string): Reflog {
  const stats = fs.statSync(file, { throwIfNoEntry: false }) ?? { ino: 0, size: 0 };
  return {
    getEndCursor: () => `${stats.ino} ${stats.size}`,
    listCommitsAfter(cursor) {
      const [ino, size = stats.size] = cursor.split(" ").map(Number);
      // Git replaces the file when it prunes the reflog.
      if (!(size < stats.size) || (ino && ino !== stats.ino)) return [];
      const lines = fs.readFileSync(file).toString("utf8", size, stats.size).split("\n");
      return lines.flatMap((line) => {
        const [, from = "", id = "", seconds = "", message = ""] = REFLOG_LINE_PATTERN.exec(line) ?? [];
        return parseCommitEntry(from, id, seconds, message);
      });
    },
  };
}

/** Returns the reflog entries, newest first, as commit id, time and action. Commit messages are omitted. */
function readReflogEntries(gitDirectory: string): string[] {
  const options = [
    "--no-show-signature",
    "--date=unix",
    "--format=%H %gd %gs",
    `--max-count=${MAX_REFLOG_ENTRIES}`,
  ];
  const { stdout, error } = process
    .getBuiltinModule("node:child_process")
    .spawnSync("git", ["--git-dir", gitDirectory, "log", "--walk-reflogs", ...options, "HEAD", "--"], {
      encoding: "utf8",
      timeout: 2000,
      windowsHide: true,
    });
  // An empty list would make every commit appear new at the next read.
  if (error) return ["unknown"];
  return [...stdout.matchAll(/^(\w+) HEAD@\{(\d+)\} ([^:\n]*)/gm)].map((entry) => entry.slice(1).join("\t"));
}

/** Reftable is a binary format, so this runs Git, but only if the table list has changed. */
function openReftableReflog(gitDirectory: string, tables: string): Reflog {
  let entries: string[] | undefined;
  const isCurrent = (cursor: string) => cursor.startsWith(`${tables}\0`);
  return {
    getEndCursor(previousCursor) {
      if (previousCursor && isCurrent(previousCursor)) return previousCursor;
      entries ??= readReflogEntries(gitDirectory);
      return `${tables}\0${entries[0] ?? ""}`;
    },
    listCommitsAfter(cursor) {
      if (isCurrent(cursor)) return [];
      entries ??= readReflogEntries(gitDirectory);
      const lastEntry = cursor.split("\0")[1];
      const count = lastEntry === "" ? entries.length : entries.indexOf(lastEntry ?? "");
      const fields = entries.map((entry) => entry.split("\t"));
      return fields
        .slice(0, Math.max(count, 0))
        .flatMap(([id = "", seconds = "", kind = ""], index) =>
          parseCommitEntry(fields[index + 1]?.[0] ?? "", id, seconds, kind),
        )
        .reverse();
    },
  };
}

export function openReflog(gitDirectory: string): Reflog {
  const tables = readStateFile(path.join(gitDirectory, "reftable", "tables.list"));
  return tables === undefined
    ? openFileReflog(path.join(gitDirectory, "logs", "HEAD"))
    : openReftableReflog(gitDirectory, tables);
}

export interface CommitRange {
  base: string;
  head: string;
}

/** Returns the range of the last consecutive commits, or undefined if they have no base revision. */
export function getCommitRange(commits: Commit[]): CommitRange | undefined {
  let chain: Commit[] = [];
  for (const commit of commits) {
    if (chain.at(-1)?.id !== commit.from) chain = [];
    if (commit.isAmendment) chain.pop();
    chain.push(commit);
  }
  const base = chain.find(({ parent }) => parent)?.parent;
  const head = chain.at(-1)?.id;
  return base && head ? { base, head } : undefined;
}
