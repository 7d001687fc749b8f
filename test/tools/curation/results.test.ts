import fs from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { extractListing, joinPages, truncateJson } from "../../../src/tools/json-summary/index.ts";
import { expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { createTrackerIssues } from "../../support/issues.ts";

async function storeResponse(value) {
  const { url, host } = await startHttpMock(() => value);
  const harbor = await openTestLibrary({ allowHosts: [host] });
  const first = await harbor.fetch({ url });
  return { harbor, first, id: first.meta.id };
}

async function readAllPages(harbor, input) {
  const data = [];
  for (let offset = 0; offset !== undefined;) {
    const reply = await harbor.recall({ ...input, offset, budget: 2000 });
    expect(JSON.stringify(reply).length).toBeLessThanOrEqual(8000);
    data.push(...reply.data);
    offset = reply.meta.next_offset;
  }
  return data;
}

test("paging by id returns the entire result, with each page within the budget", async () => {
  const text = JSON.stringify({ items: createTrackerIssues(150), note: "🌍".repeat(3000) }, null, 1);
  const { harbor, id } = await storeResponse(text);
  expect(await readAllPages(harbor, { id, layer: "normalized" })).toEqual(createTrackerIssues(150));
  expect((await readAllPages(harbor, { id, layer: "raw" })).map((chunk) => chunk.text).join("")).toBe(text);
  expect(await readAllPages(harbor, { id, fields: ["user.id"] })).toHaveLength(150);
});

test("lists results and searches them, including content omitted from the reply", async () => {
  const items = createTrackerIssues(200);
  items[170].body += " The zeppelins crashed.";
  const { harbor, id, first } = await storeResponse(items);
  expect(JSON.stringify(first)).not.toContain("zeppelin");
  expect(await expectIds(harbor.recall({ results: true }))).toEqual([id]);
  expect(await expectIds(harbor.recall({ results: true, query: "Zeppelin" }))).toEqual([id]);
  expect(await expectIds(harbor.recall({ results: true, query: "submarine" }))).toEqual([]);
  expect(await expectRows(harbor.recall({ id, query: "zeppelin", fields: ["number"] }))).toEqual([
    { number: 171 },
  ]);
  expect(await harbor.recall({ query: "zeppelin" })).toMatchObject({ data: [], meta: { recalls: [{ id }] } });
});

test("a corrupt or expired result is not found, and a purge deletes its file", async () => {
  const { harbor, id } = await storeResponse(createTrackerIssues(3));
  const file = path.join(harbor.home, "results", id);
  const originalBytes = fs.readFileSync(file);
  fs.truncateSync(file, 500);
  expect(await expectError(harbor.recall({ id }))).toMatchObject({ code: "not_found" });
  fs.writeFileSync(file, originalBytes);
  expect(await expectRows(harbor.recall({ id }))).toHaveLength(3);
  fs.utimesSync(file, 1, 1);
  expect(await expectError(harbor.recall({ id }))).toMatchObject({ code: "not_found" });
  await expectRows(
    harbor.purge({ ids: await expectIds(harbor.remember({ topic: "t", note: "Crash in module1" })) }),
  );
  expect(fs.existsSync(file)).toBe(false);
});

test("truncates a single large object to an outline", async () => {
  const { first } = await storeResponse({
    name: "lock",
    packages: Object.fromEntries(createTrackerIssues(300).map((entry) => [entry.url, entry])),
  });
  expect(first).toMatchObject({ data: [{ name: "lock" }], meta: { truncated: true } });
  expect(JSON.stringify(first).length).toBeLessThanOrEqual(16_000);
});

test.each([
  [{ total: 2, items: [{ a: 1 }, { a: 2 }] }, 2],
  [{ hits: { total: 1, hits: [{ a: 1 }, { a: 2 }] } }, 2],
  [{ results: [], next: null }, 0],
  [{ ok: true, messages: [], has_more: false }, 0],
  [{ uptime: 5, warnings: [] }, 1],
  [{ data: createTrackerIssues(2), included: createTrackerIssues(9) }, 2],
  [
    {
      data: {
        organization: { repository: { pullRequest: { comments: { nodes: createTrackerIssues(3) } } } },
      },
    },
    3,
  ],
  [{ id: 7, title: "An issue", labels: [{ name: "a" }, { name: "b" }] }, 1],
])("finds the item list in response shape %#", (value, count) => {
  expect(extractListing(value).items).toHaveLength(count);
});

test("truncates any JSON value to the byte limit", async () => {
  await fc.assert(
    fc.property(
      fc.jsonValue({ depthSize: "large", stringUnit: "grapheme" }),
      fc.integer({ min: 80, max: 400 }),
      (value, maxBytes) => {
        expect(Buffer.byteLength(JSON.stringify(truncateJson(value, maxBytes)))).toBeLessThanOrEqual(
          maxBytes,
        );
      },
    ),
    { seed: 6, numRuns: 500 },
  );
});

test("joining pages preserves their wrapper fields", () => {
  const columns = ["id"];
  expect(
    joinPages([
      { columns, items: [{ id: 1 }], included: ["a"], cursor: "2" },
      { columns, items: [{ id: 2 }], included: ["b"], cursor: "3" },
      { columns, items: [], total: 2 },
    ]),
  ).toEqual({ columns, items: [{ id: 1 }, { id: 2 }], included: ["a", "b"], total: 2 });
});

test("reports the path of the list extracted from a wrapper", async () => {
  const { first } = await storeResponse({ data: null, errors: [{ message: "No such field", path: ["a"] }] });
  expect(first.meta).toMatchObject({ list: "errors", wrapper: { data: null } });
});

test("fields select an empty list of any name, unless they are keys of the wrapper", () => {
  expect(extractListing({ query: "x", messages: [] }, ["id", "text"]).items).toEqual([]);
  expect(extractListing({ status: "ok", warnings: [] }, ["status"]).items).toHaveLength(1);
});

test("flags every truncation, and preserves a cursor and an atypical item", async () => {
  const cursor = "c".repeat(900);
  const records = createTrackerIssues(60).map(({ number, body }) => ({ number, body }));
  const { first } = await storeResponse({
    cursor,
    items: [records[0], { error: "denied" }, ...records, ...records],
  });
  expect(first.meta).toMatchObject({ wrapper: { cursor }, truncated: true });
  expect(first.data[1]).toEqual({ error: "denied" });
  const small = await storeResponse({ items: [{ id: 1 }], report: "r".repeat(10_000) });
  expect(small.first.meta.wrapper.report).toHaveLength(10_000);
  const large = await storeResponse({ items: [{ id: 1 }], report: "r".repeat(50_000) });
  expect(large.first.meta.truncated).toBe(true);
});

test("a key in a URL's query is not stored with the result", async () => {
  const { url, host } = await startHttpMock(() => createTrackerIssues(1));
  const harbor = await openTestLibrary({ allowHosts: [host] });
  await harbor.fetch({ url: `${url}/?q=rain&api_key=Zx81kQpLm29v` });
  expect(await expectRows(harbor.recall({ results: true }))).toMatchObject([
    { request: "GET /?q=rain&api_key=[REDACTED]" },
  ]);
});
