/** Edits Harbor's entry in a client's MCP servers. */
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import type { Client } from "./clients.ts";
import { extractHarborArguments, getHarborCommand, isDefaultHome } from "./launcher.ts";
import type { SettingsFile } from "./settings-file.ts";

const entrySchema = z.object({
  command: z.string(),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.coerce.string()).default({}),
});

const commandArraySchema = z
  .object({ command: z.tuple([z.string()], z.string()), environment: entrySchema.shape.env })
  .transform(({ command: [command, ...args], environment }) => ({ command, args, env: environment }));

export interface ServerEntry extends z.output<typeof entrySchema> {
  /** The subset of `args` that is passed to Harbor. */
  harborArgs: string[];
}

/** The options that hooks need in order to use the same role and home as the server. */
export type HookOptions = Partial<Record<"role" | "home", string>>;

/** Returns undefined if the entry is missing or runs another program. */
export function readServerEntry(
  settings: SettingsFile,
  { serverPath, hasCommandArray }: Client,
): ServerEntry | undefined {
  const entry = (hasCommandArray ? commandArraySchema : entrySchema).safeParse(settings.get(serverPath)).data;
  const harborArgs = entry && extractHarborArguments([entry.command, ...entry.args]);
  return entry && harborArgs?.includes("mcp") ? { ...entry, harborArgs } : undefined;
}

function getHookOptions({ harborArgs, env }: Pick<ServerEntry, "harborArgs" | "env">): HookOptions {
  const words = harborArgs.flatMap((word) => /^(--role)=(.*)/.exec(word)?.slice(1) ?? word);
  const role = words.findLast((_, index) => words[index - 1] === "--role") ?? env.HARBOR_ROLE;
  return { ...(role && { role }), ...(env.HARBOR_HOME && { home: env.HARBOR_HOME }) };
}

function buildCommandFields({ hasCommandArray }: Client, harborArgs: string[]): object {
  const words = [...getHarborCommand(), ...harborArgs];
  return hasCommandArray ? { command: words } : { command: words[0], args: words.slice(1) };
}

/** If the entry exists, changes only the executable and preserves Harbor's arguments. */
export function addServer(settings: SettingsFile, client: Client, home: string): HookOptions {
  const { serverPath } = client;
  const existingEntry = readServerEntry(settings, client);
  if (existingEntry) {
    for (const [key, value] of Object.entries(buildCommandFields(client, existingEntry.harborArgs)))
      settings.set([...serverPath, key], value);
    return getHookOptions(existingEntry);
  }
  if (settings.get(serverPath) != null)
    throw new HarborError(
      "conflict",
      `${settings.file} has a server named harbor that is another program`,
      "Rename that entry and run this again. The file was not modified.",
    );
  // The launcher sets HARBOR_HOME, so the entry needs it only if there is no launcher.
  const env = getHarborCommand().length > 1 && !isDefaultHome(home) ? { HARBOR_HOME: home } : undefined;
  const envField = env && { [client.hasCommandArray ? "environment" : "env"]: env };
  settings.set(serverPath, { ...client.entry, ...buildCommandFields(client, ["mcp"]), ...envField });
  return getHookOptions({ harborArgs: [], env: env ?? {} });
}

export function removeServer(settings: SettingsFile, client: Client): void {
  if (readServerEntry(settings, client)) settings.remove(client.serverPath);
}
