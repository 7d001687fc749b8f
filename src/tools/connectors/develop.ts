/** Connector development: the `scaffold` and `build` operations. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { contract } from "../../../schemas/connector.ts";
import { HarborError, type Problem } from "../../../schemas/envelope.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import { isObject, type Json, parseJson } from "../../platform/json/index.ts";
import { readText } from "../../platform/text/index.ts";
import { getPathValue } from "../json-summary/index.ts";
import { connectorInput, installConnectorFiles } from "./install.ts";
import { computeSha256, getResourceName, resolveBundledFile } from "./installed.ts";
import {
  CONNECTOR_ERROR_CODES,
  type ConnectorResponse,
  DEFAULT_TIMEOUT_S,
  describeConnector,
  invokeConnector,
  resolveLaunchSettings,
} from "./protocol.ts";

const SDK_MODULE = "@harbor-memory/harbor/sdk";
const CONTRACT_FILE = "contract.tests.json";

const renderSourceTemplate = (name: string) => `import { resource, serve, z } from "${SDK_MODULE}";

serve({
  name: "${name}",
  version: "0.1.0",
  baseUrl: "https://api.example.com",
  resources: {
    items: resource({
      description: "List the items.",
      params: z.object({ count: z.int().min(1).default(3).describe("Item count") }),
      summary: ["id", "name"],
      freshness: 60,
      // For a real service: run: (query, { http }) => http.json(["items"], z.array(z.unknown()), { query }),
      run: ({ count }) => Array.from({ length: count }, (_, index) => ({ id: index + 1, name: \`Item \${index + 1}\` })),
    }),
  },
});
`;

const getProjectDirectory = (name: string, { caller }: Context) =>
  path.join(caller.workingDirectory, "connectors", name);

export const scaffoldConnector = defineOperation({
  description: "Create a connector project in ./connectors/<name>.",
  input: connectorInput,
  library: "scaffold",
  cli: { path: "scaffold", section: "Connectors", arguments: "<name>", example: "harbor scaffold weather" },
  async run({ name }, context) {
    const directory = getProjectDirectory(name, context);
    if (fs.existsSync(directory)) throw new HarborError("conflict", `${directory} already exists`);
    const types = path.join(
      path.dirname(resolveBundledFile("#sdk")),
      "../types/src/tools/connector-sdk/index.d.ts",
    );
    const compilerOptions = {
      strict: true,
      module: "nodenext",
      skipLibCheck: true,
      noEmit: true,
      paths: { [SDK_MODULE]: [types] },
    };
    const formatJson = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;
    const files = {
      "package.json": formatJson({ name: `harbor-connector-${name}`, private: true, type: "module" }),
      "tsconfig.json": formatJson({ compilerOptions, include: ["src"] }),
      [CONTRACT_FILE]: formatJson({
        cases: [{ resource: "items", params: { count: 2 }, expect: { fields: ["id", "name"] } }],
      }),
      ".gitignore": "dist/\nnode_modules/\n",
      "src/index.ts": renderSourceTemplate(name),
    };
    fs.mkdirSync(path.join(directory, "src"), { recursive: true });
    for (const [file, text] of Object.entries(files)) fs.writeFileSync(path.join(directory, file), text);
    return { data: [{ name, path: directory }] };
  },
});

/** Bundles with this installation's SDK, so a connector needs no installed dependencies. */
async function bundleConnector(directory: string, outfile: string, external: string[]): Promise<void> {
  const { build } = await import("esbuild");
  await build({
    absWorkingDir: directory,
    entryPoints: ["src/index.ts"],
    outfile,
    external,
    alias: { [SDK_MODULE]: resolveBundledFile("#sdk") },
    bundle: true,
    platform: "node",
    format: "cjs",
    target: "node26",
    minify: true,
    logLevel: "silent",
    tsconfigRaw: {},
    banner: { js: "#!/usr/bin/env node" },
  }).catch((error: Error) => Promise.reject(new HarborError("invalid_file", error.message)));
}

async function readContractCases(file: string): Promise<z.output<typeof contract>["cases"]> {
  if (!fs.existsSync(file)) return [];
  const text = await readText(fs.createReadStream(file), file, 1 << 20);
  try {
    JSON.parse(text);
  } catch (error) {
    throw new HarborError("invalid_file", `${file} is not JSON: ${(error as Error).message}`);
  }
  const { data, error } = contract.safeParse(parseJson(text));
  if (data) return data.cases;
  const [issue] = error.issues;
  throw new HarborError("invalid_file", `${file}: ${issue?.path.join(".")}: ${issue?.message}`);
}

function findContractViolation(
  { data, errors: [problem] }: ConnectorResponse,
  { fields, error }: { fields?: string[] | undefined; error?: string | undefined },
): string | undefined {
  if (!error && problem) return problem.message;
  if (error && !problem) return `expected the error ${error}, but the call succeeded`;
  if (error && problem && error !== problem.code && CONNECTOR_ERROR_CODES.get(error) !== problem.code)
    return `expected the error ${error}, got ${problem.code}: ${problem.message}`;
  const items: Json[] = Array.isArray(data) ? data : [data];
  if (fields && items.length === 0) return "the response has no items";
  const missingField = fields?.find((field) =>
    items.some((item) => !isObject(item) || getPathValue(item, field) === undefined),
  );
  return missingField && `an item has no ${missingField}`;
}

export const buildConnector = defineOperation({
  description: "Bundle a connector and run its contract tests.",
  input: connectorInput.extend({
    install: z.boolean().optional().describe("Install the build, replacing any earlier one"),
    external: z
      .array(z.string())
      .meta({ parted: "words" })
      .optional()
      .describe("A package to exclude from the bundle"),
  }),
  library: "build",
  cli: {
    path: "build",
    section: "Connectors",
    arguments: "<name>",
    example: "harbor build weather --install",
  },
  async run({ name, install, external = [] }, context) {
    const { log, caller } = context;
    const candidateDirectories = [
      getProjectDirectory(name, context),
      ...(path.basename(caller.workingDirectory) === name ? [caller.workingDirectory] : []),
    ];
    const directory = candidateDirectories.find((candidate) =>
      fs.existsSync(path.join(candidate, "src/index.ts")),
    );
    if (!directory)
      throw new HarborError(
        "not_found",
        `${path.join(getProjectDirectory(name, context), "src/index.ts")} not found`,
        `Run "harbor scaffold ${name}".`,
      );
    const cases = await readContractCases(path.join(directory, CONTRACT_FILE));
    const program = path.join(directory, "dist", `${name}.cjs`);
    await bundleConnector(directory, program, external);

    const launch = { name, command: [process.execPath, program], timeoutMs: DEFAULT_TIMEOUT_S * 1000 };
    const resources = (await describeConnector(launch)).map(getResourceName);
    const settings = await resolveLaunchSettings(name, undefined, log);
    const errors: Problem[] = [];
    for (const [
      index,
      { resource, params, raw, expect = {}, name: label = `${index + 1} (${resource})` },
    ] of cases.entries()) {
      const violation = await invokeConnector({ ...launch, ...settings }, resource, params ?? {}, raw).then(
        (answer) => findContractViolation(answer, expect),
        (error: Error) => error.message,
      );
      if (violation)
        errors.push({ code: "upstream_error", message: `The contract case ${label} failed: ${violation}` });
    }
    const sha256 = computeSha256(fs.readFileSync(program));
    const installed = Boolean(install) && errors.length === 0;
    if (installed) await installConnectorFiles({ name, from: program, sha256 }, context);
    return {
      data: [
        {
          name,
          path: program,
          sha256,
          resources,
          cases: cases.length,
          passed: cases.length - errors.length,
          installed,
        },
      ],
      errors,
    };
  },
});
