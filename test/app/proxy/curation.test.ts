import { expect, test } from "vitest";
import { createTempHome } from "../../support/directories.ts";
import { execCli, execCliJson, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { createTrackerIssues } from "../../support/issues.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { connectProxyClient, spawnRawProxy } from "../../support/proxy.ts";

const LESSON = { tool_name: "say", summary_fields: ["number", "title", "user.login"] };

test("compacts a large result, and applies one agent's learned schema for the next", async () => {
  const home = createTempHome();
  const first = await connectProxyClient(home);
  const { texts } = await first.say({ total_count: 80, items: createTrackerIssues(80) });
  expect(texts.join().length).toBeLessThan(16_000);
  const { data, meta } = JSON.parse(texts[0]);
  expect(data[0]).toMatchObject({ number: 1, title: "Crash in module1" });
  expect(meta).toMatchObject({ source: "tracker", total: 80, wrapper: { total_count: 80 } });
  expect(texts[1]).toMatch(/^\[Harbor: .*tool_name="say", summary_fields=\[.*"title".*\]$/);
  const rest = await first.call("recall", { id: meta.id, offset: 79, layer: "normalized" });
  expect(rest.data).toEqual(createTrackerIssues(80).slice(79));

  await first.call("learn_schema", { ...LESSON, summary_template: "#{number} {title} [{labels}]" });
  const next = await connectProxyClient(home);
  const learned = JSON.parse((await next.say({ items: createTrackerIssues(80) })).texts[0]);
  expect(learned.data).toHaveLength(80);
  expect(learned.data[0]).toEqual({ number: 1, title: "Crash in module1", "user.login": "user0" });
  expect((await next.call("recall", { id: learned.meta.id, layer: "summary", limit: 1 })).data).toEqual([
    { summary: "#1 Crash in module1 [bug]" },
  ]);

  const other = await connectProxyClient(home, { flags: ["--name", "wiki"] });
  expect((await other.say(createTrackerIssues(80))).texts[1]).toMatch(/source="wiki".*No schema yet/);
});

test("small results keep their bytes, and text passes whole unless the user opts in", async () => {
  const home = createTempHome();
  const { use, call, say } = await connectProxyClient(home);
  const small = '{ "id": 1,\n  "price": 1.50 }';
  expect((await use("say", { text: small })).texts).toEqual([small, expect.stringMatching(/^\[Harbor: /)]);
  const long = "[INFO] a line of a log\n".repeat(9000);
  expect((await use("say", { text: long })).texts).toEqual([long]);
  expect((await use("result", { result: { content: [] } })).texts).toEqual([]);
  await call("learn_schema", { tool_name: "say", summary_fields: ["id"] });
  expect((await say({ id: 1, a: 2 })).texts[0].length).toBeLessThanOrEqual('{"id":1,"a":2}'.length);

  const cutting = await connectProxyClient(home, { flags: ["--curate-text"] });
  const { data, meta } = JSON.parse((await cutting.use("say", { text: long })).texts[0]);
  const rest = await call("recall", { id: meta.id, offset: meta.next_offset, budget: 100_000 });
  expect(data[0].text.length).toBeLessThan(16_000);
  expect(data[0].text + rest.data[0].text).toBe(long);
});

test("on drift, ignores the schema and requests a new one", async () => {
  const { say, call } = await connectProxyClient(createTempHome());
  await call("learn_schema", LESSON);
  const renamed = createTrackerIssues(60).map(({ number, title, ...rest }) => ({
    key: number,
    headline: title,
    ...rest,
  }));
  const { texts } = await say(renamed);
  expect(JSON.parse(texts[0]).data[0]).toMatchObject({ key: 1, headline: "Crash in module1" });
  expect(texts[1]).toMatch(/drift.*"number","title".*harbor_learn_schema/);
  expect((await say([])).texts.join()).not.toContain("drift");
});

test.each(["v1", "v2"])("the %s client accepts a curated result under an output schema", async (kind) => {
  const { use } = await connectProxyClient(createTempHome(), { kind });
  expect((await use("structured", { items: createTrackerIssues(1) })).result.structuredContent).toEqual({
    items: createTrackerIssues(1),
  });
  const { result } = await use("structured", { items: createTrackerIssues(90) });
  expect(result.structuredContent.data[0]).toMatchObject({ number: 1 });
  expect(JSON.stringify(result).length).toBeLessThan(40_000);
  await expect(use("structured", { items: [{}] })).rejects.toThrow(/schema/);
});

test("large integers pass unchanged, curated or not", async () => {
  const { use } = await spawnRawProxy(createTempHome());
  const text = JSON.stringify(createTrackerIssues(60, { id: "BIG" })).replaceAll(
    '"BIG"',
    "12345678901234567891",
  );
  await use("harbor_learn_schema", { tool_name: "say", summary_fields: ["id", "title"] });
  const [{ text: curated }] = (await use("say", { text })).result.content;
  expect(curated).toContain('{"id":12345678901234567891,');
  const { result } = await use("harbor_recall", { id: JSON.parse(curated).meta.id, layer: "normalized" });
  expect(result.content[0].text).toContain('"id":12345678901234567891}');
});

test("a connector's notes are sent once in a connection, and again when they change", async () => {
  const home = createTempHome();
  const harbor = await openTestLibrary({ home });
  await expectRows(harbor.remember({ topic: "paging", note: "pages start at zero", connector: "tracker" }));
  await expectRows(harbor.remember({ topic: "other", note: "about the wiki", connector: "wiki" }));
  const { say, use } = await connectProxyClient(home);
  const context = async () => JSON.parse((await say(createTrackerIssues(60))).texts[0]).meta.context;
  expect((await context()).notes).toMatchObject([{ note: "pages start at zero" }]);
  expect(await context()).toMatch(/^Unchanged[^\n]*$/);
  await expectRows(harbor.remember({ topic: "limits", note: "ten calls a minute", connector: "tracker" }));
  expect((await use("say", { text: "plain" })).texts).toEqual([
    "plain",
    expect.stringContaining("ten calls"),
  ]);
});

test("only a tool that the user named is answered from the cache, and not after a write", async () => {
  const counts = async ({ use }) => JSON.parse((await use("count")).texts[0]).calls;
  const plain = await connectProxyClient(createTempHome());
  expect([await counts(plain), await counts(plain)]).toEqual([1, 2]);
  const caching = await connectProxyClient(createTempHome(), { flags: ["--cache", "count"] });
  expect([await counts(caching), await counts(caching)]).toEqual([1, 1]);
  expect((await caching.use("count")).texts[1]).toContain("From the cache");
  await caching.use("change");
  expect(await counts(caching)).toBe(2);
});

test("passes the credential to the server, and redacts it from all server output", async () => {
  const home = createTempHome();
  await execCli(home, ["auth", "tracker"], { input: "marked-secret-7391\n" });
  const proxy = await spawnRawProxy(home, { flags: ["--credential", "TOKEN=tracker"] });
  const { result } = await proxy.use("leak");
  expect(JSON.parse(result.content[0].text)).toEqual({ token: "[REDACTED:tracker]", length: 18 });
  proxy.child.stdin.end();
  const { stdout, stderr } = await proxy.done;
  expect(stderr).toContain("token [REDACTED:tracker]");
  expect(stdout + stderr + readRecoverableText(home)).not.toContain("marked-secret");
});

test("metrics add up what was saved", async () => {
  const home = createTempHome();
  const { say, call } = await connectProxyClient(home);
  await say(createTrackerIssues(80));
  await call("learn_schema", LESSON);
  await say(createTrackerIssues(80));
  const [report] = (await execCliJson(home, ["metrics", "report"])).data;
  expect(report).toMatchObject({
    total_calls: 2,
    schema_applied_rate: 0.5,
    tools: [{ tool_name: "tracker/say" }],
  });
  expect(report.approx_tokens_saved_total).toBeGreaterThan(
    JSON.stringify(createTrackerIssues(80)).length / 4,
  );
});

test("an empty answer or an error is not drift", async () => {
  const { use, say } = await connectProxyClient(createTempHome());
  await use("harbor_learn_schema", LESSON);
  for (const value of [
    { ok: true, messages: [], has_more: false },
    { ok: false, error: "channel_not_found" },
    { data: null, errors: [{ message: "No such field" }] },
    {},
  ])
    expect((await say(value)).texts.join()).not.toContain("harbor_learn_schema");
});

test("a hint lists only the fields that were omitted", async () => {
  const { use, say } = await connectProxyClient(createTempHome());
  await use("harbor_learn_schema", LESSON);
  const item = { number: 1, title: "t", user: { login: "a", bio: "b" } };
  expect((await say([item])).texts).toEqual([JSON.stringify([item])]);
  const { texts } = await say(Array(30).fill(item));
  expect(texts[1]).toContain('Left out: 1 field ("user.bio")');
  const misspelt = await use("harbor_recall", { id: JSON.parse(texts[0]).meta.id, fields: ["titel"] });
  expect(misspelt.texts.join()).toContain("none of those fields");
});

test("structured content is replaced only if the text has all of it", async () => {
  const { use } = await connectProxyClient(createTempHome());
  const items = createTrackerIssues(60);
  const content = [{ type: "text", text: JSON.stringify(items) }];
  const input = async (structuredContent) =>
    (await use("result", { result: { content, structuredContent } })).result.structuredContent;
  expect(await input({ cursor: "abc" })).toEqual({ cursor: "abc" });
  expect(await input({ result: items })).toMatchObject({ meta: { total: 60 } });
});
