/** The projects that a read covers by default, and the check that keeps a correction in its project. */
import type { Note, Notes } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { GLOBAL_PROJECT } from "../../../schemas/memory.ts";
import type { Context } from "../../core/operation/index.ts";
import { listCurrentProjectNames, resolveProjectFilter, resolveRequestedProjects } from "./project.ts";

export interface ScopeInput {
  project?: string | undefined;
  all_projects?: boolean | undefined;
}

export interface Scope {
  /** Undefined means every project. A null item selects the notes in no project. */
  projects: (string | null)[] | undefined;
  /** True if the working directory, not an input, restricted the read. */
  isImplicit: boolean;
}

/** Adds the global notes and the notes in no project to `projects`. */
export const listVisibleProjects = (projects: (string | null)[]): (string | null)[] => [
  ...new Set([...projects, GLOBAL_PROJECT, null]),
];

/** Inside a project the default is that project, global notes and notes in no project. Outside, all notes. */
export async function resolveScope(input: ScopeInput, notes: Notes, context: Context): Promise<Scope> {
  if (input.all_projects && input.project !== undefined)
    throw new HarborError("invalid_input", "all_projects and project are mutually exclusive");
  if (input.all_projects || input.project !== undefined)
    return { projects: await resolveProjectFilter(input.project, notes, context), isImplicit: false };
  const currentProjects = await resolveRequestedProjects(".", notes, context);
  if (currentProjects.every((project) => project === null)) return { projects: undefined, isImplicit: false };
  return { projects: listVisibleProjects(currentProjects), isImplicit: true };
}

export function isInScope({ project }: Note, { projects }: Scope): boolean {
  return projects?.includes(project) ?? true;
}

/**
 * Throws if a superseded note is in another project and `input` names no destination. Either default
 * would be wrong: one files this project's text under the other, one removes the other's note from it.
 */
export async function assertSupersedable(
  supersededNotes: Note[],
  input: { project?: string | undefined; global?: boolean | undefined },
  notes: Notes,
  context: Context,
): Promise<void> {
  if (supersededNotes.length === 0 || input.project !== undefined || input.global) return;
  const currentProjects = await listCurrentProjectNames(notes, context);
  if (currentProjects.every((project) => project === null)) return;
  const ownProjects = listVisibleProjects(currentProjects);
  const foreignNote = supersededNotes.find(({ project }) => !ownProjects.includes(project));
  if (!foreignNote) return;
  throw new HarborError(
    "invalid_input",
    `supersedes: ${foreignNote.id} belongs to the project ${foreignNote.project}, not to the current one`,
    `Omit supersedes to save a note here, or repeat with project ${foreignNote.project} to correct it there.`,
  );
}
