/**
 * Reads the settings that determine where Codex sends prompts and analytics, and how it signs in. Harbor passes these
 * as overrides and ignores the rest of `config.toml`, whose servers, plugins and writable roots would widen a role's access.
 */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import * as z from "zod";
import { ignoreMissingFile } from "../../platform/filesystem/index.ts";
import { isSecretName } from "../../platform/redaction/index.ts";
import { formatTomlPairs, parseToml } from "../../platform/toml.ts";
import type { UserSettings } from "./contract.ts";

const stringTable = z.record(z.string(), z.string());

const providerSchema = z.looseObject({
  env_key: z.string().optional(),
  experimental_bearer_token: z.string().optional(),
  http_headers: stringTable.default({}),
  env_http_headers: stringTable.default({}),
  query_params: stringTable.optional(),
});

const configSchema = z.object({
  analytics: z.looseObject({}).optional(),
  model: z.string().optional(),
  model_context_window: z.number().optional(),
  model_provider: z.string().optional(),
  model_providers: z.record(z.string(), providerSchema).default({}),
  openai_base_url: z.string().optional(),
  chatgpt_base_url: z.string().optional(),
  cli_auth_credentials_store: z.string().optional(),
  forced_login_method: z.string().optional(),
  forced_chatgpt_workspace_id: z.unknown().optional(),
});

type Provider = z.infer<typeof providerSchema>;

const TOKEN_VARIABLE = "CODEX_PROVIDER_TOKEN";

export const getCodexHome = (): string => process.env.CODEX_HOME || path.join(os.homedir(), ".codex");

/** Moves the provider's literal token and headers to environment variables, because any user can read a command line. */
function extractProviderVariables({ experimental_bearer_token: token, http_headers, ...provider }: Provider) {
  const secretParameter = Object.keys(provider.query_params ?? {}).find(isSecretName);
  if (secretParameter)
    throw new Error(
      `query_params.${secretParameter} would be visible on the command line; use env_key or http_headers`,
    );
  const env: Record<string, string> = {};
  for (const name of [provider.env_key, ...Object.values(provider.env_http_headers)])
    if (name && process.env[name] && !/^HARBOR_/i.test(name)) env[name] = process.env[name];
  if (token !== undefined && provider.env_key === undefined) {
    provider.env_key = TOKEN_VARIABLE;
    env[TOKEN_VARIABLE] = token;
  }
  for (const [index, [header, value]] of Object.entries(http_headers).entries()) {
    const variable = provider.env_http_headers[header];
    if (variable && env[variable]) continue;
    provider.env_http_headers[header] = `CODEX_PROVIDER_HEADER_${index}`;
    env[`CODEX_PROVIDER_HEADER_${index}`] = value;
  }
  const secretVariables = Object.entries(provider.env_http_headers)
    .filter(([header]) => isSecretName(header))
    .map(([, variable]) => variable);
  const secrets = Object.entries(env).filter(
    ([name]) => name === provider.env_key || secretVariables.includes(name),
  );
  return { provider, env, secrets: Object.fromEntries(secrets) };
}

function parseUserSettings(text: string): UserSettings {
  const { data, error } = configSchema.safeParse(parseToml(text));
  if (!data)
    throw new Error(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; "));
  const { model, model_context_window, model_providers, ...connection } = data;
  const providerId = connection.model_provider ?? "openai";
  const definition = model_providers[providerId];
  const { provider, env = {}, secrets = {} } = definition ? extractProviderVariables(definition) : {};
  // Another endpoint may not serve Codex's default model.
  const hasCustomEndpoint = providerId !== "openai" || connection.openai_base_url !== undefined;
  const overrides = formatTomlPairs({
    ...connection,
    ...(hasCustomEndpoint && { model, model_context_window }),
    model_providers: provider && { [providerId]: provider },
  });
  return { args: overrides.flatMap((override) => ["-c", override]), env, secrets };
}

/** Throws if `config.toml` is unreadable, since ignoring it could send prompts to the wrong provider. */
export function readCodexSettings(): UserSettings {
  const file = path.join(getCodexHome(), "config.toml");
  try {
    return parseUserSettings(ignoreMissingFile(() => fs.readFileSync(file, "utf8")) ?? "");
  } catch (error) {
    throw new Error(`cannot use ${file}: ${error instanceof Error ? error.message : error}`, {
      cause: error,
    });
  }
}
