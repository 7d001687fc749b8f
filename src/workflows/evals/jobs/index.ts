export { deleteJobEvidence, readTrialEvidence, type TrialEvidence } from "./evidence.ts";
export { JobDirectory } from "./job-directory.ts";
export { createJobPlan, preparePlannedJob } from "./prepare.ts";
export {
  buildJobRow,
  getJobStatus,
  type JobRow,
  readJobResults,
  readJobRow,
  readJobs,
  requireTrial,
} from "./rows.ts";
export {
  commitJobStart,
  endJob,
  executeJob,
  launchJob,
  removeExpiredJobs,
  spawnJobProcess,
} from "./runner.ts";
