/** One page of a result, in one of the four layers. */
import type { Layer } from "../../../schemas/curation.ts";
import { measureJsonBytes, sliceWithinBytes } from "../../core/operation/index.ts";
import type { Role } from "../../core/policy/index.ts";
import { isObject, type Json, mapObject, stringify } from "../../platform/json/index.ts";
import { formatCount, truncateText } from "../../platform/text/index.ts";
import {
  buildTemplate,
  extractListing,
  fillTemplate,
  pickFields,
  truncateJson,
} from "../json-summary/index.ts";
import type { FieldPlan, ResultContent } from "./content.ts";
import type { ResultMatcher } from "./matcher.ts";

export interface PageOptions {
  layer: Layer;
  /** Overrides the layer's fields. */
  fields?: string[] | undefined;
  matcher?: ResultMatcher | undefined;
  offset: number;
  limit?: number | undefined;
  bytes: number;
}

export interface ResultPage {
  data: Json[];
  /** The item count, or the character count for a text page. */
  total: number;
  next_offset?: number;
  /** The path of the item array in the wrapper. */
  list?: string | undefined;
  wrapper?: Json;
  /** An item or the wrapper is truncated at each "…". */
  truncated?: true;
}

/** A truncated cursor is useless, and some exceed a thousand characters. */
const WRAPPER_BYTES = 2000;
/** The size limit for a field that was selected heuristically. */
const GUESSED_VALUE_BYTES = 200;
const MAX_LINE_LENGTH = 300;

function sliceText(text: string, { offset, bytes }: PageOptions): ResultPage {
  const part = sliceWithinBytes(text, offset, Math.max(bytes - 12, 50));
  const next = offset + part.length;
  return {
    data: part ? [{ text: part }] : [],
    total: text.length,
    ...(next < text.length && { next_offset: next }),
  };
}

/** Renders `item` as a row, calling `truncate` for each value that may be shortened. */
type RowRenderer<Item> = (item: Item, truncate: typeof truncateJson) => Json;

function paginateItems<Item>(
  items: Item[],
  renderRow: RowRenderer<Item>,
  { offset, limit, bytes }: PageOptions,
): ResultPage {
  const page: ResultPage = { data: [], total: items.length };
  let remainingBytes = bytes;
  for (const item of items.slice(offset, limit && offset + limit)) {
    let isTruncated = false;
    const row = renderRow(item, (value, maxBytes) => {
      const truncated = truncateJson(value, maxBytes);
      isTruncated ||= truncated !== value;
      return truncated;
    });
    remainingBytes -= measureJsonBytes(row) + 1;
    if (remainingBytes < 0 && page.data.length > 0) break;
    if (remainingBytes < 0 || isTruncated) page.truncated = true;
    page.data.push(remainingBytes < 0 ? truncateJson(row, bytes) : row);
  }
  const next = offset + page.data.length;
  return next < items.length ? { ...page, next_offset: next } : page;
}

function buildTextPage(text: string, pageOptions: PageOptions): ResultPage {
  const { matcher, layer } = pageOptions;
  if (!matcher && layer !== "summary") return sliceText(text, pageOptions);
  const lines = text.split("\n").map((line, index) => ({ line: index + 1, text: line }));
  if (!matcher)
    return {
      data: [
        { summary: text ? `${formatCount(lines.length, "line")}: ${truncateText(text, 120)}` : "Empty." },
      ],
      total: 1,
    };
  const renderRow = (match: { line: number; text: string }) => ({
    line: match.line,
    text: matcher.getExcerpt(match.text, MAX_LINE_LENGTH),
  });
  return paginateItems(
    matcher.rankMatches(lines, (entry) => entry.text),
    renderRow,
    pageOptions,
  );
}

function createRowRenderer({ layer }: PageOptions, plan: FieldPlan, role: Role): RowRenderer<Json> {
  const { fields, selectedBy, template } = plan;
  if (layer === "summary") {
    const getTemplate = (item: Json) => template ?? buildTemplate(Object.keys(pickFields(item, fields)));
    return (item) => ({
      summary: isObject(item)
        ? fillTemplate(getTemplate(item), item)
        : truncateText(stringify(item), MAX_LINE_LENGTH),
    });
  }
  if (layer !== "compact") return (item) => item;
  const canReadNormalized = role.canReadLayer("normalized");
  // For a single document, such as a manifest, an outline is more informative than six fields.
  if (selectedBy === "guess" && plan.items.length === 1 && canReadNormalized) return (item) => item;
  return (item, truncate) => {
    if (!isObject(item)) return item;
    const row = pickFields(item, fields);
    // An item with none of the fields, such as an error among records, must not appear empty.
    if (canReadNormalized && Object.keys(row).length === 0) return truncate(item, GUESSED_VALUE_BYTES);
    return selectedBy === "schema" ? row : mapObject(row, (value) => truncate(value, GUESSED_VALUE_BYTES));
  };
}

/** Calls `getPlan` only if `content` is JSON and the layer is not raw. */
export function buildResultPage(
  content: ResultContent,
  getPlan: (value: Json) => FieldPlan,
  pageOptions: PageOptions,
  role: Role,
): ResultPage {
  if (content.kind === "withheld") return { data: [], total: 0 };
  if (content.kind === "text") return buildTextPage(content.text, pageOptions);
  if (pageOptions.layer === "raw" && !pageOptions.matcher && !pageOptions.fields)
    return sliceText(content.text, pageOptions);
  const fieldPlan = pageOptions.fields ? undefined : getPlan(content.value);
  const listing = fieldPlan ?? extractListing(content.value, pageOptions.fields);
  const renderRow: RowRenderer<Json> = fieldPlan
    ? createRowRenderer(pageOptions, fieldPlan, role)
    : (item: Json) => pickFields(item, listing.fields, (value) => value);
  const canReadNormalized = role.canReadLayer("normalized");
  // Search only the rendered row for a restricted role, or a match would reveal the contents of higher layers.
  const items =
    pageOptions.matcher?.rankMatches(listing.items, (item) =>
      stringify(canReadNormalized ? item : renderRow(item, truncateJson)),
    ) ?? listing.items;
  const hasWrapper =
    canReadNormalized && pageOptions.offset === 0 && Object.keys(listing.wrapper ?? {}).length > 0;
  const wrapperShare =
    pageOptions.layer === "normalized"
      ? pageOptions.bytes / 2
      : Math.min(WRAPPER_BYTES, pageOptions.bytes / 4);
  const fitsBudget =
    pageOptions.layer === "normalized" && hasWrapper && Buffer.byteLength(content.text) <= pageOptions.bytes;
  const wrapperBytes = fitsBudget ? pageOptions.bytes : wrapperShare;
  const wrapper = hasWrapper ? truncateJson(listing.wrapper ?? {}, wrapperBytes) : undefined;
  const page = paginateItems(items, renderRow, {
    ...pageOptions,
    bytes: pageOptions.bytes - (wrapper ? measureJsonBytes(wrapper) : 0),
  });
  if (!wrapper) return page;
  return { ...page, list: listing.path, wrapper, ...(wrapper !== listing.wrapper && { truncated: true }) };
}

/** Throws unless `role` may read `layer`. Selecting `fields` requires access to the normalized layer. */
export function requireLayer(
  { layer, fields }: Partial<Pick<PageOptions, "fields">> & { layer?: Layer | undefined },
  role: Role,
): void {
  const isAllowed = role.canReadLayer(layer ?? "summary") && (!fields || role.canReadLayer("normalized"));
  role.throwIfDenied(isAllowed ? undefined : `reads at most the ${role.rules.max_layer} layer`);
}
