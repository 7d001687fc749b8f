/** Feature queries: by id, by filter, or the current feature of a session. */
import * as z from "zod";
import {
  type Binding,
  type Feature,
  getLastPathSegment,
  type Worklog,
  worklogView,
} from "../../../projections/worklog/index.ts";
import {
  asOf,
  defineBudgetField,
  definePagingFields,
  name,
  projectFilter,
  time,
} from "../../../schemas/fields.ts";
import { STATUSES } from "../../../schemas/worklog.ts";
import { type Context, defineOperation, paginateRows, type Reply } from "../../core/operation/index.ts";
import { listProjectNames } from "../../memory/notes/index.ts";
import type { Workspace } from "../../platform/git/index.ts";
import { parseTime } from "../../platform/text/index.ts";
import { buildFeatureDetail, type FeatureDetail } from "./detail.ts";
import { directoryField, featureId } from "./fields.ts";
import { requireFeature, resolveWorkspace } from "./record.ts";
import { toFeatureRow, toFeatureSummary } from "./rows.ts";

export const CONTEXT_TOOL = { name: "harbor_feature_context", effect: "reads" } as const;

/** Includes the last segment of each name, because users and imported worklogs may identify a project by it. */
async function listWorkspaceProjectNames(
  { project, getFormerNames }: Workspace,
  worklog: Worklog,
): Promise<string[]> {
  const former = (await getFormerNames?.(worklog.hasProjectKnownByCommit())) ?? [];
  const names = [project ?? [], former].flat();
  return [...names, ...names.flatMap((projectName) => getLastPathSegment(projectName) ?? [])];
}

/** Returns the project names that `requestedProject` matches, or undefined for all projects. */
export async function resolveProjectFilter(
  requestedProject: string | undefined,
  worklog: Worklog,
  context: Context,
): Promise<string[] | undefined> {
  if (requestedProject === undefined) return undefined;
  if (requestedProject === ".") return listWorkspaceProjectNames(await context.getWorkspace(), worklog);
  const names = (await listProjectNames(requestedProject, context)).map(
    (project) => project ?? requestedProject,
  );
  return [...new Set([...names, ...worklog.findProjectsByShortName(requestedProject)])];
}

export const listFeatures = defineOperation({
  description: "List the features, last updated first.",
  input: z.strictObject({
    project: projectFilter,
    status: z.enum(STATUSES).optional().describe("Only this status"),
    since: time.optional().describe("Only those not ended before this time"),
    until: time.optional().describe("Only those started by this time"),
    ...definePagingFields(50),
    ...asOf,
  }),
  permission: CONTEXT_TOOL,
  library: "featureList",
  web: "features",
  cli: {
    path: "feature list",
    section: "Worklog",
    example: "harbor feature list --project . --status active",
  },
  async run(input, context) {
    const worklog = await context.read(worklogView, input.as_of);
    const now = await context.getReferenceTime(input.as_of);
    const filter = {
      projects: await resolveProjectFilter(input.project, worklog, context),
      status: input.status,
      endedFrom: input.since ? await parseTime(input.since, "since", now) : undefined,
      startedBy: input.until ? await parseTime(input.until, "until", now, "end") : undefined,
    };
    const features = worklog.listFeatures(filter, input.limit + 1, input.offset);
    const { data, meta } = paginateRows(
      features.map((feature) => toFeatureRow(feature, now)),
      input,
    );
    return { data, meta: { total: worklog.countFeatures(filter), ...meta } };
  },
});

export const showFeature = defineOperation({
  description: "Show a feature's figures, timeline, sessions, summaries and notes.",
  input: z.strictObject({ id: featureId.describe("The feature"), budget: defineBudgetField(), ...asOf }),
  permission: CONTEXT_TOOL,
  library: "featureShow",
  web: "feature",
  cli: {
    path: "feature show",
    section: "Worklog",
    arguments: "<id>",
    example: "harbor feature show feat_3f9a1c07b2d4",
  },
  async run(input, context) {
    const feature = requireFeature(await context.read(worklogView, input.as_of), input.id);
    const { detail, meta } = await buildFeatureDetail(feature, input, context);
    return { data: [detail], meta };
  },
});

const contextInput = z.strictObject({
  session_id: name.optional().describe("The session, if not this one"),
  repo_path: directoryField.optional().describe("Another repository"),
  branch: name.optional().describe("The branch, if not the current one"),
  project: name.optional().describe("The project, if not the repository's"),
  budget: defineBudgetField(1500),
  ...asOf,
});

type Match = "session" | "repository" | "project" | "ambiguous" | "none";

/** Considers only unfinished features. `features` has several entries if `match` is "ambiguous". */
export async function findCurrentFeatures(
  input: Omit<z.output<typeof contextInput>, "budget">,
  context: Context,
): Promise<{ match: Match; features: Feature[] }> {
  const worklog = await context.read(worklogView, input.as_of);
  const unfinishedFeatures = worklog.listUnfinished();
  if (unfinishedFeatures.length === 0) return { match: "none", features: [] };
  const findLastBound = (predicate: (binding: Binding) => boolean) =>
    unfinishedFeatures
      .flatMap((feature) => feature.sessions.filter(predicate).map(({ at }) => ({ feature, at })))
      .sort((a, b) => b.at - a.at)[0]?.feature;
  const sessionId = input.session_id ?? context.caller.session;
  const sessionFeature =
    sessionId &&
    findLastBound(({ session, external_session }) => session === sessionId || external_session === sessionId);
  if (sessionFeature) return { match: "session", features: [sessionFeature] };
  const workspace = await resolveWorkspace(input.repo_path, context);
  const currentBranch = input.branch ?? workspace.branch;
  const branchFeature =
    workspace.root &&
    findLastBound(
      ({ repo, branch = currentBranch }) => repo === workspace.root && branch === (currentBranch ?? branch),
    );
  if (branchFeature) return { match: "repository", features: [branchFeature] };
  const projects =
    (await resolveProjectFilter(input.project, worklog, context)) ??
    (await listWorkspaceProjectNames(workspace, worklog));
  const projectFeatures = unfinishedFeatures.filter(({ project }) => projects.includes(project));
  const active = projectFeatures.filter(({ status }) => status === "active");
  const features = active.length > 0 ? active : projectFeatures;
  if (features.length === 0) return { match: "none", features };
  return { match: features.length === 1 ? "project" : "ambiguous", features };
}

export interface FeatureContext {
  match: Match;
  detail?: FeatureDetail;
  candidates?: ReturnType<typeof toFeatureSummary>[];
}

export const getFeatureContext = defineOperation({
  description: "The current feature, with its history.",
  input: contextInput,
  mcp: {
    ...CONTEXT_TOOL,
    group: "worklog",
    position: 2,
    unlisted: ["session_id", "branch", "project", "as_of", "budget"],
  },
  library: "featureContext",
  cli: {
    path: "feature context",
    section: "Worklog",
    example: "harbor feature context",
    flagNames: { repo_path: "repo" },
  },
  async run(input, context): Promise<Reply<FeatureContext, { hint?: string }>> {
    const { match, features } = await findCurrentFeatures(input, context);
    if (match === "ambiguous") {
      const { data: candidates } = paginateRows(features.map(toFeatureSummary), {
        limit: 10,
        offset: 0,
        budget: input.budget,
      });
      return {
        data: [{ match, candidates }],
        meta: { hint: `${features.length} features are open here; bind this session to one.` },
      };
    }
    if (!features[0]) return { data: [{ match }] };
    const { detail, meta } = await buildFeatureDetail(features[0], input, context);
    return { data: [{ match, detail }], meta };
  },
});
