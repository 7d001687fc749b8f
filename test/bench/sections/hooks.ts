import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { runNode } from "../node-process.ts";
import { checkMaxRatio, formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const SIZES = [1000, 100_000];
const WARM_UPS = 3;
const SAMPLE_COUNT = 30;
const MAINTENANCE_WAIT_MS = 3000;

async function measureSize(
  { tempDirectory, corpus, harborScript }: BenchmarkContext,
  size: number,
): Promise<Metric[]> {
  const { cwd, env } = tempDirectory.createUserHome();
  const timeCommand = (...args: string[]) => runNode([harborScript, ...args], { cwd, env }).ms;
  const file = tempDirectory.resolvePath("notes.jsonl");
  corpus.writeNotes(file, size);
  timeCommand("import", file);
  timeCommand("remember", "handover", "Backoff is in; the alerts are next");
  timeCommand("feature", "start", "Retry failed payments");
  timeCommand("rebuild");
  await sleep(MAINTENANCE_WAIT_MS);

  function timeHook(event: string, fields: object, expected: RegExp): number {
    const input = JSON.stringify({ cwd, ...fields });
    const startTime = performance.now();
    const { stdout } = spawnSync(process.execPath, [harborScript, "hook", event], {
      env,
      input,
      encoding: "utf8",
    });
    const ms = performance.now() - startTime;
    if (!expected.test(stdout)) throw new Error(`harbor hook ${event} printed "${stdout.slice(0, 2000)}"`);
    return ms;
  }

  // Interleaves the measurements, so that background load affects them equally.
  const rounds = Array.from({ length: WARM_UPS + SAMPLE_COUNT }, (_, n) => ({
    start: timeHook("start", { session_id: `s${n}` }, /Backoff is in.*Retry failed payments/),
    recall: timeCommand("recall", corpus.getQuery(n)),
    idle: timeHook("tool", { session_id: "s0", tool_name: "Bash", tool_use_id: `t${n}` }, /^$/),
    node: runNode([tempDirectory.resolvePath("empty.cjs")], { cwd, env }).ms,
  })).slice(WARM_UPS);
  const getMedianDuration = (name: keyof (typeof rounds)[number]) =>
    getMedian(rounds.map((round) => round[name]));
  return [
    {
      name: `Start hook, ${formatCount(size)} notes`,
      unit: "ms",
      harbor: getMedianDuration("start"),
      beside: { "`recall`": getMedianDuration("recall") },
      check: checkMaxRatio(1, getMedianDuration("start"), getMedianDuration("recall")),
    },
    {
      name: `Hook with nothing to do, ${formatCount(size)} notes`,
      unit: "ms",
      harbor: getMedianDuration("idle"),
      beside: { "Bare Node": getMedianDuration("node") },
      check: checkMaxRatio(2, getMedianDuration("idle"), getMedianDuration("node")),
    },
  ];
}

export const hooksSection: Section = {
  name: "hooks",
  async run(context) {
    writeFileSync(context.tempDirectory.resolvePath("empty.cjs"), "");
    const metrics: Metric[] = [];
    for (const size of context.sizes ?? SIZES) {
      logProgress(`hooks with ${formatCount(size)} notes`);
      metrics.push(...(await measureSize(context, size)));
    }
    const methodology = `Medians of ${SAMPLE_COUNT} whole processes, in a repository with a hand-over and an open feature.`;
    return { figures: metrics, remarks: [methodology] };
  },
};
