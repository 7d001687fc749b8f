import { expect, test } from "vitest";
import { createGitRepository } from "../../support/directories.ts";
import {
  expectError,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";

const NOW = Date.parse("2026-09-16T12:00:00Z");
const countTokens = (envelope) => Buffer.byteLength(JSON.stringify(envelope)) / 4;

const NOTES = [
  {
    id: "a",
    topic: "db",
    author: "codex",
    session_id: "s1",
    project: "example.com/x/one",
    created_at: "2026-09-01T10:00:00Z",
  },
  {
    id: "b",
    topic: "db",
    author: "cursor",
    connector: "pg",
    project: "example.com/x/two",
    created_at: "2026-09-15T10:00:00Z",
  },
  { id: "c", topic: "ui", author: "codex", global: true, created_at: "2026-09-16T11:00:00Z" },
  { id: "d", topic: "ui", created_at: "2026-09-16T11:59:00Z" },
].map((fields) => ({ ...fields, note: "shared words" }));

test.for([
  [{}, "dca"],
  [{ all_projects: true }, "dcba"],
  [{ topic: "db" }, "a"],
  [{ topic: "db", all_projects: true }, "ba"],
  [{ connector: "pg", all_projects: true }, "b"],
  [{ author: "codex" }, "ca"],
  [{ author: "codex", topic: "db" }, "a"],
  [{ session_id: "s1" }, "a"],
  [{ project: "." }, "ca"],
  [{ project: "https://example.com/x/two.git" }, "cb"],
  [{ project: "none" }, "dc"],
  [{ project: "global" }, "c"],
  [{ since: "90s" }, "d"],
  [{ since: "1h30m" }, "dc"],
  [{ since: "1w ago", until: "30m", all_projects: true }, "cb"],
  [{ until: "2026-09-15T10:00:00Z", all_projects: true }, "ba"],
  [{ topic: "none of them" }, ""],
])("the filter %j applies to listing and to search", async ([filter, expected]) => {
  const harbor = await openLibraryWithNotes(NOTES, {
    now: () => NOW,
    cwd: createGitRepository("git@example.com:x/one"),
  });
  expect((await expectIds(harbor.recall(filter))).join("")).toBe(expected);
  expect((await expectIds(harbor.recall({ ...filter, query: "words" }))).sort()).toEqual(
    [...expected].sort(),
  );
});

test.for([
  [{ since: "5 parsecs" }, 'since: "5 parsecs" is not a valid date or time'],
  [{ until: "-3d" }, "until"],
  [{ limit: 0 }, "limit must be at least 1"],
  [{ limit: "many" }, "limit must be a whole number"],
  [{ id: "mem_none" }, "note mem_none not found"],
  [{ query: "mem_none" }, "note mem_none not found"],
])("rejects %j with a message that names the input", async ([input, message]) => {
  expect((await expectError((await openTestLibrary()).recall(input))).message).toContain(message);
});

test("an identifier that looks like an id is searched for", async () => {
  const harbor = await openLibraryWithNotes([
    { id: "compose", topic: "t", note: "set mem_limit in the file" },
  ]);
  expect(await expectIds(harbor.recall({ query: "mem_limit" }))).toEqual(["compose"]);
});

test("long notes share the budget, each truncated to its matching excerpt and flagged", async () => {
  const padding = 'Ünïcödé "padding" text.\n'.repeat(3000);
  const long = Array.from({ length: 9 }, (_, index) => ({
    topic: "t",
    note: `${padding}the needle number${index} is here ${padding}`,
  }));
  const harbor = await openLibraryWithNotes([...long, { id: "short", topic: "t", note: "a short needle" }]);
  const envelope = await harbor.recall({ query: "needle", limit: 10 });
  expect(countTokens(envelope)).toBeLessThanOrEqual(4000);
  expect(envelope.data).toHaveLength(10);
  expect(envelope.meta).toMatchObject({ truncated: 9, hint: expect.stringContaining("recall an id") });
  for (const row of envelope.data) {
    if (row.id === "short") expect(row).not.toHaveProperty("truncated");
    else
      expect(row).toMatchObject({
        truncated: true,
        note_length: long[0].note.length,
        note: expect.stringMatching(/^….*the needle number\d is here.*…$/s),
      });
  }
});

test("omits rows that exceed the budget, and returns next_offset", async () => {
  const harbor = await openLibraryWithNotes(
    Array.from({ length: 40 }, (_, index) => ({
      topic: "t",
      note: `${"語".repeat(index * 20)} item${index}`,
    })),
  );
  const seen = new Set();
  for (let offset = 0; offset !== undefined;) {
    const envelope = await harbor.recall({ limit: 40, budget: 300, offset });
    expect(countTokens(envelope)).toBeLessThanOrEqual(300);
    for (const { id } of envelope.data) seen.add(id);
    offset = envelope.meta.next_offset;
  }
  expect(seen.size).toBe(40);
});

test("returns a 1 MiB note completely, in pages within the budget", async () => {
  const note = "😀 ".repeat(220_000);
  const harbor = await openTestLibrary();
  const [id] = await expectIds(harbor.remember({ topic: "t", note }));
  let fullText = "";
  for (let offset = 0; offset !== undefined;) {
    const envelope = await harbor.recall({ id, offset, budget: 50_001 });
    expect(countTokens(envelope)).toBeLessThanOrEqual(50_001);
    expect(envelope.data[0].note.isWellFormed()).toBe(true);
    fullText += envelope.data[0].note;
    offset = envelope.meta.next_offset;
  }
  expect(fullText === note).toBe(true);
  expect((await expectRows(harbor.recall({ id, budget: 1_000_000 })))[0].truncated).toBeUndefined();
});

test("an imported id is recalled like any other, unless it is a plain word or number", async () => {
  const harbor = await openLibraryWithNotes([
    ...["BUG-12", "404", "cache"].map((id) => ({ id, topic: "t", note: "its text" })),
    { id: "mention", topic: "t", note: "BUG-12: the cache answers 404" },
  ]);
  expect(await expectIds(harbor.recall({ query: "BUG-12" }))).toEqual(["BUG-12"]);
  for (const query of ['"BUG-12"', "404", "cache"])
    expect(await expectIds(harbor.recall({ query }))).toEqual(["mention"]);
});

test("an offset past the end of a note is refused", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  expect((await expectError(harbor.recall({ id: "a", offset: 12 }))).message).toBe(
    "offset: a has only 12 characters",
  );
});

test("warns about a project that has no notes", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  expect((await harbor.recall({ project: "oen" })).meta.warnings).toEqual([
    expect.stringContaining("harbor projects"),
  ]);
  expect((await harbor.recall({ project: "example.com/x/one" })).meta.warnings).toBeUndefined();
});
