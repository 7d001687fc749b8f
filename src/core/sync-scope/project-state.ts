import fs from "node:fs";
import path from "node:path";
import { AliasGraph, type ProjectState, projectsView } from "../../../projections/projects/index.ts";
import { LOCAL_PROJECTS, PROJECTS } from "../../../schemas/projects.ts";
import type { Log } from "../../storage/log/index.ts";
import type { Views } from "../../storage/views/index.ts";

export interface Store {
  log: Log;
  views: Views;
}

export function hasStream({ log }: Store, stream: string): boolean {
  return fs.existsSync(path.join(log.catalog.directory, stream));
}

/** Opens no view in a home that has neither aliases nor exclusions. */
export async function readProjectState(store: Store): Promise<ProjectState> {
  if (!hasStream(store, PROJECTS) && !hasStream(store, LOCAL_PROJECTS))
    return { aliases: new AliasGraph([]), exclusions: new Map() };
  return (await store.views.open(projectsView)).reader.readState();
}
