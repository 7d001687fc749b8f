import { RUNS, type RunEvents, runEvents } from "../../schemas/runs.ts";
import { joinConditions } from "../conditions.ts";
import { buildJsonColumns, buildTimeColumn } from "../json-columns.ts";
import type { Db, Projection } from "../projection.ts";
import { STATE_MACHINE_TABLES, StateMachine } from "../state-machine.ts";
import { applyRunEvent, type Run } from "./run.ts";

export { type Call, findTask, getTaskBlock, type Run } from "./run.ts";
export { isMerged, listOpenQuestions, type RunEntry, type Task } from "./task.ts";

export class Runs {
  readonly #db: Db;
  readonly stateMachine: StateMachine<RunEvents, Run>;

  constructor(db: Db) {
    this.#db = db;
    this.stateMachine = new StateMachine(db, { events: runEvents, applyEvent: applyRunEvent });
  }

  /** Newest first. */
  *iterateIds(repo?: string): Generator<string> {
    const [where, ...values] = joinConditions(["data ->> 'repo' = ?", repo]);
    const sql = `SELECT entity FROM entries INDEXED BY ${repo === undefined ? "starts" : "starts_by_repo"}
      WHERE type = 'run.started' AND void IS NULL AND ${where} ORDER BY stamp DESC`;
    for (const { entity } of this.#db.iterate<{ entity: string }>(sql, ...values)) yield entity;
  }
}

export const runsView: Projection<Runs> = {
  name: "runs",
  version: 3,
  events: runEvents,
  streams: [RUNS],
  tables: `${STATE_MACHINE_TABLES}
    CREATE INDEX starts ON entries (stamp) WHERE type = 'run.started';
    CREATE INDEX starts_by_repo ON entries (data ->> 'repo', stamp) WHERE type = 'run.started';
  `,
  sqlViews: [
    {
      name: "runs",
      description: "The backlog runs on this device.",
      select: `SELECT entity AS id, ${buildJsonColumns("state", "project repo branch base provider model status")},
        state ->> '$.pause.reason' AS stop_reason, ${buildTimeColumn("state", "created_at")}, ${buildTimeColumn("state", "updated_at")}
        FROM runs_view.states WHERE state IS NOT NULL`,
    },
    {
      name: "run_tasks",
      description: "The tasks of each run. blocked holds only what needs a retry.",
      select: `SELECT entity AS run_id, ${buildJsonColumns("value", "id title priority status attempts generation checkpoint")},
        value ->> 'merge' AS merge_commit, value ->> '$.blocked.kind' AS blocked
        FROM runs_view.states, json_each(state, '$.tasks')`,
    },
    {
      name: "run_calls",
      description: "Each run's calls of an agent. A cost of NULL is unknown, not zero.",
      select: `SELECT entity AS run_id, value ->> 'task' AS task_id,
        ${buildJsonColumns("value", "call role model status cost_usd reserved_usd")},
        ${buildJsonColumns("value -> 'usage'", "input_tokens cached_input_tokens output_tokens")},
        value ->> '$.failure.kind' AS failure, ${buildTimeColumn("value", "started_at")}, ${buildTimeColumn("value", "ended_at")}
        FROM runs_view.states, json_each(state, '$.calls')`,
    },
  ],
  open(db) {
    const reader = new Runs(db);
    return reader.stateMachine.createFold(reader, RUNS);
  },
};
