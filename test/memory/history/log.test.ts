import { expect, test, vi } from "vitest";
import { execCli, expectIds, expectRows, spawnCli } from "../../support/harbor.ts";
import {
  createHistoryEvent,
  createRememberedEvent,
  DAY_MS,
  MAY_FIRST,
  openLibraryWithHistory,
  writeHistoryFile,
} from "../../support/histories.ts";

const EVENTS = [
  createRememberedEvent("a", 0, "port 1", { author: "claude", session: "s1" }),
  createRememberedEvent("b", 1, "port 2", { author: "codex", device: "desktop" }),
  createHistoryEvent("evt_s", 1.1, "note.superseded", { id: "mem_a", by: "mem_b" }),
  createHistoryEvent("evt_v", 2, "note.remembered", { id: "mem_a", topic: "t", note: "a rival" }),
  createRememberedEvent("c", 3, "a mistake"),
  createHistoryEvent("evt_f", 4, "note.forgotten", { ids: ["mem_c"] }),
  createHistoryEvent("evt_u", 5, "notebook.opened", { id: "book_1" }),
];

test("the log is newest first, and each filter narrows it", async () => {
  const harbor = await openLibraryWithHistory(EVENTS);
  const cases = [
    [{}, "ufcvsba"],
    [{ type: "note" }, "fcvsba"],
    [{ type: "note.forgotten" }, "f"],
    [{ type: "not" }, ""],
    [{ author: "codex" }, "b"],
    [{ session_id: "s1" }, "a"],
    [{ device: "desktop" }, "b"],
    [{ entity: "mem_a" }, "vsa"],
    [{ entity: "book_1" }, "u"],
    [{ since: "evt_s", until: "evt_c" }, "cv"],
    [{ since: "2026-05-04T00:00Z", until: "2026-05-05T00:00Z" }, "fc"],
    [{ limit: 2, offset: 1 }, "fc"],
  ];
  for (const [filter, expected] of cases)
    expect(
      (await expectIds(harbor.log(filter))).join("").replaceAll("evt_", ""),
      JSON.stringify(filter),
    ).toBe(expected);
  expect((await harbor.log({ budget: 200 })).meta.next_offset).toBeGreaterThan(0);
});

test("void, unknown and future events are marked", async () => {
  const harbor = await openLibraryWithHistory(EVENTS, { now: () => MAY_FIRST + 4.5 * DAY_MS });
  const byId = Object.fromEntries((await expectRows(harbor.log())).map((row) => [row.id, row]));
  expect(byId.evt_v.void).toContain("evt_a");
  expect(byId.evt_a).toMatchObject({
    summary: "t: port 1",
    author: "claude",
    at: "2026-05-01T00:00:00.000Z",
  });
  expect(byId.evt_u).toMatchObject({ unknown: true, future: true });
  expect(await expectIds(harbor.query({ sql: "SELECT id FROM events WHERE void" }))).toEqual(["evt_v"]);
  expect((await execCli(harbor.home, ["log"])).stdout).toMatch(/evt_v.*VOID/);
});

test("--follow prints each matching event once, including an old one that arrives late", async () => {
  const harbor = await openLibraryWithHistory(EVENTS);
  const { output } = spawnCli(harbor.home, ["log", "--follow", "--author", "codex"]);
  await vi.waitFor(() => expect(output.stdout).toContain("evt_b"), 60_000);
  await expectRows(
    harbor.import({
      path: writeHistoryFile([
        createRememberedEvent("x", 9, "other"),
        createRememberedEvent("late", -9, "old", { author: "codex" }),
      ]),
    }),
  );
  await vi.waitFor(() => expect(output.stdout).toContain("evt_late"), 60_000);
  expect(output.stdout.match(/evt_\w+/g)).toEqual(["evt_b", "evt_late"]);
});

test("a diff lists learned, corrected and forgotten notes", async () => {
  const harbor = await openLibraryWithHistory(EVENTS);
  expect(await expectRows(harbor.diff({ since: "2026-04-01" }))).toMatchObject([
    { change: "learned", id: "mem_a", note: "port 1" },
    { change: "corrected", id: "mem_b", note: "port 2", replaces: "mem_a", was: "port 1" },
    { change: "forgotten", id: "mem_c" },
  ]);
  expect(await expectIds(harbor.diff({ since: "evt_a", until: "evt_v" }))).toEqual(["mem_b"]);
  expect(await expectIds(harbor.diff({ since: "2026-04-01", offset: 1, limit: 1 }))).toEqual(["mem_b"]);
});

test("a diff without a start covers the day before its end", async () => {
  const harbor = await openLibraryWithHistory(EVENTS, { now: () => MAY_FIRST + 30 * DAY_MS });
  expect(await expectIds(harbor.diff())).toEqual([]);
  expect(await expectIds(harbor.diff({ as_of: "evt_s" }))).toEqual(["mem_b"]);
});
