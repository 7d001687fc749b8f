/** Reads jobs and formats them as reply rows. */

import { countPlannedTrials, evalsView, type Job, type Jobs } from "../../../../projections/evals.ts";
import { HarborError } from "../../../../schemas/envelope.ts";
import type { Outcome, Trial } from "../../../../schemas/evals.ts";
import type { Context } from "../../../core/operation/index.ts";
import { formatIsoTime } from "../../../platform/text/index.ts";
import { computeJobMetrics, type JobResults } from "../gate/index.ts";
import { JobDirectory } from "./job-directory.ts";

/** The time allowed for a background process to acquire its job's lock. */
const STARTUP_TIMEOUT_MS = 30_000;

export const readJobs = (context: Context): Promise<Jobs> => context.read(evalsView);

export async function readJobResults(id: string, context: Context): Promise<JobResults> {
  const jobs = await readJobs(context);
  const job = jobs.stateMachine.getState(id);
  if (job) return { job, trials: jobs.listTrials(id) };
  throw new HarborError("not_found", `Job ${id} not found`, 'Run "harbor eval list" to list the jobs.');
}

export function requireTrial({ job, trials }: JobResults, trialNumber: number): Trial {
  const trial = trials.find((candidate) => candidate.trial === trialNumber);
  if (trial) return trial;
  throw new HarborError(
    "not_found",
    `${job.id} has no trial ${trialNumber}`,
    `"harbor eval show ${job.id}" lists its trials.`,
  );
}

export function getJobStatus(job: Job, context: Context): Job["status"] | "interrupted" {
  if (job.status !== "running") return job.status;
  const jobDirectory = new JobDirectory(context.home, job.id);
  const isStarting = jobDirectory.lockCount === 0 && context.now() - job.started_at < STARTUP_TIMEOUT_MS;
  return isStarting || jobDirectory.isLocked ? "running" : "interrupted";
}

export function buildJobRow({ job, trials }: JobResults, context: Context) {
  const { tasks, started_at, ended_at, ...rest } = job;
  const outcomes: Partial<Record<Outcome, number>> = {};
  for (const { outcome } of trials) outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  const hasAnsweredAll = outcomes.unscored === countPlannedTrials(job);
  return {
    ...rest,
    status: getJobStatus(job, context),
    started_at: formatIsoTime(started_at),
    ended_at: ended_at === undefined ? null : formatIsoTime(ended_at),
    tasks: tasks.length,
    planned: countPlannedTrials(job),
    done: trials.length,
    outcomes,
    metrics: computeJobMetrics(trials),
    ...(job.kind === "quick" &&
      trials.length > 0 && { wiring: hasAnsweredAll ? ("ok" as const) : ("broken" as const) }),
  };
}

export type JobRow = ReturnType<typeof buildJobRow>;

export const readJobRow = async (id: string, context: Context): Promise<JobRow> =>
  buildJobRow(await readJobResults(id, context), context);
