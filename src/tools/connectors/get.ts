import * as z from "zod";
import { LAYERS } from "../../../schemas/curation.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { defineBudgetField } from "../../../schemas/fields.ts";
import { type Context, defineOperation, type Operation, parseInput } from "../../core/operation/index.ts";
import { parseJson, stringify } from "../../platform/json/index.ts";
import { quoteValue, truncateText } from "../../platform/text/index.ts";
import { fieldList, redactResponseText } from "../curation/index.ts";
import { callResource, getResourceDenialReason, invokeResource, type ResourceRequest } from "./call.ts";
import {
  findInstalledConnector,
  getBuiltInCatalog,
  getResourceName,
  getResourceToolName,
  listInstalledConnectors,
} from "./installed.ts";
import { buildInputSchema, coerceParams } from "./params.ts";
import { DEFAULT_TIMEOUT_S } from "./protocol.ts";

const UNLIMITED_BUDGET = 100_000_000;

const resourceInput = z.strictObject({
  resource: z.string().min(1).max(300).describe("As connector.resource"),
  value: z.string().optional().describe("The value of its only required parameter"),
  params: z.record(z.string(), z.unknown()).optional().describe("A parameter of the resource"),
  timeout: z.int().min(1).max(3600).default(DEFAULT_TIMEOUT_S).describe("Timeout in seconds"),
});

const controlFields = {
  fields: fieldList.max(200).optional().describe("Only these dotted fields"),
  refresh: z.boolean().optional().describe("Bypass the cache"),
};

function buildResourceRequest(
  input: z.output<typeof resourceInput>,
  { log, role }: Context,
): ResourceRequest {
  const [, name = "", resourceName] = /^([^.]*)\.?(.*)$/s.exec(input.resource) ?? [];
  role.throwIfDenied(
    role.listToolPatterns(name)?.length === 0 ? `may not use ${quoteValue(name)}` : undefined,
  );
  const connector = findInstalledConnector(name, log.home);
  if (!connector)
    throw new HarborError(
      "not_found",
      `resource: no connector ${quoteValue(name)} is installed`,
      getBuiltInCatalog().has(name)
        ? `Run "harbor install ${name}".`
        : 'Run "harbor list" to see the installed connectors.',
    );
  const resource = connector.resources.find((entry) => getResourceName(entry) === resourceName);
  if (!resource)
    throw new HarborError(
      "not_found",
      resourceName
        ? `resource: ${name} has no resource ${quoteValue(resourceName)}`
        : `resource: expected ${name}.<resource>`,
      `Available resources: ${connector.resources.map(getResourceName).join(", ")}.`,
    );
  const params = { ...input.params };
  if (input.value !== undefined) {
    const [missingName, ...otherMissingNames] =
      resource.parameters.required?.filter((entry) => !(entry in params)) ?? [];
    if (!missingName || otherMissingNames.length > 0)
      throw new HarborError(
        "invalid_input",
        `value: ${input.resource} ${missingName ? `requires ${[missingName, ...otherMissingNames].join(" and ")}` : "has no unset required parameter"}`,
        "Pass each parameter as --param name=value.",
      );
    params[missingName] = input.value;
  }
  return {
    connector,
    resource,
    params: parseInput(buildInputSchema(resource), coerceParams(resource, params)),
    timeout: input.timeout,
  };
}

export const getResource = defineOperation({
  description: "Call a connector's resource, and curate the response.",
  input: resourceInput.extend({
    ...controlFields,
    layer: z.enum(LAYERS).optional().describe("Level of detail"),
    limit: z.int().min(1).optional().describe("Max items"),
    budget: defineBudgetField().unwrap().optional().describe("Max tokens"),
    full: z.boolean().optional().describe("Every field of every item"),
    expand: z.int().min(0).optional().describe("Every field of the item with this index"),
    no_memory: z.boolean().optional().describe("No cache, no stored result and no context"),
  }),
  // `callResource` checks the role's permission for the resource.
  getDenialReason: () => undefined,
  library: "get",
  cli: {
    path: "get",
    section: "Connectors",
    arguments: "<resource> [value]",
    example: "harbor get coingecko.prices --param ids=bitcoin --param vs_currencies=usd",
    shortFlags: { params: "p" },
    flagNames: { params: "param" },
  },
  run({ full, expand, no_memory, ...input }, context) {
    const expansion = full
      ? { layer: "normalized" as const, budget: input.budget ?? UNLIMITED_BUDGET }
      : expand !== undefined && { layer: "normalized" as const, offset: expand, limit: 1 };
    return callResource(
      buildResourceRequest(input, context),
      { ...input, ...expansion, skipStorage: no_memory },
      context,
    );
  },
});

export const getRawResource = defineOperation({
  description: "Show the upstream response for a resource, without truncating or storing it.",
  input: resourceInput,
  getDenialReason: () => undefined,
  library: "raw",
  cli: {
    path: "raw",
    section: "Connectors",
    arguments: "<resource> [value]",
    example: "harbor raw coingecko.coin bitcoin",
    shortFlags: { params: "p" },
    flagNames: { params: "param" },
  },
  async run(input, context) {
    const request = buildResourceRequest(input, context);
    const role = context.role.withFieldLabels(request.resource.field_visibility);
    role.throwIfDenied(getResourceDenialReason(request.connector.name, request.resource, role));
    role.throwIfDenied(
      role.hasFieldRules || !role.canReadLayer("raw")
        ? "has rules that cannot be applied to a raw response"
        : undefined,
    );
    const response = await invokeResource(request, true, context);
    const data =
      response.errors.length > 0 && !response.raw
        ? []
        : parseJson(redactResponseText(stringify([response.raw ?? response.data])));
    return { data: Array.isArray(data) ? data : [], errors: response.errors };
  },
});

/** Returns a tool for each installed resource. A resource's parameter overrides a control of the same name. */
export function createConnectorTools(home: string): (Operation & { connector: string })[] {
  return listInstalledConnectors(home).flatMap((connector) =>
    connector.resources.map((resource) => {
      const paramsSchema = buildInputSchema(resource);
      const addedControls = Object.entries(controlFields).filter(([name]) => !(name in paramsSchema.shape));
      const isControl = ([name]: [string, unknown]) => addedControls.some(([other]) => other === name);
      const tool = defineOperation({
        description: truncateText(resource.description, 1000),
        input: paramsSchema.extend(Object.fromEntries(addedControls)),
        mcp: {
          group: "connectors",
          name: getResourceToolName(connector.name, resource),
          effect: resource.writes ? "varies" : "reads",
        },
        getDenialReason: (role) => getResourceDenialReason(connector.name, resource, role),
        run(input, context) {
          const pairs = Object.entries(input).filter(([, value]) => value !== undefined);
          const params = Object.fromEntries(pairs.filter((pair) => !isControl(pair)));
          return callResource(
            { connector, resource, params },
            Object.fromEntries(pairs.filter(isControl)),
            context,
          );
        },
      });
      return { ...tool, connector: connector.name };
    }),
  );
}
