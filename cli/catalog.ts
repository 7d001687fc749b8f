/** Joins the registry's CLI declarations with their optional presenters. */
import { loadOperations, readManifest } from "../src/app/registry.ts";
import type { CliExposure, Operation } from "../src/core/operation/index.ts";
import { type Command, createCommand } from "./command.ts";
import { formatTable } from "./table.ts";

export type DeclaredCommand = Command & Pick<CliExposure, "path" | "section">;

interface PresenterModule {
  /** The help section of the module's CLI-only commands, which have no declaration in the registry. */
  section: string;
  load(): Promise<{ commands: Record<string, Command> }>;
}

/** Custom prompts and text output by command path, in the order of the help. */
export const PRESENTERS: Record<string, PresenterModule> = {
  memory: { section: "Memory", load: () => import("./commands/memory.ts") },
  edit: { section: "Memory", load: () => import("./commands/edit.ts") },
  brief: { section: "Agents", load: () => import("./commands/brief.ts") },
  skills: { section: "Agents", load: () => import("./commands/skills.ts") },
  turns: { section: "Agents", load: () => import("./commands/turns.ts") },
  mcp: { section: "Agents", load: () => import("./commands/mcp.ts") },
  setup: { section: "Agents", load: () => import("./commands/setup.ts") },
  hook: { section: "Agents", load: () => import("./commands/hook.ts") },
  proxy: { section: "Tools", load: () => import("./commands/proxy.ts") },
  fetch: { section: "Tools", load: () => import("./commands/fetch.ts") },
  schema: { section: "Tools", load: () => import("./commands/schema.ts") },
  connectors: { section: "Connectors", load: () => import("./commands/connectors.ts") },
  gateway: { section: "Connectors", load: () => import("./commands/gateway.ts") },
  govern: { section: "Tools", load: () => import("./commands/govern.ts") },
  feature: { section: "Worklog", load: () => import("./commands/feature.ts") },
  worklog: { section: "Worklog", load: () => import("./commands/worklog.ts") },
  run: { section: "Worklog", load: () => import("./commands/run.ts") },
  evals: { section: "Worklog", load: () => import("./commands/evals.ts") },
  graph: { section: "Graph", load: () => import("./commands/graph.ts") },
  history: { section: "History", load: () => import("./commands/history.ts") },
  query: { section: "History", load: () => import("./commands/query.ts") },
  cloud: { section: "Sync", load: () => import("./commands/cloud.ts") },
  sync: { section: "Sync", load: () => import("./commands/sync.ts") },
  relay: { section: "Sync", load: () => import("./commands/relay.ts") },
  farm: { section: "Home", load: () => import("./commands/farm.ts") },
  transfer: { section: "Home", load: () => import("./commands/transfer.ts") },
  health: { section: "Home", load: () => import("./commands/health.ts") },
  completion: { section: "Home", load: () => import("./commands/completion.ts") },
};

export const listCliExposures = ({ cli = [] }: Operation): CliExposure[] => [cli].flat();

/** Loads the commands of `verb`, or all commands if there is no such verb. A command without a presenter prints a table. */
export async function loadCommands(verb?: string): Promise<DeclaredCommand[]> {
  const { verbs } = readManifest();
  const entry = verb !== undefined && Object.hasOwn(verbs, verb) ? verbs[verb] : undefined;
  const commands = new Map<string, DeclaredCommand>();
  for (const [name, { section, load }] of Object.entries(PRESENTERS)) {
    if (entry && !entry.presenters.includes(name)) continue;
    for (const [path, presenter] of Object.entries((await load()).commands))
      commands.set(path, { path, section, ...presenter });
  }
  for (const operation of await loadOperations(entry?.features)) {
    for (const exposure of listCliExposures(operation)) {
      const presenter =
        commands.get(exposure.path) ??
        createCommand(operation, { text: ({ data }) => formatTable(data.map(Object)) });
      commands.set(exposure.path, { ...presenter, ...exposure });
    }
  }
  return [...commands.values()].filter(({ path }) => !entry || path.split(" ")[0] === verb);
}
