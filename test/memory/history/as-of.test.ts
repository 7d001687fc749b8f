import fs from "node:fs";
import { expect, test } from "vitest";
import { execCliJson, expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";
import {
  createHistoryEvent,
  createRememberedEvent,
  DAY_MS,
  MAY_FIRST,
  openLibraryWithHistory,
} from "../../support/histories.ts";
import { connectToolClient } from "../../support/tool-client.ts";

async function collectReads(harbor, as_of?) {
  const path = `${harbor.home}.jsonl`;
  await expectRows(harbor.export({ path, overwrite: true, as_of }));
  const [{ notes, superseded, forgotten, events }] = await expectRows(harbor.status({ as_of }));
  const reads = [
    harbor.recall({ as_of }),
    harbor.recall({ query: "cache port", as_of }),
    harbor.context({ as_of }),
    harbor.topics({ as_of }),
    harbor.sessions({ as_of }),
    harbor.projects({ as_of }),
    harbor.graph({ root: "cache", as_of }),
    harbor.log({ as_of }),
    harbor.diff({ since: "2020-01-01", as_of }),
    ...["notes", "superseded_notes", "links", "sessions", "events"].map((table) =>
      harbor.query({ sql: `SELECT * FROM ${table} ORDER BY 1, 2`, as_of }),
    ),
  ];
  return [
    fs.readFileSync(path, "utf8"),
    notes,
    superseded,
    forgotten,
    events,
    await Promise.all(reads.map(expectRows)),
  ];
}

test("every read as of a time or an event equals its result at that point", async () => {
  let now = MAY_FIRST;
  const harbor = await openTestLibrary({ now: () => now, session: "s1" });
  const savedIds = [];
  const saveNote = async (input) => savedIds.push(...(await expectIds(harbor.remember(input))));
  const steps = [
    () => saveNote({ topic: "cache", note: "The cache is on port 6379" }),
    () => saveNote({ topic: "deploy", note: "Flush the cache first", refs: [savedIds[0]], project: "shop" }),
    () => expectRows(harbor.pin({ ids: [savedIds[0]] })),
    () => saveNote({ topic: "cache", note: "The cache moved to port 6380", supersedes: [savedIds[0]] }),
    () => expectRows(harbor.unlink({ from: savedIds[1], to: savedIds[0] })),
    () => expectRows(harbor.link({ from: savedIds[1], to: savedIds[2] })),
  ];
  const checkpoints = [];
  for (const step of steps) {
    now += DAY_MS;
    await step();
    const [last] = await expectIds(harbor.log());
    checkpoints.push({ cuts: [new Date(now).toISOString(), last], reads: await collectReads(harbor) });
  }
  now += DAY_MS;
  for (const { cuts, reads } of checkpoints)
    for (const cut of cuts) expect(await collectReads(harbor, cut)).toEqual(reads);
});

const EVENTS = [
  createRememberedEvent("a", 0, "alpha stays"),
  createRememberedEvent("b", 1, "alpha zqsecretzq", { session: "s" }),
  createRememberedEvent("c", 3, "alpha later"),
  createHistoryEvent("evt_f", 4, "note.forgotten", { ids: ["mem_b"] }),
];

test("as_of excludes currently forgotten notes, and includes them after a restore", async () => {
  const harbor = await openLibraryWithHistory(EVENTS);
  expect(await expectIds(harbor.recall({ as_of: "evt_b" }))).toEqual(["mem_a"]);
  expect(await expectRows(harbor.query({ sql: "SELECT id FROM events WHERE void", as_of: "evt_c" }))).toEqual(
    [],
  );
  await expectRows(harbor.restore({ ids: ["mem_b"] }));
  expect(await expectIds(harbor.recall({ as_of: "evt_b" }))).toEqual(["mem_b", "mem_a"]);
  expect(await expectIds(harbor.recall({ as_of: "evt_f" }))).toEqual(["mem_c", "mem_a"]);
});

test("the CLI and the MCP tools accept as_of", async () => {
  const { home } = await openLibraryWithHistory(EVENTS);
  const { call } = await connectToolClient(home);
  const sql = "SELECT id FROM notes";
  const time = "2026-05-03T00:00:00Z";
  const commands = [
    execCliJson(home, ["recall", "alpha", "--as-of", time]),
    execCliJson(home, ["context", "--as-of", "evt_b"]),
    execCliJson(home, ["query", sql, "--as-of", "evt_b"]),
    execCliJson(home, ["graph", "t", "--as-of", "evt_b"]),
  ];
  for (const results of await Promise.all(commands.map(expectIds))) expect(results).toEqual(["mem_a"]);
  expect(await expectIds(call("harbor_recall", { query: "alpha", as_of: "evt_b" }))).toEqual(["mem_a"]);
  expect(await expectIds(call("harbor_context", { as_of: time }))).toEqual(["mem_a"]);
  expect(await expectIds(call("harbor_query", { sql, as_of: "evt_b" }))).toEqual(["mem_a"]);
});

test("reports an unknown event or an invalid time in as_of", async () => {
  const harbor = await openLibraryWithHistory(EVENTS);
  expect((await expectError(harbor.recall({ as_of: "evt_none" }))).message).toMatch(/as_of.*evt_none/);
  expect((await expectError(harbor.topics({ as_of: "soon" }))).message).toMatch(/as_of.*soon/);
});
