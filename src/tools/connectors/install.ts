import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { connectorName, type Installation, type Resource } from "../../../schemas/connector.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { type Context, defineOperation, RECALL_PERMISSION } from "../../core/operation/index.ts";
import {
  createDirectory,
  listDirectory,
  removePath,
  writeFileAtomically,
} from "../../platform/filesystem/index.ts";
import { createTooLargeError } from "../../platform/text/index.ts";
import { ResultStore } from "../../storage/results/index.ts";
import { getResourceDenialReason } from "./call.ts";
import {
  buildProgramCommand,
  computeSha256,
  findInstalledConnector,
  getBuiltInCatalog,
  getInstallDirectory,
  getResourceName,
  getResourceToolName,
  listInstalledConnectors,
} from "./installed.ts";
import { DEFAULT_TIMEOUT_S, describeConnector } from "./protocol.ts";

const MAX_PROGRAM_BYTES = 200 << 20;
const MAX_TOOL_NAME_LENGTH = 63;

export const connectorInput = z.strictObject({
  name: connectorName
    .refine((name) => !/^(harbor|skill)(_|$)/.test(name), "is reserved for Harbor's own tools")
    .describe("The connector"),
});

const installInput = connectorInput.extend({
  from: z.string().min(1).optional().describe("Path of the executable, unless the connector is built in"),
  sha256: z
    .string()
    .trim()
    .toLowerCase()
    .overwrite((text) => text.replace(/^sha256:/, ""))
    .regex(/^[0-9a-f]{64}$/, "must be 64 hex digits")
    .optional()
    .describe("The checksum that the program must have; needed to replace a pinned one"),
  base_url: z
    .url({ protocol: /^https?$/, error: "must be an http or https URL" })
    .refine(
      (url) => !/^[^/]*\/\/[^/]*@|[?#]/.test(url),
      'must not contain a password or query; store credentials with "harbor auth"',
    )
    .optional()
    .describe("Override the service's base URL"),
});

function requireUniqueToolNames(name: string, resources: Resource[], home: string): void {
  const otherConnectors = listInstalledConnectors(home).filter((connector) => connector.name !== name);
  const usedNames = new Set(
    otherConnectors.flatMap((connector) =>
      connector.resources.map((resource) => getResourceToolName(connector.name, resource)),
    ),
  );
  for (const tool of resources.map((resource) => getResourceToolName(name, resource))) {
    if (usedNames.has(tool)) throw new HarborError("conflict", `Another resource has the tool name ${tool}`);
    if (tool.length > MAX_TOOL_NAME_LENGTH)
      throw new HarborError(
        "conflict",
        `The tool name ${tool} exceeds ${MAX_TOOL_NAME_LENGTH} characters`,
        "Install it under a shorter name.",
      );
    usedNames.add(tool);
  }
}

function removePrograms(name: string, home: string, keptFile?: string): void {
  for (const file of listDirectory(getInstallDirectory(home)))
    if (file.startsWith(`${name}.`) && file !== `${name}.json` && file !== keptFile)
      removePath(path.join(getInstallDirectory(home), file));
}

/** Verifies the checksum before running anything, and runs only the verified copy. */
async function installProgram(
  { name, sha256: expected }: z.output<typeof installInput>,
  source: string,
  home: string,
): Promise<NonNullable<Installation["program"]>> {
  const stat = fs.statSync(source, { throwIfNoEntry: false });
  if (!stat?.isFile()) throw new HarborError("not_found", `from: file ${source} not found`);
  if (stat.size > MAX_PROGRAM_BYTES) throw createTooLargeError(source, MAX_PROGRAM_BYTES);
  const bytes = fs.readFileSync(source);
  const sha256 = computeSha256(bytes);
  const pinned = findInstalledConnector(name, home)?.program;
  if (sha256 !== (expected ?? pinned?.sha256 ?? sha256))
    throw new HarborError(
      "refused",
      `Checksum mismatch for ${source}: got ${sha256}, expected the ${expected ? "specified" : "pinned"} ${expected ?? pinned?.sha256}`,
      expected ? undefined : "If you trust the new program, pass its checksum as --sha256.",
    );
  // Preserve an extension that determines how Node or Windows runs the file.
  const file = `${name}.${sha256.slice(0, 16)}${/\.([cm]?js|exe|cmd|bat)$/i.exec(source)?.[0] ?? ""}`;
  writeFileAtomically(getInstallDirectory(home), file, bytes);
  const program = path.join(getInstallDirectory(home), file);
  try {
    fs.chmodSync(program, 0o700);
    const resources = await describeConnector({
      name,
      command: buildProgramCommand(program, bytes),
      timeoutMs: DEFAULT_TIMEOUT_S * 1000,
    });
    requireUniqueToolNames(name, resources, home);
    return { file, sha256, resources };
  } catch (error) {
    if (file !== pinned?.file) removePath(program);
    throw error;
  }
}

export async function installConnectorFiles(input: z.output<typeof installInput>, context: Context) {
  const { name } = input;
  const { home } = context.log;
  // The connector's path in oSEAItic Harbor, which may share this home.
  const oseaiticPath = path.join(home, "connectors", name);
  const source = input.from
    ? path.resolve(context.caller.workingDirectory, input.from)
    : !getBuiltInCatalog().has(name) && fs.existsSync(oseaiticPath) && oseaiticPath;
  if (!source && !getBuiltInCatalog().has(name))
    throw new HarborError(
      "not_found",
      `name: no connector ${name} is built in`,
      `Built-in connectors: ${[...getBuiltInCatalog().keys()].join(", ")}. For any other, pass its program with --from.`,
    );
  if (!source && input.sha256)
    throw new HarborError(
      "invalid_input",
      `sha256: the built-in ${name} has no checksum`,
      "Pass the program with --from.",
    );
  if (!source) requireUniqueToolNames(name, getBuiltInCatalog().get(name) ?? [], home);
  createDirectory(getInstallDirectory(home));
  const program = source ? await installProgram(input, source, home) : undefined;
  const record: Installation = {
    program,
    base_url: input.base_url ?? findInstalledConnector(name, home)?.base_url,
  };
  writeFileAtomically(getInstallDirectory(home), `${name}.json`, Buffer.from(JSON.stringify(record)));
  removePrograms(name, home, program?.file);
  const tools = (program?.resources ?? getBuiltInCatalog().get(name) ?? []).map((resource) =>
    getResourceToolName(name, resource),
  );
  return { name, tools, sha256: program?.sha256 };
}

export const installConnector = defineOperation({
  description: "Install a connector. Each of its resources becomes a tool.",
  input: installInput,
  library: "install",
  cli: { path: "install", section: "Connectors", arguments: "<name>", example: "harbor install coingecko" },
  run: async (input, context) => ({ data: [await installConnectorFiles(input, context)] }),
});

export const uninstallConnector = defineOperation({
  description: "Remove a connector, keeping its credential and notes.",
  input: connectorInput,
  library: "uninstall",
  cli: {
    path: "uninstall",
    section: "Connectors",
    arguments: "<name>",
    example: "harbor uninstall coingecko",
  },
  async run({ name }, context) {
    const { home } = context.log;
    const record = path.join(getInstallDirectory(home), `${name}.json`);
    if (!fs.existsSync(record)) throw new HarborError("not_found", `name: no connector ${name} is installed`);
    removePath(record);
    removePrograms(name, home);
    context.getService(ResultStore).invalidateCache(name);
    return { data: [{ name, uninstalled: true }] };
  },
});

export const listConnectors = defineOperation({
  description: "List the built-in and the installed connectors.",
  input: z.strictObject({}),
  permission: RECALL_PERMISSION,
  library: "list",
  cli: { path: "list", section: "Connectors", example: "harbor list" },
  async run(_input, { log, role, warnings }) {
    const installed = listInstalledConnectors(log.home, (message) => warnings.add(message));
    const uninstalledBuiltIns = [...getBuiltInCatalog()].filter(
      ([name]) => !installed.some((connector) => connector.name === name),
    );
    const toRow = (
      name: string,
      resources: Resource[],
      details: { installed: boolean; sha256?: string | undefined; base_url?: string | undefined },
    ) => ({
      name,
      ...details,
      resources: resources
        .filter((connector) => !getResourceDenialReason(name, connector, role))
        .map(getResourceName),
    });
    const rows = [
      ...installed.map(({ name, resources, program, base_url }) =>
        toRow(name, resources, { installed: true, sha256: program?.sha256, base_url }),
      ),
      ...uninstalledBuiltIns.map(([name, resources]) => toRow(name, resources, { installed: false })),
    ];
    return { data: rows.filter(({ resources }) => resources.length > 0) };
  },
});
