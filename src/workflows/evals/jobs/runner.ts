/** Starts jobs and runs their trials. Each trial is committed when it ends, so a job can be resumed. */
import { once, setMaxListeners } from "node:events";
import { countPlannedTrials } from "../../../../projections/evals.ts";
import { HarborError } from "../../../../schemas/envelope.ts";
import type { EvalEvents } from "../../../../schemas/evals.ts";
import type { DataOf } from "../../../../schemas/event.ts";
import { type Context, createEventDraft, toProblem } from "../../../core/operation/index.ts";
import { createRedactor } from "../../../core/secrets.ts";
import { startBackgroundProcess } from "../../../platform/background-process.ts";
import { createRandomId } from "../../../platform/filesystem/index.ts";
import type { JobContext, JobRequest, PreparedJob } from "../job.ts";
import type { TrialResult } from "../verdict.ts";
import { storeTrialEvidence } from "./evidence.ts";
import { JobDirectory } from "./job-directory.ts";
import { createJobPlan, type JobPlan, preparePlannedJob } from "./prepare.ts";
import { readJobResults, readJobs } from "./rows.ts";

const MAX_TRIALS = 10_000;

type JobEnd = Omit<DataOf<EvalEvents["eval.ended"]>, "id">;

const getEventOrdering = async (id: string, context: Context) => ({
  after: (await readJobs(context)).stateMachine.getLastStamp(id),
});

export async function removeExpiredJobs(context: Context): Promise<void> {
  const { stateMachine } = await readJobs(context);
  await JobDirectory.removeExpiredJobs(
    context.home,
    context.now(),
    (job) => stateMachine.getState(job) !== undefined,
  );
}

/** Commits `eval.started`. Returns false if another caller started the job first. */
export async function commitJobStart(
  id: string,
  { request }: JobPlan,
  { job }: PreparedJob,
  context: Context,
): Promise<boolean> {
  const { kind, name, repeats } = request;
  if (job.tasks.length * repeats > MAX_TRIALS)
    throw new HarborError("too_large", `A job has at most ${MAX_TRIALS} trials`, "Lower repeats.");
  const { project } = await context.getWorkspace();
  const redactor = await createRedactor(context, name ?? "");
  const data = { id, kind, name: name && redactor.redactText(name), project, repeats, ...job };
  const [event = ""] = await context.commit([
    createEventDraft("eval.started", data, await getEventOrdering(id, context)),
  ]);
  return context.runAfterEffect(async () => {
    await removeExpiredJobs(context);
    return (await readJobs(context)).stateMachine.getVoidReason(event) === undefined;
  });
}

export async function endJob(id: string, jobEnd: JobEnd, context: Context): Promise<void> {
  await context.commit([
    createEventDraft("eval.ended", { id, ...jobEnd }, await getEventOrdering(id, context)),
  ]);
  await new JobDirectory(context.home, id).removeFiles();
}

async function runTrials(
  id: string,
  preparedJob: PreparedJob,
  parallel: number,
  jobContext: JobContext,
  context: Context,
) {
  const { home } = context.log;
  const { signal } = jobContext;
  const { job, trials } = await readJobResults(id, context);
  const ordering = await getEventOrdering(id, context);
  const total = countPlannedTrials(job);
  const finishedTrials = new Set(trials.map(({ trial }) => trial));
  const queue = Array.from({ length: total }, (_, index) => index + 1).filter(
    (trial) => !finishedTrials.has(trial),
  );
  const worker = await preparedJob.createWorker(jobContext, new JobDirectory(home, id).requestCounter);
  async function runQueuedTrials(): Promise<void> {
    for (let trial = queue.shift(); trial && !signal.aborted; trial = queue.shift()) {
      const [index, startedAt] = [Math.floor((trial - 1) / job.repeats), performance.now()];
      const attempt = await worker.runTrial(index).catch(
        (error): TrialResult => ({
          outcome: "infrastructure_error",
          problem: toProblem(error, home).message,
        }),
      );
      // A trial interrupted by cancellation is not recorded as a candidate failure.
      if (signal.aborted) return;
      const { outcome, metrics = {}, ...evidence } = attempt;
      const data = {
        id,
        trial,
        task: job.tasks[index] ?? "",
        repeat: ((trial - 1) % job.repeats) + 1,
        outcome,
        metrics,
        seconds: Math.round(performance.now() - startedAt) / 1000,
        evidence: storeTrialEvidence(home, id, evidence, preparedJob.scrub),
      };
      await context.commit([createEventDraft("eval.trial_ended", data, ordering)]);
      finishedTrials.add(trial);
      context.caller.onProgress?.({ step: "Trials", done: finishedTrials.size, total });
    }
  }
  const runTrialsOrCancelQueue = async (): Promise<void> => {
    try {
      await runQueuedTrials();
    } catch (error) {
      // Emptying the queue stops the other loops after their current trial.
      queue.length = 0;
      throw error;
    }
  };
  const trialLoops = Array.from({ length: parallel }, runTrialsOrCancelQueue);
  // Every loop must finish before `worker` closes. The first error is rethrown afterwards.
  await Promise.allSettled(trialLoops);
  await worker.close?.();
  await Promise.all(trialLoops);
  return finishedTrials.size === total;
}

/** Runs the remaining trials of job `id`, then commits `eval.ended`. */
export async function executeJob(id: string, context: Context, prepared?: PreparedJob): Promise<void> {
  const jobDirectory = new JobDirectory(context.home, id);
  const plan = jobDirectory.readPlan();
  if (!plan)
    throw new HarborError(
      "damaged",
      `The plan file of ${id} is missing or invalid`,
      `Run "harbor eval cancel ${id}" to end the job.`,
    );
  await jobDirectory.withJobLock(async (stopSignal) => {
    const signal = AbortSignal.any([stopSignal, context.caller.signal ?? []].flat());
    setMaxListeners(0, signal);
    try {
      const preparedJob = prepared ?? (await preparePlannedJob(plan, context.log));
      const tempDirectory = await jobDirectory.openTempDirectory();
      const trials = runTrials(id, preparedJob, plan.request.parallel, { signal, tempDirectory }, context);
      const isComplete = await trials.finally(() => tempDirectory.close());
      await endJob(id, { status: isComplete ? "completed" : "cancelled" }, context);
    } catch (error) {
      // A background process has no visible output, so record the error. A job with trials stays resumable instead.
      const hasFailedAtStartup =
        jobDirectory.lockCount === 1 && (await readJobResults(id, context)).trials.length === 0;
      if (hasFailedAtStartup)
        await endJob(id, { status: "failed", problem: toProblem(error, context.home).message }, context);
      throw error;
    }
  });
}

/** Runs job `id` in a detached background process. */
export async function spawnJobProcess(id: string, context: Context): Promise<void> {
  const child = startBackgroundProcess("#harbor", ["eval", "resume", id], {
    home: context.home,
    cwd: context.caller.workingDirectory,
    env: { HARBOR_ROLE: "" },
  });
  await once(child, "spawn");
}

/** Creates and runs a job, and returns its id. */
export async function launchJob(
  request: JobRequest,
  preparedJob: PreparedJob,
  context: Context,
  inBackground = false,
): Promise<string> {
  const id = `job_${createRandomId(12)}`;
  const plan = createJobPlan(request, preparedJob);
  await commitJobStart(id, plan, preparedJob, context);
  new JobDirectory(context.home, id).savePlan(plan);
  await (inBackground ? spawnJobProcess(id, context) : executeJob(id, context, preparedJob));
  return id;
}
