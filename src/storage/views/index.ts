export { getSnapshotDirectory, listCompatibleSnapshots, listSnapshots, openSnapshot } from "./snapshot.ts";
export type { Sqlite } from "./sqlite.ts";
/** @internal Omitted from the published types, because sql.js ships none. */
export { loadSqlite } from "./sqlite.ts";
export { View } from "./view.ts";
export { Views } from "./view-cache.ts";
