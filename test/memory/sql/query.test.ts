import { expect, test } from "vitest";
import { execCli, expectError, expectIds, expectRows, openLibraryWithNotes } from "../../support/harbor.ts";
import { connectToolClient } from "../../support/tool-client.ts";

const NOTES = [
  {
    id: "mem_a",
    topic: "db",
    note: "one",
    author: "claude",
    session_id: "s",
    created_at: "2026-05-01T10:00:00.123Z",
  },
  { id: "mem_b", topic: "db", note: "two", refs: ["mem_a"] },
];
const INFINITE_CTE = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

test("the documented tables have the expected columns, support joins, and reflect writes", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  const note =
    "id topic note author session_id created_at connector project branch commit_sha pinned kind keywords files";
  const schema = await expectRows(harbor.query({ schema: true }));
  expect(Object.fromEntries(schema.map(({ table, columns }) => [table, columns.join(" ")]))).toEqual({
    notes: note,
    skills: "id name scope origin task_type tags approved pinned uses updated_at",
    skill_versions: "id name type content_hash author at void",
    farm_actions: "id type at author data void",
    schemas: "name version fields template author learned_at",
    features: "id project title type size budget_seconds status reopened created_at updated_at status_since",
    feature_sessions: "feature_id session_id source model repo branch bound_at",
    runs: "id project repo branch base provider model status stop_reason created_at updated_at",
    run_tasks: "run_id id title priority status attempts generation checkpoint merge_commit blocked",
    run_calls:
      "run_id task_id call role model status cost_usd reserved_usd input_tokens cached_input_tokens output_tokens failure started_at ended_at",
    eval_jobs:
      "id kind name project status tasks repeats candidate model candidate_digest dataset_digest evaluator_digest environment started_at ended_at",
    eval_trials: "job_id trial task repeat outcome reward seconds evidence",
    eval_scores: "job_id trial task metric value",
    superseded_notes: note,
    links: "from_id to_id kind",
    sessions: "session_id notes author project first_at last_at",
    events: "id type stream at stamp device author session_id entity entities known void",
  });
  const sql =
    "SELECT n.id, created_at, type FROM links JOIN Notes n ON n.id = to_id JOIN events ON entity = n.id";
  expect(await expectRows(harbor.query({ sql }))).toEqual([
    { id: "mem_a", created_at: NOTES[0].created_at, type: "note.remembered" },
  ]);
  await expectRows(harbor.forget({ ids: ["mem_b"] }));
  expect(await expectRows(harbor.query({ sql }))).toEqual([]);
});

test("rejects anything but a single read-only statement, and changes nothing", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  for (const sql of [
    "DELETE FROM notes",
    "/* select */ -- select\n dRoP VIEW notes",
    "CREATE TEMP TABLE x (a)",
    "WITH x AS (SELECT 1) DELETE FROM notes",
    "WITH x AS (SELECT 1) UPDATE notes_view.notes SET note = 'x' RETURNING id",
    "ATTACH ':memory:' AS other",
    "PRAGMA query_only = OFF",
    "EXPLAIN PRAGMA query_only = OFF",
    "VACUUM INTO 'copy'",
    "SELECT 1; PRAGMA query_only = OFF",
    "SELECT 'é😀'; SELECT 2",
    "-- nothing",
  ])
    expect((await expectError(harbor.query({ sql }))).code, sql).toBe("refused");
  const sql = "/* ; */ SELECT note, 'é😀; DROP' AS text FROM notes ORDER BY id; -- done";
  expect(await expectRows(harbor.query({ sql }))).toEqual(
    ["one", "two"].map((note) => ({ note, text: "é😀; DROP" })),
  );
  expect((await expectError(harbor.query({ sql: "SELECT nope FROM notes" }))).message).toContain("nope");
});

test("returns non-JSON values as strings, and disambiguates duplicate column names", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  expect(
    await expectRows(harbor.query({ sql: "SELECT 9007199254740993 a, x'00ff' a, 1e999 b, NULL c, 1.5 d" })),
  ).toEqual([{ a: "9007199254740993", a_2: "00ff", b: "Infinity", c: null, d: 1.5 }]);
});

test("replies stay within the budget and return next_offset", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  const queryWithinBudget = async (sql, offset = 0) => {
    const reply = await harbor.query({ sql, budget: 300, offset });
    expect(Buffer.byteLength(JSON.stringify(reply)), sql.slice(0, 60)).toBeLessThanOrEqual(1200);
    return reply;
  };
  const { data, meta } = await queryWithinBudget(`${INFINITE_CTE} SELECT i FROM n`);
  expect((await queryWithinBudget(`${INFINITE_CTE} SELECT i FROM n`, meta.next_offset)).data[0].i).toBe(
    data.length + 1,
  );
  expect(
    (await queryWithinBudget("SELECT printf('%.*c', 99999, '語') a, zeroblob(99999) b")).meta.truncated,
  ).toBe(2);
  expect((await queryWithinBudget(`SELECT length('${"x".repeat(5000)}')`)).data.map(Object.values)).toEqual([
    [5000],
  ]);
  expect((await queryWithinBudget(`SELECT ${Array(500).fill("1").join()}`)).errors[0].code).toBe("too_large");
});

test("the MCP server stays responsive during an infinite query and after an out-of-memory query", async () => {
  const { call } = await connectToolClient((await openLibraryWithNotes(NOTES)).home);
  const endless = call("harbor_query", { sql: `${INFINITE_CTE} SELECT count(*) FROM n`, timeout: 1 });
  expect(await expectIds(call("harbor_recall", { query: "one" }))).toContain("mem_a");
  expect((await expectError(endless)).code).toBe("timeout");
  const memoryIntensiveSql = `${INFINITE_CTE} SELECT i, zeroblob(4000000) || i FROM n ORDER BY 2`;
  expect((await expectError(call("harbor_query", { sql: memoryIntensiveSql, timeout: 100 }))).code).toBe(
    "too_large",
  );
  expect(await expectRows(call("harbor_query", { sql: "SELECT count(*) n FROM notes" }))).toEqual([{ n: 2 }]);
});

test("CSV has every row and escapes formulas, and a table has one line per row", async () => {
  const { home } = await openLibraryWithNotes(NOTES);
  const cells = `SELECT '=1+1' "=h", ' @x' b, '-2' c, -2 d, 'a,"b"' || char(10) || '|' e, NULL f`;
  const [csv, many, table] = await Promise.all([
    execCli(home, ["query", cells, "--csv"]),
    execCli(home, ["query", `${INFINITE_CTE} SELECT i FROM n LIMIT 5000`, "--format", "csv"]),
    execCli(home, ["query", cells]),
  ]);
  expect(csv.stdout).toBe(`"'=h","b","c","d","e","f"\n"'=1+1","' @x","'-2",-2,"a,""b""\n|",\n`);
  expect(many.stdout.trim().split("\n")).toHaveLength(5001);
  expect(table.stdout.trim().split("\n")).toHaveLength(3);
  expect(table.stdout).toContain('a,"b" \\|');
});
