/** Runs a tool result through the curation pipeline, and converts the output back to an MCP result. */
import { isDeepStrictEqual } from "node:util";
import type { Context } from "../../core/operation/index.ts";
import { WITHHELD } from "../../core/policy/index.ts";
import { type SourceContext, toEscapedJson } from "../../memory/brief/index.ts";
import { type Json, type JsonObject, parseJson, stringify } from "../../platform/json/index.ts";
import {
  type CuratedResult,
  curateResponse,
  HINT_PREFIX,
  recordPassthrough,
  type ToolResponse,
} from "../../tools/curation/index.ts";
import { getArray, getObject, getString } from "./message.ts";

export type Call = Omit<ToolResponse, "text"> & {
  budget?: number | undefined;
  curatesText?: boolean | undefined;
};

interface Body {
  text: string;
  isJson: boolean;
  /** The content blocks that `text` was taken from. */
  blocks: Json[];
}

const UNLIMITED = 100_000_000;

const createTextBlock = (text: string) => ({ type: "text", text });
const getBlockText = (entry: Json) =>
  getObject(entry).type === "text" ? getString(getObject(entry).text) : undefined;
const isJsonLike = (text: string) =>
  /^\s*(\{\s*["}]|\[\s*([[\]{"\d-]|true|false|null))/.test(text) && /[}\]]$/.test(text.trimEnd());

/** Some servers send one block per list item, and some send a line of prose before their JSON. */
function extractBody({ content, structuredContent }: JsonObject, prefersJson: boolean): Body | undefined {
  const texts = getArray(content).filter((entry) => getBlockText(entry) !== undefined);
  const json = texts.filter((entry) => isJsonLike(getBlockText(entry) ?? ""));
  if (json.length > 0)
    return {
      text: json.length > 1 ? `[${json.map(getBlockText).join(",")}]` : json.map(getBlockText).join(),
      isJson: true,
      blocks: json,
    };
  const isExplained = prefersJson && texts.length > 0 && !containsText(structuredContent ?? null, texts);
  if (structuredContent !== undefined && (getArray(content).length === 0 || isExplained))
    return { text: stringify(structuredContent), isJson: true, blocks: [] };
  return texts.length > 0
    ? { text: texts.map(getBlockText).join("\n"), isJson: false, blocks: texts }
    : undefined;
}

/** Detects plain text that an SDK wrapped in an object, which cannot be filtered by field. */
const containsText = (structured: Json, texts: Json[]) => {
  const serialized = stringify(structured);
  return texts.some((entry) => serialized.includes(JSON.stringify(getBlockText(entry))));
};

function createContextBlocks(source: string, context: SourceContext | undefined): Json[] {
  return context ? [createTextBlock(`${HINT_PREFIX}${toEscapedJson({ source, context })}]`)] : [];
}

/** Returns the most complete envelope of at most `limit` bytes, or undefined if none fits. */
function fitEnvelope(
  { data, meta: { hint, context, ...meta } }: CuratedResult,
  limit: number,
): JsonObject | undefined {
  const { recalls, layer, total, ...reducedMeta } = meta;
  const fitting = [meta, reducedMeta, { source: meta.source }].find(
    (entry) => Buffer.byteLength(stringify({ data, meta: entry, errors: [] })) <= limit,
  );
  return fitting && getObject(parseJson(stringify({ data, meta: { ...fitting, context }, errors: [] })));
}

/** The cache stores one text, so only a result that consists of that text is cacheable. */
function getCacheRequest(result: JsonObject, body: Body, { cache }: Call): Call["cache"] {
  if (!cache || result.isError || body.blocks.length !== 1 || getArray(result.content).length !== 1)
    return undefined;
  const structure = classifyStructure(result, body);
  return structure === "other" ? undefined : { ...cache, extra: { structured: structure } };
}

/** Returns undefined if the result must be forwarded unchanged. */
export async function curateResult(
  result: JsonObject,
  call: Call,
  context: Context,
): Promise<JsonObject | undefined> {
  const isConfined = context.role.hasPartialAccess;
  const content = getArray(result.content);
  const body = extractBody(result, isConfined);
  const { isError, resultType } = result;
  if (isConfined && !body)
    return { content: content.length > 0 ? [createTextBlock(WITHHELD)] : [], isError, resultType };
  if (!body || (isError && !isConfined)) return undefined;

  const cache = getCacheRequest(result, body, call);
  const response = { ...call, text: body.text, cache, isFailure: isError === true };
  const needsTextCuration = isConfined || call.curatesText || call.cached;
  const value = body.isJson ? parseJson(body.text) : undefined;
  if (value === undefined && !needsTextCuration) {
    const added = createContextBlocks(call.source, await recordPassthrough(response, context));
    return added.length > 0 ? { ...result, content: [...content, ...added] } : undefined;
  }
  const budget = value === undefined && !call.curatesText ? UNLIMITED : call.budget;
  const curated = await curateResponse(
    { ...response, value },
    { budget, omitsMetaIfComplete: true },
    context,
  );
  // A result that could not be stored cannot be recalled, so it must not be shortened.
  if (!curated.isComplete && !curated.meta.id && !isConfined) return undefined;

  return buildResult(result, { body, value, curated, source: call.source, isConfined });
}

interface CurationOutcome {
  body: Body;
  /** The parsed body, if it is JSON. */
  value: Json | undefined;
  curated: CuratedResult;
  source: string;
  isConfined: boolean;
}

function buildResult(
  result: JsonObject,
  { body, value, curated, source, isConfined }: CurationOutcome,
): JsonObject | undefined {
  const content = getArray(result.content);
  const { isError, resultType } = result;
  const notes = curated.meta.context;
  const limit = isConfined || value === undefined ? Number.POSITIVE_INFINITY : Buffer.byteLength(body.text);
  const envelope = curated.isComplete ? undefined : fitEnvelope(curated, limit);
  const text = envelope ? stringify(envelope) : curated.text;
  const hint = envelope ? curated.meta.hint : curated.hintForText;
  const trailingBlocks = [
    ...(hint ? [createTextBlock(hint)] : []),
    ...(envelope ? [] : createContextBlocks(source, notes)),
  ];
  if (isConfined) {
    const others = content.length > body.blocks.length ? [createTextBlock(WITHHELD)] : [];
    return { content: [createTextBlock(text), ...others, ...trailingBlocks], isError, resultType };
  }
  if (text === body.text) {
    const shown = body.blocks.length === 0 && trailingBlocks.length > 0 ? [createTextBlock(text)] : [];
    return trailingBlocks.length > 0
      ? { ...result, content: [...shown, ...content, ...trailingBlocks] }
      : undefined;
  }
  const others = content.filter((entry) => !body.blocks.includes(entry));
  // Some clients show the model only the structured content, so it includes the hint.
  const structured = envelope
    ? { ...envelope, meta: { ...getObject(envelope.meta), hint } }
    : { data: curated.data, meta: { hint }, errors: [] };
  return {
    ...result,
    content: [createTextBlock(text), ...others, ...trailingBlocks],
    ...(isDuplicateOfBody(result.structuredContent, body, value) && { structuredContent: structured }),
  };
}

/** Only the body is stored, so structured content is replaced only if it duplicates the body. */
function isDuplicateOfBody(structured: Json | undefined, body: Body, value: Json | undefined): boolean {
  if (structured === undefined) return false;
  if (body.blocks.length === 0 || isDeepStrictEqual(structured, value)) return true;
  // SDKs wrap a non-object value under a single key.
  const [only, ...rest] = Object.values(getObject(structured));
  return (
    rest.length === 0 &&
    [body.text, body.blocks, value, [value]].some((entry) => isDeepStrictEqual(only, entry))
  );
}

/** Describes the structured content: "none", "same" as the text, "under <key>", or "other". */
function classifyStructure(result: JsonObject, { text }: Body): string {
  const { structuredContent } = result;
  if (structuredContent === undefined) return "none";
  const [only, ...rest] = Object.entries(getObject(structuredContent));
  if (only?.[1] === text && rest.length === 0) return `under ${only[0]}`;
  return stringify(structuredContent) === stringify(parseJson(text) ?? null) ? "same" : "other";
}

/** Reconstructs the result from its cached text. */
export function restoreResult(text: string, { structured }: Record<string, unknown>): JsonObject {
  const [, key] = /^under (.*)$/s.exec(String(structured)) ?? [];
  if (key !== undefined) return { content: [createTextBlock(text)], structuredContent: { [key]: text } };
  return {
    content: [createTextBlock(text)],
    structuredContent: structured === "same" ? parseJson(text) : undefined,
  };
}
