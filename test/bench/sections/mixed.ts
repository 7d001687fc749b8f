/** Times every scenario through every adapter, then the whole-log operations, on a small and a large home. */
import { join } from "node:path";
import { ADAPTERS } from "../adapters.ts";
import { HarborHome, Rows } from "../harbor-home.ts";
import { EVENTS_PER_ROUND, SESSION, SPAN_DAYS, writeMixedHistory } from "../mixed-history.ts";
import { formatCount, logProgress, type Metric } from "../report.ts";
import { listScenarios } from "../scenarios.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const SIZES = [2000, 1_000_000];
const ROUNDS_PER_FILE = 250;
/** Sample counts. An equal number of warm-up calls runs first and is discarded. */
const SAMPLE_COUNTS = { warm: 9, command: 2 };
/** The tolerance for constant cost, between homes that differ 500-fold in size. */
const GROWTH_TOLERANCE = { factor: 2, slackMs: 5 };

type Durations = Map<string, number>;

async function measureMedian(samples: number, work: () => unknown): Promise<number> {
  const durations: number[] = [];
  for (let sample = 0; sample < 2 * samples; sample++) {
    const startTime = performance.now();
    await work();
    durations.push(performance.now() - startTime);
  }
  return getMedian(durations.slice(samples));
}

function importHistory(home: HarborHome, context: BenchmarkContext, roundCount: number): number {
  const [file, now] = [context.tempDirectory.resolvePath("mixed.jsonl"), Date.now()];
  let ms = 0;
  for (let first = 0; first < roundCount; first += ROUNDS_PER_FILE) {
    writeMixedHistory(file, context, {
      first,
      end: Math.min(roundCount, first + ROUNDS_PER_FILE),
      rounds: roundCount,
      now,
    });
    ms += home.runCommand(["import", file], Rows).ms;
  }
  return ms;
}

async function timeScenarios(
  home: HarborHome,
  context: BenchmarkContext,
  roundCount: number,
  durations: Durations,
): Promise<void> {
  const callCounts = new Map<string, number>();
  for (const [name, openAdapter] of Object.entries(ADAPTERS)) {
    logProgress(`${name}, at ${formatCount(roundCount * EVENTS_PER_ROUND)} events`);
    await home.waitForMaintenance();
    await using adapter = await openAdapter(home, context);
    for (const scenario of listScenarios(context.corpus, roundCount)) {
      const call = adapter.bindScenario(scenario);
      if (!call) continue;
      const ms = await measureMedian(name === "Command" ? SAMPLE_COUNTS.command : SAMPLE_COUNTS.warm, () => {
        const n = callCounts.get(scenario.name) ?? 0;
        callCounts.set(scenario.name, n + 1);
        return call(scenario.buildInput?.(n) ?? {});
      });
      durations.set(`${scenario.name}: ${name}`, ms);
      await home.waitForMaintenance();
    }
  }
}

async function timeProxyAndLogOperations(
  home: HarborHome,
  { tempDirectory, responsesDirectory }: BenchmarkContext,
  durations: Durations,
): Promise<void> {
  const upstream = [
    process.execPath,
    join(import.meta.dirname, "../servers/file-server.mjs"),
    responsesDirectory,
  ];
  const proxy = await home.startMcpServer(["proxy", ...upstream]);
  durations.set(
    "A curated call: MCP",
    await measureMedian(SAMPLE_COUNTS.warm, () => proxy.callTool("events", {}, Rows)),
  );
  await proxy.close();
  const jobs = {
    "Recall as of midway": ["recall", "cache", "--as-of", `${SPAN_DAYS / 2}d`],
    Export: ["export", tempDirectory.resolvePath("export.jsonl"), "--overwrite"],
    Purge: ["forget", "mem_mixed1", "--purge"],
    Doctor: ["doctor"],
    Audit: ["audit", "verify"],
    "First sync, to a directory": ["cloud", "enable", "--dir", `${home.directory}-shared`],
    "Idle sync": ["sync"],
  };
  for (const [name, args] of Object.entries(jobs)) {
    logProgress(name);
    await home.waitForMaintenance();
    durations.set(`${name}: Command`, home.runCommand(args, Rows).ms);
  }
}

async function measureSize(context: BenchmarkContext, size: number): Promise<Durations> {
  const roundCount = Math.max(2, Math.round(size / EVENTS_PER_ROUND));
  const home = new HarborHome(context, { HARBOR_SESSION: SESSION, HARBOR_KEYCHAIN: "off" });
  logProgress(`importing ${formatCount(roundCount * EVENTS_PER_ROUND)} mixed events`);
  const durations: Durations = new Map([["Import: Command", importHistory(home, context, roundCount)]]);
  await timeScenarios(home, context, roundCount, durations);
  await timeProxyAndLogOperations(home, context, durations);
  return durations;
}

export const mixedSection: Section = {
  name: "mixed",
  async run(context) {
    const [minSize = 0, ...largerSizes] = context.sizes ?? SIZES;
    const maxSize = largerSizes.at(-1) ?? minSize;
    const [small, large] = [await measureSize(context, minSize), await measureSize(context, maxSize)];
    const metrics = [...large].map(
      ([name, harbor]): Metric => ({ name, unit: "ms", harbor, beside: { Small: small.get(name) ?? 0 } }),
    );
    const scenarios = listScenarios(context.corpus, 2);
    const constantCostNames = scenarios.filter(({ scalesWith }) => !scalesWith).map(({ name }) => name);
    const growingNames = metrics
      .filter(({ name }) => constantCostNames.includes(name.split(":")[0] ?? "") && !name.endsWith("Command"))
      .filter(
        ({ name, harbor }) =>
          harbor > GROWTH_TOLERANCE.factor * (small.get(name) ?? 0) + GROWTH_TOLERANCE.slackMs,
      )
      .map(({ name }) => name);
    const check = { target: "none", met: growingNames.length === 0 };
    return {
      figures: [
        ...metrics,
        { name: "Warm calls that grow with the log", unit: "", harbor: growingNames.length, check },
      ],
      remarks: [
        `Harbor is at ${formatCount(maxSize)} events, and Small at ${formatCount(minSize)}. Medians of ${SAMPLE_COUNTS.warm} warm calls, or of ${SAMPLE_COUNTS.command} whole processes.`,
        `A call grows if it takes over ${GROWTH_TOLERANCE.factor} times as long plus ${GROWTH_TOLERANCE.slackMs} ms: ${growingNames.join("; ") || "none does"}.`,
        ...scenarios.flatMap(({ name, scalesWith }) =>
          scalesWith ? `${name} may grow, with ${scalesWith}.` : [],
        ),
      ],
    };
  },
};
