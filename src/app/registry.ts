/** Every operation. The CLI, MCP, the gateway, the library and the web app each expose a filter of these. */
import { createRequire } from "node:module";
import { HarborError } from "../../schemas/envelope.ts";
import { isOperation, type Operation, TOOL_GROUPS } from "../core/operation/index.ts";
import { quoteValue } from "../platform/text/index.ts";

/** One line for each feature. Every operation that a listed module exports is registered. */
const FEATURES = {
  agentBootstrap: () => import("../admin/agent-bootstrap.ts"),
  apiKeys: () => import("../admin/api-keys.ts"),
  cloud: () => import("../admin/cloud/operations.ts"),
  health: () => import("../admin/health/operations.ts"),
  roles: () => import("../admin/roles/operations.ts"),
  setup: () => import("../admin/setup/operations.ts"),
  shares: () => import("../admin/shares/operations.ts"),
  mcp: () => import("./mcp/operations.ts"),
  brief: () => import("../memory/brief/operations.ts"),
  graph: () => import("../memory/graph/operations.ts"),
  history: () => import("../memory/history/operations.ts"),
  importExport: () => import("../memory/import-export/operations.ts"),
  notes: () => import("../memory/notes/operations.ts"),
  skills: () => import("../memory/skills/operations.ts"),
  sql: () => import("../memory/sql/operations.ts"),
  turns: () => import("../memory/turns/operations.ts"),
  sync: () => import("../sync/engine/operations.ts"),
  connectors: () => import("../tools/connectors/operations.ts"),
  curation: () => import("../tools/curation/operations.ts"),
  fetch: () => import("../tools/fetch/operations.ts"),
  vault: () => import("../tools/vault/operations.ts"),
  evals: () => import("../workflows/evals/operations.ts"),
  farm: () => import("../workflows/farm/operations.ts"),
  runs: () => import("../workflows/runs/operations.ts"),
  worklog: () => import("../workflows/worklog/operations.ts"),
  recall: () => import("./recall.ts"),
};

export type Feature = keyof typeof FEATURES;

export const FEATURE_NAMES = Object.keys(FEATURES) as Feature[];

type ValuesOf<Module> = Module extends unknown ? Module[keyof Module] : never;
type FeatureExport = ValuesOf<Awaited<ReturnType<(typeof FEATURES)[Feature]>>>;
type RegisteredOperation = Extract<FeatureExport, { description: string; input: unknown; run: unknown }>;

/** The operations that declare a name for `Adapter`, by that name. */
export type OperationsByName<Adapter extends "library" | "web"> = {
  [Declared in RegisteredOperation as Extract<Declared[Adapter], string>]: Declared;
};

/** Which modules each verb and tool group needs. The build derives it from the declarations. */
export interface Manifest {
  verbs: Record<string, { features: Feature[]; presenters: string[]; isBulk: boolean }>;
  toolGroups: Record<string, Feature[]>;
}

export const readManifest = (): Manifest => createRequire(import.meta.url)("#manifest");

export async function loadOperations(features: Feature[] = FEATURE_NAMES): Promise<Operation[]> {
  const modules = await Promise.all(
    [...new Set(features)].map((feature): Promise<object> => FEATURES[feature]()),
  );
  return modules.flatMap((module) => Object.values(module).filter(isOperation));
}

/** Loads the operations that declare a name for `adapter`, by that name. */
export async function loadNamedOperations(adapter: "library" | "web"): Promise<Map<string, Operation>> {
  const operations = new Map<string, Operation>();
  for (const operation of await loadOperations()) {
    const name = operation[adapter];
    if (name !== undefined) operations.set(name, operation);
  }
  return operations;
}

function requireToolGroup(name: string): void {
  if (TOOL_GROUPS.some((group) => group === name)) return;
  throw new HarborError(
    "invalid_input",
    `tools: unknown group ${quoteValue(name)}`,
    `The groups are ${TOOL_GROUPS.join(", ")}.`,
  );
}

const getPosition = ({ mcp }: Operation): number => mcp?.position ?? Number.MAX_SAFE_INTEGER;

/** Loads the built-in tools of `groups` in listing order, and no feature that has none of them. */
export async function loadTools(groups: readonly string[]): Promise<Operation[]> {
  groups.forEach(requireToolGroup);
  const { toolGroups } = readManifest();
  const operations = await loadOperations(groups.flatMap((group) => toolGroups[group] ?? []));
  return [...new Set(groups)].flatMap((group) =>
    operations.filter(({ mcp }) => mcp?.group === group).sort((a, b) => getPosition(a) - getPosition(b)),
  );
}
