import fs from "node:fs";
import * as z from "zod";
import { HarborError, type Problem } from "../../../schemas/envelope.ts";
import { defineOperation, type Reply, toProblem } from "../../core/operation/index.ts";
import { PRIVATE_FILE_MODE } from "../../platform/filesystem/index.ts";
import { assertNoUserFileConflict, listClientFiles } from "./client-files.ts";
import { CLIENT_NAMES, type Client, type ClientName, isInstalled, listSupportedClients } from "./clients.ts";
import { addStartupGrace, removeStartupGrace } from "./codex-startup.ts";
import { addHooks, removeHooks } from "./hook-entries.ts";
import { JSONC } from "./json-format.ts";
import {
  findUnusedManagedFiles,
  planManagedFile,
  planManagedFiles,
  removeManagedFiles,
} from "./managed-files.ts";
import { addPlugin, removePlugin } from "./openclaw-entry.ts";
import { addClaudePermissions, removeClaudePermissions } from "./permissions.ts";
import { clearCreatedPaths, pruneCreatedPaths, recordCreatedPaths } from "./receipt.ts";
import { addServer, type HookOptions, removeServer } from "./server-entry.ts";
import { SettingsFile } from "./settings-file.ts";

export interface SetupRow {
  /** Null for a Harbor-managed file. */
  client: ClientName | null;
  file: string;
  outcome: SettingsFile["outcome"];
  changes?: string[];
}

export interface SetupMeta {
  dry_run?: true;
  /** What the user must do before the changes take effect. */
  next?: string[];
}

/** Opens the client's server settings and hook settings, which may be the same instance. */
export function openSettingsFiles({ file, format, hooks }: Client): [SettingsFile, SettingsFile] {
  const main = new SettingsFile(file, format);
  return [main, hooks && hooks.file !== file ? new SettingsFile(hooks.file, JSONC) : main];
}

function removeEntries(client: Client, main: SettingsFile, hooks: SettingsFile): void {
  removeServer(main, client);
  if (client.hooks) removeHooks(hooks);
  if (client.name === "claude-code") removeClaudePermissions(hooks);
  if (client.name === "codex") removeStartupGrace(main);
  if (client.name === "openclaw") removePlugin(main);
  for (const file of new Set([main, hooks])) if (file.changes.length > 0) pruneCreatedPaths(file);
}

function addEntries(client: Client, main: SettingsFile, hooks: SettingsFile, home: string): HookOptions {
  if (client.name === "codex") addStartupGrace(main);
  const hookOptions = addServer(main, client, home);
  if (client.hooks) addHooks(hooks, client.hooks.client, hookOptions);
  if (client.name === "claude-code") addClaudePermissions(hooks);
  if (client.name === "openclaw") addPlugin(main, hookOptions);
  return hookOptions;
}

function* removeClientFiles(client: Client, isDryRun: boolean): Generator<SetupRow> {
  for (const { file, owner } of listClientFiles(client)) {
    if (!owner) continue;
    if (owner === "harbor" && !isDryRun) fs.rmSync(file);
    yield { client: client.name, file, outcome: owner === "harbor" ? "removed" : "unchanged" };
  }
}

function* writeManagedFiles(
  client: Client,
  home: string,
  hookOptions: HookOptions,
  isDryRun: boolean,
): Generator<SetupRow> {
  for (const { save, file, outcome } of planManagedFiles(client, home)) {
    if (!isDryRun) save();
    yield { client: null, file, outcome };
  }
  for (const { file, text } of listClientFiles(client, hookOptions)) {
    const { save, outcome } = planManagedFile(file, text, PRIVATE_FILE_MODE);
    if (!isDryRun) save();
    yield { client: client.name, file, outcome };
  }
}

function selectClients(names: ClientName[], undo: boolean): Client[] {
  const clients = listSupportedClients().filter((client) =>
    names.length > 0 ? names.includes(client.name) : isInstalled(client),
  );
  if (clients.length > 0 || undo) return clients;
  throw new HarborError(
    "not_found",
    "No client's settings were found",
    `Specify the clients to set up: ${CLIENT_NAMES.join(", ")}.`,
  );
}

/** Installs or, if `undo` is true, removes a client's entries. Yields a row after saving each file. */
function* configureClient(
  client: Client,
  home: string,
  { undo, isDryRun }: { undo: boolean; isDryRun: boolean },
): Generator<SetupRow> {
  // All files are edited in memory before any is saved, so that an error in one modifies none.
  const [main, hooks] = openSettingsFiles(client);
  const files = new Set([main, hooks]);
  if (undo) removeEntries(client, main, hooks);
  else assertNoUserFileConflict(client);
  const hookOptions = undo ? {} : addEntries(client, main, hooks, home);
  for (const file of files) file.assertWritable();
  // Written before the settings, so that no setting references a missing file.
  yield* undo ? removeClientFiles(client, isDryRun) : writeManagedFiles(client, home, hookOptions, isDryRun);
  for (const settings of files) {
    const { file, outcome, changes } = settings;
    if (!isDryRun) {
      settings.save();
      if (undo) clearCreatedPaths(settings);
      else recordCreatedPaths(settings);
    }
    yield { client: client.name, file, outcome, changes };
  }
}

export const setUpClients = defineOperation({
  description: "Register the server and the hooks with the agents that are installed here.",
  input: z.strictObject({
    clients: z
      .array(z.enum(CLIENT_NAMES))
      .meta({ parted: "words" })
      .optional()
      .describe("The clients to set up (default: all installed)"),
    dry_run: z.boolean().optional().describe("Show what would change, and write nothing"),
    undo: z.boolean().optional().describe("Remove Harbor's entries, and nothing else"),
  }),
  library: "setup",
  cli: {
    path: "setup",
    section: "Agents",
    arguments: "[clients...]",
    example: "harbor setup claude-code codex --dry-run",
  },
  async run({ clients = [], dry_run, undo = false }, { log: { home } }): Promise<Reply<SetupRow, SetupMeta>> {
    const rows = new Map<string, SetupRow>();
    const errors: Problem[] = [];
    const next: string[] = [];
    for (const client of selectClients(clients, undo)) {
      try {
        let hasChanges = false;
        for (const row of configureClient(client, home, { undo, isDryRun: Boolean(dry_run) })) {
          // Clients share the managed files, whose first outcome is the one to report.
          if (row.client || !rows.has(row.file)) rows.set(row.file, row);
          hasChanges ||= row.client !== null && row.outcome !== "unchanged";
        }
        if (hasChanges && !undo && !dry_run)
          next.push([client.disclosure, client.activationStep].filter(Boolean).join(" "));
      } catch (error) {
        const problem = toProblem(error, home);
        errors.push({ ...problem, message: `${client.name}: ${problem.message}` });
      }
    }
    const unused = undo ? findUnusedManagedFiles([...rows.keys()]) : [];
    if (undo && !dry_run) removeManagedFiles(unused);
    return {
      data: [
        ...rows.values(),
        ...unused.map((file): SetupRow => ({ client: null, file, outcome: "removed" })),
      ],
      meta: { ...(dry_run && { dry_run }), ...(next.length > 0 && { next }) },
      errors,
    };
  },
});
