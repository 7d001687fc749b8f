import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { expect, test } from "vitest";
import { isOwnHost } from "../../../src/app/web-server/host-check.ts";
import { createTempHome, writeFile } from "../../support/directories.ts";
import { execCliJson, HARBOR, openLibraryWithNotes } from "../../support/harbor.ts";
import { startWebServer } from "../../support/web-app.ts";

/** `fetch` would not send a Host header of our choosing. */
async function sendRequest(url, target, options = {}) {
  const [response] = await once(http.request(new URL(target, url), options).end(), "response");
  return {
    status: response.statusCode,
    headers: response.headers,
    body: Buffer.concat(await response.toArray()).toString(),
  };
}

test("it answers only reads that have the token and its own host name, within the caller's role", async () => {
  const { home } = await openLibraryWithNotes([
    { topic: "open", note: "for everyone" },
    { topic: "closed", note: "for the owner" },
  ]);
  writeFile(home, "policy.yaml", "roles:\n  guest:\n    notes:\n      topics: [open]\n");
  const { url } = await startWebServer(home, ["ui", "--role", "guest"]);
  const { search } = url;
  const statusOf = async (target, options?) => (await sendRequest(url, target, options)).status;

  expect(JSON.parse((await sendRequest(url, `/api/recall${search}`)).body).data).toMatchObject([
    { topic: "open" },
  ]);
  for (const target of ["/", "/api/recall", "/api/revision"]) {
    expect(await statusOf(target + search)).toBe(200);
    for (const wrong of ["", "?token=", `${search}x`]) expect(await statusOf(target + wrong)).toBe(401);
    expect(await statusOf(target + search, { headers: { host: `rebound.test:${url.port}` } })).toBe(403);
    expect(await statusOf(target + search, { method: "POST" })).toBe(405);
  }
  for (const target of ["/api/remember", "/api/constructor", "/assets/..%2fcli.cjs"])
    expect(await statusOf(target + search)).toBe(404);
  expect(await sendRequest(url, `/api/recall${search}&limit=many`)).toMatchObject({
    status: 400,
    body: expect.stringContaining("limit must be"),
  });
  expect((await sendRequest(url, "/")).body).toContain("harbor ui");

  for (const target of [`/${search}`, `/api/recall${search}`, "/"]) {
    const { headers } = await sendRequest(url, target);
    expect(headers).toMatchObject({
      "content-security-policy": expect.stringMatching(
        /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
      ),
      "referrer-policy": "no-referrer",
      "cache-control": "no-store",
    });
    expect(headers).not.toHaveProperty("set-cookie");
  }
});

test("worklog serve opens on the calendar, keeps its port, writes nothing, and ends on Ctrl-C", async () => {
  const home = createTempHome();
  const { url, child, done } = await startWebServer(home, ["worklog", "serve"]);
  expect(url).toMatchObject({ hostname: "127.0.0.1", hash: "#/features" });
  expect((await sendRequest(url, `/api/features${url.search}`)).body).toContain('"data":[]');
  const [taken, malformed, roleless] = await Promise.all(
    [
      ["--addr", url.host],
      ["--addr", "nowhere"],
      ["--addr", "0", "--role", "nobody"],
    ].map((flags) => execCliJson(home, ["ui", ...flags])),
  );
  expect(taken).toMatchObject({
    code: 1,
    errors: [{ message: `Address ${url.host} is already in use` }],
  });
  expect(malformed).toMatchObject({ code: 2, errors: [{ message: expect.stringContaining("host:port") }] });
  expect(roleless).toMatchObject({ data: [], errors: [{ message: expect.stringContaining("policy") }] });
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 0, stderr: "" });
  expect(fs.existsSync(home)).toBe(false);
});

test.for([
  ["127.0.0.1:4737", true],
  ["[::1]:4737", true],
  ["LOCALHOST:8080", true],
  ["desk.test", true],
  ["localhost.rebound.test", false],
  ["127.0.0.1.rebound.test:4737", false],
  ["rebound.test@127.0.0.1", false],
  [undefined, false],
])("for a server at desk.test, the host %s is its own: %s", ([header, isOwn]) => {
  expect(isOwnHost(header, "desk.test")).toBe(isOwn);
});

test("the notices have the browser's libraries, and the command is built without the server's", () => {
  const notices = fs.readFileSync(path.join(HARBOR, "../THIRD-PARTY-LICENSES.txt"), "utf8");
  for (const name of ["preact", "chart.js", "cytoscape"]) expect(notices).toContain(`\n${name} `);
  expect(notices).not.toMatch(/^hono /m);
});
