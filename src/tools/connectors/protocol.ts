/** The host side of the connector protocol. */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type * as z from "zod";
import { connectorDescription, connectorResponse, type Resource } from "../../../schemas/connector.ts";
import { type ErrorCode, HarborError, type Problem } from "../../../schemas/envelope.ts";
import { type Json, parseJson, stringify } from "../../platform/json/index.ts";
import { runProcess } from "../../platform/process/index.ts";
import { createScrubber, type Scrubber } from "../../platform/redaction/index.ts";
import { truncateText } from "../../platform/text/index.ts";
import type { Log } from "../../storage/log/index.ts";
import { redactResponseText } from "../curation/index.ts";
import { type Credential, decryptCredential, readCredentials } from "../vault/index.ts";

interface LaunchOptions {
  name: string;
  command: string[];
  timeoutMs: number;
  /** Added to the environment variables that every connector receives. */
  env?: NodeJS.ProcessEnv;
  scrub?: Scrubber;
}

export interface ConnectorResponse {
  data: Json;
  raw: Json | undefined;
  pagination: unknown;
  warnings: string[];
  errors: Problem[];
}

export const DEFAULT_TIMEOUT_S = 30;
const MAX_OUTPUT_BYTES = 32 << 20;
const MAX_MESSAGES = 5;
/** Linux allows one argument 128 KiB, and Windows 32,767 characters for the whole line once it is quoted. */
const MAX_PARAMS_BYTES = process.platform === "win32" ? 15_000 : 100_000;

const INHERITED_VARIABLES =
  /^(PATH|PATHEXT|SYSTEMROOT|COMSPEC|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|LANG|LC_ALL|TZ|HARBOR_\w+)$/i;
const DIRECTORY_VARIABLES =
  process.platform === "win32" ? ["USERPROFILE", "TEMP", "TMP"] : ["HOME", "TMPDIR"];
const RESERVED_VARIABLES =
  /^HARBOR_(HOME|POLICY|AUTH|AUTH_HOSTS|BASE_URL|DATABASE_URL|SIGNUP_TOKEN|SESSION|AUTHOR|MODEL)$/i;

/** Maps connector error codes to Harbor error codes. */
export const CONNECTOR_ERROR_CODES = new Map<string, ErrorCode>([
  ["execution_error", "upstream_error"],
  ["invalid_params", "invalid_input"],
  ["auth_required", "auth_required"],
  ["rate_limit_exceeded", "rate_limited"],
  ["resource_not_found", "not_found"],
]);

export const getInheritedEnvironment = (): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => INHERITED_VARIABLES.test(name) && !RESERVED_VARIABLES.test(name),
    ),
  );

/** Returns the stored credential whose name is the connector's `name`. */
export const findConnectorCredential = async (name: string, log: Log): Promise<Credential | undefined> =>
  (await readCredentials(log)).find((entry) => entry.name === name);

/** Returns the environment with the connector's credential and base URL, and a scrubber for its output. */
export async function resolveLaunchSettings(
  name: string,
  baseUrl: string | undefined,
  log: Log,
): Promise<Pick<LaunchOptions, "env" | "scrub">> {
  const credential = await findConnectorCredential(name, log);
  const secret = credential && (await decryptCredential(credential, log));
  const baseUrlOverride = process.env[`HARBOR_${name.toUpperCase().replaceAll("-", "_")}_BASE_URL`];
  return {
    env: {
      HARBOR_AUTH: secret ?? "",
      HARBOR_AUTH_HOSTS: credential?.hosts.join(" "),
      HARBOR_BASE_URL: baseUrlOverride || baseUrl,
    },
    scrub: createScrubber(secret ? { [name]: secret } : {}),
  };
}

async function runConnector<Value>(
  { name, command: [program = "", ...baseArgs], timeoutMs, env, scrub = (text) => text }: LaunchOptions,
  args: string[],
  schema: z.ZodType<Value>,
) {
  using temporaryDirectory = fs.mkdtempDisposableSync(path.join(os.tmpdir(), "harbor-connector-"));
  // Append this Node's directory, so a script finds `node` under a desktop app's minimal PATH.
  const PATH = [process.env.PATH, path.dirname(process.execPath)].filter(Boolean).join(path.delimiter);
  const processOptions = {
    cwd: temporaryDirectory.path,
    timeoutMs,
    maxBytes: MAX_OUTPUT_BYTES,
    env: {
      ...getInheritedEnvironment(),
      PATH,
      ...Object.fromEntries(DIRECTORY_VARIABLES.map((entry) => [entry, temporaryDirectory.path])),
      ...env,
    },
  };
  const { terminationReason, code, description, ...output } = await runProcess(
    program,
    [...baseArgs, ...args],
    processOptions,
  );
  if (terminationReason === "timeout")
    throw new HarborError("timeout", `${name} did not finish within ${timeoutMs / 1000} s`);
  if (terminationReason)
    throw new HarborError(
      "too_large",
      `${name} printed more than ${MAX_OUTPUT_BYTES >> 20} MiB`,
      "Request less data per call.",
    );
  const stdout = scrub(output.stdout);
  const stderrTail = truncateText(redactResponseText(scrub(output.stderr)).slice(-600), 600);
  const failure = code === 0 ? undefined : `${name} ${description}${stderrTail && `: ${stderrTail}`}`;
  const parsedOutput = parseJson(stdout);
  const { data: value, error } = schema.safeParse(parsedOutput);
  if (value !== undefined) return { value, failure };
  const [issue] = error?.issues ?? [];
  const violation =
    parsedOutput === undefined
      ? truncateText(redactResponseText(stdout.slice(0, 2000)), 200) || "no output"
      : `${issue?.path.join(".")}: ${issue?.message}`;
  throw new HarborError(
    "upstream_error",
    failure ?? `${name} printed output that violates the connector protocol: ${violation}`,
  );
}

export async function describeConnector(launch: LaunchOptions): Promise<Resource[]> {
  const { value, failure } = await runConnector(launch, ["--describe"], connectorDescription);
  if (failure) throw new HarborError("upstream_error", failure);
  return value;
}

export async function invokeConnector(
  launch: LaunchOptions,
  resource: string,
  params: Record<string, unknown>,
  includeRaw = false,
): Promise<ConnectorResponse> {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    value === undefined || value === null
      ? []
      : [[name, typeof value === "string" ? value : stringify(value)]],
  );
  const text = JSON.stringify(Object.fromEntries(pairs));
  if (Buffer.byteLength(text) > MAX_PARAMS_BYTES)
    throw new HarborError("too_large", `params must be at most ${MAX_PARAMS_BYTES} bytes`);
  const schema = connectorResponse.refine((entry) => entry.data !== undefined, {
    path: ["data"],
    message: "is missing",
  });
  const { value, failure } = await runConnector(
    launch,
    ["--resource", resource, "--params", text, ...(includeRaw ? ["--raw"] : [])],
    schema,
  );
  const formatMessage = (message: string) =>
    `${launch.name}: ${truncateText(redactResponseText(message), 600)}`;
  const errors = (value.errors ?? []).slice(0, MAX_MESSAGES).map(
    ({ code, message }): Problem => ({
      code: CONNECTOR_ERROR_CODES.get(code) ?? "upstream_error",
      message: formatMessage(message),
      ...(code === "auth_required" && {
        hint: `The user stores its credential by running, in a terminal: harbor auth ${launch.name}`,
      }),
    }),
  );
  if (failure && errors.length === 0) errors.push({ code: "upstream_error", message: failure });
  // Both `data` and `raw` come from parsed JSON.
  return {
    data: (value.data ?? []) as Json,
    raw: value.raw as Json | undefined,
    pagination: value.meta?.pagination,
    warnings: (value.meta?.warnings ?? []).slice(0, MAX_MESSAGES).map(formatMessage),
    errors,
  };
}
