import * as z from "zod";
import { type Group, notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { compareText } from "../../../schemas/event.ts";
import { asOf, definePagingFields, name, projectFilter } from "../../../schemas/fields.ts";
import { GLOBAL_PROJECT } from "../../../schemas/memory.ts";
import {
  type Context,
  defineOperation,
  paginateRows,
  RECALL_PERMISSION,
} from "../../core/operation/index.ts";
import { isNameInUse, readProjectState, recordAlias } from "../../core/sync-scope/index.ts";
import { formatIsoTime, quoteValue } from "../../platform/text/index.ts";
import { resolveProjectFilter, resolveProjectName } from "../notes/index.ts";

function combineGroups(project: string, groups: Group[]): Omit<Group, "author"> {
  return {
    name: project,
    notes: groups.reduce((sum, group) => sum + group.notes, 0),
    first_at: Math.min(...groups.map((group) => group.first_at)),
    last_at: Math.max(...groups.map((group) => group.last_at)),
  };
}

export const listProjects = defineOperation({
  description: "List the projects, most recently used first.",
  input: z.strictObject({ project: projectFilter, ...definePagingFields(50), ...asOf }),
  permission: RECALL_PERMISSION,
  library: "projects",
  web: "projects",
  cli: { path: "projects", section: "Graph", example: "harbor projects" },
  async run(input, context) {
    // Records a pending rename of the current repository.
    await context.resolveWorkspace();
    const notes = await context.read(notesView, input.as_of);
    const filter = await resolveProjectFilter(input.project, notes, context);
    const { aliases } = await readProjectState(context);
    const groupsByProject = Map.groupBy(
      notes.groups.listGroups("project", filter, Number.POSITIVE_INFINITY),
      (group) => {
        const currentName = aliases.resolveName(group.name);
        return context.role.allowsProject(currentName) ? currentName : group.name;
      },
    );
    const rows = [...groupsByProject]
      .map(([project, groups]) => combineGroups(project, groups))
      .sort((a, b) => b.last_at - a.last_at || compareText(a.name, b.name))
      .slice(input.offset, input.offset + input.limit + 1)
      .map((group) => ({
        project: group.name,
        notes: group.notes,
        first_at: formatIsoTime(group.first_at),
        last_at: formatIsoTime(group.last_at),
      }));
    return paginateRows(rows, input);
  },
});

async function requireProject(parameter: string, value: string, context: Context): Promise<string> {
  const project = await resolveProjectName(value, context);
  if (project !== null && project !== GLOBAL_PROJECT) return project;
  throw new HarborError(
    "invalid_input",
    `${parameter}: ${quoteValue(value)} is not a project`,
    'Use a name from "harbor projects", or "." inside a repository.',
  );
}

async function requireKnownProject(parameter: string, project: string, context: Context): Promise<void> {
  const { aliases } = await readProjectState(context);
  if (project === (await context.getWorkspace()).project || aliases.listAllNames().includes(project)) return;
  if (await isNameInUse(context, project)) return;
  throw new HarborError(
    "not_found",
    `${parameter}: project ${quoteValue(project)} not found`,
    'Use a name from "harbor projects", or "." inside a repository.',
  );
}

export const mergeProjects = defineOperation({
  description: "Make two project names one project, with the notes, skills and features of both.",
  input: z.strictObject({
    from: name.describe("The project that becomes an alias"),
    into: name.describe('The project whose name is kept: "." is the current one'),
  }),
  library: "projectsMerge",
  cli: {
    path: "projects merge",
    section: "Graph",
    arguments: "<from> <into>",
    example: "harbor projects merge github.com/acme/shop github.com/acme/store",
  },
  async run(input, context) {
    // A stored name such as `shop` is taken literally, even where it abbreviates the current project.
    const isStoredName = input.from !== GLOBAL_PROJECT && (await isNameInUse(context, input.from));
    const source = isStoredName ? input.from : await requireProject("from", input.from, context);
    const target = await requireProject("into", input.into, context);
    await requireKnownProject("from", source, context);
    await requireKnownProject("into", target, context);
    const { aliases } = await readProjectState(context);
    const from = aliases.resolveName(source);
    const into = aliases.resolveName(target);
    if (from !== into) await recordAlias(context, from, into);
    return { data: [{ from: source, into, merged: from !== into }] };
  },
});
