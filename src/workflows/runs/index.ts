export { compareRunModes } from "./compare.ts";
export { answerTaskQuestion, recordTaskFeedback, removeRunWorktrees, retryTask, stopRun } from "./control.ts";
export { runInput } from "./fields.ts";
export {
  checkRunAgent,
  checkRunReadiness,
  initializeRunFiles,
  runPreflight,
  saveTaskAgreement,
  validateBacklog,
} from "./prepare.ts";
export { isRunPrompt } from "./prompts.ts";
export { getRunEvidence, getRunReport, getRunStatus, listRunQuestions, listRuns, reviewRun } from "./read.ts";
export type { Review, TaskReview } from "./review.ts";
export { formatRunCost, type RunRow, type RunStatus } from "./rows.ts";
export { resumeRun, startRun } from "./start.ts";
