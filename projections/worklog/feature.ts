/** The feature state machine: the transitions that each status allows, and their effects on its durations. */
import { stampToMillis } from "../../schemas/event.ts";
import type { FeatureStatus, WorklogEvents } from "../../schemas/worklog.ts";
import type { Entry } from "../state-machine.ts";

export type FeatureEntry = Entry<WorklogEvents>;

export interface Binding {
  session: string;
  source?: string | undefined;
  external_session?: string | undefined;
  model?: string | undefined;
  repo?: string | undefined;
  branch?: string | undefined;
  at: number;
}

/** Times are in milliseconds since 1970. */
export interface Feature {
  id: string;
  project: string;
  /** The working tree in which it was started. */
  repo?: string | undefined;
  title: string;
  type?: string | undefined;
  size?: string | undefined;
  budget_seconds?: number | undefined;
  status: FeatureStatus;
  created_at: number;
  updated_at: number;
  /** When it entered its current status. */
  since: number;
  /** `blocked_ms` and `rework_ms` exclude an interval that is still open. */
  blocked_ms: number;
  rework_ms: number;
  /** When it was reopened, if it has not ended since. */
  rework_since?: number | undefined;
  lag_ms: number;
  reopened: number;
  scope_added: number;
  scope_deferred: number;
  sessions: Binding[];
  /** Each distinct pair of model and session. A binding stores only its latest model. */
  models: { model: string; session?: string | undefined }[];
}

export const UNFINISHED_STATUSES: FeatureStatus[] = ["active", "blocked", "verified"];

interface Transition {
  verb: string;
  from: FeatureStatus[];
  to?: FeatureStatus;
}

const TRANSITIONS = {
  "feature.checkpointed": { verb: "checkpoint", from: UNFINISHED_STATUSES },
  "feature.blocked": { verb: "block", from: ["active"], to: "blocked" },
  "feature.resumed": { verb: "resume", from: ["blocked"], to: "active" },
  "feature.verified": { verb: "verify", from: ["active"], to: "verified" },
  "feature.shipped": { verb: "ship", from: ["verified"], to: "shipped" },
  "feature.reopened": { verb: "reopen", from: ["verified", "shipped", "cancelled"], to: "active" },
  "feature.cancelled": { verb: "cancel", from: UNFINISHED_STATUSES, to: "cancelled" },
} satisfies Record<string, Transition>;

export type TransitionType = keyof typeof TRANSITIONS;

const SCOPE_INCREASE: Transition = { verb: "scope include or swap", from: ["active", "blocked"] };
const SCOPE_DECREASE: Transition = { verb: "scope defer or reject", from: UNFINISHED_STATUSES };

export const listAllowedTransitions = (status: FeatureStatus): string[] =>
  [...Object.values<Transition>(TRANSITIONS), SCOPE_INCREASE, SCOPE_DECREASE]
    .filter(({ from }) => from.includes(status))
    .map(({ verb }) => verb);

function getTransition(entry: FeatureEntry): Transition | undefined {
  if (entry.type === "feature.scoped")
    return ["include", "swap"].includes(entry.data.decision) ? SCOPE_INCREASE : SCOPE_DECREASE;
  return Reflect.get(TRANSITIONS, entry.type);
}

function enterStatus(feature: Feature, status: FeatureStatus, timestamp: number): void {
  const elapsedMs = timestamp - feature.since;
  if (feature.status === "blocked") feature.blocked_ms += elapsedMs;
  feature.lag_ms = status === "shipped" ? elapsedMs : 0;
  if (status === "active" && feature.status !== "blocked") {
    feature.reopened++;
    feature.rework_since ??= timestamp;
  }
  if (!UNFINISHED_STATUSES.includes(status)) {
    feature.rework_ms += timestamp - (feature.rework_since ?? timestamp);
    feature.rework_since = undefined;
  }
  feature.status = status;
  feature.since = timestamp;
}

/** Any event binds its `session` to the feature. `feature.bound` also sets the source and the external session. */
function bindSession({ sessions }: Feature, entry: FeatureEntry, session: string, timestamp: number): void {
  const { source, external_session }: Partial<Binding> = entry.type === "feature.bound" ? entry.data : {};
  const sessionBindings = sessions.filter((candidate) => candidate.session === session);
  const binding =
    sessionBindings.find(
      (candidate) => candidate.source === source && candidate.external_session === external_session,
    ) ??
    sessionBindings.findLast(
      (candidate) => !(candidate.source || candidate.external_session) || !(source || external_session),
    );
  const { model = binding?.model, repo = binding?.repo, branch = binding?.branch } = entry.data;
  const fields = {
    session,
    source: source ?? binding?.source,
    external_session: external_session ?? binding?.external_session,
    model,
    repo,
    branch,
    at: timestamp,
  };
  if (binding) Object.assign(binding, fields);
  else sessions.push(fields);
}

export function applyFeatureEvent(previous: Feature | undefined, entry: FeatureEntry): Feature | string {
  const timestamp = stampToMillis(entry.stamp);
  let feature = previous;
  if (entry.type === "feature.started") {
    if (previous) return `${previous.id} was started already`;
    const { model, branch, ...fields } = entry.data;
    const counts = { blocked_ms: 0, rework_ms: 0, lag_ms: 0, reopened: 0, scope_added: 0, scope_deferred: 0 };
    feature = {
      ...fields,
      status: "active",
      created_at: timestamp,
      updated_at: timestamp,
      since: timestamp,
      ...counts,
      sessions: [],
      models: [],
    };
  }
  if (!feature) return `${entry.data.id} was never started`;
  const transition = getTransition(entry);
  if (transition && !transition.from.includes(feature.status))
    return `${feature.id} is ${feature.status}, which does not allow ${transition.verb}`;
  if (transition?.to) enterStatus(feature, transition.to, timestamp);
  if (entry.type === "feature.scoped") {
    feature.scope_added += Number(entry.data.decision === "include");
    feature.scope_deferred += Number(entry.data.decision === "defer");
  }
  const [{ model }, session] = [entry.data, entry.session ?? undefined];
  if (session) bindSession(feature, entry, session, timestamp);
  if (
    model &&
    !feature.models.some((candidate) => candidate.model === model && candidate.session === session)
  )
    feature.models.push({ model, session });
  feature.updated_at = timestamp;
  return feature;
}

/** Durations are in whole seconds. Open intervals are counted up to `now`. */
export function computeFeatureMetrics(feature: Feature, now: number) {
  const toSeconds = (ms: number) => Math.floor(ms / 1000);
  const getElapsedMs = (since: number | undefined) => Math.max(0, now - (since ?? now));
  const cycle = toSeconds(
    UNFINISHED_STATUSES.includes(feature.status)
      ? getElapsedMs(feature.created_at)
      : feature.since - feature.created_at,
  );
  const { budget_seconds: budget } = feature;
  return {
    cycle_seconds: cycle,
    blocked_seconds: toSeconds(
      feature.blocked_ms + (feature.status === "blocked" ? getElapsedMs(feature.since) : 0),
    ),
    verification_lag_seconds: toSeconds(feature.lag_ms),
    reopen_count: feature.reopened,
    rework_seconds: toSeconds(feature.rework_ms + getElapsedMs(feature.rework_since)),
    ...(budget ? { over_budget_seconds: Math.max(0, cycle - budget) } : {}),
    session_count: feature.sessions.length,
    scope_added: feature.scope_added,
    scope_deferred: feature.scope_deferred,
  };
}
