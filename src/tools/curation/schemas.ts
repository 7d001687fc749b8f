import * as z from "zod";
import { learnedView, type Schema } from "../../../projections/learned.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { asOf, definePagingFields, name } from "../../../schemas/fields.ts";
import {
  type Context,
  createEventDraft,
  defineOperation,
  paginateRows,
  RECALL_PERMISSION,
} from "../../core/operation/index.ts";
import { normalizeFieldPath } from "../../core/policy/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";
import { formatIsoTime, quoteValue } from "../../platform/text/index.ts";
import type { StoredResult } from "../../storage/results/index.ts";
import { filterContent, planFields } from "./content.ts";
import { getUrlRoute } from "./route.ts";
import { formatSchemaName, matchesSchemaName } from "./schema-names.ts";
import { iterateVisibleResults, readResult } from "./stored.ts";

export const LEARN_TOOL = { name: "harbor_learn_schema", effect: "adds" } as const;
const PREVIEW = { offset: 0, limit: 3, budget: 600 };

export const fieldList = z
  .array(
    z
      .string()
      .trim()
      .min(1)
      .max(256)
      .overwrite((field) => normalizeFieldPath(field.replace(/\[(\d+)\]/g, ".$1"))),
  )
  .min(1)
  .meta({ parted: "commas" });

const schemaNameInput = z.strictObject({
  tool_name: z.string().trim().min(1).max(2000).describe("As in the hint; * matches a segment"),
  source: name.optional().describe("Its server or host"),
});

type SchemaNameInput = z.output<typeof schemaNameInput>;

const toRow = ({ name, version, fields, template, restores, author, learned_at }: Schema) => ({
  tool_name: name,
  version,
  summary_fields: fields,
  summary_template: template,
  ...(restores && { restores }),
  author,
  learned_at: formatIsoTime(learned_at),
});

function requireUniqueName(names: string[], tool: string): string | undefined {
  const distinct = [...new Set(names)];
  if (distinct.length < 2) return distinct[0];
  throw new HarborError(
    "conflict",
    `tool_name: several sources have a tool ${quoteValue(tool)}`,
    `Specify one of ${distinct.slice(0, 5).join(", ")}.`,
  );
}

/** Converts a URL to its route name. Without a scheme, a query or a numeric segment identifies a URL. */
function toRouteName(toolName: string): string {
  const url = /^https?:\/\//.test(toolName)
    ? toolName
    : /^[^/*].*(\?|\/\d+(\/|$))/.test(toolName) && `http://${toolName}`;
  const parsedUrl = url && URL.parse(url);
  if (!parsedUrl) return toolName;
  return formatSchemaName({ source: parsedUrl.host, tool: getUrlRoute(parsedUrl) });
}

/** Qualifies a bare tool name with the proxied server, else with the only source known to have that tool. */
function resolveSchemaName(
  { tool_name, source }: SchemaNameInput,
  listCandidateNames: () => string[],
  context: Context,
): string {
  const tool = toRouteName(redactCredentials(tool_name).text.replace(/\{\w*\}|(?<=\/):\w+/g, "*"));
  const proxiedSource = context.caller.connection?.source;
  if (source) return tool.startsWith(`${source}/`) ? tool : formatSchemaName({ source, tool });
  if (tool.includes("/")) return tool;
  return (
    requireUniqueName(
      proxiedSource ? [formatSchemaName({ source: proxiedSource, tool })] : listCandidateNames(),
      tool,
    ) ?? `*/${tool}`
  );
}

/** A source name may itself contain slashes, so every slash is tried as the separator. */
function isSchemaAllowed(schema: string, { role }: Context): boolean {
  return [...schema.matchAll(/\//g)].some(({ index }) =>
    [index, index + 1].some(
      (start) => !role.getCallDenialReason(schema.slice(0, index), schema.slice(start)),
    ),
  );
}

async function listSchemaVersions(
  input: SchemaNameInput & { as_of?: string | undefined },
  context: Context,
): Promise<Schema[]> {
  const schemas = await context.read(learnedView, input.as_of);
  const allowedNames = [...schemas.getCurrentVersions().keys()].filter((entry) =>
    isSchemaAllowed(entry, context),
  );
  const schemaName = resolveSchemaName(
    input,
    () => allowedNames.filter((entry) => entry.endsWith(`/${input.tool_name}`)),
    context,
  );
  if (allowedNames.includes(schemaName)) return schemas.listVersions(schemaName);
  throw new HarborError(
    "not_found",
    `tool_name: no schema is learned for ${quoteValue(input.tool_name)}`,
    'Run "harbor schema list" to see the learned schemas.',
  );
}

/** Commits a new schema version, unless `requested` equals the current one. */
async function commitSchema(
  requested: Pick<Schema, "name" | "fields" | "template" | "restores">,
  context: Context,
): Promise<Schema> {
  const { name: schemaName, fields, template, restores } = requested;
  const readCurrentSchema = async () =>
    (await context.read(learnedView)).getCurrentVersions().get(schemaName);
  const before = await readCurrentSchema();
  if (before?.template === template && before.fields.join("\n") === fields.join("\n")) return before;
  const data = { name: schemaName, fields, template: template ?? undefined, restores: restores ?? undefined };
  await context.commit([createEventDraft("schema.learned", data, { after: before?.stamp })]);
  const after = await context.runAfterEffect(readCurrentSchema);
  if (!after) throw new Error(`The schema ${schemaName} is missing from its view`);
  return after;
}

function findNewestResult(
  predicate: (stored: StoredResult) => boolean,
  context: Context,
): StoredResult | undefined {
  for (const stored of iterateVisibleResults(context)) if (predicate(stored)) return stored;
  return undefined;
}

export const learnSchema = defineOperation({
  description: "Choose the fields of a tool's results that every agent gets.",
  input: schemaNameInput.extend({
    summary_fields: fieldList.max(32).describe("3-6 dotted fields of an item"),
    summary_template: z.string().max(1000).optional().describe("A line with {field} placeholders"),
  }),
  mcp: { ...LEARN_TOOL, group: "curate", position: 1 },
  library: "schemaLearn",
  cli: {
    path: "schema learn",
    section: "Tools",
    arguments: "<tool_name>",
    example:
      'harbor schema learn "api.github.com/repos/*/*/issues" --fields number,title,user.login --template "#{number} {title}"',
  },
  async run(input, context) {
    const listCandidateNames = () =>
      [...iterateVisibleResults(context)]
        .filter(({ tool }) => tool === input.tool_name)
        .map(formatSchemaName);
    const schemaName = resolveSchemaName(input, listCandidateNames, context);
    context.role.throwIfDenied(
      isSchemaAllowed(schemaName, context) ? undefined : `may not call ${quoteValue(schemaName)}`,
    );
    if (schemaName.startsWith("*/"))
      context.warnings.add("No source was specified, so the schema applies to this tool from every source.");
    const redactor = await createRedactor(context, input);
    const fields = [...new Set(input.summary_fields)].map((field) => redactor.redactText(field));
    const template = input.summary_template ? redactor.redactText(input.summary_template) : null;
    const schema = await commitSchema({ name: schemaName, fields, template, restores: null }, context);
    const stored = findNewestResult((entry) => matchesSchemaName(schemaName, entry), context);
    const role = context.role.withFieldLabels(stored?.declared?.visibility);
    const content = stored && filterContent(stored.text, role);
    if (!stored || content?.kind !== "json") return { data: [toRow(schema)] };
    const { missing } = planFields(content.value, schema, role);
    if (missing.length > 0) context.warnings.add(`No item of the last result has ${missing.join(", ")}.`);
    const { data: preview, meta } = await readResult(stored.id, PREVIEW, context);
    return { data: [toRow(schema)], meta: { id: stored.id, total: meta?.total, preview } };
  },
});

export const listSchemas = defineOperation({
  description: "List the current learned schemas.",
  input: z.strictObject({ ...definePagingFields(100), ...asOf }),
  permission: RECALL_PERMISSION,
  library: "schemaList",
  web: "schemas",
  cli: {
    path: "schema list",
    section: "Tools",
    verbDescription: "Learn, list and roll back the fields that tools' results are cut to.",
    example: "harbor schema list",
  },
  async run(input, context) {
    const current = [...(await context.read(learnedView, input.as_of)).getCurrentVersions().values()];
    const rows = current.filter((schema) => isSchemaAllowed(schema.name, context)).map(toRow);
    return paginateRows(rows.slice(input.offset), input);
  },
});

export const showSchema = defineOperation({
  description: "Show a tool's current schema.",
  input: schemaNameInput.extend(asOf),
  permission: RECALL_PERMISSION,
  library: "schemaShow",
  cli: {
    path: "schema show",
    section: "Tools",
    arguments: "<tool_name>",
    example: "harbor schema show github/list_issues",
  },
  run: async (input, context) => ({ data: (await listSchemaVersions(input, context)).slice(-1).map(toRow) }),
});

export const getSchemaHistory = defineOperation({
  description: "Show every version of a tool's schema, oldest first.",
  input: schemaNameInput.extend({ ...definePagingFields(100), ...asOf }),
  permission: RECALL_PERMISSION,
  library: "schemaHistory",
  web: "schemaHistory",
  cli: {
    path: "schema history",
    section: "Tools",
    arguments: "<tool_name>",
    example: "harbor schema history github/list_issues",
  },
  run: async (input, context) =>
    paginateRows((await listSchemaVersions(input, context)).slice(input.offset).map(toRow), input),
});

export const rollBackSchema = defineOperation({
  description: "Restore an earlier version of a schema as a new version.",
  input: schemaNameInput.extend({
    to: z.int().min(1).optional().describe("The version; by default the previous one"),
  }),
  permission: LEARN_TOOL,
  library: "schemaRollback",
  cli: {
    path: "schema rollback",
    section: "Tools",
    arguments: "<tool_name>",
    example: "harbor schema rollback github/list_issues --to 1",
  },
  async run(input, context) {
    const versions = await listSchemaVersions(input, context);
    const target = versions[(input.to ?? versions.length - 1) - 1];
    if (!target)
      throw new HarborError(
        "not_found",
        `to: the schema has no ${input.to ? `version ${input.to}` : "earlier version"}; the latest is ${versions.length}`,
      );
    return { data: [toRow(await commitSchema({ ...target, restores: target.version }, context))] };
  },
});
