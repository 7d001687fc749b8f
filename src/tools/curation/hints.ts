/** Hints that accompany a result. They are terse because they cost tokens on every call. */
import { isObject, type Json } from "../../platform/json/index.ts";
import { formatCount } from "../../platform/text/index.ts";
import { buildTemplate } from "../json-summary/index.ts";
import type { FieldPlan } from "./content.ts";
import type { ResultPage } from "./layers.ts";
import { formatSchemaName, type ToolOrigin } from "./schema-names.ts";

const MAX_FIELD_NAMES = 8;
const SAMPLE_SIZE = 10;

export function formatSchemaHint(origin: ToolOrigin, plan: FieldPlan, isBare: boolean): string {
  const name = `tool_name=${JSON.stringify(isBare ? origin.tool : formatSchemaName(origin))}`;
  if (plan.selectedBy === "schema")
    return plan.missing.length > 0
      ? `No item has ${JSON.stringify(plan.missing)}; if that is drift, call harbor_learn_schema again with ${name}.`
      : "";
  const reason = plan.hasDrifted
    ? `Schema drift: no item has ${JSON.stringify(plan.missing)}. Re-learn it:`
    : "No schema yet. To get only the fields you need,";
  const template = JSON.stringify(buildTemplate(plan.fields.slice(0, 3)));
  const suggestion = `, summary_fields=${JSON.stringify(plan.fields)}, summary_template=${template}`;
  return `${reason} call harbor_learn_schema with ${name}${plan.fields.length > 0 ? suggestion : ""}.`;
}

/** Lists the paths in `value` that are not in `shown`. Descends into a field only if it is partly shown. */
function listOmittedPaths(value: Json | undefined, prefix: string, shown: string[]): string[] {
  if (Array.isArray(value))
    return value.slice(0, SAMPLE_SIZE).flatMap((entry) => listOmittedPaths(entry, prefix, shown));
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, child]) => {
    const path = prefix + key;
    if (shown.includes(path)) return [];
    return shown.some((entry) => entry.startsWith(`${path}.`))
      ? listOmittedPaths(child, `${path}.`, shown)
      : path;
  });
}

/** Lists some of the fields omitted from the rows. URLs, foreign ids and nested fields are sorted last. */
function formatOmittedFields({ items }: FieldPlan, { data }: ResultPage): string {
  const shown = [...new Set(data.slice(0, SAMPLE_SIZE).filter(isObject).flatMap(Object.keys))];
  const omittedPaths = [...new Set(listOmittedPaths(items.filter(isObject), "", shown))];
  const getSortRank = (path: string) => 2 * Number(/url|_id$/i.test(path)) + Number(path.includes("."));
  const names = omittedPaths
    .filter(({ length }) => length <= 40)
    .sort((a, b) => getSortRank(a) - getSortRank(b))
    .slice(0, MAX_FIELD_NAMES);
  if (omittedPaths.length === 0) return "";
  return `Left out: ${formatCount(omittedPaths.length, "field")} (${JSON.stringify(names).slice(1, -1)}${omittedPaths.length > names.length ? ",…" : ""}).`;
}

/** Describes what `page` omits and how to retrieve it. */
export function formatContinuationHint(
  id: string,
  page: ResultPage,
  plan: FieldPlan | undefined,
  canReadNormalized: boolean,
): string {
  const unit = plan ? "items" : "characters";
  const omissions = [
    plan && canReadNormalized && formatOmittedFields(plan, page),
    page.truncated && '"…" marks truncated values.',
    page.next_offset !== undefined && `This ends at ${page.next_offset} of ${page.total} ${unit}.`,
  ].filter(Boolean);
  const parameters = [
    page.next_offset !== undefined && `offset=${page.next_offset}`,
    "query",
    ...(canReadNormalized && plan ? ["fields", 'layer="raw"'] : []),
  ].filter(Boolean);
  return `${omissions.join(" ")} For more, harbor_recall id="${id}" with ${parameters.join(" or ")}.`.trim();
}

/** Explains empty rows, which a misspelled name in `fields` would otherwise produce silently. */
export function formatMissingFieldsHint(
  fields: string[] | undefined,
  { data }: Pick<ResultPage, "data">,
): string {
  const isEmpty = data.length > 0 && data.every((row) => isObject(row) && Object.keys(row).length === 0);
  return fields && isEmpty
    ? "These items have none of those fields; the normalized layer shows what they have."
    : "";
}
