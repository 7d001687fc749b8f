export type { FeatureDetail } from "./detail.ts";
export { finalizeCheckpoint } from "./finalize.ts";
export {
  CONTEXT_TOOL,
  findCurrentFeatures,
  getFeatureContext,
  listFeatures,
  resolveProjectFilter,
  showFeature,
} from "./find.ts";
export { estimateCycleTime, getWorklogReport } from "./report.ts";
export { syncFeatureStatus } from "./sync-status.ts";
export { trackFeature } from "./tool.ts";
export {
  bindFeatureSession,
  blockFeature,
  cancelFeature,
  checkpointFeature,
  recordScopeDecision,
  reopenFeature,
  resumeFeature,
  shipFeature,
  startFeature,
  verifyFeature,
} from "./transitions.ts";
