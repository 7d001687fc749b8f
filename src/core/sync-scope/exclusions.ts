/**
 * Which projects stay on the device. A project is excluded if this device's settings or the account's
 * events exclude any of its names.
 */
import { hash } from "node:crypto";
import { notesView } from "../../../projections/notes/index.ts";
import type { ProjectState } from "../../../projections/projects/index.ts";
import { PROJECTS } from "../../../schemas/projects.ts";
import type { SyncScope } from "../../../schemas/sync.ts";
import { canonicalizeName, type Workspace } from "../../platform/git/index.ts";
import { computeOwnerKey, DEFAULT_TENANT } from "../../platform/text/index.ts";
import { syncFiles } from "./files.ts";
import { readProjectState, type Store } from "./project-state.ts";
import { readSyncScope } from "./scope.ts";

const COMMIT_PREFIX = "commit:";

/** Keeps the `commit:` prefix, so that the slow root commit lookup runs only if it can match. */
function digestName(name: string): string {
  const digest = hash("sha256", canonicalizeName(name), "hex").slice(0, 32);
  return name.startsWith(COMMIT_PREFIX) ? COMMIT_PREFIX + digest : digest;
}

/** Digests of the project's former names, and of the owner keys under which its skills are stored. */
function listRelatedDigests(project: string, formerNames: string[]): string[] {
  const owners = [project, ...formerNames].map((name) => computeOwnerKey("project", DEFAULT_TENANT, name));
  return [...formerNames, ...owners].map(digestName);
}

function getFormerNames({ former_names = {} }: SyncScope, project: string): string[] {
  return (Object.hasOwn(former_names, project) && former_names[project]) || [];
}

export class Exclusions {
  readonly #state: ProjectState;
  readonly #syncScope: SyncScope;
  readonly #digests = new Set<string>();
  readonly #relatedDigests = new Set<string>();
  readonly #results = new Map<string, boolean>();

  constructor(state: ProjectState, syncScope: SyncScope) {
    this.#state = state;
    this.#syncScope = syncScope;
    for (const name of syncScope.excluded_projects)
      this.#addExclusion(digestName(name), listRelatedDigests(name, getFormerNames(syncScope, name)));
    for (const [digest, { isExcluded, relatedDigests }] of state.exclusions)
      if (isExcluded) this.#addExclusion(digest, relatedDigests);
  }

  static async load(store: Store): Promise<Exclusions> {
    return new Exclusions(await readProjectState(store), readSyncScope(store.log.home));
  }

  get isEmpty(): boolean {
    return this.#digests.size === 0;
  }

  /** Whether data that is stored under `project`, or under a skill's owner key, must stay on the device. */
  excludesProject(project: string): boolean {
    const result =
      this.#results.get(project) ??
      (this.#relatedDigests.has(digestName(project)) || this.#matchesName(project));
    this.#results.set(project, result);
    return result;
  }

  /** A repository is excluded under every name that it has had, and so are its submodules. */
  async excludesWorkspace(workspace: Workspace): Promise<boolean> {
    const { project, parent, commit, getFormerNames } = workspace;
    if (this.isEmpty || project === undefined) return false;
    if (this.excludesProject(project)) return true;
    const hasCommitName = [...this.#digests].some((digest) => digest.startsWith(COMMIT_PREFIX));
    const names = (await getFormerNames?.(hasCommitName && commit !== undefined)) ?? [];
    if (names.some((name) => this.#matchesName(name))) return true;
    if (await this.#wasExcludedAtPath(workspace, names)) return true;
    return parent !== undefined && this.excludesWorkspace(parent);
  }

  /** Recognizes a repository whose remote changed before any rename of it was tracked. */
  async #wasExcludedAtPath(
    { commit, getFormerNames: formerNames }: Workspace,
    names: string[],
  ): Promise<boolean> {
    for (const project of this.#syncScope.excluded_projects) {
      const recorded = getFormerNames(this.#syncScope, project);
      if (!recorded.some((name) => name.startsWith("path:") && names.includes(name))) continue;
      const rootCommit = recorded.find((name) => name.startsWith(COMMIT_PREFIX));
      if (!rootCommit || (await formerNames?.(commit !== undefined))?.includes(rootCommit)) return true;
    }
    return false;
  }

  /** A short name such as `shop` excludes every project whose name ends in `/shop`. */
  #matchesName(project: string): boolean {
    return this.#state.aliases
      .listNames(project)
      .flatMap((name) => [name, name.slice(name.lastIndexOf("/") + 1)])
      .some((name) => this.#digests.has(digestName(name)));
  }

  #addExclusion(digest: string, relatedDigests: string[]): void {
    this.#digests.add(digest);
    for (const related of relatedDigests) this.#relatedDigests.add(related);
  }
}

/** Appends an event that excludes `project` on the account's other devices, unless one exists. */
export async function publishExclusion(store: Store, project: string, formerNames: string[]): Promise<void> {
  const digest = digestName(project);
  const previous = (await readProjectState(store)).exclusions.get(digest);
  const related = new Set([...(previous?.relatedDigests ?? []), ...listRelatedDigests(project, formerNames)]);
  if (previous?.isExcluded && previous.relatedDigests.length === related.size) return;
  const data = { digest, related_digests: [...related] };
  const event = store.log.createEvent({ type: "project.excluded", v: 1, data, after: previous?.stamp });
  await store.log.append(PROJECTS, [event]);
}

/** Publishes the exclusions that exist only in this device's settings. */
export async function publishDeviceExclusions(store: Store): Promise<void> {
  const syncScope = readSyncScope(store.log.home);
  for (const project of syncScope.excluded_projects) {
    const { exclusions } = await readProjectState(store);
    if (!exclusions.has(digestName(project)))
      await publishExclusion(store, project, getFormerNames(syncScope, project));
  }
}

async function listFormerNames(store: Store, project: string, workspace: Workspace): Promise<string[]> {
  const names = (await readProjectState(store)).aliases.listNames(project);
  if (workspace.project !== undefined && names.includes(workspace.project))
    names.push(...((await workspace.getFormerNames?.(workspace.commit !== undefined)) ?? []));
  return [...new Set(names)].filter((name) => name !== project);
}

export async function excludeProject(store: Store, project: string, workspace: Workspace): Promise<void> {
  const formerNames = await listFormerNames(store, project, workspace);
  const syncScope = readSyncScope(store.log.home);
  syncFiles.scope(store.log.home).write({
    ...syncScope,
    excluded_projects: [...new Set([...syncScope.excluded_projects, project])],
    former_names: { ...syncScope.former_names, ...(formerNames.length > 0 && { [project]: formerNames }) },
  });
  // Another device may know the project only under an earlier remote.
  const { aliases } = await readProjectState(store);
  const currentName = aliases.resolveName(project);
  const earlierRemotes = formerNames.filter((name) => aliases.resolveName(name) === currentName);
  for (const name of [project, ...earlierRemotes]) await publishExclusion(store, name, formerNames);
}

/** Removes the exclusion under every name of the project, from this device's settings and the account. */
export async function includeProject(store: Store, project: string, workspace: Workspace): Promise<void> {
  const { log } = store;
  const names = [project, ...(await listFormerNames(store, project, workspace))];
  const shortNames = names.map((name) => name.slice(name.lastIndexOf("/") + 1));
  const digests = new Set([...names, ...shortNames].map(digestName));
  const events = [...(await readProjectState(store)).exclusions]
    .filter(([digest, { isExcluded }]) => isExcluded && digests.has(digest))
    .map(([digest, { stamp }]) =>
      log.createEvent({ type: "project.included", v: 1, data: { digest }, after: stamp }),
    );
  await log.append(PROJECTS, events);
  const syncScope = readSyncScope(log.home);
  const remaining = syncScope.excluded_projects.filter((name) => !digests.has(digestName(name)));
  syncFiles.scope(log.home).write({
    ...syncScope,
    excluded_projects: remaining,
    former_names: Object.fromEntries(
      Object.entries(syncScope.former_names ?? {}).filter(([name]) => remaining.includes(name)),
    ),
  });
}

/** Returns the names in this device's settings, and the known projects that other devices have excluded. */
export async function listExcludedProjects(store: Store, workspace: Workspace): Promise<string[]> {
  const syncScope = readSyncScope(store.log.home);
  const state = await readProjectState(store);
  if (state.exclusions.size === 0) return syncScope.excluded_projects;
  const allExclusions = new Exclusions(state, syncScope);
  const deviceExclusions = new Exclusions({ ...state, exclusions: new Map() }, syncScope);
  const { reader: notes } = await store.views.open(notesView);
  const knownNames = notes.groups
    .listGroups("project", undefined, Number.POSITIVE_INFINITY)
    .map(({ name }) => name);
  if (workspace.project !== undefined) knownNames.push(workspace.project);
  const remotelyExcludedNames = knownNames.filter(
    (name) => allExclusions.excludesProject(name) && !deviceExclusions.excludesProject(name),
  );
  return [
    ...new Set([
      ...syncScope.excluded_projects,
      ...remotelyExcludedNames.map((name) => state.aliases.resolveName(name)),
    ]),
  ];
}
