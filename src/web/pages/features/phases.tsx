import type { Row } from "../../api.ts";
import { formatDateTime, formatDuration } from "../../format.ts";
import { STATUS_TONES, type Status } from "./status.tsx";

/** Maps an event kind to the resulting feature status. */
export const STATUS_BY_EVENT_KIND: Record<string, Status> = {
  started: "active",
  blocked: "blocked",
  resumed: "active",
  verified: "verified",
  shipped: "shipped",
  reopened: "active",
  cancelled: "cancelled",
};

/** Renders the cycle time as one bar, segmented by the time spent in each status. */
export function Phases({ feature }: { feature: Row<"feature"> }) {
  const end = Date.parse(feature.created_at) + feature.cycle_seconds * 1000;
  const transitions = feature.events.flatMap(({ id, kind, created_at, void: isVoid }) => {
    const status = STATUS_BY_EVENT_KIND[kind];
    return status && !isVoid ? { id, status, at: Date.parse(created_at) } : [];
  });
  const phases = transitions
    .map((transition, index) => ({
      ...transition,
      seconds: ((transitions[index + 1]?.at ?? end) - transition.at) / 1000,
    }))
    .filter(({ seconds }) => seconds > 0)
    .map((phase) => ({ ...phase, label: `${phase.status} for ${formatDuration(phase.seconds)}` }));
  if (phases.length === 0) return null;
  return (
    <div>
      <div class="phases" role="img" aria-label={phases.map(({ label }) => label).join(", then ")}>
        {phases.map(({ id, status, seconds, label }) => (
          <span
            key={id}
            data-tone={STATUS_TONES[status]}
            style={{ flexGrow: Math.ceil(seconds) }}
            title={label}
          />
        ))}
      </div>
      <p class="spread meta">
        <time>{formatDateTime(feature.created_at)}</time>
        <time>{feature.ended_at ? formatDateTime(feature.ended_at) : "still open"}</time>
      </p>
    </div>
  );
}
