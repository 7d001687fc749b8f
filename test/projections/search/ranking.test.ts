import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createGitRepository } from "../../support/directories.ts";
import { expectIds, expectRows, openLibraryWithNotes } from "../../support/harbor.ts";

const NOW = Date.parse("2026-09-16T12:00:00Z");
const buildNote = (id, text, overrides = {}) => ({ id, topic: "t0", note: text, ...overrides });
const buildFillerNotes = (count, text, overrides = {}) =>
  Array.from({ length: count }, (_, index) => buildNote(`filler${index}`, `${text} n${index}`, overrides));

test("the only note with a rare identifier ranks above notes with all the common terms", async () => {
  const harbor = await openLibraryWithNotes([
    ...buildFillerNotes(20, "database connection timeout", { session_id: "s" }),
    ...Array.from({ length: 200 }, (_, index) => buildNote(`other${index}`, "unrelated text")),
    buildNote("rare", `zanzibar_mode ${"and much else ".repeat(40)}`),
  ]);
  const [first] = await expectRows(
    harbor.recall({ query: "database connection timeout zanzibar_mode", explain: true }),
  );
  expect(first).toMatchObject({ id: "rare", explain: { sole_holder_of: "zanzibarmod" } });
  const [plain] = await expectRows(
    harbor.recall({ query: "database connection timeout zanzibar", explain: true }),
  );
  expect(plain.explain.sole_holder_of).toBeUndefined();
});

test("the topic and the first line have more weight than the body", async () => {
  const harbor = await openLibraryWithNotes([
    buildNote("headline", "cache misses\nseen on the slow nightly build"),
    { id: "topic", topic: "cache", note: "misses seen on the slow nightly build" },
    buildNote("body", "nightly build\nseen on the slow cache misses"),
  ]);
  expect((await expectIds(harbor.recall({ query: "cache" }))).at(-1)).toBe("body");
});

test("boosts the notes of an author that the query names, matching only the name's first word", async () => {
  const harbor = await openLibraryWithNotes([
    buildNote("a", "review of the parser", { author: "claude-code" }),
    buildNote("b", "review of the parser", { author: "codex" }),
  ]);
  expect(
    await expectIds(harbor.recall({ query: "what did Claude say about the parser", limit: 10 })),
  ).toEqual(["a", "b"]);
  expect(await expectIds(harbor.recall({ query: "codex parser" }))).toEqual(["b", "a"]);
  expect(await expectIds(harbor.recall({ query: "claude" }))).toEqual(["a"]);
});

test.for([
  ["outage in May", "may"],
  ["outage in May 2025", "lastMay"],
  ["outage on 3 July", "july"],
  ["outage 2026-07", "july"],
  ["outage last week", "week"],
  ["outage yesterday", "yesterday"],
  ["outage 2 months ago", "july"],
  ["outage that may recur", "today"],
  ["what about last week?", "week"],
])("boosts notes from the date in the query: %s", async ([query, id]) => {
  const days = {
    lastMay: "2025-05-10",
    may: "2026-05-10",
    july: "2026-07-03",
    week: "2026-09-09",
    yesterday: "2026-09-15",
    today: "2026-09-16",
  };
  const notes = Object.entries(days).map(([name, day]) =>
    buildNote(name, "an outage", { created_at: new Date(`${day}T11:00`).toISOString() }),
  );
  const harbor = await openLibraryWithNotes(notes, { now: () => new Date("2026-09-16T12:00").getTime() });
  expect((await expectIds(harbor.recall({ query })))[0]).toBe(id);
});

test("a hit propagated through its session reports via and ranks below the direct match", async () => {
  const harbor = await openLibraryWithNotes([
    buildNote("question", "why is the importer slow", { session_id: "s" }),
    buildNote("answer", "it was a missing index", { session_id: "s" }),
    buildNote("stranger", "it was a missing index too", { session_id: "other" }),
  ]);
  expect(await expectIds(harbor.recall({ query: "importer" }))).toEqual(["question"]);
  const results = await expectRows(harbor.recall({ query: "importer", limit: 10 }));
  expect(results.map(({ id, via }) => [id, via])).toEqual([
    ["question", undefined],
    ["answer", { id: "question", relation: "session" }],
  ]);
  await expectRows(harbor.forget({ ids: ["question"] }));
  expect(await expectIds(harbor.recall({ query: "importer" }))).toEqual([]);
});

test("includes a linked note unless a filter excludes it", async () => {
  const harbor = await openLibraryWithNotes([
    buildNote("cause", "the clock drifts", { author: "one" }),
    buildNote("effect", "logins fail", { refs: ["cause"], author: "two" }),
  ]);
  expect(await expectRows(harbor.recall({ query: "logins" }))).toMatchObject([
    { id: "effect" },
    { id: "cause", via: { id: "effect", relation: "link" } },
  ]);
  expect(await expectIds(harbor.recall({ query: "logins", author: "two" }))).toEqual(["effect"]);
});

test("the current project's notes come first, and all_projects adds the others", async () => {
  const notes = [
    buildNote("here", "deploy by tag", { project: "example.com/a/here" }),
    buildNote("there", "deploy by tag", { project: "example.com/a/there" }),
  ];
  const harbor = await openLibraryWithNotes(notes, {
    cwd: createGitRepository("git@example.com:a/here.git"),
  });
  expect(await expectIds(harbor.recall({ query: "deploy", all_projects: true }))).toEqual(["here", "there"]);
});

test("the components in explain reproduce the score", async () => {
  const harbor = await openLibraryWithNotes(
    buildFillerNotes(5, "slow build", { session_id: "s", author: "codex", created_at: "2026-05-02" }),
    { now: () => NOW },
  );
  const results = await expectRows(harbor.recall({ query: "codex slow build in May", explain: true }));
  expect(results).toHaveLength(5);
  for (const { score, explain: parts } of results) {
    expect(parts.neighbours).toBeGreaterThan(0);
    const factor = parts.author * parts.date * parts.project * parts.kind * parts.recency;
    expect((parts.text + parts.files + parts.neighbours) * factor).toBeCloseTo(score, 2);
  }
});

test("pagination neither skips nor repeats results", async () => {
  const harbor = await openLibraryWithNotes(
    Array.from({ length: 90 }, (_, index) =>
      buildNote(`n${index}`, `common ${"word ".repeat(index % 7)}`, { session_id: `s${index % 4}` }),
    ),
  );
  const allIds = await expectIds(harbor.recall({ query: "common word", limit: 90, budget: 50_000 }));
  const pagedIds = [];
  for (let offset = 0; offset !== undefined;) {
    const { data, meta } = await harbor.recall({ query: "common word", limit: 7, offset });
    pagedIds.push(...data.map(({ id }) => id));
    offset = meta.next_offset;
  }
  expect(allIds).toHaveLength(90);
  expect(pagedIds).toEqual(allIds);
});

test("any text is a valid query, and any note is found by quoting it", async () => {
  const harbor = await openLibraryWithNotes([buildNote("seed", "seed")]);
  const text = fc.oneof(
    fc.string({ unit: "binary", maxLength: 30 }),
    fc.string({ maxLength: 30 }),
    fc.string({ unit: "grapheme", maxLength: 12 }),
  );
  await fc.assert(
    fc.property(text, async (query) => {
      await expectRows(harbor.recall({ query }));
      if (!/[\p{L}\p{N}]/u.test(query) || /["“”]/.test(query.normalize("NFKC"))) return;
      const [{ id }] = await expectRows(harbor.remember({ topic: "t0", note: query }));
      expect(await expectIds(harbor.recall({ query: `"${query}"`, limit: 500, budget: 100_000 }))).toContain(
        id,
      );
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("an author's name is not matched as a typo", async () => {
  const harbor = await openLibraryWithNotes([
    buildNote("theirs", "the parser is slow", { author: "codex" }),
    buildNote("lookalike", "code style is strict"),
  ]);
  expect(await expectIds(harbor.recall({ query: "what did codex find" }))).toEqual(["theirs"]);
});

test.for([
  ["the past week", ["today", "friday"]],
  ["last two weeks", ["today", "friday"]],
  ["three days ago", ["friday"]],
  ["0 days ago", ["today"]],
  ["2025-21", []],
  ["2026-08-42", []],
])("on a Monday, %j covers %j", async ([query, expected]) => {
  const days = { august: "2026-08-28", friday: "2026-09-11", today: "2026-09-14" };
  const notes = Object.entries(days).map(([id, day]) =>
    buildNote(id, "an outage", { topic: "db", created_at: new Date(`${day}T11:00`).toISOString() }),
  );
  const harbor = await openLibraryWithNotes(notes, { now: () => new Date("2026-09-14T12:00").getTime() });
  expect(await expectIds(harbor.recall({ query }))).toEqual(expected);
});

test("a unique term that is part of a time expression does not rank its note first", async () => {
  const harbor = await openLibraryWithNotes(
    [
      buildNote("expected", "an outage", { created_at: "2026-05-10" }),
      buildNote("later", "an outage", { created_at: "2026-08-10" }),
      buildNote("verb", "you may skip the tests", { created_at: "2026-01-10" }),
    ],
    { now: () => NOW },
  );
  expect((await expectIds(harbor.recall({ query: "outage in May" })))[0]).toBe("expected");
});
