import * as z from "zod";
import { type Group, type GroupKind, notesView } from "../../../projections/notes/index.ts";
import { allProjects, asOf, definePagingFields, projectFilter } from "../../../schemas/fields.ts";
import { defineOperation, paginateRows, RECALL_PERMISSION } from "../../core/operation/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { resolveScope } from "../notes/index.ts";

const groupsInput = z.strictObject({
  project: projectFilter,
  all_projects: allProjects,
  ...definePagingFields(50),
  ...asOf,
});

const defineGroupListing = <Row>(by: GroupKind, description: string, getKeyFields: (group: Group) => Row) =>
  defineOperation({
    description,
    input: groupsInput,
    permission: RECALL_PERMISSION,
    async run(input, context) {
      const notes = await context.read(notesView, input.as_of);
      const { projects: project } = await resolveScope(input, notes, context);
      const rows = notes.groups.listGroups(by, project, input.limit + 1, input.offset).map((group) => ({
        ...getKeyFields(group),
        notes: group.notes,
        first_at: formatIsoTime(group.first_at),
        last_at: formatIsoTime(group.last_at),
      }));
      return paginateRows(rows, input);
    },
  });

export const listTopics = defineOperation({
  ...defineGroupListing("topic", "List the topics, most recently used first.", ({ name }) => ({
    topic: name,
  })),
  library: "topics",
  web: "topics",
  cli: { path: "topics", section: "Graph", example: "harbor topics --project ." },
});
export const listSessions = defineOperation({
  ...defineGroupListing(
    "session_id",
    "List the sessions that saved notes, latest first.",
    ({ name, author }) => ({
      session_id: name,
      author,
    }),
  ),
  library: "sessions",
  cli: { path: "sessions", section: "Graph", example: "harbor sessions --limit 5" },
});
