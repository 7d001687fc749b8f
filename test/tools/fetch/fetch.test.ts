import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { validateRequestUrl } from "../../../src/platform/http-client/index.ts";
import { createTempHome } from "../../support/directories.ts";
import { execCli, execCliJson, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { createTrackerIssues } from "../../support/issues.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { listFilesContainingText } from "../../support/storage.ts";

const SECRET = "marked/secret+7391";

/** A mock, and a home with a credential `api` that is bound to it. */
async function setUpService(respond, binding = {}) {
  const mock = await startHttpMock(respond);
  const harbor = await openTestLibrary();
  await expectRows(harbor.auth({ name: "api", secret: SECRET, host: [mock.host], ...binding }));
  const get = (path = "/", overrides = {}) => harbor.fetch({ url: mock.url + path, ...overrides });
  return { ...mock, harbor, get };
}

test("the command line stores a credential from a pipe and fetches with it", async () => {
  const home = createTempHome();
  const { url, host, requests } = await startHttpMock(() => ({ items: createTrackerIssues(2) }));
  const unknown = await execCli(home, ["fetch", url, "--auth", "api"]);
  expect(unknown).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`harbor auth api --host ${host}\n`),
  });
  expect(requests).toEqual([]);
  await execCli(home, ["auth", "api", "--host", host], { input: `\ufeff${SECRET}\r\n` });
  const { data, meta } = await execCliJson(home, ["fetch", url, "--auth", "api"]);
  expect(data).toEqual(createTrackerIssues(2));
  expect(meta).toMatchObject({ source: host, id: expect.stringMatching(/^res_/) });
  expect(requests[0].headers.authorization).toBe(`Bearer ${SECRET}`);
  expect((await execCliJson(home, ["fetch", url, "--no-memory"])).meta.id).toBeUndefined();
});

test("an agent reaches a private host only if the user bound or allowed it", async () => {
  const { url, host, requests } = await startHttpMock(() => ({ ok: true }));
  const home = createTempHome();
  const agent = await connectMcpClient(home);
  expect((await agent.call("http", { url })).errors).toMatchObject([{ code: "refused" }]);
  expect(requests).toEqual([]);
  const allowed = await connectMcpClient(home, { env: { HARBOR_ALLOW_HOSTS: host } });
  expect((await allowed.call("http", { url })).data).toEqual([{ ok: true }]);
  expect((await agent.call("http", { url })).errors).toMatchObject([{ code: "refused" }]);
  await execCli(home, ["auth", "api", "--host", host], { input: SECRET });
  expect((await agent.call("http", { url })).data).toEqual([{ ok: true }]);
});

test("sends a credential only to its bound host, including across redirects", async () => {
  const other = await startHttpMock(() => ({ from: "other" }));
  const { harbor, get, requests } = await setUpService(
    ({ url }, response) => void response.writeHead(302, { location: url === "/a" ? "/b" : other.url }).end(),
    { auth_header: "X-Api-Key" },
  );
  expect(await expectError(harbor.fetch({ url: other.url, auth: "api" }))).toMatchObject({ code: "refused" });
  expect(await expectError(get("/a", { auth: "api" }))).toMatchObject({ code: "refused" });
  expect(other.requests).toEqual([]);
  expect(requests.map(({ headers }) => headers["x-api-key"])).toEqual([SECRET, SECRET]);

  const permissive = await openTestLibrary({ home: harbor.home, allowHosts: [other.host] });
  const url = `http://${requests[0].headers.host}/a`;
  expect(await expectRows(permissive.fetch({ url, auth: "api", headers: ["Cookie: a=b"] }))).toEqual([
    { from: "other" },
  ]);
  expect(JSON.stringify(other.requests)).not.toMatch(/marked|cookie/);
  expect(await expectError(get("/", { auth: "api", auth_header: "X-Comment" }))).toMatchObject({
    code: "refused",
  });
});

test("rejects a credential over plain HTTP to a non-loopback host", () => {
  const key = { name: "api", header: ["a", "b"], isAllowedUrl: () => true };
  expect(() => validateRequestUrl(new URL("http://api.example.com/"), key)).toThrow("requires HTTPS");
  expect(() => validateRequestUrl(new URL("https://api.example.com/"), key)).not.toThrow();
});

test("redacts an echoed secret in each encoding", async () => {
  const echoes = [
    SECRET,
    SECRET.replace("/", "\\/"),
    encodeURIComponent(SECRET),
    SECRET.replace("m", "\\u006d"),
    Buffer.from(`Bearer ${SECRET}`).toString("base64"),
  ];
  const { harbor, get } = await setUpService(({ url }, response) => {
    response.statusCode = url === "/bad" ? 401 : 200;
    response.setHeader("link", `</?key=${encodeURIComponent(SECRET)}>; rel="next"`);
    return url === "/text" ? echoes.join(" ") : `["${echoes.join('","')}"]`;
  });
  const replies = [];
  for (const path of ["/", "/text", "/bad"]) replies.push(await get(path, { auth: "api" }));
  expect(replies[0].data).toEqual(echoes.map(() => expect.stringContaining("[REDACTED:api]")));
  expect(JSON.stringify(replies) + readRecoverableText(harbor.home)).not.toMatch(/arked.{1,4}secret/);
});

test("only a GET that succeeded is cached, by its whole URL and credential", async () => {
  const { get, requests } = await setUpService(({ url }, response) => {
    response.statusCode = url === "/bad" ? 500 : 200;
    if (url === "/live") response.setHeader("cache-control", "no-store");
    return { n: requests.length };
  });
  const getRequestNumber = async (...args) => (await get(...args)).data[0].n;
  expect([
    await getRequestNumber("/?a"),
    await getRequestNumber("/?a"),
    await getRequestNumber("/?b"),
    await getRequestNumber("/?a", { auth: "api" }),
  ]).toEqual([1, 1, 2, 3]);
  expect((await get("/?a")).meta).toMatchObject({ from_memory: true, age: "just now" });
  expect([
    await getRequestNumber("/bad"),
    await getRequestNumber("/bad"),
    await getRequestNumber("/live"),
    await getRequestNumber("/live"),
  ]).toEqual([4, 5, 6, 7]);
  expect([await getRequestNumber("/?a", { refresh: true }), await getRequestNumber("/?a")]).toEqual([8, 8]);
  expect([
    await getRequestNumber("/?a", { body: "{}" }),
    await getRequestNumber("/?a", { body: "{}" }),
    await getRequestNumber("/?a"),
  ]).toEqual([9, 10, 11]);
  expect(requests[8]).toMatchObject({ method: "POST", headers: { "content-type": "application/json" } });
});

test("follows pages by Link header, and reports a page that fails", async () => {
  const { get, url } = await setUpService((request, response) => {
    const page = Number(request.url.slice(-1));
    response.statusCode = page === 4 ? 500 : 200;
    response.setHeader("link", `</?page=${page + 1}>; rel="next", </?page=9>; rel="last"`);
    return { items: [{ page }] };
  });
  expect((await get("/?page=1")).meta.next_url).toBe(`${url}/?page=2`);
  expect(await expectRows(get("/?page=1", { pages: 3 }))).toEqual([{ page: 1 }, { page: 2 }, { page: 3 }]);
  expect(await get("/?page=3", { pages: 3 })).toMatchObject({
    data: [{ page: 3 }],
    errors: [{ message: expect.stringContaining("Page 2 is missing") }],
  });
});

test.each([
  ["text", "text/plain", "plain words", [{ text: "plain words" }]],
  ["Latin-1", "text/plain; charset=iso-8859-1", Buffer.from("café", "latin1"), [{ text: "café" }]],
  ["JSON with a byte-order mark", "application/json", '\ufeff[{"a":1}]', [{ a: 1 }]],
  ["truncated JSON", "application/json", '{"a":', [{ text: '{"a":' }]],
  ["nothing", "application/json", "", []],
  [
    "bytes",
    "application/octet-stream",
    Buffer.from([0, 1, 2]),
    [{ content_type: "application/octet-stream", bytes: 3 }],
  ],
])("a body of %s has a defined result", async (_, type, body, expected) => {
  const { get } = await setUpService(
    (_request, response) => void response.setHeader("content-type", type).end(body),
  );
  expect(await expectRows(get())).toEqual(expected);
});

test("rejects a body that exceeds the size limit or the timeout", async () => {
  const compressedBody = gzipSync(Buffer.alloc(40 << 20, " "), { level: 1 });
  const { get } = await setUpService(({ url }, response) => {
    if (url === "/slow") response.write("[");
    else response.setHeader("content-encoding", "gzip").end(compressedBody);
  });
  expect(await expectError(get("/big"))).toMatchObject({ code: "too_large" });
  expect(await expectError(get("/slow", { timeout: 1 }))).toMatchObject({ code: "timeout" });
});

test("proxy variables are honoured", async () => {
  const proxy = await startHttpMock(({ url }) => ({ url }));
  vi.stubEnv("HTTP_PROXY", proxy.url);
  const lookup = vi
    .spyOn((await import("node:dns/promises")).default, "lookup")
    .mockRejectedValue(new Error("none"));
  try {
    const url = "http://api.example.invalid/items";
    expect(await expectRows((await openTestLibrary()).fetch({ url }))).toEqual([{ url }]);
  } finally {
    vi.unstubAllEnvs();
    lookup.mockRestore();
  }
});

test("returns a password field to the caller, but neither stores nor caches it", async () => {
  const { url, host, requests } = await startHttpMock(() => [{ user: "ada", password: "zqhunter" }]);
  const harbor = await openTestLibrary({ allowHosts: [host] });
  await harbor.fetch({ url });
  const { data, meta } = await harbor.fetch({ url });
  expect(data).toEqual([{ user: "ada", password: "zqhunter" }]);
  expect(requests).toHaveLength(2);
  expect(await expectRows(harbor.recall({ id: meta.id }))).toEqual([
    { user: "ada", password: "[REDACTED:secret]" },
  ]);
  expect(listFilesContainingText(harbor.home, "zqhunter")).toEqual([]);
});
