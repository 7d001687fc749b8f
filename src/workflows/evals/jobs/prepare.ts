import { HarborError } from "../../../../schemas/envelope.ts";
import type { Log } from "../../../storage/log/index.ts";
import { computeDigest } from "../digest.ts";
import type { JobRequest, PreparedJob } from "../job.ts";
import { createEvalScrubber } from "../privacy.ts";
import { prepareCalibration, prepareExperiment } from "../tasks/index.ts";
import { prepareDiagnosis, readTranscript, type Transcript } from "../transcripts/index.ts";

export interface JobPlan {
  request: JobRequest;
  /** Digest of `request` and of the content of its files at planning time. */
  digest: string;
}

export const createJobPlan = (request: JobRequest, { job }: PreparedJob): JobPlan => ({
  request,
  digest: computeDigest("plan", [request, job]),
});

async function prepareJob(request: JobRequest, log: Log): Promise<PreparedJob> {
  if (request.kind === "meta") return prepareCalibration(request, log);
  if (request.kind !== "sessions") return prepareExperiment(request, log);
  const scrub = await createEvalScrubber(log);
  const transcripts: Transcript[] = [];
  for (const source of request.sources) transcripts.push(await readTranscript(source, scrub));
  return prepareDiagnosis(request, transcripts, scrub);
}

/** Rereads the plan's files, and throws `conflict` if they no longer match `digest`. */
export async function preparePlannedJob({ request, digest }: JobPlan, log: Log): Promise<PreparedJob> {
  const preparedJob = await prepareJob(request, log);
  if (createJobPlan(request, preparedJob).digest === digest) return preparedJob;
  const subject =
    request.kind === "sessions" ? "A session" : "The candidate, tasks, evaluator or environment";
  throw new HarborError("conflict", `${subject} changed after this job was planned`, "Start a new job.");
}
