import type { Outcome } from "../../../../schemas/evals.ts";
import type { Row } from "../../api.ts";
import { Badge, type Tone } from "../../components/layout.tsx";

export type Job = Row<"evalJobs">;

const SCORE_FORMAT = new Intl.NumberFormat(undefined, { maximumFractionDigits: 3 });

/** Formats a missing score as a dash, never as zero. */
export const formatScore = (value: number | null | undefined) =>
  typeof value === "number" ? SCORE_FORMAT.format(value) : "–";

export const getJobTitle = (job: Job) => job.name ?? job.id;

const OUTCOMES: Record<Outcome, Tone> = {
  scored: "green",
  unscored: "grey",
  agent_failed: "red",
  timeout: "red",
  no_reward: "amber",
  invalid_verdict: "amber",
  evaluator_failed: "amber",
  infrastructure_error: "amber",
};

const TONES: Record<Outcome | Job["status"], Tone> = {
  ...OUTCOMES,
  completed: "green",
  running: "blue",
  interrupted: "amber",
  cancelled: "grey",
  failed: "red",
};

export const isOutcome = (text: string): text is Outcome => Object.hasOwn(OUTCOMES, text);

export const StateBadge = ({ state }: { state: Outcome | Job["status"] }) => (
  <Badge tone={TONES[state]}>{state.replaceAll("_", " ")}</Badge>
);
