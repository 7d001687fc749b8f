/** The features that a recall finds, as rows beside its notes. */
import { notesView, type Search } from "../../projections/notes/index.ts";
import { LOCAL_WORKLOG } from "../../schemas/sync.ts";
import { WORKLOG } from "../../schemas/worklog.ts";
import { type Context, getDenialReason } from "../core/operation/index.ts";
import type { OtherSource } from "../memory/notes/index.ts";
import { formatIsoTime } from "../platform/text/index.ts";

const hasWorklog = ({ log }: Context): boolean =>
  log.catalog.hasStream(WORKLOG) || log.catalog.hasStream(LOCAL_WORKLOG);

export async function searchFeatures(
  { query, alternatives, filter }: Search,
  input: { project?: string | undefined; as_of?: string | undefined },
  context: Context,
): ReturnType<OtherSource> {
  const hasNoteFilter = filter.topic || filter.connector || filter.session_id || filter.kind;
  if (hasNoteFilter || !hasWorklog(context)) return [];
  // Imported lazily, so that a home without features does not load them.
  const [{ worklogView }, { getFeatureContext, resolveProjectFilter }] = await Promise.all([
    import("../../projections/worklog/index.ts"),
    import("../workflows/worklog/index.ts"),
  ]);
  if (getDenialReason(getFeatureContext, context.role)) return [];
  const worklog = await context.read(worklogView, input.as_of);
  const noteCount = (await context.read(notesView, input.as_of)).size;
  const projects = filter.project && (await resolveProjectFilter(input.project ?? ".", worklog, context));
  const textFilter = { projects, author: filter.author?.[0], since: filter.since, until: filter.until };
  return worklog.texts
    .search([query, ...alternatives], textFilter, noteCount)
    .map(({ feature: id, part, text, author, created_at, strength }) => {
      const { title = "", project } = worklog.stateMachine.getState(id) ?? {};
      const row = { id, type: "feature" as const, part, topic: title, note: text, author, project };
      return { row: { ...row, created_at: formatIsoTime(created_at) }, strength };
    });
}
