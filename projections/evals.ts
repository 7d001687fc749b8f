/** Evaluation jobs. The start, each trial result and the end of a job are applied at most once. */
import { type EvalEvents, evalEvents, type JobData, type Trial } from "../schemas/evals.ts";
import { stampToMillis } from "../schemas/event.ts";
import { buildJsonColumns, buildTimeColumn } from "./json-columns.ts";
import type { Db, Projection } from "./projection.ts";
import { type Entry, STATE_MACHINE_TABLES, StateMachine } from "./state-machine.ts";

export interface Job extends JobData {
  status: "running" | "completed" | "cancelled" | "failed";
  problem?: string | undefined;
  started_at: number;
  ended_at?: number;
}

export const countPlannedTrials = ({ tasks, repeats }: JobData): number => tasks.length * repeats;

function applyJobEvent(job: Job | undefined, entry: Entry<EvalEvents>): Job | string {
  const timestamp = stampToMillis(entry.stamp);
  if (entry.type === "eval.started")
    return job
      ? `${job.id} has started already`
      : { ...entry.data, status: "running", started_at: timestamp };
  if (!job) return `${entry.data.id} has not started`;
  if (job.status !== "running") return `${job.id} is ${job.status}`;
  if (entry.type === "eval.ended") return { ...job, ...entry.data, ended_at: timestamp };
  return entry.data.trial <= countPlannedTrials(job) ? job : `${job.id} has no trial ${entry.data.trial}`;
}

export class Jobs {
  readonly #db: Db;
  readonly stateMachine: StateMachine<EvalEvents, Job>;

  constructor(db: Db) {
    this.#db = db;
    this.stateMachine = new StateMachine(db, {
      events: evalEvents,
      getDeduplicationKey: ({ type, data }) => {
        const trial = type === "eval.trial_ended" && evalEvents[type].data.parse(data);
        return trial ? `${trial.id} ${trial.trial}` : undefined;
      },
      applyEvent: applyJobEvent,
    });
  }

  /** Newest first. */
  *iterateJobs(): Generator<Job> {
    const sql =
      "SELECT state FROM states WHERE state IS NOT NULL ORDER BY state ->> 'started_at' DESC, entity";
    for (const { state } of this.#db.iterate<{ state: string }>(sql)) yield JSON.parse(state);
  }

  /** Lists the completed trials of `job`, ordered by trial number. */
  listTrials(job: string): Trial[] {
    return this.stateMachine
      .listEntries(job)
      .flatMap((entry) => (entry.type === "eval.trial_ended" && !entry.void ? entry.data : []))
      .map(({ id: _, ...trial }) => trial)
      .sort((a, b) => a.trial - b.trial);
  }
}

const ENDED_TRIALS = "entries.type = 'eval.trial_ended' AND void IS NULL";

export const evalsView: Projection<Jobs> = {
  name: "evals",
  version: 1,
  events: evalEvents,
  streams: ["device"],
  tables: `${STATE_MACHINE_TABLES} CREATE INDEX newest_jobs ON states (state ->> 'started_at' DESC, entity);`,
  sqlViews: [
    {
      name: "eval_jobs",
      description: "Evaluation jobs, with the digests of what they ran.",
      select: `SELECT entity AS id, ${buildJsonColumns("state", "kind name project status")},
        json_array_length(state, '$.tasks') AS tasks, state ->> 'repeats' AS repeats,
        state ->> '$.candidate.id' AS candidate, state ->> '$.candidate.model' AS model,
        state ->> '$.candidate.digest' AS candidate_digest, state ->> '$.dataset.digest' AS dataset_digest,
        state ->> '$.evaluator.digest' AS evaluator_digest, state ->> 'environment' AS environment,
        ${buildTimeColumn("state", "started_at")}, ${buildTimeColumn("state", "ended_at")}
        FROM evals_view.states WHERE state IS NOT NULL`,
    },
    {
      name: "eval_trials",
      description: "The trials of each job. reward is NULL unless the outcome is scored.",
      select: `SELECT entity AS job_id, ${buildJsonColumns("data", "trial task repeat outcome")},
        data ->> '$.metrics.reward' AS reward, ${buildJsonColumns("data", "seconds evidence")}
        FROM evals_view.entries WHERE ${ENDED_TRIALS}`,
    },
    {
      name: "eval_scores",
      description: "Each metric and criterion of each scored trial.",
      select: `SELECT entity AS job_id, ${buildJsonColumns("data", "trial task")}, key AS metric, value
        FROM evals_view.entries, json_each(data, '$.metrics') WHERE ${ENDED_TRIALS}`,
    },
  ],
  open(db) {
    const reader = new Jobs(db);
    return reader.stateMachine.createFold(reader, "device");
  },
};
