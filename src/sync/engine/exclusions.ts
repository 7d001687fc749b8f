import type * as z from "zod";
import { syncScope } from "../../../schemas/sync.ts";
import { readSyncScope, syncFiles } from "../../core/sync-scope/index.ts";
import type { Log } from "../../storage/log/index.ts";

/** The projects that a device excludes from sync. */
export const exclusionsSchema = syncScope.pick({ excluded_projects: true, former_names: true });
export type Exclusions = z.infer<typeof exclusionsSchema>;

/** Undefined if `home` excludes no project. */
export function readExclusions(home: string): Exclusions | undefined {
  const exclusions = exclusionsSchema.parse(readSyncScope(home));
  return exclusions.excluded_projects.length > 0 ? exclusions : undefined;
}

/** Adds `exclusions` to those of this device. It never removes one. */
export function mergeExclusions(log: Log, exclusions: Exclusions | undefined): void {
  if (!exclusions) return;
  log.requireAccount();
  const current = readSyncScope(log.home);
  syncFiles.scope(log.home).write({
    ...current,
    excluded_projects: [...new Set([...current.excluded_projects, ...exclusions.excluded_projects])],
    former_names: { ...exclusions.former_names, ...current.former_names },
  });
}
