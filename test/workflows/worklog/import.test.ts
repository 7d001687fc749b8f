import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import initSqlJs from "sql.js";
import { expect, test } from "vitest";
import { createTempDirectory, writeFile } from "../../support/directories.ts";
import { expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { isMissing } from "../../support/programs.ts";

/** An older schema: sessions have no model column, and events have no commit column. */
const WORKLOG = `
  CREATE TABLE schema_version (version INTEGER); INSERT INTO schema_version VALUES (4);
  CREATE TABLE features (id, project, title, kind, size, budget_seconds, status, created_at, updated_at);
  CREATE TABLE feature_events (id INTEGER PRIMARY KEY, feature_id, kind, note, session_id, created_at);
  CREATE TABLE feature_sessions (feature_id, harbor_session_id, source, external_session_id, repo_path, branch, bound_at);
  CREATE TABLE scope_items (id INTEGER PRIMARY KEY, feature_id, decision, text, created_at);
  CREATE TABLE checkpoint_summaries (feature_id, repo_path, base_sha, head_sha, outcome, decisions_json, verification_json, remaining_json, generated_at);
  INSERT INTO features VALUES ('feat_0123456789ab', 'shop', 'Café', 'bug', '', 0, 'verified', '2026-03-02T09:00:00Z', '');
  INSERT INTO feature_events VALUES
    (1, 'feat_0123456789ab', 'started', '', '', '2026-03-02T09:00:00Z'),
    (2, 'feat_0123456789ab', 'blocked', 'waiting', '', '2026-03-02T10:00:00.5Z'),
    (3, 'feat_0123456789ab', 'resumed', '', '', '2026-03-02T11:00:00.500123456Z'),
    (4, 'feat_0123456789ab', 'scope', 'include: more', '', '2026-03-02T12:00:00Z'),
    (5, 'feat_0123456789ab', 'verified', '', '', '2026-03-02T12:00:00Z');
  INSERT INTO scope_items VALUES (1, 'feat_0123456789ab', 'include', 'more', '2026-03-02T12:00:00Z');
  INSERT INTO feature_sessions VALUES ('feat_0123456789ab', 's1', 'codex', '', '/r', 'main', '2026-03-02T09:00:00Z');
  INSERT INTO checkpoint_summaries VALUES ('feat_0123456789ab', '/r', 'a', 'b', 'done', '["x"]', 'null', '[]', '2026-03-02T12:00:00Z');
`;
const SHIP =
  "INSERT INTO feature_events VALUES (6, 'feat_0123456789ab', 'shipped', '', '', '2026-03-02T14:00:00Z');";
const id = "feat_0123456789ab";

async function createDatabase(extraSql = "", directory = createTempDirectory()) {
  const { Database } = await initSqlJs();
  return writeFile(directory, "worklog.db", new Database().run(WORKLOG + extraSql).export());
}

test("imports a worklog with its metrics, and only new events on a second import", async () => {
  const harbor = await openTestLibrary();
  const file = await createDatabase();
  expect(await expectRows(harbor.import({ path: file, dry_run: true }))).toMatchObject([
    { format: "worklog", imported: 7 },
  ]);
  expect(await expectRows(harbor.import({ path: path.dirname(file) }))).toMatchObject([
    { feature_events: 7 },
  ]);
  expect(await expectRows(harbor.import({ path: await createDatabase(SHIP) }))).toMatchObject([
    { imported: 1, unchanged: 7 },
  ]);
  expect(await expectRows(harbor.featureShow({ id }))).toMatchObject([
    {
      title: "Café",
      type: "bug",
      status: "shipped",
      created_at: "2026-03-02T09:00:00.000Z",
      cycle_seconds: 18_000,
      blocked_seconds: 3600,
      verification_lag_seconds: 7200,
      scope_added: 1,
      sessions: [{ session_id: "s1", source: "codex" }],
      checkpoint_summaries: [{ outcome: "done", decisions: ["x"], verification: [] }],
    },
  ]);
  const other = await openTestLibrary();
  await expectRows(other.import({ path: await createDatabase(SHIP) }));
  expect(await expectRows(other.verify())).toEqual(await expectRows(harbor.verify()));
});

const lacksSqlite = isMissing("sqlite3", spawnSync("sqlite3", ["-version"]).status === 0);

test.skipIf(lacksSqlite)(
  "imports committed transactions from the write-ahead log, and ignores a corrupt one",
  async () => {
    const file = await createDatabase();
    const rename = "UPDATE features SET title = 'torn';";
    const script = [".dbconfig no_ckpt_on_close on", "PRAGMA journal_mode = WAL;", SHIP, rename];
    expect(spawnSync("sqlite3", [file], { input: script.join("\n") }).status).toBe(0);
    const log = fs.readFileSync(`${file}-wal`);
    log[log.length - 1] ^= 1;
    fs.writeFileSync(`${file}-wal`, log);
    const harbor = await openTestLibrary();
    await expectRows(harbor.import({ path: file }));
    expect(await expectRows(harbor.featureShow({ id }))).toMatchObject([
      { status: "shipped", title: "Café" },
    ]);
    expect(fs.readFileSync(`${file}-wal`)).toEqual(log);
  },
);

test.each([
  ["UPDATE schema_version SET version = 5", "schema version 5"],
  ["UPDATE feature_events SET created_at = 'soon' WHERE id = 3", "table feature_events row 3"],
  ["UPDATE checkpoint_summaries SET decisions_json = '['", "decisions_json"],
  ["DROP TABLE features", "not a worklog"],
])("after %s, nothing is imported", async (change, cause) => {
  const harbor = await openTestLibrary();
  expect((await expectError(harbor.import({ path: await createDatabase(change) }))).message).toContain(cause);
  expect(await expectRows(harbor.log())).toEqual([]);
});
