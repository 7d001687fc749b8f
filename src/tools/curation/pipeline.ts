/** Converts a tool's response to an agent's reply: normalize, apply policy, curate, store, attach context. */
import { learnedView } from "../../../projections/learned.ts";
import type { CallRecord, Layer, ResultHeader } from "../../../schemas/curation.ts";
import { DEFAULT_BUDGET } from "../../../schemas/fields.ts";
import { type Context, estimateTokenBytes, measureJsonBytes } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { getSourceContext, type SourceContext } from "../../memory/brief/index.ts";
import { getErrorCode } from "../../platform/filesystem/index.ts";
import { type Json, rewriteText } from "../../platform/json/index.ts";
import { type Redactor, redactFormats, redactToolResult } from "../../platform/redaction/index.ts";
import { formatRelativeTime, truncateText } from "../../platform/text/index.ts";
import { CallJournal, ResultStore } from "../../storage/results/index.ts";
import { type FieldPlan, filterContent, planFields, type ResultContent } from "./content.ts";
import { formatContinuationHint, formatMissingFieldsHint, formatSchemaHint } from "./hints.ts";
import { buildResultPage, type PageOptions, type ResultPage, requireLayer } from "./layers.ts";
import { findSchema } from "./schema-names.ts";
import { LEARN_TOOL } from "./schemas.ts";
import { isProjectAllowed } from "./stored.ts";

export const HINT_PREFIX = "[Harbor: ";

export interface ToolResponse extends ResultHeader {
  /** The response text, with the secrets known to the adapter already redacted. */
  text: string;
  /** The parsed `text`, if the adapter has already parsed it. */
  value?: Json | undefined;
  /** Other connector names that notes about the source may have. */
  aliases?: string[];
  /** Caches the response under `key` for `ttlMs`. */
  cache?: { key: string; ttlMs: number; extra: Record<string, unknown> } | undefined;
  /** Set on a cache hit: the stored result's id and the time when it was cached. */
  cached?: { id: string; at: number } | undefined;
  /** The response is an error, so the tool's schema does not apply to it. */
  isFailure?: boolean;
}

export interface CurationOptions {
  layer?: Layer | undefined;
  fields?: string[] | undefined;
  offset?: number | undefined;
  limit?: number | undefined;
  budget?: number | undefined;
  /** Do not store the result or attach context. */
  skipStorage?: boolean | undefined;
  /** The adapter sends a complete result without `meta`, so storing it can be deferred until after the reply. */
  omitsMetaIfComplete?: boolean;
}

export interface CuratedMeta extends Omit<ResultPage, "data"> {
  source: string;
  /** For `recall`. */
  id?: string;
  layer: Layer;
  from_memory?: true;
  age?: string;
  context?: SourceContext;
  /** Earlier results from the same source. */
  recalls?: { id: string; tool: string; age: string }[];
  hint?: string;
}

export interface CuratedResult {
  data: Json[];
  meta: CuratedMeta;
  /** The full response in its original format, after the role's field rules are applied. */
  text: string;
  /** Whether `data` contains all of `text`. */
  isComplete: boolean;
  /** The hint for an adapter that sends `text` instead, because `data` would be no shorter. */
  hintForText: string | undefined;
}

/** Fields that an agent selected get a larger budget, still below the size at which clients warn. */
const LEARNED_BUDGET = 2 * DEFAULT_BUDGET;
/** For `meta` and the hint, with the escaping that a protocol adds. */
const RESERVED_BYTES = 1500;
const MAX_RECALLS = 3;

export const redactResponseText = (text: string): string =>
  rewriteText(text, (part) => redactFormats(part).text);

/** Returns undefined on a system error: a full or read-only disk must not fail a call that has a response. */
function ignoreSystemError<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (!getErrorCode(error)) throw error;
    return undefined;
  }
}

/** Reads the stored result only for a role with project rules. */
function isResultAllowed(id: string, context: Context): boolean {
  if (!context.role.hasProjectRules) return true;
  const stored = context.getService(ResultStore).get(id);
  return stored !== undefined && isProjectAllowed(stored, context);
}

async function attachProject(response: ToolResponse, context: Context): Promise<ToolResponse> {
  return { ...response, project: (await context.getWorkspace()).project };
}

/** Stores a redacted copy and returns its id. Only the original caller receives fields such as `password`. */
function storeResult(response: ToolResponse, text: string, context: Context, redactor: Redactor): string {
  const { source, tool, declared, cache, cached, project } = response;
  if (cached && isResultAllowed(cached.id, context)) return cached.id;
  const store = context.getService(ResultStore);
  const stored = redactToolResult(text, redactor);
  const request = truncateText(redactToolResult(response.request, redactor), 200);
  const role = context.role.allowsProject(project) ? undefined : context.role.name;
  const id = store.put({ source, tool, declared, request, project, role }, stored);
  const at = Date.now();
  // Cache only an unredacted result, because a cache hit must equal the tool's response.
  if (cache && !cached && stored === text)
    store.setCacheEntry(source, cache.key, { id, at, until: at + cache.ttlMs, extra: cache.extra });
  return id;
}

function recordCall(
  { source, tool, text, cached }: ToolResponse,
  outcome: Pick<CallRecord, "id" | "how" | "sent_bytes">,
  context: Context,
): void {
  const record = { at: Date.now(), source, tool, raw_bytes: Buffer.byteLength(text), ...outcome };
  ignoreSystemError(() =>
    context.getService(CallJournal).add({ ...record, ...(cached && { cached: true }) }),
  );
}

function listRecentResults(
  source: string,
  id: string | undefined,
  context: Context,
): Pick<CuratedMeta, "recalls"> {
  const store = context.getService(ResultStore);
  const recalls: NonNullable<CuratedMeta["recalls"]> = [];
  for (const call of context.getService(CallJournal).readRecentRecords()) {
    if (recalls.length === MAX_RECALLS) break;
    if (
      !call.id ||
      call.id === id ||
      call.source !== source ||
      recalls.some((recent) => recent.id === call.id)
    )
      continue;
    if (
      !context.role.getCallDenialReason(source, call.tool) &&
      store.getStoredTime(call.id) &&
      isResultAllowed(call.id, context)
    )
      recalls.push({
        id: call.id,
        tool: truncateText(call.tool, 60),
        age: formatRelativeTime(call.at, Date.now()),
      });
  }
  return recalls.length > 0 ? { recalls } : {};
}

/** Stores the result after the reply is sent. For replies that do not include the result's id. */
function deferStoreResult(
  response: ToolResponse,
  getText: () => string,
  outcome: CallRecord["how"],
  context: Context,
  redactor: Redactor,
): void {
  setImmediate(() => {
    const id = ignoreSystemError(() => storeResult(response, getText(), context, redactor));
    recordCall(response, { id, how: outcome, sent_bytes: Buffer.byteLength(response.text) }, context);
  });
}

/** Records a response that is forwarded unchanged, and returns the context notes for its source. */
export async function recordPassthrough(
  response: ToolResponse,
  context: Context,
): Promise<SourceContext | undefined> {
  const notes = await getSourceContext([response.source], context);
  const redactor = await createRedactor(context, [response.text, response.request]);
  deferStoreResult(
    await attachProject(response, context),
    () => redactResponseText(response.text),
    "whole",
    context,
    redactor,
  );
  return notes;
}

/** Selects the layer and the page size from `options`, the result's size and the space that `notes` occupy. */
function buildPageOptions(
  options: CurationOptions,
  { size, plan, notes }: { size: number; plan: FieldPlan | undefined; notes: SourceContext | undefined },
  context: Context,
): PageOptions {
  const hasSchema = plan?.selectedBy === "schema";
  const budgetBytes = estimateTokenBytes(options.budget ?? (hasSchema ? LEARNED_BUDGET : DEFAULT_BUDGET));
  const pageBytes = Math.max(budgetBytes - RESERVED_BYTES - measureJsonBytes(notes ?? ""), budgetBytes / 3);
  const fitsBudget = size <= budgetBytes - Math.min(RESERVED_BYTES, budgetBytes / 3) && !hasSchema;
  const layer = options.layer ?? clampLayer(fitsBudget || options.fields ? "normalized" : "compact", context);
  return { ...options, layer, offset: options.offset ?? 0, bytes: fitsBudget ? budgetBytes : pageBytes };
}

/** Whether `page` contains all of `content`. */
function isCompletePage(
  page: Omit<ResultPage, "data">,
  content: ResultContent,
  { layer, fields, offset }: PageOptions,
): boolean {
  if (content.kind === "withheld") return false;
  if (content.kind === "json" && layer !== "normalized") return false;
  return !fields && !offset && !page.truncated && page.next_offset === undefined;
}

function classifyCuration(plan: FieldPlan | undefined, isComplete: boolean): CallRecord["how"] {
  if (plan?.hasDrifted) return "drift";
  if (isComplete) return "whole";
  return plan?.selectedBy === "schema" ? "schema" : "compacted";
}

export async function curateResponse(
  received: ToolResponse,
  options: CurationOptions,
  context: Context,
): Promise<CuratedResult> {
  const response = await attachProject(received, context);
  const { source, cached } = response;
  const { caller } = context;
  const role = context.role.withFieldLabels(response.declared?.visibility);
  requireLayer(options, role);
  const text = cached ? response.text : redactResponseText(response.text);
  const content = filterContent(text, role, text === response.text ? response.value : undefined);
  const schema = response.isFailure ? undefined : findSchema(response, await context.read(learnedView));
  const plan = content.kind === "json" ? planFields(content.value, schema, role) : undefined;
  const notes = options.skipStorage
    ? undefined
    : await getSourceContext([source, ...(response.aliases ?? [])], context);

  const size = Buffer.byteLength(content.text);
  const pageOptions = buildPageOptions(options, { size, plan, notes }, context);
  const { layer } = pageOptions;
  const { data, ...page } = buildResultPage(
    content,
    (value) => plan ?? planFields(value, schema, role),
    pageOptions,
    role,
  );
  const isComplete = isCompletePage(page, content, pageOptions);
  const outcome = classifyCuration(plan, isComplete);
  const canDeferStorage = isComplete && options.omitsMetaIfComplete;
  const redactor = await createRedactor(context, [response.text, response.request]);
  if (canDeferStorage) deferStoreResult(response, () => text, outcome, context, redactor);
  const isStoredNow = !canDeferStorage && !options.skipStorage;
  const id = isStoredNow
    ? ignoreSystemError(() => storeResult(response, text, context, redactor))
    : undefined;

  const canSuggestSchema =
    plan && !plan.isAtypical && !response.isFailure && !role.getToolDenialReason(LEARN_TOOL);
  const formatHint = (continuationHint: string) => {
    const parts = [
      cached && `From the cache, ${formatRelativeTime(cached.at, Date.now())}.`,
      text !== response.text && "Credentials in it were redacted.",
      content.kind === "withheld"
        ? "The result is withheld: it is not JSON, so this role's rules cannot filter it."
        : continuationHint,
      plan && formatMissingFieldsHint(options.fields, { data }),
      canSuggestSchema && formatSchemaHint(response, plan, caller.connection?.source === source),
    ].filter(Boolean);
    return parts.length > 0
      ? `${HINT_PREFIX}source=${JSON.stringify(source)}. ${parts.join(" ")}]`
      : undefined;
  };
  const hint = formatHint(
    isComplete
      ? ""
      : formatPartialResultHint(id, { data, ...page }, layer === "raw" ? undefined : plan, context),
  );
  const meta: CuratedMeta = {
    source,
    ...(id && { id }),
    layer,
    ...page,
    ...(cached && { from_memory: true, age: formatRelativeTime(cached.at, Date.now()) }),
    ...(notes && { context: notes }),
    ...(isStoredNow && ignoreSystemError(() => listRecentResults(source, id, context))),
    ...(hint && { hint }),
  };
  const sent_bytes = isComplete ? size : Math.min(size, measureJsonBytes({ data, meta }));
  if (isStoredNow) recordCall(response, { id, how: outcome, sent_bytes }, context);
  return { data, meta, text: content.text, isComplete, hintForText: formatHint("") };
}

const clampLayer = (layer: Layer, { role }: Context): Layer =>
  role.canReadLayer(layer) ? layer : role.rules.max_layer;

const formatPartialResultHint = (
  id: string | undefined,
  page: ResultPage,
  plan: FieldPlan | undefined,
  { role }: Context,
) =>
  id
    ? formatContinuationHint(id, page, plan, role.canReadLayer("normalized"))
    : "This result is partial and was not stored; repeat the call to request more.";
