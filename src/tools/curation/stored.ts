/** Reads a stored result by id, and lists or searches stored results. */
import { learnedView } from "../../../projections/learned.ts";
import type { Layer } from "../../../schemas/curation.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import {
  type Context,
  estimateTokenBytes,
  type PageMeta,
  paginateRows,
  type Reply,
} from "../../core/operation/index.ts";
import { type Json, stringify } from "../../platform/json/index.ts";
import { formatCount, formatIsoTime, formatRelativeTime, truncateText } from "../../platform/text/index.ts";
import { ResultStore, type StoredResult } from "../../storage/results/index.ts";
import { filterContent, planFields, type ResultContent } from "./content.ts";
import { formatMissingFieldsHint } from "./hints.ts";
import { buildResultPage, type PageOptions, type ResultPage, requireLayer } from "./layers.ts";
import { ResultMatcher } from "./matcher.ts";
import { findSchema } from "./schema-names.ts";

interface ResultQuery {
  query?: string | undefined;
  offset: number;
  limit?: number | undefined;
  budget: number;
}

export interface ResultMeta extends Omit<ResultPage, "data"> {
  source: string;
  tool: string;
  id: string;
  layer: Layer;
  age: string;
  hint?: string;
}

export interface ResultRow {
  id: string;
  source: string;
  tool: string;
  request?: string;
  created_at: string;
  summary: string;
}

const META_BYTES = 480;
/** A search ranks at most this many of the newest matching results. */
const MAX_CANDIDATES = 200;

export function isProjectAllowed(stored: StoredResult, { role }: Context): boolean {
  return role.allowsProject(stored.project) || stored.role === role.name;
}

export function* iterateVisibleResults(context: Context): Generator<StoredResult> {
  for (const stored of context.getService(ResultStore).iterateResults())
    if (isProjectAllowed(stored, context) && !context.role.getCallDenialReason(stored.source, stored.tool))
      yield stored;
}

async function createResultReader(context: Context) {
  const schemas = await context.read(learnedView);
  return (stored: StoredResult, pageOptions: PageOptions) => {
    const role = context.role.withFieldLabels(stored.declared?.visibility);
    const content = filterContent(stored.text, role);
    const getPlan = (value: Json) => planFields(value, findSchema(stored, schemas), role);
    return { kind: content.kind, ...buildResultPage(content, getPlan, pageOptions, role) };
  };
}

function getDefaultLayer({ role }: Context): Layer {
  return role.canReadLayer("compact") ? "compact" : "summary";
}

export async function readResult(
  id: string,
  input: ResultQuery & { layer?: Layer | undefined; fields?: string[] | undefined },
  context: Context,
): Promise<Reply<Json, ResultMeta>> {
  const { role } = context;
  requireLayer(input, role);
  const stored = context.getService(ResultStore).get(id);
  if (!stored || !isProjectAllowed(stored, context))
    throw new HarborError(
      "not_found",
      `id: result ${id} not found`,
      "Results expire within a week, and a purge deletes them. Call the tool again.",
    );
  const { source, tool, at } = stored;
  role.throwIfDenied(role.getCallDenialReason(source, tool));
  const layer = input.layer ?? (input.fields ? "normalized" : getDefaultLayer(context));
  const matcher = input.query ? new ResultMatcher(input.query) : undefined;
  const pageOptions = { ...input, layer, matcher, bytes: estimateTokenBytes(input.budget) - META_BYTES };
  const { kind, data, ...pageMeta } = (await createResultReader(context))(stored, pageOptions);
  role.throwIfDenied(
    kind === "withheld" ? "has rules that cannot filter this result, which is not JSON" : undefined,
  );
  const hint = [
    formatMissingFieldsHint(input.fields, { data }),
    pageMeta.truncated &&
      '"…" marks truncated values; set fields, increase the budget or read the raw layer.',
    pageMeta.next_offset !== undefined && `More is available; repeat with offset ${pageMeta.next_offset}.`,
  ].filter(Boolean);
  const meta = { source, tool, id, layer, age: formatRelativeTime(at, Date.now()), ...pageMeta };
  return { data, meta: hint.length > 0 ? { ...meta, hint: hint.join(" ") } : meta };
}

interface ResultFilter {
  source?: string | undefined;
  /** Undefined means every project. A null item selects the results in no project. */
  projects?: (string | null)[] | undefined;
  since?: number | undefined;
  until?: number | undefined;
}

/** Yields the visible results that match `filter`, newest first. */
function* filterResults(
  { source, projects, since = 0, until }: ResultFilter,
  context: Context,
): Generator<StoredResult> {
  for (const stored of iterateVisibleResults(context)) {
    if (stored.at < since) return;
    if (source !== undefined && stored.source !== source) continue;
    if (until !== undefined && stored.at > until) continue;
    if (projects && !projects.includes(stored.project ?? null)) continue;
    yield stored;
  }
}

/** Returns the most detailed layer, up to normalized, that the role may search. */
function getSearchLayer({ role }: Context): Layer {
  if (!role.canReadLayer("compact")) return "summary";
  return role.canReadLayer("normalized") ? "normalized" : "compact";
}

/** `total` is the number of hits if `matcher` is set, and otherwise the number of items. */
function formatSummary(
  kind: ResultContent["kind"],
  total: number,
  sample: string,
  matcher: ResultMatcher | undefined,
): string {
  if (kind === "withheld") return "Withheld.";
  if (matcher) return `${formatCount(total, "hit")}. ${matcher.getExcerpt(sample, 160)}`;
  const excerpt = truncateText(sample, 160);
  return kind === "json" ? `${formatCount(total, "item")}. ${excerpt}` : excerpt;
}

/** Lists results newest first, or by relevance if `input.query` is set. */
export async function listResults(
  input: ResultQuery & ResultFilter & { limit: number },
  context: Context,
): Promise<Reply<ResultRow, PageMeta>> {
  const { role } = context;
  const readPage = await createResultReader(context);
  const matcher = input.query ? new ResultMatcher(input.query) : undefined;
  const candidateLimit = Math.max(
    input.offset + Math.min(input.limit, input.budget / 20) + 1,
    matcher ? MAX_CANDIDATES : 0,
  );
  const layer = matcher ? getSearchLayer(context) : "summary";
  const candidates: { row: ResultRow; searchText: string }[] = [];
  for (const stored of filterResults(input, context)) {
    const { id, source, tool, at } = stored;
    // Another caller's arguments can contain data that this role may not see.
    const request = role.withFieldLabels(stored.declared?.visibility).hasPartialAccess ? "" : stored.request;
    const label = `${source} ${tool} ${request}`;
    if (matcher && !matcher.couldMatch(`${label} ${stored.text}`)) continue;
    const { kind, data, total } = readPage(stored, { layer, matcher, offset: 0, limit: 1, bytes: 100_000 });
    const [first] = data;
    const sample = first === undefined ? "" : stringify(first).replace(/^\{"summary":"(.*)"\}$/s, "$1");
    const summary = formatSummary(kind, total, sample, matcher);
    const row = {
      id,
      source,
      tool,
      ...(request && { request }),
      created_at: formatIsoTime(at),
      summary,
    };
    if (matcher?.couldMatch(`${label} ${sample}`) ?? true)
      candidates.push({ row, searchText: `${label} ${sample}` });
    if (candidates.length >= candidateLimit) break;
  }
  const ranked = matcher?.rankMatches(candidates, ({ searchText }) => searchText) ?? candidates;
  return paginateRows(
    ranked.slice(input.offset).map(({ row }) => row),
    input,
  );
}
