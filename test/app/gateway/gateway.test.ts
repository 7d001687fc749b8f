import path from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { execCliJson, expectRows, openTestLibrary, spawnCli } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { readRecoverableText } from "../../support/plaintext.ts";

async function startGateway(flags = []) {
  const harbor = await openTestLibrary();
  const [{ key }] = await expectRows(harbor.keysCreate({ name: "bot" }));
  const running = spawnCli(harbor.home, ["gateway", "--json", "--addr", "127.0.0.1:0", ...flags]);
  await vi.waitFor(() => expect(running.output.stdout).toContain("\n"), { timeout: 20_000, interval: 10 });
  const [{ url }] = JSON.parse(running.output.stdout).data;
  async function sendRequest(route, body, headers = {}) {
    const response = await fetch(url + route, {
      ...(body && { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) }),
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json", ...headers },
    });
    return { ...(await response.json()), status: response.status, headers: response.headers };
  }
  return { ...running, harbor, url, key, ask: sendRequest };
}

test("MCP is served in both revisions, as the key's owner", async () => {
  const { url, key } = await startGateway();
  for (const [mode, version] of [
    [undefined, "2025-11-25"],
    [{ pin: "2026-07-28" }, "2026-07-28"],
  ]) {
    const client = new Client({ name: "agent", version: "1" }, { versionNegotiation: mode && { mode } });
    onTestFinished(() => client.close());
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
        requestInit: { headers: { "x-api-key": key } },
      }),
    );
    expect(client.getNegotiatedProtocolVersion()).toBe(version);
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("harbor_recall");
    await client.callTool({ name: "harbor_remember", arguments: { topic: "t", note: `in ${version}` } });
    const { content } = await client.callTool({ name: "harbor_recall", arguments: { limit: 1 } });
    expect(JSON.parse(content[0].text).data).toMatchObject([{ note: `in ${version}`, author: "bot" }]);
  }
});

test("every documented route exists, a connector runs, and the calls are in the log", async () => {
  const { harbor, ask: sendRequest, key, child, done } = await startGateway();
  await expectRows(
    harbor.install({
      name: "coingecko",
      base_url: (await startHttpMock(() => ({ bitcoin: { usd: 1 } }))).url,
    }),
  );
  const { paths } = await sendRequest("/openapi.json");
  expect(Object.keys(paths)).toEqual(expect.arrayContaining(["/v1/harbor_remember", "/v1/coingecko_prices"]));
  for (const [route, { post }] of Object.entries(paths))
    expect((await sendRequest(route, post && { stray: 1 })).status, route).toBe(post ? 400 : 200);
  await expectRows(
    sendRequest("/v1/harbor_remember", { topic: "t", note: "marked text" }, { "x-harbor-session": "s1" }),
  );
  for (let n = 0; n < 3; n++)
    expect(await expectRows(sendRequest("/recall", { query: "marked" }))).toMatchObject([
      { session_id: "s1" },
    ]);
  const run = {
    connector: "coingecko",
    resource: "prices",
    params: { ids: "bitcoin", vs_currencies: "usd" },
  };
  for (const cache of ["miss", "hit"])
    expect((await sendRequest("/run", run)).headers.get("x-harbor-cache")).toBe(cache);
  expect((await sendRequest("/run", { ...run, policy: {} })).status).toBe(400);
  expect((await sendRequest("/tools?format=anthropic&connectors=coingecko")).data).toHaveLength(3);
  expect((await sendRequest("/tools?connectors=coingeko")).status).toBe(404);

  child.kill("SIGTERM");
  expect((await done).code).toBe(0);
  const recalls = (
    await expectRows(harbor.log({ type: "gateway", author: "bot", entity: "harbor_recall" }))
  ).filter(({ entities }) => entities[2] === "ok");
  expect(recalls.reduce((sum, { entities }) => sum + Number(entities[3]?.slice(1) ?? 1), 0)).toBe(3);
  expect(readRecoverableText(harbor.home)).not.toContain(key.toLowerCase());
});

test("a key has its role, and stops at once when revoked", async () => {
  const { harbor, ask: sendRequest } = await startGateway();
  writeFile(harbor.home, "policy.yaml", "roles: { reader: { write: false } }");
  const create = (role, env) =>
    execCliJson(harbor.home, ["keys", "create", "--name", "viewer", "--role", role], { env });
  expect((await create("nobody")).code).toBe(1);
  expect((await create("reader", { HARBOR_ROLE: "reader" })).errors).toMatchObject([{ code: "forbidden" }]);
  const [{ id, key }] = await expectRows(create("reader"));
  const as = { authorization: `Bearer ${key}` };
  expect((await sendRequest("/v1/harbor_remember", { topic: "t", note: "n" }, as)).status).toBe(403);
  expect(JSON.stringify(await sendRequest("/tools", undefined, as))).not.toContain("harbor_remember");
  expect((await sendRequest("/recall", {}, as)).status).toBe(200);
  await expectRows(harbor.keysRevoke({ id }));
  expect((await sendRequest("/recall", {}, as)).status).toBe(401);
  expect(await expectRows(harbor.keysList())).toMatchObject([{ name: "bot" }]);
});

test("invalid requests get the matching HTTP status", async () => {
  const { ask: sendRequest, url } = await startGateway(["--rate", "6"]);
  expect((await fetch(`${url}/health`)).status).toBe(200);
  for (const route of ["/tools", "/openapi.json", "/mcp"])
    expect((await fetch(url + route)).status).toBe(401);
  for (const [status, ...request] of [
    [401, "/recall", {}, { authorization: "Bearer hbk_wrong" }],
    [403, "/recall", {}, { origin: "https://elsewhere.example" }],
    [400, "/recall", "{"],
    [415, "/recall", "{}", { "content-type": "text/plain" }],
    [404, "/v1/import", { path: "/" }],
    [404, "/recall", { id: "mem_none" }],
    [200, "/recall", {}, { origin: url }],
    [413, "/recall", { query: "x".repeat(9 << 20) }],
  ])
    expect((await sendRequest(...request)).status).toBe(status);
  const limited = await sendRequest("/recall", {});
  expect([limited.status, Number(limited.headers.get("retry-after")) > 0]).toEqual([429, true]);
});

test("rejects an invalid session header instead of ignoring it", async () => {
  const { ask: sendRequest } = await startGateway();
  expect(
    await sendRequest(
      "/v1/harbor_remember",
      { topic: "t", note: "n" },
      { "x-harbor-session": "s".repeat(999) },
    ),
  ).toMatchObject({
    status: 400,
    errors: [{ message: expect.stringContaining("X-Harbor-Session") }],
  });
});

test("only a key without a role may name a repository on the host", async () => {
  const { harbor, ask: sendRequest } = await startGateway();
  writeFile(harbor.home, "policy.yaml", "roles: { agent: {} }");
  await expectRows(harbor.featureStart({ title: "Open", project: "p" }));
  const [{ key }] = await expectRows(harbor.keysCreate({ name: "limited", role: "agent" }));
  const call = (headers) => sendRequest("/v1/harbor_feature_context", { repo_path: harbor.home }, headers);
  expect((await call({ authorization: `Bearer ${key}` })).status).toBe(403);
  expect((await call()).status).toBe(200);
});

test("importing a history imports no API key", async () => {
  const harbor = await openTestLibrary();
  await expectRows(harbor.keysCreate({ name: "bot" }));
  const [other, file] = [await openTestLibrary(), path.join(createTempDirectory(), "history.jsonl")];
  await expectRows(harbor.export({ format: "history", path: file }));
  expect((await other.import({ path: file })).meta.warnings).toContainEqual(expect.stringContaining("keys"));
  expect(await expectRows(other.keysList())).toEqual([]);
});
