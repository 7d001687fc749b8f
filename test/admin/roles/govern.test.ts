import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { Runtime } from "../../../src/app/runtime.ts";
import { trackFeature } from "../../../src/workflows/worklog/index.ts";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import {
  execCli,
  execCliJson,
  expectError,
  expectIds,
  expectRows,
  openTestLibrary,
} from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { createTrackerIssues } from "../../support/issues.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { connectProxyClient, spawnRawProxy } from "../../support/proxy.ts";

const MARKER = "zqmarked";
const POLICY = `
field_overrides:
  "*ssn": restricted
  customer.**.email: confidential
  cost: internal
roles:
  analyst:
    max_visibility: internal
    notes: { topics: ["!salaries"] }
  skimmer: { max_visibility: restricted, max_layer: summary }
  reader:
    max_visibility: restricted
    write: false
    tools: ["!harbor_context"]
    connectors: { tracker: [say, "c*"], "127.0.0.1:*": ["!/admin*"] }
`;
const customer = { name: "Acme", contacts: [{ email: `${MARKER}@example.com` }] };
const createRecords = (count) =>
  createTrackerIssues(count, {
    owner_SSN: MARKER,
    cost: 5,
    customer,
    nested: JSON.stringify({ ssn: MARKER, kept: 1 }),
  });

async function createRoleFixture(role, respond = () => []) {
  const mock = await startHttpMock(respond);
  const owner = await openTestLibrary({ allowHosts: [mock.host] });
  await expectRows(owner.remember({ topic: "general", note: "pay is monthly" }));
  writeFile(owner.home, "policy.yaml", POLICY);
  return {
    ...mock,
    owner,
    home: owner.home,
    agent: await openTestLibrary({ home: owner.home, role, allowHosts: [mock.host] }),
  };
}

test("no operation outputs a restricted field or a hidden note", async () => {
  const { owner, agent, url, host } = await createRoleFixture("analyst", ({ url: path }, response) => {
    response.statusCode = path === "/bad" ? 500 : 200;
    return path === "/text"
      ? `ssn: ${MARKER}`
      : { ssn: MARKER, items: createRecords(path === "/big" ? 80 : 1) };
  });
  const [visibleId] = await expectIds(owner.recall());
  const [hiddenId] = await expectIds(
    owner.remember({ topic: "salaries", note: `pay is ${MARKER}`, connector: host, refs: [visibleId] }),
  );
  await expectRows(owner.pin({ ids: [hiddenId] }));
  const schemaInput = {
    tool_name: `${host}/big`,
    summary_fields: ["number", "owner_SSN", "customer.contacts"],
  };
  await expectRows(
    owner.schemaLearn({ ...schemaInput, summary_template: "{owner_SSN} {customer.contacts.email} {nested}" }),
  );
  const paths = ["/", "/big", "/text", "/bad"];
  const stored = [];
  for (const path of paths) stored.push(await owner.fetch({ url: url + path }));
  expect(stored.filter((reply) => JSON.stringify(reply.data).includes(MARKER))).toHaveLength(4);

  const outputOptions = [{}, { fields: ["owner_SSN", "customer", "ssn"] }];
  outputOptions.push(...["raw", "normalized", "compact", "summary"].map((layer) => ({ layer })));
  const inputs = [
    {},
    { query: "pay" },
    { results: true },
    { id: hiddenId },
    { id: visibleId },
    { root: visibleId },
    schemaInput,
  ];
  inputs.push({ sql: "SELECT * FROM notes" }, { connector: host }, { ids: [hiddenId] }, { as_of: "0s" });
  inputs.push({ topic: "general", note: "pay is weekly" }, { topic: "salaries" });
  for (const outputOption of outputOptions) {
    inputs.push(...paths.map((path) => ({ ...outputOption, url: url + path })));
    inputs.push(...stored.map(({ meta }) => ({ ...outputOption, id: meta.id })));
  }
  const methods = Object.keys(agent).filter((name) => !["home", "as", "close"].includes(name));
  for (const method of methods)
    for (const input of inputs)
      expect(JSON.stringify(await agent[method](input)), method).not.toContain(MARKER);

  for (const query of [{ results: true }, { id: stored[1].meta.id }, {}])
    expect(await agent.recall({ ...query, query: MARKER })).toMatchObject({ data: [], errors: [] });
  expect((await expectRows(agent.fetch({ url })))[0]).toMatchObject({
    cost: 5,
    customer: { name: "Acme", contacts: [{}] },
    nested: '{"kept":1}',
  });
  expect((await agent.fetch({ url: `${url}/text` })).meta.hint).toContain("withheld");
  expect(await expectError(agent.query({ sql: "SELECT 1" }))).toMatchObject({ code: "forbidden" });
  expect(await expectRows(owner.recall({ id: hiddenId }))).toHaveLength(1);
});

test("log and diff omit the IDs of notes hidden from the role", async () => {
  const { owner, agent } = await createRoleFixture("analyst");
  const [visibleId] = await expectIds(owner.recall());
  const [first] = await expectIds(owner.remember({ topic: "salaries", note: "low" }));
  const [second] = await expectIds(owner.remember({ topic: "salaries", note: "high", supersedes: first }));
  await expectRows(owner.pin({ ids: [second, visibleId] }));
  await expectRows(owner.forget({ ids: [second] }));
  const log = await expectRows(agent.log());
  expect(log.find(({ type }) => type === "note.pinned").entities).toEqual([visibleId]);
  expect(JSON.stringify([log, await expectRows(agent.diff())])).not.toMatch(new RegExp(`${first}|${second}`));
  expect(await expectIds(owner.diff())).toContain(second);
});

test("a read-only role can use a tool's read actions", async () => {
  const { home, owner } = await createRoleFixture("reader");
  await expectRows(owner.featureStart({ title: "Search", project: "shop" }));
  const runtime = new Runtime({ home, upkeep: false });
  onTestFinished(() => runtime.close());
  const use = (input) => runtime.call(trackFeature, input, { workingDirectory: home, role: "reader" });
  expect(await expectRows(use({ action: "list", project: "shop" }))).toMatchObject([{ title: "Search" }]);
  expect((await expectError(use({ action: "start", title: "More" }))).message).toContain("may not write");
  writeFile(home, "policy.yaml", 'roles: { reader: { tools: ["!harbor_feature"] } }');
  expect((await expectError(use({ action: "list" }))).message).toContain("may not use harbor_feature");
});

test("the proxy removes restricted fields from every message type", async () => {
  const { home } = await createRoleFixture("analyst");
  const { use, ask, child, done } = await spawnRawProxy(home, { flags: ["--role", "analyst"] });
  const json = JSON.stringify(createRecords(1));
  expect((await use("say", { text: json })).result.content[0].text).toContain("Acme");
  await use("say", { text: JSON.stringify(createRecords(80)) });
  await use("say", { text: `ssn ${MARKER}` });
  await use("say", { text: `{"ssn":"${MARKER}"` });
  await use("structured", { items: createRecords(1) });
  await use("fail", { text: json });
  await use("log", { text: json });
  const content = [
    { type: "text", text: "[]", _meta: { ssn: MARKER } },
    { type: "text", text: MARKER },
    { type: "resource", resource: { uri: "a:b", text: json } },
  ];
  for (const isError of [true, false])
    await use("result", {
      result: { content, isError, structuredContent: { ssn: MARKER }, _meta: { ssn: MARKER } },
    });
  for (const text of [json, MARKER])
    await ask("resources/read", { uri: pathToFileURL(writeFile(createTempDirectory(), "a", text)).href });
  await use("harbor_recall", { results: true });
  child.stdin.end();
  expect(JSON.stringify(await done)).not.toContain(MARKER);
});

test("enforces max_layer, including in search", async () => {
  const { agent, url } = await createRoleFixture("skimmer", () => createTrackerIssues(3, { zz: "unseen" }));
  const { data, meta } = await agent.fetch({ url });
  expect(data.map(Object.keys)).toEqual([["summary"], ["summary"], ["summary"]]);
  for (const options of [{ layer: "compact" }, { fields: ["zz"] }])
    expect(await expectError(agent.recall({ id: meta.id, ...options }))).toMatchObject({ code: "forbidden" });
  expect(await expectRows(agent.recall({ id: meta.id, query: "unseen" }))).toEqual([]);
  expect(await expectRows(agent.recall({ results: true, query: "unseen" }))).toEqual([]);
});

test("enforces a role's tool, connector and write permissions", async () => {
  const { home, agent, owner, url, requests } = await createRoleFixture("reader");
  const { client, call } = await connectMcpClient(home, { env: { HARBOR_ROLE: "reader" } });
  const listNames = (tools) => tools.map(({ name }) => name);
  expect(listNames((await client.listTools()).tools).slice(0, 3)).toEqual([
    "harbor_recall",
    "harbor_query",
    "harbor_http",
  ]);
  expect((await call("remember", { topic: "t", note: "n" })).errors).toMatchObject([{ code: "forbidden" }]);
  expect((await call("recall", { role: "analyst" })).isError).toBe(true);
  const denied = [
    { url, body: "x" },
    ...["/admin", "/%61dmin/x", "/a/..%2Fadmin"].map((path) => ({ url: url + path })),
  ];
  for (const input of denied)
    expect(await expectError(agent.fetch(input))).toMatchObject({ code: "forbidden" });
  expect(requests).toEqual([]);
  const { meta } = await owner.fetch({ url: `${url}/admin` });
  expect(await expectError(agent.recall({ id: meta.id }))).toMatchObject({ code: "forbidden" });
  expect(await expectRows(agent.recall({ results: true }))).toEqual([]);
  expect((await execCliJson(home, ["export", "--role", "reader"])).errors).toMatchObject([
    { code: "forbidden" },
  ]);

  const proxy = await connectProxyClient(home, { flags: ["--role", "reader", "--name", "tracker"] });
  expect(listNames(proxy.tools)).toEqual(["say", "count", "cancelled", "crash", "harbor_recall"]);
  for (const tool of ["change", "hang"]) expect((await proxy.use(tool)).texts[0]).toContain('"forbidden"');
  expect((await execCli(home, ["proxy", "--role", "reader", "node"])).stderr).toContain("needs --name");
});

describe("an invalid policy denies access", () => {
  test.each([
    ["roles:\n  analyst:\n    max_visibility: secret\n", "line 3"],
    ["roles:\n  analyst:\n    write: true\n    tols: []\n", "line 4"],
    ["roles:\n  analyst:\n    tools: [!harbor_http]\n", "line 3"],
    ["roles:\n  analyst: {}\n  analyst: {}\n", "line 3"],
    ["", "line 1"],
    ["roles: { other: {} }", 'no role "analyst"'],
  ])("%j", async (text, cause) => {
    const { home, agent, owner } = await createRoleFixture("analyst");
    await expectRows(agent.recall());
    writeFile(home, "policy.yaml", text);
    expect(await expectError(agent.recall())).toMatchObject({
      code: "forbidden",
      message: expect.stringContaining(cause),
    });
    expect(await expectRows(owner.recall())).toHaveLength(1);
  });
});

test("govern check and govern explain report the enforced rules", async () => {
  const { home } = await createRoleFixture("analyst");
  writeFile(home, "policy.yaml", `\ufeff${POLICY.replaceAll("\n", "\r\n")}`);
  expect((await execCli(home, ["govern", "check"])).stdout).toMatch(/valid, with 3 roles.*\| analyst /s);
  const { stdout } = await execCli(home, [
    "govern",
    "explain",
    "analyst",
    "--field",
    "items[0].customer.email",
  ]);
  expect(stdout).toMatch(/^deny .*customer\.\*\*\.email is confidential/);
  expect((await execCliJson(home, ["govern", "explain", "analyst", "--field", "cost"])).data).toMatchObject([
    { allowed: true },
  ]);
  expect((await execCli(home, ["mcp", "--role", "nobody"])).code).toBe(1);
});

test("a field rule on a wrapper's array also applies to merged pages", async () => {
  const { agent, url } = await createRoleFixture("analyst", ({ url: path }, response) => {
    if (path === "/") response.setHeader("link", '</2>; rel="next"');
    return { customer: [{ name: "Acme Corporation", email: MARKER }] };
  });
  const reply = await agent.fetch({ url, pages: 2 });
  expect(reply.data).toEqual([{ name: "Acme Corporation" }, { name: "Acme Corporation" }]);
});

test.each(["users.email", "users[*].email", "users.*.email"])(
  "%s hides a field of a list's items",
  async (rule) => {
    const { agent, url, home } = await createRoleFixture("analyst", () => ({
      users: [{ name: "Ada", email: MARKER }],
    }));
    writeFile(
      home,
      "policy.yaml",
      JSON.stringify({ field_overrides: { [rule]: "restricted" }, roles: { analyst: {} } }),
    );
    expect(await expectRows(agent.fetch({ url }))).toEqual([{ name: "Ada" }]);
  },
);

test("check warns of a tool pattern that matches nothing", async () => {
  const home = createTempDirectory();
  writeFile(home, "policy.yaml", 'roles: { a: { tools: ["!forget", "!harbor_query"] } }');
  const { stderr } = await execCli(home, ["govern", "check"]);
  expect(stderr).toContain('"!forget" matches none');
  expect(stderr).not.toContain("harbor_query");
});
