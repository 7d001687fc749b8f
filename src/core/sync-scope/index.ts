export {
  Exclusions,
  excludeProject,
  includeProject,
  listExcludedProjects,
  publishDeviceExclusions,
} from "./exclusions.ts";
export { syncFiles } from "./files.ts";
export { readProjectState } from "./project-state.ts";
export { isNameInUse, recordAlias, resolveWorkspace, trackRepository } from "./renames.ts";
export { appendRouted, isRoutedStream, type RoutedEvent, routeEvents } from "./router.ts";
export { readSyncScope } from "./scope.ts";
