import { SYNCED_BY_DEFAULT, type SyncScope } from "../../../schemas/sync.ts";
import { syncFiles } from "./files.ts";

/** Returns the settings that determine which streams and projects are synced. */
export const readSyncScope = (home: string): SyncScope =>
  syncFiles.scope(home).read() ?? { streams: SYNCED_BY_DEFAULT, excluded_projects: [] };
