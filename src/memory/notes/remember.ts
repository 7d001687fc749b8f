import * as z from "zod";
import { getDeclaredAttributes, type Note, type Notes, notesView } from "../../../projections/notes/index.ts";
import { parseQuery } from "../../../projections/search/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { filePaths, keywordList, name, noteIds, noteKind, noteText } from "../../../schemas/fields.ts";
import { GLOBAL_PROJECT, HANDOVER_TOPIC, isHandoverTopic, type NoteData } from "../../../schemas/memory.ts";
import {
  type Context,
  createEventDraft,
  defineOperation,
  type EventDraft,
  type Reply,
} from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";
import type { Redactor } from "../../platform/redaction/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import { hasOtherAttributes, mergeAttributes, redactAttributes, resolveFilePaths } from "./attributes.ts";
import { draftInheritedLinks } from "./inherited-links.ts";
import { requireCurrentNote, requireNote } from "./lookup.ts";
import { listCurrentProjectNames, resolveProjectName } from "./project.ts";
import { assertSupersedable } from "./scope.ts";

export { HANDOVER_TOPIC };

/** An imported handover dated further ahead than this is not used as a lower bound for new stamps. */
const MAX_IMPORTED_SKEW_MS = 86_400_000;

const rememberInput = z.strictObject({
  topic: name.describe("Short subject, or handover"),
  note: noteText.describe("One self-contained finding"),
  keywords: keywordList.optional().describe("Always give 3-6 other words someone may search with"),
  files: filePaths.optional().describe("Paths it is about"),
  kind: noteKind.optional().describe("Default: fact"),
  connector: name.optional().describe("The service it is about"),
  refs: noteIds.optional().describe("Related ids"),
  supersedes: noteIds.optional().describe("Ids it corrects"),
  keep_branch: z.boolean().optional().describe("Keep the corrected note's branch and commit"),
  global: z.boolean().optional().describe("For every project"),
  project: name.optional().describe("Its project, if not the current one"),
  author: name.optional().describe("Who wrote it"),
  session_id: name.optional().describe("Your session"),
});

type Input = z.output<typeof rememberInput>;

export interface RememberResult {
  id: string;
  topic: string;
  project?: string;
  global?: true;
  supersedes?: string[];
  /** An identical note was current, and `id` is its id. */
  duplicate?: true;
}

export interface RememberMeta {
  /** How many credentials of each kind were replaced. */
  redacted?: Record<string, number>;
  /** Near-duplicate notes, which the caller may want to supersede. */
  similar?: { id: string; topic: string; note: string }[];
  hint?: string;
}

/** A correction defaults to the project of the note that it supersedes. */
async function resolveNoteProject(
  input: Input,
  corrected: Note | undefined,
  context: Context,
): Promise<string | null> {
  if (input.global && input.project)
    throw new HarborError("invalid_input", "global and project are mutually exclusive");
  if (input.global) return GLOBAL_PROJECT;
  // A wrong guess could store an excluded project's note under a project that syncs.
  if (context.caller.isDirectoryAmbiguous && (!corrected || input.project))
    throw new HarborError(
      "invalid_input",
      "session_id must name your conversation, because conversations in different directories share this server",
      "Use the id that Harbor provided at the start of this conversation.",
    );
  return corrected && !input.project ? corrected.project : resolveProjectName(input.project ?? ".", context);
}

/** The current and former names of a project. */
type ProjectNames = (string | null)[];

function isRepeat(
  old: Note,
  { topic, connector, branch }: Omit<NoteData, "id">,
  names: ProjectNames,
): boolean {
  const isSameScope =
    names.includes(old.project) && (topic !== HANDOVER_TOPIC || old.branch === (branch ?? null));
  return isSameScope && old.topic === topic && old.connector === (connector ?? null);
}

function findSimilarNotes(
  data: Omit<NoteData, "id">,
  names: ProjectNames,
  excludedIds: string[],
  notes: Notes,
): RememberMeta {
  const project = data.project === GLOBAL_PROJECT ? undefined : [...names, GLOBAL_PROJECT];
  // Successive handovers and progress reports share a topic without contradicting each other.
  const topic = data.topic === HANDOVER_TOPIC || data.kind === "progress" ? undefined : data.topic;
  const similar = notes
    .findSimilar({ terms: parseQuery(data.note).terms, topic }, { project }, 3 + excludedIds.length)
    .filter(({ id }) => !excludedIds.includes(id))
    .slice(0, 3)
    .map(({ id, topic, note }) => ({ id, topic, note: truncateText(note, 200) }));
  return similar.length > 0
    ? { similar, hint: "If the new note replaces one of these, repeat the call with supersedes." }
    : {};
}

/** Returns the stamp that a new handover must follow to be the latest, whatever clock dated the previous one. */
function getHandoverStamp(
  data: Omit<NoteData, "id">,
  names: ProjectNames,
  notes: Notes,
  now: number,
): number {
  const latest = data.topic === HANDOVER_TOPIC && notes.handovers.getLatest(names, data.branch ?? null);
  if (!latest) return 0;
  const isPlausibleDate = latest.created_at <= now + MAX_IMPORTED_SKEW_MS;
  return Math.max(latest.stamp, isPlausibleDate ? latest.created_at * 1000 : 0);
}

/** An edge that closes a cycle has no effect, so only a new id can supersede such a note. */
const closesCycle = (identical: Note, supersededNotes: Note[], notes: Notes): boolean =>
  supersededNotes.some((old) => notes.graph.hasCorrectionPath(identical.id, old.duplicate_of ?? old.id));

function buildResultRow(
  id: string,
  { topic, project }: Omit<NoteData, "id">,
  supersededIds: string[],
  isDuplicate: boolean,
): RememberResult {
  const row: RememberResult = { id, topic };
  if (project === GLOBAL_PROJECT) row.global = true;
  else if (project) row.project = project;
  if (supersededIds.length > 0) row.supersedes = supersededIds.slice(0, 100);
  if (isDuplicate) row.duplicate = true;
  return row;
}

async function buildNoteData(
  input: Input,
  corrected: Note | undefined,
  redactor: Redactor,
  context: Context,
): Promise<Omit<NoteData, "id">> {
  const { branch, commit, project: currentProject } = await context.getWorkspace();
  const project = await resolveNoteProject(input, corrected, context);
  return {
    topic: isHandoverTopic(input.topic) ? HANDOVER_TOPIC : redactor.redactText(input.topic),
    note: redactor.redactText(input.note),
    connector: redactor.redactText(input.connector) ?? corrected?.connector ?? undefined,
    project: redactor.redactIdentifier(project ?? undefined),
    ...redactAttributes({ ...input, files: await resolveFilePaths(input.files, context) }, redactor),
    // The branch and commit describe the current repository, so they are omitted for another project's note.
    ...((project === currentProject || input.project === undefined) &&
      project !== GLOBAL_PROJECT && { branch, commit }),
    ...(input.keep_branch &&
      corrected && { branch: corrected.branch ?? undefined, commit: corrected.commit_sha ?? undefined }),
  };
}

async function saveNote(input: Input, context: Context): Promise<Reply<RememberResult, RememberMeta>> {
  const [workspace, notes] = await Promise.all([context.getWorkspace(), context.read(notesView)]);
  const { project: currentProject } = workspace;
  const refs = [...new Set(input.refs)];
  const supersededNotes = [...new Set(input.supersedes)].map((id) => requireNote(notes, id, "supersedes"));
  for (const id of refs) requireNote(notes, id, "refs");
  await assertSupersedable(supersededNotes, input, notes, context);
  const redactor = await createRedactor(context, [
    input.topic,
    input.note,
    input.connector,
    input.keywords,
    input.files,
  ]);
  const data = await buildNoteData(input, supersededNotes[0], redactor, context);
  const attribution = {
    author: redactor.redactText(input.author),
    session: redactor.redactText(input.session_id),
  };

  const names =
    currentProject && data.project === currentProject
      ? await listCurrentProjectNames(notes, context)
      : [data.project ?? null];
  const identical = notes.findByText(data.note).find((old) => isRepeat(old, data, names));
  // Saving a finding again adds to its keywords and files. Only an explicit correction replaces them.
  if (identical && supersededNotes.length === 0)
    Object.assign(data, mergeAttributes([data, getDeclaredAttributes(identical)]));
  // A note that supersedes its identical copy closes a cycle, so it is saved as a new version.
  if (identical && hasOtherAttributes(identical, data)) supersededNotes.push(identical);
  const repeated = identical && !closesCycle(identical, supersededNotes, notes) ? identical : undefined;
  const newId = `mem_${createRandomId(14)}`;
  const id = repeated?.id ?? newId;
  const isAlreadyCorrected = (old: Note): boolean =>
    !old.current && notes.graph.hasCorrectionPath(old.id, id);
  const corrected = [
    ...new Set(
      supersededNotes
        .filter((old) => old.duplicate_of !== null || !isAlreadyCorrected(old))
        .map((old) => requireCurrentNote(notes, old.id, "supersedes").id),
    ),
  ];
  const supersededIds = notes.graph.includeDuplicates(corrected);
  const origin = { ...attribution, after: notes.getLastStamp([id, ...supersededIds, ...refs]) };
  // A repeat is stored under `newId`, which no concurrent forget or correction of `id` can name.
  const noteData: NoteData = repeated
    ? { id: newId, ...data, ...getDeclaredAttributes(repeated), project: repeated.project ?? undefined }
    : { id: newId, ...mergeAttributes(supersededNotes.map(getDeclaredAttributes)), ...data };
  if (!repeated && refs.length > 0) noteData.refs = refs;
  else noteData.mergeable = true;
  const after = Math.max(repeated?.stamp ?? 0, getHandoverStamp(data, names, notes, context.now()));
  const writes: EventDraft[] = [createEventDraft("note.remembered", noteData, { ...attribution, after })];
  for (const to of repeated ? refs.filter((ref) => ref !== id) : [])
    writes.push(createEventDraft("note.linked", { from: id, to }, origin));
  // Concurrent edges can put the edge to `id` on a cycle, but never the edge to `newId`.
  for (const successorId of new Set([id, newId]))
    for (const old of supersededIds)
      writes.push(createEventDraft("note.superseded", { id: old, by: successorId }, origin));
  writes.push(...draftInheritedLinks(id, corrected, notes, attribution));
  if (corrected.some((old) => notes.isPinned(old)))
    writes.push(createEventDraft("note.pinned", { ids: [id] }, origin));

  const meta = { ...redactor.getMeta(), ...(!repeated && findSimilarNotes(data, names, corrected, notes)) };
  await context.commit(writes);
  return { data: [buildResultRow(id, data, corrected, repeated !== undefined)], meta };
}

export const rememberNote = defineOperation({
  description: "Save a finding or decision for later agents.",
  input: rememberInput,
  mcp: {
    name: "harbor_remember",
    group: "memory",
    position: 1,
    effect: "adds",
    unlisted: ["project", "author", "keep_branch"],
  },
  library: "remember",
  cli: {
    path: "remember",
    section: "Memory",
    arguments: "<topic> [note...]",
    placeholders: { keywords: "a,b", files: "paths" },
    example: 'harbor remember flaky-tests "checkout.spec fails when TZ is not UTC"   (or pipe the note in)',
  },
  run: (input, context) => context.withLock(`remember ${input.note}`, () => saveNote(input, context)),
});
