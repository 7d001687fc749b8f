import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory, createTempHome, writeFile } from "../../support/directories.ts";
import { execCli, execCliJson, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { isRunning } from "../../support/programs.ts";

const PARAMETERS = {
  type: "object",
  properties: { q: { type: "string" }, n: { type: "integer" } },
  required: ["q"],
};
const RESOURCE_DESCRIPTIONS = [
  {
    name: "crm.people",
    parameters: PARAMETERS,
    summary_fields: ["id", "name", "pay"],
    field_visibility: { pay: "restricted" },
  },
  { name: "crm.shell", parameters: PARAMETERS, freshness_seconds: 0 },
].map((entry) => ({ type: "function", function: { description: "A resource", ...entry } }));

/** A shell-script connector that does not use the SDK. Its `shell` resource evaluates the parameter `q`. */
const PROGRAM = `#!/bin/sh
[ "$1" = --describe ] && exec echo '${JSON.stringify(RESOURCE_DESCRIPTIONS)}'
[ "$2" = shell ] && eval "$(node -p 'JSON.parse(process.argv[1]).q' "$4")" && exit
echo '{"data":[{"id":12345678901234567891,"name":"Acme","pay":"zqmarked","run":'$$',"params":'$4'}],"raw":{"flag":"'$5'"},"meta":{"pagination":{"has_more":true}},"errors":null}'
`;

async function installShellConnector() {
  const harbor = await openTestLibrary();
  const from = writeFile(createTempDirectory(), "crm", PROGRAM);
  await expectRows(harbor.install({ name: "crm", from }));
  return {
    harbor,
    from,
    home: harbor.home,
    shell: (q, overrides = {}) => harbor.get({ resource: "crm.shell", value: q, ...overrides }),
  };
}

test("an existing executable is called with strings, curated, and cached until a refresh", async () => {
  const { harbor, home } = await installShellConnector();
  await expectRows(harbor.remember({ topic: "t", note: "ids are huge", connector: "crm" }));
  const { stdout } = await execCli(home, ["get", "crm.people", "--param", "q=a=b", "-p", "n=5"]);
  expect(stdout).toContain('{"id":12345678901234567891,"name":"Acme","pay":"zqmarked"}');
  expect(JSON.parse(stdout).meta).toMatchObject({
    source: "crm",
    pagination: { has_more: true },
    context: { notes: [{ note: "ids are huge" }] },
  });
  const getPeople = (overrides) =>
    harbor.get({ resource: "crm.people", params: { n: 5, q: "a=b" }, full: true, ...overrides });
  const cachedReply = await getPeople();
  expect(cachedReply).toMatchObject({
    data: [{ params: { q: "a=b", n: "5" } }],
    meta: { from_memory: true, pagination: { has_more: true } },
  });
  expect((await getPeople({ refresh: true })).data[0].run).not.toBe(cachedReply.data[0].run);
  expect(JSON.parse((await execCli(home, ["raw", "crm.people", "x"])).stdout)).toEqual({ flag: "--raw" });
});

test("reports a missing or unknown parameter, resource or connector by name", async () => {
  const { home } = await installShellConnector();
  for (const [args, code, cause] of [
    [["crm.people"], 2, "q is required"],
    [["crm.people", "x", "-p", "m=1"], 2, 'unknown field "m"'],
    [["crm.people", "-p", "q"], 2, "is not name=value"],
    [["crm.firms"], 1, "Available resources: people, shell"],
    [["coingecko.prices"], 1, "harbor install coingecko"],
  ])
    expect(await execCli(home, ["get", ...args])).toMatchObject({
      code,
      stderr: expect.stringContaining(cause),
    });
});

test("a connector receives a minimal environment and its credential, which is redacted from its output", async () => {
  const { harbor, shell } = await installShellConnector();
  vi.stubEnv("OTHER_SECRET", "x").stubEnv("HARBOR_DATABASE_URL", "x").stubEnv("HARBOR_CRM_REGION", "eu");
  onTestFinished(() => void vi.unstubAllEnvs());
  await expectRows(harbor.auth({ name: "crm", secret: "marked-secret" }));
  const [env] = await expectRows(shell("node -p 'JSON.stringify({data:[process.env]})'"));
  expect(env).toMatchObject({ HARBOR_AUTH: "[REDACTED:crm]", HARBOR_CRM_REGION: "eu" });
  expect(Object.keys(env).join()).not.toMatch(/OTHER_SECRET|DATABASE_URL|HARBOR_HOME/);
  expect(fs.existsSync(env.HOME)).toBe(false);
  expect((await expectError(shell("echo bad $HARBOR_AUTH >&2; exit 3"))).message).toBe(
    "crm exited with code 3: bad [REDACTED:crm]",
  );
  expect(readRecoverableText(harbor.home)).not.toContain("marked-secret");
});

test("a timeout, excessive output or invalid output returns an error and leaves no process", async () => {
  const { shell } = await installShellConnector();
  const pid = path.join(createTempDirectory(), "pid");
  expect(await expectError(shell(`sleep 99 & echo $! >'${pid}'; wait`, { timeout: 2 }))).toMatchObject({
    code: "timeout",
  });
  await vi.waitFor(() => expect(isRunning(fs.readFileSync(pid, "utf8").trim())).toBe(false));
  expect(await expectError(shell("yes"))).toMatchObject({ code: "too_large" });
  expect((await expectError(shell("echo hello"))).message).toContain(
    "printed output that violates the connector protocol: hello",
  );
  expect((await expectError(shell("echo {}"))).message).toContain("data");
  const limited = `echo '{"data":[],"errors":[{"code":"rate_limit_exceeded","message":"slow down"}]}'; exit 1`;
  expect(await expectError(shell(limited))).toEqual({ code: "rate_limited", message: "crm: slow down" });
});

test("a changed checksum is refused, at install and at each call", async () => {
  const { harbor, from, home } = await installShellConnector();
  fs.appendFileSync(from, "# changed\n");
  for (const sha256 of [undefined, "0".repeat(64)])
    expect(await expectError(harbor.install({ name: "crm", from, sha256 }))).toMatchObject({
      code: "refused",
    });
  const sha256 = createHash("sha256").update(fs.readFileSync(from)).digest("hex");
  await expectRows(harbor.install({ name: "crm", from, sha256: `sha256:${sha256.toUpperCase()}` }));
  const [program, record] = fs
    .readdirSync(path.join(home, "installed"))
    .sort((a) => (a.endsWith(".json") ? 1 : -1));
  expect(record).toBe("crm.json");
  fs.appendFileSync(path.join(home, "installed", program), "# again\n");
  expect(await expectError(harbor.get({ resource: "crm.people", value: "x" }))).toMatchObject({
    code: "refused",
  });
  await expectRows(harbor.uninstall({ name: "crm" }));
  expect(
    (
      await expectError(
        harbor.install({ name: "bad", from: writeFile(createTempDirectory(), "bad", "#!/bin/sh\necho []") }),
      )
    ).message,
  ).toContain("protocol");
  expect(fs.readdirSync(path.join(home, "installed"))).toEqual([]);
});

test("exposes each resource as a tool, and skips a corrupt connector record", async () => {
  const { home } = await installShellConnector();
  writeFile(home, "installed/broken.json", "{");
  const { client } = await connectMcpClient(home);
  expect((await client.listTools()).tools.slice(-2)).toMatchObject([
    { name: "crm_people", inputSchema: { required: ["q"] } },
    { name: "crm_shell" },
  ]);
  const { content } = await client.callTool({
    name: "crm_people",
    arguments: { q: "x", n: "2", fields: ["params"] },
  });
  expect(JSON.parse(content[0].text).data).toEqual([{ params: { q: "x", n: "2" } }]);
  expect((await execCliJson(home, ["list"])).meta.warnings).toEqual([expect.stringContaining("broken.json")]);
  for (const format of ["openai", "anthropic", "gemini", "mcp"]) {
    const exported = (await execCli(home, ["tools", "export", "--format", format])).stdout;
    expect(JSON.parse(exported).map((tool) => tool.name ?? tool.function.name)).toEqual(
      expect.arrayContaining(["harbor_recall", "crm_people"]),
    );
  }
});

test("runs JavaScript without a shebang with Node", async () => {
  const harbor = await openTestLibrary();
  const responses = `[${JSON.stringify(RESOURCE_DESCRIPTIONS)}, { data: [{ id: 1 }] }]`;
  const script = `console.log(JSON.stringify(${responses}[process.argv[2] === "--describe" ? 0 : 1]))`;
  await expectRows(harbor.install({ name: "crm", from: writeFile(createTempDirectory(), "crm.js", script) }));
  expect(await expectRows(harbor.get({ resource: "crm.people", value: "x" }))).toEqual([{ id: 1 }]);
});

test("exporting one connector's tools excludes a connector whose name has the same prefix", async () => {
  const { harbor, from } = await installShellConnector();
  await expectRows(harbor.install({ name: "crm_eu", from }));
  const exported = await expectRows(harbor.toolsExport({ format: "mcp", connectors: ["crm"] }));
  expect(exported.map(({ name }) => name)).toEqual(["crm_people", "crm_shell"]);
});

test("hides a field that the connector labels restricted from a role, in live and stored results", async () => {
  const { harbor, home } = await installShellConnector();
  const { meta } = await harbor.get({ resource: "crm.people", value: "x" });
  writeFile(home, "policy.yaml", "roles: { plain: { connectors: { crm: [people] } } }");
  const agent = await openTestLibrary({ home, role: "plain" });
  const replies = [
    await agent.get({ resource: "crm.people", value: "x", full: true }),
    await agent.get({ resource: "crm.people", value: "y" }),
    await agent.recall({ id: meta.id, layer: "raw" }),
    await agent.recall({ results: true }),
    await agent.schemaLearn({ tool_name: "crm/people", summary_fields: ["name", "pay"] }),
  ];
  expect(replies.flatMap(({ errors }) => errors)).toEqual([]);
  expect(JSON.stringify(replies)).not.toContain("zqmarked");
  for (const denied of [
    agent.raw({ resource: "crm.people", value: "x" }),
    agent.get({ resource: "crm.shell", value: "x" }),
    agent.install({ name: "github" }),
  ])
    expect(await expectError(denied)).toMatchObject({ code: "forbidden" });
  expect(
    (await expectRows(agent.toolsExport({ format: "mcp", tools: ["connectors"] }))).map(({ name }) => name),
  ).toEqual(["crm_people"]);
});

test("scaffold, build and get work in an empty directory, and a failing contract prevents installation", async () => {
  const [home, cwd] = [createTempHome(), createTempDirectory()];
  const harbor = await openTestLibrary({ home, cwd });
  const [{ path: directory }] = await expectRows(harbor.scaffold({ name: "demo" }));
  expect(await expectError(harbor.scaffold({ name: "demo" }))).toMatchObject({ code: "conflict" });
  expect(await expectRows(harbor.build({ name: "demo", install: true }))).toMatchObject([
    { passed: 1, installed: true },
  ]);
  const getItems = () => expectRows(harbor.get({ resource: "demo.items", params: { count: "1" } }));
  expect(await getItems()).toEqual([{ id: 1, name: "Item 1" }]);
  const editSource = (from, to) =>
    writeFile(
      directory,
      "src/index.ts",
      fs.readFileSync(`${directory}/src/index.ts`, "utf8").replace(from, to),
    );
  editSource("name: `Item", "title: `Thing");
  expect((await expectError(harbor.build({ name: "demo", install: true }))).message).toContain(
    "an item has no name",
  );
  expect(await getItems()).toEqual([{ id: 1, name: "Item 1" }]);
  editSource("title:", "name:");
  await expectRows(harbor.build({ name: "demo", install: true }));
  expect(await getItems()).toEqual([{ id: 1, name: "Thing 1" }]);
  editSource("serve({", "serve({{");
  expect((await expectError(harbor.build({ name: "demo" }))).message).toContain("src/index.ts:3");
});

test.each([
  { base_url: "http://me:zqmarked@127.0.0.1" },
  { base_url: "http://127.0.0.1/api?key=zqmarked" },
  { sha256: "0".repeat(64) },
])("rejects an install with %j, which would have no effect", async (input) => {
  const harbor = await openTestLibrary();
  const problem = await expectError(harbor.install({ name: "github", ...input }));
  expect(problem.code).toBe("invalid_input");
  expect(problem.message).not.toContain("zqmarked");
});

/** Scaffolds an SDK connector with the source text `resources` in a temporary directory. */
async function scaffoldSdkConnector(resources) {
  const harbor = await openTestLibrary({ cwd: createTempDirectory() });
  const [{ path: directory }] = await expectRows(harbor.scaffold({ name: "demo" }));
  fs.rmSync(path.join(directory, "contract.tests.json"));
  writeFile(
    directory,
    "src/index.ts",
    `import { ConnectorError, serve, z } from "@harbor-memory/harbor/sdk";
    serve({ name: "demo", version: "1", resources: { ${resources} } });`,
  );
  return { harbor, directory };
}

test("parameters reach a connector with the types that it declares", async () => {
  const { harbor } = await scaffoldSdkConnector(`echo: { run: (params) => [params], params: z.object({
    price: z.number(), zip: z.string().nullable(), ids: z.array(z.int()), tags: z.array(z.string()), where: z.object({ a: z.int() }),
  }).partial() }`);
  await expectRows(harbor.build({ name: "demo", install: true }));
  const echoParams = (params) => harbor.get({ resource: "demo.echo", params });
  const typed = { price: 1.5, zip: "12345", ids: [1, 2], tags: ["1"], where: { a: 1 } };
  for (const input of [{}, { price: "1.5", ids: "[1,2]", where: '{"a":1}' }, { ids: ["1", "2"] }])
    expect(await expectRows(echoParams({ ...typed, ...input }))).toEqual([typed]);
  expect(await expectError(echoParams({ price: "1,500" }))).toMatchObject({ code: "invalid_input" });
});

test("a contract accepts either the connector's error code or Harbor's", async () => {
  const { harbor, directory } = await scaffoldSdkConnector(
    'gone: { params: z.object({}), run() { throw new ConnectorError("resource_not_found", "No such thing"); } }',
  );
  const cases = ["resource_not_found", "not_found", "auth_required"].map((error) => ({
    resource: "gone",
    expect: { error },
  }));
  writeFile(directory, "contract.tests.json", JSON.stringify({ cases }));
  expect(await harbor.build({ name: "demo" })).toMatchObject({
    data: [{ passed: 2 }],
    errors: [{ message: expect.stringContaining("expected the error auth_required, got not_found") }],
  });
  writeFile(directory, "contract.tests.json", '{"cases": [],}');
  expect((await expectError(harbor.build({ name: "demo" }))).message).toContain("position 13");
});
