/** Finds the agents' transcripts that are finished conversations with a user. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { getErrorCode, isWithinDirectory, listDirectory } from "../../../platform/filesystem/index.ts";
import type { Scrubber } from "../../../platform/redaction/index.ts";
import { getCodexHome } from "../../agent-cli/index.ts";
import { sha256 } from "../digest.ts";
import { TEMP_DIRECTORY_PREFIX } from "../temp-directory.ts";
import { createClaudeCodeParser } from "./claude-code.ts";
import { createCodexParser } from "./codex.ts";
import { readJsonLines } from "./lines.ts";
import { Session } from "./session.ts";

const FORMATS = { "claude-code": createClaudeCodeParser, codex: createCodexParser };
const MAX_READS = 100;
/** Without an end marker, a session counts as finished after this long. */
const IDLE_MS = 5 * 60_000;

export interface TranscriptSource {
  client: keyof typeof FORMATS;
  file: string;
}

export interface Transcript extends TranscriptSource {
  /** An opaque id, displayed instead of the real session id. */
  id: string;
  digest: string;
  session: Session;
  skippedLines: number;
}

export interface SessionFilter {
  /** Includes only sessions whose working directory is inside this directory. */
  directory: string | undefined;
  since: number | undefined;
  currentSessionId: string | undefined;
  limit: number;
  now: number;
}

function listTranscriptFiles(directory: string, depth: number): string[] {
  return listDirectory(directory).flatMap((name) => {
    const file = path.join(directory, name);
    if (name.endsWith(".jsonl")) return file;
    return depth > 0 ? listTranscriptFiles(file, depth - 1) : [];
  });
}

/** Lists transcript files, most recently modified first. */
function listSources(): (TranscriptSource & { modifiedAt: number })[] {
  const claudeHome = process.env.CLAUDE_CONFIG_DIR || path.join(os.homedir(), ".claude");
  const codexHome = getCodexHome();
  const listClientSources = (client: TranscriptSource["client"], directory: string, depth: number) =>
    listTranscriptFiles(path.resolve(directory), depth).flatMap((file) => {
      const stat = fs.statSync(file, { throwIfNoEntry: false });
      return stat?.isFile() ? { client, file, modifiedAt: stat.mtimeMs } : [];
    });
  return [
    ...listClientSources("claude-code", path.join(claudeHome, "projects"), 1),
    ...listClientSources("codex", path.join(codexHome, "sessions"), 3),
    ...listClientSources("codex", path.join(codexHome, "archived_sessions"), 3),
  ].sort((a, b) => b.modifiedAt - a.modifiedAt);
}

const isOutside = ({ cwd }: Session, directory: string | undefined): boolean =>
  directory !== undefined && cwd !== undefined && !isWithinDirectory(directory, cwd);

/** Stops reading as soon as the session's working directory is known to be outside `directory`, or it is a run's call. */
export async function readTranscript(
  { client, file }: TranscriptSource,
  scrub: Scrubber,
  directory?: string,
): Promise<Transcript> {
  const session = new Session(scrub);
  const parseLine = FORMATS[client](session);
  const hash = createHash("sha256");
  let skippedLines = 0;
  for await (const line of readJsonLines(file, hash)) {
    session.line++;
    if (!parseLine(line)) skippedLines++;
    if (isOutside(session, directory) || session.origin === "backlog_run") break;
  }
  const id = `session-${sha256(`${client}\0${session.id ?? file}`).slice(0, 12)}`;
  return { client, file, id, digest: hash.digest("hex"), session, skippedLines };
}

function getExclusionReason(session: Session, modifiedAt: number, filter: SessionFilter): string | undefined {
  const { origin, state, counts, lastAt = modifiedAt } = session;
  const exclusions = {
    other_project: isOutside(session, filter.directory),
    unrecognized: session.cwd === undefined,
    too_old: lastAt < (filter.since ?? 0),
    current_session: session.id !== undefined && session.id === filter.currentSessionId,
    [origin]: origin !== "person",
    evaluation: origin === "evaluation" || session.cwd?.includes(TEMP_DIRECTORY_PREFIX),
    no_request: counts.user === 0,
    aborted: state === "aborted",
    unfinished: state === "open" || (state === "answered" && filter.now - lastAt < IDLE_MS),
    no_answer: counts.assistant === 0,
  };
  return Object.entries(exclusions).find(([, applies]) => applies)?.[0];
}

export async function findSessions(filter: SessionFilter, scrub: Scrubber) {
  const sources = listSources();
  const transcripts: Transcript[] = [];
  const excluded: Record<string, number> = {};
  const countExclusion = (reason: string): void => {
    excluded[reason] = (excluded[reason] ?? 0) + 1;
  };
  let readCount = 0;
  for (const source of sources) {
    const partialReadCount = (excluded.other_project ?? 0) + (excluded.backlog_run ?? 0);
    if (transcripts.length === filter.limit || readCount - partialReadCount === MAX_READS) break;
    readCount++;
    const transcript = await readTranscript(source, scrub, filter.directory).catch((error) =>
      getErrorCode(error) ? undefined : Promise.reject(error),
    );
    if (!transcript) {
      countExclusion("unreadable");
      continue;
    }
    const isDuplicate = transcripts.some(({ id }) => id === transcript.id);
    const reason = isDuplicate
      ? "duplicate"
      : getExclusionReason(transcript.session, source.modifiedAt, filter);
    if (reason) countExclusion(reason);
    else transcripts.push(transcript);
  }
  return { transcripts, scan: { listed: sources.length, unread: sources.length - readCount, excluded } };
}
