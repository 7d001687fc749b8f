import * as z from "zod";
import { notesView } from "../../projections/notes/index.ts";
import { LAYERS } from "../../schemas/curation.ts";
import { HarborError } from "../../schemas/envelope.ts";
import { defineOperation, type Reply } from "../core/operation/index.ts";
import { findNotes, recallNotes, resolveScope } from "../memory/notes/index.ts";
import { parseTime } from "../platform/text/index.ts";
import { RESULT_ID_PATTERN } from "../storage/results/index.ts";
import {
  fieldList,
  listResults,
  type ResultMeta,
  type ResultRow,
  readResult,
} from "../tools/curation/index.ts";
import { searchFeatures } from "./feature-search.ts";

const DEFAULT_RESULT_LIMIT = 10;
const MAX_SUGGESTED_RESULTS = 3;
const FEATURE_ID_PATTERN = /^feat_[0-9a-f]{12}$/;
const NOTE_ONLY_FIELDS = [
  "topic",
  "author",
  "session_id",
  "project",
  "as_of",
  "explain",
  "kind",
  "files",
] as const;

export type CombinedRecallMeta = Partial<Omit<ResultMeta, "truncated">> & {
  truncated?: number | true;
  /** Stored results that match the query, if no note does. */
  recalls?: ResultRow[];
  other_project_matches?: number;
};

const formatFeatureHint = (id: string): string =>
  `To read a feature, run "harbor feature show ${id}", or call harbor_feature with the action "show".`;

/** The public `recall`: dispatches to notes and features, or to stored tool results. */
export const recall = defineOperation({
  description: `${recallNotes.description} Also reads tool results (res_ ids).`,
  input: recallNotes.input.extend({
    results: z.boolean().optional().describe("Tool results, not notes"),
    layer: z.enum(LAYERS).optional().describe("Of a result"),
    fields: fieldList.max(200).optional().describe("Of a result, dotted"),
  }),
  mcp: {
    name: "harbor_recall",
    group: "memory",
    position: 2,
    effect: "reads",
    unlisted: ["explain", "until", "session_id", "author", "project", "as_of"],
  },
  library: "recall",
  cli: ["recall", "search"].map((path) => ({
    path,
    section: "Memory",
    arguments: "[query...]",
    placeholders: { alternatives: "text", files: "paths" },
    example: `harbor ${path} why does checkout.spec fail --since 2w`,
  })),
  async run({ results, layer, fields, ...input }, context): Promise<Reply<unknown, CombinedRecallMeta>> {
    const [first = "", ...words] = input.query?.trim().split(/\s+/) ?? [];
    const [id, query] =
      !input.id && RESULT_ID_PATTERN.test(first) ? [first, words.join(" ")] : [input.id, input.query?.trim()];
    const isResult = id !== undefined && RESULT_ID_PATTERN.test(id);
    const invalidField =
      (isResult || results) && NOTE_ONLY_FIELDS.find((field) => input[field] !== undefined);
    if (invalidField)
      throw new HarborError("invalid_input", `${invalidField} applies only to notes, not to tool results`);
    if (isResult) return readResult(id, { ...input, query, layer, fields }, context);
    if (id && FEATURE_ID_PATTERN.test(id))
      throw new HarborError("not_found", `id: ${id} is not a note`, formatFeatureHint(id));
    if (fields) throw new HarborError("invalid_input", "fields requires the id of a result");
    const searchResults = async (maxCount: number) => {
      const { connector: source, since, until } = input;
      const period = {
        since: since ? await parseTime(since, "since", Date.now()) : undefined,
        until: until ? await parseTime(until, "until", Date.now(), "end") : undefined,
      };
      const { projects } = await resolveScope(input, await context.read(notesView), context);
      return listResults({ ...input, ...period, query, source, projects, limit: maxCount }, context);
    };
    if (results) return searchResults(input.limit ?? DEFAULT_RESULT_LIMIT);
    const reply = await findNotes(input, context, (search) => searchFeatures(search, input, context));
    const hasNoMatch = query && reply.data.length === 0 && input.offset === 0;
    if (hasNoMatch && FEATURE_ID_PATTERN.test(query))
      return { data: [], meta: { hint: formatFeatureHint(query) } };
    if (!hasNoMatch || NOTE_ONLY_FIELDS.some((field) => input[field] !== undefined)) return reply;
    const { data: recalls } = await searchResults(MAX_SUGGESTED_RESULTS);
    if (recalls.length === 0) return reply;
    const hints = ["No note matches, but stored results do; recall one by its id.", reply.meta?.hint ?? []];
    return { data: [], meta: { ...reply.meta, recalls, hint: hints.flat().join(" ") } };
  },
});
