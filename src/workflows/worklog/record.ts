/** The single write path for feature events. */

import path from "node:path";
import {
  type Feature,
  listAllowedTransitions,
  type Worklog,
  worklogView,
} from "../../../projections/worklog/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { DataOf } from "../../../schemas/event.ts";
import type { WorklogEvents } from "../../../schemas/worklog.ts";
import { type Context, createEventDraft, decideAndCommit } from "../../core/operation/index.ts";
import { OWNER } from "../../core/policy/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import type { Workspace } from "../../platform/git/index.ts";

export function requireFeature(worklog: Worklog, id: string): Feature {
  const feature = worklog.stateMachine.getState(id);
  if (feature) return feature;
  throw new HarborError(
    "not_found",
    `id: feature ${id} not found`,
    '"harbor feature list" lists the features.',
  );
}

export async function resolveWorkspace(directory: string | undefined, context: Context): Promise<Workspace> {
  if (!directory) return context.getWorkspace();
  const requestedWorkspace = await context.resources.workspaces.resolveWorkspace(
    path.resolve(context.caller.workingDirectory, directory),
  );
  if (context.role === OWNER) return requestedWorkspace;
  // Without this check, a gateway key with a role could read the branches and commits of any repository on the host.
  const { root } = await context.getWorkspace();
  if (root && root === requestedWorkspace.root) return requestedWorkspace;
  throw new HarborError("forbidden", "repo_path: a role may name only the repository that it works in");
}

const createTransitionError = (reason: string, { status }: Feature) =>
  new HarborError("conflict", reason, `It allows: ${listAllowedTransitions(status).join(", ")}.`);

/** Appends the event if it is a valid transition, and returns the updated feature. */
export function recordFeatureEvent<Type extends keyof WorklogEvents>(
  type: Type,
  input: DataOf<WorklogEvents[Type]>,
  session: string | undefined,
  context: Context,
): Promise<Feature> {
  const { id } = input;
  return context.withLock(id, async () => {
    const { root, branch } = input.repo ? {} : await context.getWorkspace();
    const eventData = {
      ...input,
      model: input.model ?? context.caller.model,
      repo: input.repo ?? root,
      branch: input.branch ?? branch,
    };
    const data = (await createRedactor(context, input)).redactStrings(eventData);
    const worklog = await decideAndCommit(context, {
      view: worklogView,
      entity: id,
      event: createEventDraft(type, data, { session }),
      createError: (reason, reader) => createTransitionError(reason, requireFeature(reader, id)),
    });
    return requireFeature(worklog, id);
  });
}
