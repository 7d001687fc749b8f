import { hash } from "node:crypto";
import * as z from "zod";
import {
  filePaths,
  keywordList,
  name,
  noteId,
  noteIds,
  noteKind,
  noteText,
} from "../../../schemas/fields.ts";
import { GLOBAL_PROJECT, type NoteData } from "../../../schemas/memory.ts";
import { parseInput } from "../../core/operation/index.ts";
import type { Workspace } from "../../platform/git/index.ts";
import type { Redactor } from "../../platform/redaction/index.ts";
import { parseDate } from "../../platform/text/index.ts";
import { normalizePath, redactAttributes } from "../notes/index.ts";
import { addErrorLocation } from "./source.ts";

/** One line of a notes file. Every other note format is converted to this schema. */
export const noteLine = z.object({
  id: noteId.optional(),
  topic: name,
  note: noteText,
  author: name.optional(),
  session_id: name.optional(),
  connector: name.optional(),
  created_at: z.string().max(100).optional(),
  refs: noteIds.optional(),
  project: name.optional(),
  global: z.boolean().optional(),
  branch: name.optional(),
  commit: name.optional(),
  pinned: z.boolean().optional(),
  kind: noteKind.optional(),
  keywords: keywordList.optional(),
  files: filePaths.optional(),
});

export interface IncomingNote {
  location: string;
  data: NoteData;
  author: string | undefined;
  session: string | undefined;
  pinned: boolean;
  supersedes?: string[];
}

export interface ImportContext {
  redactor: Redactor;
  /** Replaces the project of every note. */
  project: string | null | undefined;
  /** The project's names before it had a commit or a remote. */
  formerNames: string[];
  /** Converts a project name in a file to its stored form. */
  resolveProjectName(name: string): Promise<string | null>;
  isKnown(id: string): boolean;
  warn(message: string): void;
}

/** Derives a note id from `content` deterministically, so imports are idempotent across devices. */
export function deriveId(...content: unknown[]): string {
  const digest = hash("sha256", JSON.stringify(content), "hex");
  return `mem_${BigInt(`0x${digest.slice(0, 32)}`)
    .toString(36)
    .slice(-14)}`;
}

/** Lists every former name, because a name whose notes are all forgotten does not appear in the views. */
export async function listFormerProjectNames({
  project,
  commit,
  getFormerNames,
}: Workspace): Promise<string[]> {
  const names = (await getFormerNames?.(commit !== undefined)) ?? [];
  return names.filter((name) => name !== project);
}

export async function parseIncomingNote(
  location: string,
  value: unknown,
  { redactor, project: override, formerNames, resolveProjectName, isKnown }: ImportContext,
): Promise<IncomingNote> {
  try {
    const line = parseInput(noteLine, value);
    const [topic, note] = [redactor.redactText(line.topic), redactor.redactText(line.note)];
    const [author, session, connector, branch] = [
      line.author,
      line.session_id,
      line.connector,
      line.branch,
    ].map((text) => redactor.redactText(text));
    const declaredProject = line.global
      ? GLOBAL_PROJECT
      : line.project && (await resolveProjectName(line.project));
    const isGlobal = declaredProject === GLOBAL_PROJECT;
    const project = redactor.redactIdentifier(
      (override === undefined || isGlobal ? declaredProject : override) ?? undefined,
    );
    const created_at =
      line.created_at === undefined ? undefined : await parseDate(line.created_at, "created_at");
    const deriveIdForProject = (projectName?: string) =>
      deriveId(topic, note, author, session, connector, projectName, created_at);
    const id =
      line.id ??
      (isGlobal ? [] : formerNames).map(deriveIdForProject).find(isKnown) ??
      deriveIdForProject(project);
    const refs = line.refs?.filter((ref) => ref !== id);
    const data = {
      id,
      topic,
      note,
      connector,
      project,
      branch,
      commit: redactor.redactIdentifier(line.commit),
      created_at,
      ...redactAttributes({ ...line, files: line.files?.map(normalizePath) }, redactor),
      refs: refs?.length ? refs : undefined,
    };
    return { location, data, author, session, pinned: line.pinned ?? false };
  } catch (error) {
    throw addErrorLocation(location, error);
  }
}
