/** Builds the output of a hook from its pending actions. */
import { farmView } from "../../../projections/farm/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import type { Projection } from "../../../projections/projection.ts";
import { skillsView } from "../../../projections/skills/index.ts";
import { worklogView } from "../../../projections/worklog/index.ts";
import { DIALECTS, type HookRequest } from "../../core/client-session/index.ts";
import { type Context, getDenialReason, type Operation, parseInput } from "../../core/operation/index.ts";
import { filterProjectionByRole } from "../../core/policy/index.ts";
import { getContextBrief as briefOperation, frameBrief } from "../../memory/brief/index.ts";
import { rememberNote } from "../../memory/notes/index.ts";
import { startJob } from "../../platform/background-process.ts";
import { PidFile } from "../../platform/filesystem/index.ts";
import { countSegmentEntries } from "../../storage/log/index.ts";
import { Runtime, readEnvironmentCaller } from "../runtime.ts";
import {
  formatCheckpointRequest,
  formatFeatureNotice,
  formatSessionNotice,
  HANDOVER_REQUEST,
  INDEXING_NOTICE,
} from "./messages.ts";

/** Indexing this many events takes a few hundred milliseconds, and cannot be interrupted. */
const MAX_REPLAY_EVENTS = 3000;

const joinLines = (parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n");

const isAllowed = (operation: Operation, { role }: Context) => getDenialReason(operation, role) === undefined;

function countEvents({ streams }: Projection, { log }: Context): number {
  log.catalog.refresh();
  return [...log.catalog.listSegments()]
    .filter(({ stream }) => streams.includes(stream))
    .reduce((sum, segment) => sum + countSegmentEntries(segment), 0);
}

/** Returns whether the view opens quickly. If not, starts maintenance to build its snapshot. */
function isReady(projection: Projection, context: Context): boolean {
  if (
    context.views.findNewestSnapshot(
      filterProjectionByRole(projection, context.role, context.resources.roleProjections),
    )
  )
    return true;
  if (countEvents(projection, context) <= MAX_REPLAY_EVENTS) return true;
  try {
    const pidFile = new PidFile(context.home, "upkeep");
    if (!pidFile.isProcessRunning()) startJob(pidFile, "#upkeep");
  } catch {
    // A read-only home cannot store a snapshot.
  }
  return false;
}

async function buildFeatureText(due: HookRequest["pendingActions"], context: Context): Promise<string> {
  if (countEvents(worklogView, context) === 0 || !isReady(worklogView, context)) return "";
  const { findCurrentFeatures, getFeatureContext, finalizeCheckpoint } = await import(
    "../../workflows/worklog/index.ts"
  );
  if (!isAllowed(getFeatureContext, context)) return "";
  const { features } = await findCurrentFeatures({}, context);
  const feature = features.length === 1 && isAllowed(finalizeCheckpoint, context) && features[0];
  return joinLines([
    due.brief && formatFeatureNotice(features),
    due.checkpoint && feature && formatCheckpointRequest(feature, due.checkpoint),
  ]);
}

async function buildBriefText(context: Context): Promise<string> {
  if (!isAllowed(briefOperation, context)) return "";
  if (!isReady(notesView, context) || !isReady(skillsView, context)) return INDEXING_NOTICE;
  const { data, meta = {} } = await briefOperation.run(parseInput(briefOperation.input, {}), context);
  return frameBrief({ data, meta, errors: [] });
}

async function buildHandoverText(context: Context): Promise<string> {
  const { session } = context.caller;
  if (!isAllowed(rememberNote, context)) return "";
  if (!session || !isReady(notesView, context)) return HANDOVER_REQUEST;
  const saved = (await context.read(notesView)).listNewest({ session_id: [session] }, 1);
  return saved.length > 0 ? "" : HANDOVER_REQUEST;
}

async function recordFarmGrowth(
  { pendingActions: { growth }, client, model }: HookRequest,
  context: Context,
): Promise<undefined> {
  const { session } = context.caller;
  if (!growth || !session || !isReady(farmView, context)) return;
  const { getSessionCropId, parseModelFamily, recordCropGrowth, parseClientSource } = await import(
    "../../workflows/farm/index.ts"
  );
  // A farm error must not suppress the hook's other output.
  await recordCropGrowth(
    getSessionCropId(session),
    { ...growth, source: parseClientSource(client), model_family: parseModelFamily(model) },
    context,
  ).catch(() => {});
}

export async function composeHookOutput(request: HookRequest): Promise<string> {
  const { pendingActions, home, role, directory, session, client } = request;
  const environment = readEnvironmentCaller();
  const caller = {
    session: environment.session ?? session,
    role: role ?? environment.role,
    workingDirectory: directory,
  };
  const runtime = new Runtime({ home });
  try {
    return await runtime.withContext(caller, async (context) => {
      const needsSessionId =
        DIALECTS[client].sharesProcess && !environment.session && isAllowed(rememberNote, context);
      const needsWorkspace = pendingActions.brief || pendingActions.checkpoint;
      // Start Git first, so that it runs while the views open.
      const [, ...parts] = await Promise.all([
        needsWorkspace && context.getWorkspace(),
        pendingActions.brief && buildBriefText(context),
        needsWorkspace && buildFeatureText(pendingActions, context),
        pendingActions.brief && needsSessionId && session && formatSessionNotice(session),
        pendingActions.handover && buildHandoverText(context),
        recordFarmGrowth(request, context),
      ]);
      return joinLines(parts);
    });
  } finally {
    await runtime.close();
  }
}
