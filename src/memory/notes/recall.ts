import * as z from "zod";
import { type Filter, type Note, type Notes, notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  allProjects,
  asOf,
  definePagingFields,
  filePaths,
  name,
  noteId,
  noteKind,
  projectFilter,
  time,
} from "../../../schemas/fields.ts";
import { type Context, defineOperation, RECALL_PERMISSION, type Reply } from "../../core/operation/index.ts";
import { parseTime } from "../../platform/text/index.ts";
import { createNoteNotFoundError } from "./lookup.ts";
import { listCurrentProjectNames } from "./project.ts";
import { type NeighbourRow, recallSingleNote } from "./recall-one.ts";
import {
  buildRecallReply,
  MAX_EXCLUDED_COUNT,
  type RecalledNote,
  type RecallMeta,
  type RecallPage,
  toLeanRow,
} from "./recall-reply.ts";
import { createNoteRowMapper } from "./row.ts";
import { isInScope, resolveScope, type Scope } from "./scope.ts";
import { createSearch, type OtherSource, searchNotes } from "./search.ts";

const MAX_ALTERNATIVES = 8;
const DEFAULT_LIST_LIMIT = 10;
const DEFAULT_SEARCH_LIMIT = 5;

const pagingFields = definePagingFields(DEFAULT_LIST_LIMIT);

const recallInput = z.strictObject({
  query: z.string().optional().describe("Words or a question"),
  alternatives: z
    .array(z.string())
    .max(MAX_ALTERNATIVES)
    .optional()
    .describe("Always give 2-3 other phrasings, with likely identifiers"),
  files: filePaths.optional().describe("Paths you work on"),
  kind: noteKind.optional().describe("Only this kind"),
  id: noteId.optional().describe("One note in full"),
  topic: name.optional().describe("Only this topic"),
  connector: name.optional().describe("Only this connector"),
  author: name.optional().describe("Only this author"),
  session_id: name.optional().describe("Only this session"),
  project: projectFilter,
  all_projects: allProjects,
  since: time.optional().describe("Not older than, such as 2d"),
  until: time.optional().describe("Not newer than this"),
  ...pagingFields,
  limit: pagingFields.limit.unwrap().optional().describe("Max rows, even weak ones"),
  ...asOf,
  explain: z.boolean().optional().describe("Show the parts of each score"),
});

type Input = z.output<typeof recallInput>;

async function buildFilter(input: Input, scope: Scope, context: Context): Promise<Filter> {
  const toFilterValues = (value?: string) => (value === undefined ? undefined : [value]);
  return {
    topic: toFilterValues(input.topic),
    connector: toFilterValues(input.connector),
    author: toFilterValues(input.author),
    session_id: toFilterValues(input.session_id),
    kind: toFilterValues(input.kind),
    project: scope.projects,
    since: input.since ? await parseTime(input.since, "since", context.now()) : undefined,
    until: input.until ? await parseTime(input.until, "until", context.now(), "end") : undefined,
  };
}

/** Every row takes at least 20 tokens, so more rows than that allows cannot fit `budget`. */
const getRowLimit = ({ limit, budget }: Input, defaultLimit: number): number =>
  Math.min(limit ?? defaultLimit, Math.ceil(budget / 20));

function listNotes(filter: Filter, scope: Scope, input: Input, notes: Notes): RecallPage {
  const limit = getRowLimit(input, DEFAULT_LIST_LIMIT);
  const matches = notes.listNewest(filter, limit + 1, input.offset);
  return {
    rows: matches.slice(0, limit).map(createNoteRowMapper(notes)),
    hasMore: matches.length > limit,
    excludedCount: scope.isImplicit ? notes.countExcluded(filter, MAX_EXCLUDED_COUNT) : 0,
  };
}

/** Also accepts an imported id such as HADOOP-12. A plain word or number is always treated as a query. */
const isNoteId = (text: string, notes: Notes) =>
  /^[\w.:-]{1,128}$/.test(text) &&
  (/^mem_./.test(text) || (/\d/.test(text) && /[a-z]/i.test(text) && notes.getNote(text) !== undefined));

/** Links are explicit, but a session can span projects, so its neighbours from other projects are omitted. */
function recallInScope(
  note: Note,
  scope: Scope,
  input: Input,
  notes: Notes,
): Reply<RecalledNote, RecallMeta> {
  const result = recallSingleNote(note, notes, input);
  const isRelevant = ({ id, relation }: NeighbourRow): boolean => {
    const adjacent = relation === "before" || relation === "after" ? notes.getNote(id) : undefined;
    return !adjacent || adjacent.project === note.project || isInScope(adjacent, scope);
  };
  for (const row of result.data) {
    const neighbours = row.neighbours?.filter(isRelevant) ?? [];
    if (neighbours.length > 0) row.neighbours = neighbours;
    else delete row.neighbours;
  }
  return result;
}

export async function findNotes(
  input: Input,
  context: Context,
  searchOther?: OtherSource,
): Promise<Reply<RecalledNote, RecallMeta>> {
  const text = input.query?.trim() ?? "";
  const isSearch = Boolean(text || input.alternatives?.length || input.files?.length);
  if (input.id && text) throw new HarborError("invalid_input", "id and query are mutually exclusive");
  const [notes] = await Promise.all([context.read(notesView, input.as_of), context.getWorkspace()]);
  const scope = await resolveScope(input, notes, context);
  const filter = await buildFilter(input, scope, context);
  const buildReply = async (page: RecallPage) => {
    if (!context.caller.isMcpClient || input.explain) return buildRecallReply(page, input);
    const currentProjects = await listCurrentProjectNames(notes, context);
    return buildRecallReply(
      { ...page, rows: page.rows.map((row) => toLeanRow(row, currentProjects)) },
      input,
    );
  };
  const runSearch = async (query: string) => {
    const search = {
      ...(await createSearch({ ...input, query }, filter, notes, context)),
      hasThreshold: input.limit === undefined,
      excludedLimit: scope.isImplicit ? MAX_EXCLUDED_COUNT : 0,
    };
    const otherMatches = (await searchOther?.(search)) ?? [];
    return buildReply(
      searchNotes(search, { ...input, limit: getRowLimit(input, DEFAULT_SEARCH_LIMIT) }, notes, otherMatches),
    );
  };
  const id = input.id ?? (isNoteId(text, notes) ? text : undefined);
  if (id === undefined)
    return isSearch ? runSearch(text) : buildReply(listNotes(filter, scope, input, notes));
  const note = notes.getNote(id);
  if (note) return recallInScope(note, scope, input, notes);
  // An identifier such as mem_limit looks like an id, but is treated as a query if a note contains it.
  const mentions = !input.id && notes.getStatus(id) === "unknown" && (await runSearch(`"${id}"`));
  if (mentions && (mentions.data.length > 0 || mentions.meta?.other_project_matches)) return mentions;
  throw createNoteNotFoundError(notes, id, "id");
}

export const recallNotes = defineOperation({
  description: "Search saved notes and features. With no query, lists the newest.",
  input: recallInput,
  permission: RECALL_PERMISSION,
  web: "recall",
  run: (input, context) => findNotes(input, context),
});
