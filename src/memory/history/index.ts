export { getActivity } from "./activity.ts";
export { verifyHome } from "./audit.ts";
export { type Change, listChanges } from "./diff.ts";
export { inspectLog } from "./inspect.ts";
export { followLog, type LogRow, listLog } from "./log.ts";
export { rebuildViews } from "./rebuild.ts";
