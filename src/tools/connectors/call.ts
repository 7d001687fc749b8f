/** Calls a connector's resource through the cache and the curation pipeline. */
import { type Resource, warnings } from "../../../schemas/connector.ts";
import { HarborError, type Problem } from "../../../schemas/envelope.ts";
import type { Context, Reply } from "../../core/operation/index.ts";
import { type Role, WITHHELD } from "../../core/policy/index.ts";
import { type Json, stringify } from "../../platform/json/index.ts";
import { ResultStore } from "../../storage/results/index.ts";
import { type CuratedMeta, type CurationOptions, curateResponse, requireLayer } from "../curation/index.ts";
import { truncateJson } from "../json-summary/index.ts";
import { getResourceName, type InstalledConnector, resolveConnectorCommand } from "./installed.ts";
import {
  type ConnectorResponse,
  DEFAULT_TIMEOUT_S,
  findConnectorCredential,
  getInheritedEnvironment,
  invokeConnector,
  resolveLaunchSettings,
} from "./protocol.ts";

export interface ResourceRequest {
  connector: InstalledConnector;
  resource: Resource;
  params: Record<string, unknown>;
  timeout?: number | undefined;
}

export interface ConnectorMeta extends Partial<CuratedMeta> {
  pagination?: Json;
}

/** Cache lifetimes in minutes, for resources that declare no `freshness_seconds`. */
const CACHE_MINUTES_BY_RESOURCE = new Map(
  Object.entries({ prices: 5, quote: 5, trending: 15, coin: 30, summary: 30, search: 30 }),
);

const getCacheTtlSeconds = (resource: Resource) =>
  resource.writes
    ? 0
    : (resource.freshness_seconds ?? 60 * (CACHE_MINUTES_BY_RESOURCE.get(getResourceName(resource)) ?? 10));

export function getResourceDenialReason(
  connector: string,
  resource: Resource,
  role: Role,
): string | undefined {
  if (resource.free_form && role.hasFieldRules)
    return "has field rules, which a free-form query could bypass";
  return role.getCallDenialReason(connector, getResourceName(resource), resource.writes);
}

/** Withholds error messages from a restricted role, because they can quote data and cannot be filtered. */
export async function invokeResource(
  { connector, resource, params, timeout = DEFAULT_TIMEOUT_S }: ResourceRequest,
  includeRaw: boolean,
  context: Context,
): Promise<ConnectorResponse> {
  const { log } = context;
  const { name, base_url } = connector;
  const isRestricted = context.role.withFieldLabels(resource.field_visibility).hasPartialAccess;
  const launch = {
    name,
    command: resolveConnectorCommand(connector, log.home),
    timeoutMs: timeout * 1000,
    ...(await resolveLaunchSettings(name, base_url, log)),
  };
  const response = await invokeConnector(launch, getResourceName(resource), params, includeRaw).catch(
    (error) => {
      throw isRestricted && error instanceof HarborError && error.code === "upstream_error"
        ? new HarborError(error.code, `${name} failed. ${WITHHELD}`)
        : error;
    },
  );
  if (!isRestricted) return response;
  const errors = response.errors.map(
    (problem): Problem => ({ ...problem, message: `${name} failed. ${WITHHELD}` }),
  );
  return { ...response, errors };
}

export async function callResource(
  request: ResourceRequest,
  options: CurationOptions & { refresh?: boolean | undefined },
  context: Context,
): Promise<Reply<Json, ConnectorMeta>> {
  const { connector, resource, params } = request;
  const [source, tool] = [connector.name, getResourceName(resource)];
  context.role.throwIfDenied(getResourceDenialReason(source, resource, context.role));
  requireLayer(options, context.role);
  const store = context.getService(ResultStore);
  const ttlMs = getCacheTtlSeconds(resource) * 1000;
  const serializedParams = stringify(
    Object.fromEntries(Object.entries(params).sort(([a], [b]) => (a < b ? -1 : 1))),
  );
  const settings = Object.entries(getInheritedEnvironment())
    .filter(([name]) => name.startsWith("HARBOR_") && name !== "HARBOR_ROLE")
    .sort();
  const key = JSON.stringify([
    tool,
    serializedParams,
    connector.program?.sha256,
    connector.base_url,
    settings,
    (await findConnectorCredential(source, context.log))?.id,
  ]);
  const cached =
    ttlMs > 0 && !options.refresh && !options.skipStorage ? store.getCachedResult(source, key) : undefined;
  const response = cached
    ? undefined
    : await invokeResource(request, false, context).finally(() => {
        if (resource.writes || options.refresh)
          store.invalidateCache(source, resource.writes ? undefined : key);
      });
  const errors = response?.errors ?? [];
  const text = cached?.result.text ?? stringify(response?.data);
  if (errors.length > 0 && text === "[]") return { data: [], meta: { source }, errors };

  const extra = cached?.extra ?? { pagination: response?.pagination, warnings: response?.warnings };
  const { pagination } = extra;
  const declared = {
    fields: resource.summary_fields,
    template: resource.summary_template,
    visibility: resource.field_visibility,
  };
  const cache = ttlMs > 0 && errors.length === 0 ? { key, ttlMs, extra } : undefined;
  const { data, meta } = await context.runAfterEffect(() =>
    curateResponse(
      { source, tool, request: serializedParams, text, declared, cache, cached },
      options,
      context,
    ),
  );
  // A cursor or a warning can quote an item.
  const role = context.role.withFieldLabels(declared.visibility);
  for (const warning of warnings.parse(extra.warnings))
    context.warnings.add(role.hasPartialAccess ? `${source} returned a warning. ${WITHHELD}` : warning);
  const isShown = pagination && !role.hasFieldRules;
  return {
    data,
    meta: { ...meta, ...(isShown ? { pagination: truncateJson(pagination as Json, 1000) } : {}) },
    errors,
  };
}
