import { writeFileSync } from "node:fs";

const HOUR_MS = 3_600_000;
const YEAR_MS = 360 * 24 * HOUR_MS;
const TRANSITIONS = ["started", "checkpointed", "blocked", "resumed", "verified", "shipped"];

/** Writes an importable history of `featureCount` features over the last year. One in 50 is unfinished. */
export function writeFeatureHistory(file: string, featureCount: number): void {
  const firstStartTime = Date.now() - YEAR_MS;
  const events = Array.from({ length: featureCount }, (_, n) => {
    const id = `feat_bench${n}`;
    const start = firstStartTime + Math.floor((n * (YEAR_MS - 100 * HOUR_MS)) / featureCount);
    const attributes = { project: `project-${n % 7}`, title: `Feature ${n}`, budget_seconds: 172_800 };
    return TRANSITIONS.slice(0, n % 50 === 0 ? 3 : undefined).map((transition, step) => ({
      id: `evt_bench${n}x${step}`,
      type: `feature.${transition}`,
      v: 1,
      stamp: (start + step * (1 + (n % 19)) * HOUR_MS) * 1000,
      device: "bench",
      session: `session-${n}-${step % 2}`,
      data: { id, model: `model-${(n + (step % 2)) % 4}`, ...(step === 0 && attributes) },
    }));
  }).flat();
  const lines = [
    { harbor_history: 1 },
    ...events.map((event) => ({ stream: "worklog", event })),
    { events: events.length },
  ];
  writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}
