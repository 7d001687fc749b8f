/** Records project aliases. A rename is detected when one local repository has a different remote. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { notesView } from "../../../projections/notes/index.ts";
import { worklogView } from "../../../projections/worklog/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { LOCAL_PROJECTS, PROJECTS } from "../../../schemas/projects.ts";
import { ignoreMissingFile, listDirectory, writeFileAtomically } from "../../platform/filesystem/index.ts";
import type { Workspace } from "../../platform/git/index.ts";
import { Exclusions, publishExclusion } from "./exclusions.ts";
import { readProjectState, type Store } from "./project-state.ts";
import { readSyncScope } from "./scope.ts";

const repositoryRecord = z.object({
  /** The project name of the remote that the repository had last. */
  remote: z.string(),
  /** Whether an event was committed from the repository while it had that remote. */
  has_writes: z.boolean(),
});
type RepositoryRecord = z.infer<typeof repositoryRecord>;

const getDirectory = ({ log }: Store): string => path.join(log.home, "repositories");

/** Throws for an unreadable record: it may be the only evidence that the previous remote is excluded. */
function readRecord(store: Store, repositoryId: string): RepositoryRecord | undefined {
  const file = path.join(getDirectory(store), `${repositoryId}.json`);
  const text = ignoreMissingFile(() => fs.readFileSync(file, "utf8"));
  if (text === undefined) return undefined;
  try {
    return repositoryRecord.parse(JSON.parse(text));
  } catch {
    throw new HarborError(
      "damaged",
      `${file} is not a valid repository record`,
      'Delete the file. If the remote of this repository has changed, first run "harbor projects merge <from> <into>".',
    );
  }
}

/** For reads, which must succeed even if the record is unreadable. */
function readLastRemote(store: Store, repositoryId: string): string | undefined {
  try {
    return readRecord(store, repositoryId)?.remote;
  } catch {
    return undefined;
  }
}

function writeRecord(store: Store, repositoryId: string, record: RepositoryRecord): void {
  const directory = getDirectory(store);
  fs.mkdirSync(directory, { mode: 0o700, recursive: true });
  writeFileAtomically(directory, `${repositoryId}.json`, Buffer.from(JSON.stringify(record)));
}

/** Makes `from` an alias of `into`. If either is excluded from sync, both are, and the names stay local. */
export async function recordAlias(store: Store, from: string, into: string): Promise<void> {
  const { log } = store;
  const exclusions = await Exclusions.load(store);
  const isExcluded = exclusions.excludesProject(from) || exclusions.excludesProject(into);
  if (isExcluded) for (const name of [from, into]) await publishExclusion(store, name, []);
  const isShared = !isExcluded && readSyncScope(log.home).streams.includes("memory");
  const event = log.createEvent({ type: "project.merged", v: 1, data: { from, into } });
  await log.append(isShared ? PROJECTS : LOCAL_PROJECTS, [event]);
}

/** Whether any note, feature or exclusion uses exactly this name. */
export async function isNameInUse(store: Store, project: string): Promise<boolean> {
  const { views } = store;
  return (
    (await views.open(notesView)).reader.listNewest({ project: [project] }, 1).length > 0 ||
    (await views.open(worklogView)).reader.listFeatures({ projects: [project] }).length > 0 ||
    (await Exclusions.load(store)).excludesProject(project)
  );
}

/** Whether another local repository wrote under the remote `name` and was last seen with it. */
function hasOtherWriter(store: Store, name: string, repositoryId: string): boolean {
  return listDirectory(getDirectory(store))
    .filter((file) => file.endsWith(".json") && file !== `${repositoryId}.json`)
    .map((file) => readRecord(store, path.basename(file, ".json")))
    .some((record) => record?.remote === name && record.has_writes);
}

/** Records the repository's remote, and an alias if it has changed. Set `isWrite` before a commit. */
export async function trackRepository(store: Store, workspace: Workspace, isWrite: boolean): Promise<void> {
  const { repositoryId, remote } = workspace;
  if (!repositoryId || !remote || !store.log.account) return;
  const record = readRecord(store, repositoryId);
  const isUnchanged = record?.remote === remote.name;
  if (isUnchanged && (record.has_writes || !isWrite)) return;

  const previousName = record?.remote ?? remote.literalName;
  if (previousName !== remote.name) {
    const { aliases } = await readProjectState(store);
    const isRecorded = aliases.resolveName(previousName) === remote.name;
    // An unused name gets no alias, so a fresh clone of a template is not joined to the template.
    const isUsed =
      record?.has_writes ||
      aliases.listNames(previousName).length > 1 ||
      (await isNameInUse(store, previousName));
    // A clone that only read, and leaves a remote that its writer keeps, starts a project of its own.
    // If this is a rename after all, the writer records the alias when its remote changes too.
    const isFork =
      record?.has_writes === false &&
      hasOtherWriter(store, previousName, repositoryId) &&
      !(await Exclusions.load(store)).excludesProject(previousName);
    if (isUsed && !isFork && !isRecorded) await recordAlias(store, previousName, remote.name);
  }
  writeRecord(store, repositoryId, { remote: remote.name, has_writes: isWrite });
}

/** Returns the workspace with its project's aliases among `formerNames`. */
export async function resolveWorkspace(store: Store, workspace: Workspace): Promise<Workspace> {
  const { project, repositoryId, parent } = workspace;
  if (project === undefined || repositoryId === undefined) return workspace;
  // Reads must work in a read-only or full home. The record then keeps the previous remote, used below.
  await trackRepository(store, workspace, false).catch(() => undefined);
  const lastRemote = readLastRemote(store, repositoryId) ?? project;
  const { aliases } = await readProjectState(store);
  const aliasNames = [project, lastRemote].flatMap((name) => aliases.listNames(name));
  return {
    ...workspace,
    parent: parent && (await resolveWorkspace(store, parent)),
    async getFormerNames(withRootCommit) {
      const names = new Set([...((await workspace.getFormerNames?.(withRootCommit)) ?? []), ...aliasNames]);
      return [...names].filter((name) => name !== project);
    },
  };
}
