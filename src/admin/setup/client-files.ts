/** The files that Harbor owns whole inside a client's directory. A user's file at the same path is never changed. */
import fs from "node:fs";
import path from "node:path";
import { HarborError } from "../../../schemas/envelope.ts";
import { ignoreMissingFile } from "../../platform/filesystem/index.ts";
import type { Client } from "./clients.ts";
import { buildHookCommand } from "./hook-entries.ts";
import { resolvePackagePath } from "./launcher.ts";
import { GEMINI_POLICY, getGeminiPolicyPath } from "./permissions.ts";
import type { HookOptions } from "./server-entry.ts";

interface ClientFile {
  file: string;
  text: string;
  /** The author of the existing file. Undefined if it does not exist. */
  owner: "harbor" | "user" | undefined;
}

/** A sentence of the plugin's header comment. */
const OPENCODE_PLUGIN_MARKER = "`harbor setup` overwrites it.";

export const getOpencodePluginPath = ({ directory }: Client): string =>
  path.join(directory, "plugins", "harbor.ts");

function buildOpencodePlugin(hookOptions: HookOptions): string {
  const source = fs.readFileSync(resolvePackagePath("src", "plugins", "opencode", "harbor.ts"), "utf8");
  const command = JSON.stringify(buildHookCommand("opencode", "start", hookOptions));
  return source.replace(/(?<=^const HOOK_COMMAND: string\[\] = ).*/m, () => `${command};`);
}

function readOwnership(file: string, isHarborText: (text: string) => boolean): ClientFile["owner"] {
  const existingText = ignoreMissingFile(() => fs.readFileSync(file, "utf8"));
  if (existingText === undefined) return undefined;
  return isHarborText(existingText) ? "harbor" : "user";
}

export function listClientFiles(client: Client, hookOptions: HookOptions = {}): ClientFile[] {
  if (client.name === "gemini-cli") {
    const file = getGeminiPolicyPath(client);
    // An edited policy belongs to the user, because overwriting it could discard a deny rule.
    return [{ file, text: GEMINI_POLICY, owner: readOwnership(file, (text) => text === GEMINI_POLICY) }];
  }
  if (client.name === "opencode") {
    const file = getOpencodePluginPath(client);
    const owner = readOwnership(file, (text) => text.includes(OPENCODE_PLUGIN_MARKER));
    return [{ file, text: buildOpencodePlugin(hookOptions), owner }];
  }
  return [];
}

export function assertNoUserFileConflict(client: Client): void {
  const userFile = listClientFiles(client).find(({ owner }) => owner === "user");
  if (userFile)
    throw new HarborError(
      "conflict",
      `${userFile.file} has content that setup did not write`,
      "Rename that file, keeping its extension, and run this again. The file was not modified.",
    );
}
