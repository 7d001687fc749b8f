import { type TransitionType, worklogView } from "../../../projections/worklog/index.ts";
import type { FeatureStatus } from "../../../schemas/worklog.ts";
import type { Context } from "../../core/operation/index.ts";
import { recordFeatureEvent } from "./record.ts";

export interface TrackedWork {
  id: string;
  project: string;
  title: string;
  repo: string;
  branch: string;
  status: Exclude<FeatureStatus, "cancelled">;
  note?: string | undefined;
  commit?: string | undefined;
}

/** The next transition, by current and target status. A shipped or cancelled feature is never reopened. */
const NEXT_TRANSITIONS: Partial<Record<FeatureStatus, Partial<Record<FeatureStatus, TransitionType>>>> = {
  active: { blocked: "feature.blocked", verified: "feature.verified", shipped: "feature.verified" },
  blocked: { active: "feature.resumed", verified: "feature.resumed", shipped: "feature.resumed" },
  verified: { shipped: "feature.shipped" },
};

/** Transitions a feature to the status of externally tracked `work`, starting the feature if necessary. Idempotent. */
export async function syncFeatureStatus(work: TrackedWork, context: Context): Promise<void> {
  const { id, project, title, repo, branch, status, note, commit } = work;
  const { session } = context.caller;
  let feature =
    (await context.read(worklogView)).stateMachine.getState(id) ??
    (await recordFeatureEvent("feature.started", { id, project, title, repo, branch }, session, context));
  for (
    let transition = NEXT_TRANSITIONS[feature.status]?.[status];
    transition;
    transition = NEXT_TRANSITIONS[feature.status]?.[status]
  )
    feature = await recordFeatureEvent(transition, { id, repo, branch, note, commit }, session, context);
}
