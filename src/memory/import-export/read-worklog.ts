/**
 * Reads the `worklog.db` of oSEAItic Harbor. Each event, including its id and stamp, is derived
 * deterministically from its row. A repeated import on any device therefore yields the same events,
 * ordered correctly among the transitions recorded locally.
 */

import type { Database } from "sql.js";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { DECISIONS, WORKLOG, type WorklogEvents } from "../../../schemas/worklog.ts";
import { mapStrings } from "../../platform/json/index.ts";
import { parseDate } from "../../platform/text/index.ts";
import type { LocatedEvent } from "./history-file.ts";
import { deriveId, type ImportContext } from "./incoming.ts";
import { createImportError } from "./source.ts";
import { openSqliteFile } from "./sqlite-file.ts";

const LATEST_VERSION = 4;

const TRANSITION_TYPES = new Map<string, keyof WorklogEvents>([
  ["checkpoint", "feature.checkpointed"],
  ...(["blocked", "resumed", "verified", "shipped", "reopened"] as const).map(
    (kind) => [kind, `feature.${kind}`] as const,
  ),
]);

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const list = z.string().transform((json, context) => {
  try {
    return z.array(z.string()).nullable().parse(JSON.parse(json)) ?? [];
  } catch {
    context.addIssue("is not a JSON array of strings");
    return z.NEVER;
  }
});
const featureRow = z.object({ feature_id: z.string() });

const TABLES = {
  schema_version: z.object({ version: z.int() }),
  features: z.object({
    id: z.string(),
    project: z.string(),
    title: z.string(),
    kind: text,
    size: text,
    budget_seconds: z.int().nullish(),
    created_at: z.string(),
  }),
  feature_events: featureRow.extend({
    kind: z.string(),
    note: text,
    session_id: text,
    commit_sha: text,
    created_at: z.string(),
  }),
  scope_items: featureRow.extend({ decision: z.enum(DECISIONS), text: z.string(), created_at: z.string() }),
  feature_sessions: featureRow.extend({
    harbor_session_id: z.string(),
    source: text,
    model_name: text,
    external_session_id: text,
    repo_path: text,
    branch: text,
    bound_at: z.string(),
  }),
  checkpoint_summaries: featureRow.extend({
    repo_path: z.string(),
    base_sha: z.string(),
    head_sha: z.string(),
    outcome: z.string(),
    decisions_json: list,
    verification_json: list,
    remaining_json: list,
    session_id: text,
    source: text,
    model_name: text,
    generated_at: z.string(),
  }),
};

interface WorklogRecord {
  location: string;
  time: string;
  type: keyof WorklogEvents;
  session?: string | undefined;
  data: { id: string; [field: string]: unknown };
}

/** Yields the rows of `table` in insertion order. Older databases lack some tables and columns. */
function* iterateRows<Name extends keyof typeof TABLES>(database: Database, table: Name, file: string) {
  if (database.exec("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).length === 0) {
    if (table === "features") throw createImportError(file, "has no features table, so it is not a worklog");
    return;
  }
  const statement = database.prepare(`SELECT * FROM ${table} ORDER BY rowid`);
  for (let rowNumber = 1; statement.step(); rowNumber++) {
    const location = `${file} table ${table} row ${rowNumber}`;
    const { data, error } = TABLES[table].safeParse(statement.getAsObject());
    if (error)
      throw createImportError(location, `${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
    yield { location, ...(data as z.output<(typeof TABLES)[Name]>) };
  }
}

function* iterateRecords(database: Database, file: string): Generator<WorklogRecord> {
  for (const { version } of iterateRows(database, "schema_version", file))
    if (version > LATEST_VERSION)
      throw createImportError(
        file,
        `has schema version ${version}, but the latest supported is ${LATEST_VERSION}`,
      );
  for (const { location, created_at, kind, budget_seconds, ...rest } of iterateRows(
    database,
    "features",
    file,
  ))
    yield {
      location,
      time: created_at,
      type: "feature.started",
      data: { ...rest, type: kind, budget_seconds: budget_seconds || undefined },
    };
  const scope = [...iterateRows(database, "scope_items", file)].map(
    ({ location, created_at, feature_id: id, decision, text }): WorklogRecord => ({
      location,
      time: created_at,
      type: "feature.scoped",
      data: { id, decision, text },
    }),
  );
  const pendingScopeItems = new Map<string, WorklogRecord[]>();
  for (const [id, items] of Map.groupBy(scope, ({ data }) => data.id)) pendingScopeItems.set(id, items);
  for (const { location, created_at, feature_id: id, kind, note, commit_sha, session_id } of iterateRows(
    database,
    "feature_events",
    file,
  )) {
    const type = TRANSITION_TYPES.get(kind);
    // A scope item also has an event row, which determines its order among the transitions.
    if (kind === "scope") yield* pendingScopeItems.get(id)?.splice(0, 1) ?? [];
    else if (type)
      yield { location, time: created_at, type, session: session_id, data: { id, note, commit: commit_sha } };
    else if (kind !== "started")
      throw createImportError(location, `kind: unknown event kind ${JSON.stringify(kind)}`);
  }
  yield* [...pendingScopeItems.values()].flat();
  for (const row of iterateRows(database, "feature_sessions", file)) {
    const {
      feature_id: id,
      source,
      model_name: model,
      external_session_id: external_session,
      repo_path: repo,
      branch,
    } = row;
    yield {
      location: row.location,
      time: row.bound_at,
      type: "feature.bound",
      session: row.harbor_session_id,
      data: { id, source, model, external_session, repo, branch },
    };
  }
  for (const row of iterateRows(database, "checkpoint_summaries", file)) {
    const {
      feature_id: id,
      repo_path: repo,
      base_sha: base,
      head_sha: head,
      outcome,
      source,
      model_name: model,
    } = row;
    const lists = {
      decisions: row.decisions_json,
      verification: row.verification_json,
      remaining: row.remaining_json,
    };
    yield {
      location: row.location,
      time: row.generated_at,
      type: "feature.summarized",
      session: row.session_id,
      data: { id, repo, base, head, outcome, source, model, ...lists },
    };
  }
}

async function readRecords(file: string): Promise<WorklogRecord[]> {
  const database = await openSqliteFile(file);
  try {
    return [...iterateRecords(database, file)];
  } catch (error) {
    throw error instanceof HarborError
      ? error
      : createImportError(file, `cannot be read (${error instanceof Error ? error.message : error})`);
  } finally {
    database.close();
  }
}

export async function readWorklog(file: string, { redactor }: ImportContext): Promise<LocatedEvent[]> {
  const clocks = new Map<string, { started: number; transitioned: number }>();
  const events: LocatedEvent[] = [];
  for (const { location, time, type, ...rest } of await readRecords(file)) {
    const millis = await parseDate(time, "time").catch((error: Error) =>
      Promise.reject(createImportError(location, error.message)),
    );
    const clock = clocks.get(rest.data.id);
    const isTransition = type !== "feature.bound" && type !== "feature.summarized";
    // Transitions keep their row order, even if their timestamps are equal or decreasing.
    const stamp = Math.max(
      millis * 1000,
      clock ? (isTransition ? clock.transitioned : clock.started) + 1 : 0,
    );
    if (!clock && type !== "feature.started")
      throw createImportError(location, `feature ${rest.data.id} not found`);
    if (isTransition) clocks.set(rest.data.id, { started: clock?.started ?? stamp, transitioned: stamp });
    const content = mapStrings(rest, (value) => redactor.redactText(value));
    const id = deriveId(type, stamp, content).replace("mem_", "evt_");
    events.push({
      location,
      stream: WORKLOG,
      event: { id, type, v: 1, stamp, device: "imported", ...content },
    });
  }
  return events;
}
