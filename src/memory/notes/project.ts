/** Resolves callers' project names to the names under which data is stored. */
import { type Notes, notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { GLOBAL_PROJECT } from "../../../schemas/memory.ts";
import type { Context } from "../../core/operation/index.ts";
import { readProjectState } from "../../core/sync-scope/index.ts";
import { canonicalizeName, normalizeRemote, parseRemote, type Workspace } from "../../platform/git/index.ts";
import { quoteValue } from "../../platform/text/index.ts";

const RESERVED_NAMES = [".", "none", "global"];

const isRemoteUrl = (name: string): boolean => /:\/\/|@.*:/.test(name);

/** Whether `name` is the last path segments of `project`, as `shop` is of `github.com/acme/shop`. */
const isShortName = (name: string, project: string): boolean => project.endsWith(`/${name.toLowerCase()}`);

/** The current project takes precedence, then a project with exactly that name, then a unique match. */
async function expandShortName(name: string, context: Context): Promise<string> {
  const { project, getFormerNames } = await context.resolveWorkspace();
  if (project !== undefined) {
    const remoteNames = [project, ...((await getFormerNames?.(false)) ?? [])].filter(
      (candidate) => candidate === project || !candidate.startsWith("path:"),
    );
    if (remoteNames.some((candidate) => candidate === name || isShortName(name, candidate))) return project;
  }
  const notes = await context.read(notesView);
  if (notes.listNewest({ project: [name] }, 1).length > 0) return name;
  const { aliases } = await readProjectState(context);
  const storedNames = notes.groups
    .listGroups("project", undefined, Number.POSITIVE_INFINITY)
    .map((group) => group.name);
  const knownNames = storedNames.flatMap((stored) => aliases.listNames(stored));
  if (knownNames.includes(name)) return name;
  const matches = new Set(
    knownNames
      .filter((candidate) => isShortName(name, candidate))
      .map((candidate) => aliases.resolveName(candidate)),
  );
  if (matches.size > 1)
    throw new HarborError(
      "invalid_input",
      `project: ${quoteValue(name)} matches several projects: ${[...matches].sort().join(", ")}`,
      "Specify the full name.",
    );
  return [...matches][0] ?? name;
}

/** Like `resolveProjectName`, but does not expand a short name. For the names in an imported file. */
export async function parseProjectName(name: string, context: Context): Promise<string | null> {
  if (name === ".") return (await context.getWorkspace()).project ?? null;
  if (name === "none") return null;
  if (name === "global") return GLOBAL_PROJECT;
  return (isRemoteUrl(name) && normalizeRemote(name)) || name;
}

/** Returns the stored form of the project `name`. Null means no project. */
export async function resolveProjectName(name: string, context: Context): Promise<string | null> {
  if (RESERVED_NAMES.includes(name) || isRemoteUrl(name)) return parseProjectName(name, context);
  return expandShortName(name, context);
}

async function listStoredNames(
  { project, getFormerNames }: Workspace,
  notes: Notes,
): Promise<(string | null)[]> {
  const former = (await getFormerNames?.(notes.hasProjectPrefix("commit:"))) ?? [];
  return [...new Set([project ?? null, ...former.filter((name) => notes.hasProjectPrefix(name))])];
}

/** Lists the current and former names of the current project. */
export async function listCurrentProjectNames(notes: Notes, context: Context): Promise<(string | null)[]> {
  return listStoredNames(await context.getWorkspace(), notes);
}

/** Returns every name of the project `name`, including `name` itself, which may have older data. */
export async function listProjectNames(name: string, context: Context): Promise<(string | null)[]> {
  const project = await resolveProjectName(name, context);
  if (project === null || project === GLOBAL_PROJECT) return [project];
  const { aliases } = await readProjectState(context);
  const literalName = name === "." ? project : (isRemoteUrl(name) && parseRemote(name)) || name;
  return [
    ...new Set(
      [project, canonicalizeName(project), literalName].flatMap((candidate) => aliases.listNames(candidate)),
    ),
  ];
}

/** Lists the stored project names that `name` selects, without adding the global project. */
export async function listMatchingProjects(
  name: string,
  notes: Notes,
  context: Context,
): Promise<(string | null)[]> {
  if (name === ".") return listCurrentProjectNames(notes, context);
  const names = await listProjectNames(name, context);
  const workspace = await context.resolveWorkspace();
  if (workspace.project === undefined || !names.includes(workspace.project)) return names;
  return [...new Set([...names, ...(await listStoredNames(workspace, notes))])];
}

/** Like `listMatchingProjects`, but includes a submodule's superprojects, and warns if `name` has no notes. */
export async function resolveRequestedProjects(
  name: string,
  notes: Notes,
  context: Context,
): Promise<(string | null)[]> {
  const project = await listMatchingProjects(name, notes, context);
  if (name === ".") {
    for (let { parent } = await context.getWorkspace(); parent?.project; parent = parent.parent)
      project.push(...(await listStoredNames(parent, notes)));
  }
  if (!RESERVED_NAMES.includes(name) && notes.listNewest({ project }, 1).length === 0)
    context.warnings.add('No notes belong to a project of that name. "harbor projects" lists the names.');
  return [...new Set(project)];
}

/** Resolves a read's project filter. It includes global notes, which belong to every project. */
export async function resolveProjectFilter(
  name: string | undefined,
  notes: Notes,
  context: Context,
): Promise<(string | null)[] | undefined> {
  if (name === undefined) return undefined;
  return [...new Set([...(await resolveRequestedProjects(name, notes, context)), GLOBAL_PROJECT])];
}
