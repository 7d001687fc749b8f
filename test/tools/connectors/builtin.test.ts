import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createTempHome, writeFile } from "../../support/directories.ts";
import { execCli, execCliJson, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { createTrackerIssues } from "../../support/issues.ts";
import { postgresDirectory, runSql, usePostgres } from "../../support/postgres.ts";
import { isMissing } from "../../support/programs.ts";

async function setUpService(name, respond) {
  const mock = await startHttpMock(respond);
  const harbor = await openTestLibrary();
  await expectRows(harbor.install({ name, base_url: mock.url }));
  return {
    ...mock,
    harbor,
    get: (resource, params, overrides = {}) =>
      harbor.get({ resource: `${name}.${resource}`, params, ...overrides }),
  };
}

test("coingecko returns prices through the CLI, with a note saved by another process", async () => {
  const { url, requests } = await startHttpMock(() => ({ bitcoin: { usd: 67187.34, usd_24h_change: 3.6 } }));
  const home = createTempHome();
  await execCli(home, ["install", "coingecko"]);
  await execCli(home, ["remember", "ids", "Use names, not symbols", "--connector", "coingecko"]);
  await execCli(home, ["auth", "coingecko"], { input: "demo-key" });
  const args = ["get", "coingecko.prices", "--param", "ids=bitcoin", "--param", "vs_currencies=usd"];
  expect(
    await execCliJson(home, args, { env: { HARBOR_COINGECKO_BASE_URL: `${url}/api/v3/` } }),
  ).toMatchObject({
    data: [{ id: "bitcoin", usd: 67187.34 }],
    meta: { context: { notes: [{ note: "Use names, not symbols" }] } },
  });
  expect(requests).toMatchObject([
    {
      url: expect.stringMatching(/^\/api\/v3\/simple\/price\?ids=bitcoin&vs_currencies=usd&/),
      headers: { "x-cg-demo-api-key": "demo-key" },
    },
  ]);
});

test("coingecko serves trending and coin, and prevents path traversal in a parameter", async () => {
  const coin = { id: "bitcoin", name: "Bitcoin", symbol: "btc", market_cap_rank: 1 };
  const { get, requests } = await setUpService("coingecko", ({ url }) =>
    url.includes("trending") ? { coins: [{ item: { ...coin, score: 0, thumb: "x" } }] } : coin,
  );
  expect(await expectRows(get("trending"))).toEqual([{ ...coin, score: 0 }]);
  expect(await expectRows(get("coin", { id: "../key" }))).toEqual([coin]);
  expect(requests[1].url).toMatch(/^\/coins\/\.\.%2Fkey\?/);
  expect(await expectError(get("coin", { id: ".." }))).toMatchObject({ code: "invalid_input" });
});

test("warns about a coin, currency or symbol that the service omits, including on a cache hit", async () => {
  const coins = await setUpService("coingecko", () => ({ bitcoin: { usd: 1 } }));
  const getPrices = () => coins.get("prices", { ids: "bitcoin,btc", vs_currencies: "usd,gold" });
  const warnings = [expect.stringContaining("the id btc;"), expect.stringMatching(/price in gold$/)];
  expect(await getPrices()).toMatchObject({ data: [{ id: "bitcoin" }], meta: { warnings }, errors: [] });
  expect((await getPrices()).meta).toMatchObject({ from_memory: true, warnings });

  const { get } = await setUpService("yahoo", ({ url }) =>
    url.endsWith("getcrumb")
      ? "c"
      : { quoteResponse: { result: url.includes("aapl") ? [{ symbol: "AAPL" }] : [] } },
  );
  expect((await get("quote", { symbols: "aapl, NOPE" })).meta.warnings).toEqual([
    expect.stringContaining("quote for NOPE;"),
  ]);
  expect(await expectError(get("quote", { symbols: "NOPE" }))).toMatchObject({ code: "not_found" });
});

test.each([200, 401])("redacts an echoed key before truncating an HTTP %i response", async (status) => {
  const secret = "zqmarked-0123456789-0123456789";
  const { get, harbor } = await setUpService("coingecko", (_request, response) => {
    response.writeHead(status).end("x".repeat(280) + secret);
  });
  await expectRows(harbor.auth({ name: "coingecko", secret }));
  expect((await expectError(get("trending"))).message).toMatch(/x\[REDACTED:coingecko\]$/);
});

test("github paginates, excludes pull requests, and distinguishes a rate limit from a denial", async () => {
  const { get, harbor, requests, host } = await setUpService("github", ({ url }, response) => {
    if (url.includes("/spent/"))
      return void response.writeHead(403, { "x-ratelimit-remaining": "0", "retry-after": "60" }).end("{}");
    response.setHeader("link", '</x?page=3>; rel="next"');
    return url.startsWith("/search")
      ? { items: [{ id: 1, full_name: "a/b", language: "C", forks_count: 0 }] }
      : [...createTrackerIssues(1, { id: 1 }), { pull_request: {} }];
  });
  await expectRows(harbor.auth({ name: "github", secret: "marked-token", host: [host] }));
  expect(await get("issues", { owner: "a", repo: "b", page: 2 })).toMatchObject({
    data: [{ number: 1 }],
    meta: { pagination: { cursor: "page=3" } },
  });
  expect(requests[0]).toMatchObject({
    url: "/repos/a/b/issues?state=open&per_page=20&page=2",
    headers: { authorization: "Bearer marked-token" },
  });
  expect(await expectRows(get("repos", { query: "crdt" }))).toMatchObject([{ full_name: "a/b" }]);
  expect(await expectError(get("pull_requests", { owner: "spent", repo: "b" }))).toMatchObject({
    code: "rate_limited",
    message: expect.stringContaining("after 60 s"),
  });

  await expectRows(harbor.auth({ name: "github", secret: "marked-token", host: ["api.github.com"] }));
  expect((await expectError(get("repos", { owner: "a" }))).message).toContain("is not bound to");
  expect(requests).toHaveLength(3);
});

test("yahoo requests a cookie and its crumb first", async () => {
  const { get } = await setUpService("yahoo", ({ url, headers }, response) => {
    if (url === "/") return void response.writeHead(404, { "set-cookie": "A3=d=x; Path=/" }).end();
    if (url.includes("/trending/")) return { finance: { result: [{ quotes: [{ symbol: "MSFT" }] }] } };
    if (url.includes("/search")) return { quotes: [{ symbol: "AAPL", shortname: "Apple", exchange: "NMS" }] };
    if (url.endsWith("getcrumb")) return "a/b";
    const runQuery = new URL(url, "http://x").searchParams;
    response.statusCode = headers.cookie === "A3=d=x" && runQuery.get("crumb") === "a/b" ? 200 : 401;
    const summaryDetail = { marketCap: { raw: 3e12, fmt: "3T" }, trailingPE: {} };
    return {
      quoteResponse: { result: [{ symbol: runQuery.get("symbols") }] },
      quoteSummary: { result: [{ summaryDetail }] },
    };
  });
  expect(await expectRows(get("trending"))).toEqual([{ symbol: "MSFT" }]);
  expect(await expectRows(get("summary", { symbol: "AAPL" }))).toEqual([{ symbol: "AAPL", marketCap: 3e12 }]);
  expect(await expectRows(get("search", { query: "apple" }))).toMatchObject([{ shortname: "Apple" }]);
});

describe.skipIf(isMissing("PostgreSQL", postgresDirectory))("postgresql", () => {
  const createDatabase = usePostgres();

  test("returns exact values, rejects writes and enforces the statement timeout", async () => {
    const databaseUrl = await createDatabase();
    await runSql(
      databaseUrl,
      "CREATE TABLE orders AS SELECT n AS id, DATE '2026-03-01' AS day FROM generate_series(1, 5) n",
    );
    const harbor = await openTestLibrary();
    await expectRows(harbor.install({ name: "postgresql" }));
    const runQuery = (sql, limit) => harbor.get({ resource: "postgresql.query", params: { sql, limit } });
    expect((await expectError(runQuery("SELECT 1"))).hint).toContain("harbor auth postgresql");
    await expectRows(harbor.auth({ name: "postgresql", secret: databaseUrl }));

    const { data, meta } = await runQuery("SELECT *, id > 0 AS id, 9007199254740993 AS big FROM orders;", 1);
    expect(JSON.stringify(data)).toBe('[{"id":1,"day":"2026-03-01","id_3":true,"big":"9007199254740993"}]');
    expect(meta.pagination).toEqual({ has_more: true });
    expect(await expectRows(harbor.get({ resource: "postgresql.tables" }))).toMatchObject([
      { table_name: "orders", columns: "id integer, day date" },
    ]);
    expect(await expectRows(runQuery("SELECT 1 a_3, 2 a, 3 a"))).toEqual([{ a_3: 1, a: 2, a_3_3: 3 }]);
    expect(await expectRows(runQuery("-- why\n/* so */ SHOW port"))).toHaveLength(1);
    expect((await expectError(runQuery("DELETE FROM orders"))).message).toContain("is read-only");
    for (const sql of [
      "SELECT 1; COMMIT; DELETE FROM orders",
      "EXPLAIN ANALYZE DELETE FROM orders",
      "SELECT set_config('transaction_read_only', 'off', true)",
    ])
      await expectError(runQuery(sql));
    expect((await runSql(databaseUrl, "SELECT * FROM orders")).rowCount).toBe(5);
    vi.stubEnv("HARBOR_POSTGRESQL_TIMEOUT_MS", "200");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await expectError(runQuery("SELECT pg_sleep(30)"))).message).toContain("statement timeout");

    writeFile(harbor.home, "policy.yaml", "roles: { plain: { field_overrides: { day: internal } } }");
    const agent = await openTestLibrary({ home: harbor.home, role: "plain" });
    expect(
      await expectError(agent.get({ resource: "postgresql.query", value: "SELECT day AS d FROM orders" })),
    ).toMatchObject({ code: "forbidden" });
  });
});
