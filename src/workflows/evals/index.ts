export { compareEvalJobs } from "./compare.ts";
export {
  approveEval,
  type Preview,
  previewEval,
  reviewEvalPreview,
  sessionFields,
  startEval,
} from "./consent.ts";
export { draftRegressionTask, saveTrialNote } from "./findings.ts";
export type { JobRow } from "./jobs/index.ts";
export { proposeEvalChange } from "./propose.ts";
export { createEvalReference, resolveEvalReference } from "./references.ts";
export { getEvalResult, listEvalJobs, showJob, showTrial } from "./results.ts";
export { cancelEval, pruneEvalEvidence, resumeEval, runEval, runMetaEval, runQuickEval } from "./run.ts";
export { diagnoseEval, initEval, snapshotEvalDataset } from "./setup.ts";
