export { HistoryViewWorker, MIN_EVENTS_FOR_WORKER } from "./history-view-worker.ts";
export { findEntityDirectories } from "./purged-files.ts";
export { MaintenanceScheduler } from "./scheduler.ts";
export { erasePurgedData, findPurgeableSegment, retireSegment, runMaintenance } from "./tasks.ts";
