import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { createRowsSchema, HarborHome, Rows } from "../harbor-home.ts";
import type { McpServer } from "../mcp-server.ts";
import { checkLimit, formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const FARM_EVENTS = 50_000;
const SKILLS = 5000;
const SAMPLE_COUNT = 100;
const LIMIT_MS = 5;

const NonEmptyRows = Rows.refine((rows) => rows.length > 0);

async function measureWarmCall(
  name: string,
  call: (sample: number) => Promise<{ ms: number }>,
): Promise<Metric> {
  const durations: number[] = [];
  for (let sample = 0; sample < 2 * SAMPLE_COUNT; sample++) durations.push((await call(sample)).ms);
  const harbor = getMedian(durations.slice(SAMPLE_COUNT));
  return { name, unit: "ms", harbor, check: checkLimit(LIMIT_MS, "ms", harbor) };
}

async function withMcpServer<T>(home: HarborHome, work: (server: McpServer) => Promise<T>): Promise<T> {
  const server = await home.startMcpServer();
  return work(server).finally(() => server.close());
}

/** Every five events are two plantings, each followed by its harvest, and one session. */
function buildFarmEvent(index: number): [type: string, data: object] {
  const step = index % 5;
  if (step === 4) {
    const id = `crop_${index.toString(16).padStart(24, "0")}`;
    return [
      "session.revealed",
      { id, source: "codex", minutes: 1, input_tokens: 2, output_tokens: 1, tools: 2 },
    ];
  }
  const round = Math.floor(index / 5);
  const crop = { id: `plant_${round}_${Math.floor(step / 2)}`, plot: round % 6 };
  return step % 2 === 0 ? ["crop.planted", { ...crop, crop: "wheat" }] : ["crop.harvested", crop];
}

/** Returns an importable history of `FARM_EVENTS` events. */
function buildFarmHistory(): string {
  const lines = Array.from({ length: FARM_EVENTS }, (_, n) => {
    const [type, data] = buildFarmEvent(n);
    return {
      stream: "farm",
      event: {
        id: `evt_${n}`,
        type,
        v: 1,
        stamp: (Date.UTC(2024, 0) + n * 600_000) * 1000,
        device: "bench",
        data,
      },
    };
  });
  return [{ harbor_history: 1 }, ...lines, { events: FARM_EVENTS }]
    .map((line) => JSON.stringify(line))
    .join("\n");
}

function measureFarm(context: BenchmarkContext): Promise<Metric> {
  const [home, file] = [new HarborHome(context), context.tempDirectory.resolvePath("farm.jsonl")];
  writeFileSync(file, buildFarmHistory());
  home.runCommand(["import", file], Rows);
  const FundedFarmRows = createRowsSchema(
    z.object({ profile: z.object({ coins: z.number().min(FARM_EVENTS) }) }),
  );
  return withMcpServer(home, (server) =>
    measureWarmCall(`Farm status, ${formatCount(FARM_EVENTS)} events`, () =>
      server.callTool("harbor_farm", {}, FundedFarmRows),
    ),
  );
}

function measureSkills(context: BenchmarkContext): Promise<Metric[]> {
  const { corpus, tempDirectory } = context;
  const [home, directory] = [new HarborHome(context), tempDirectory.resolvePath("skills")];
  mkdirSync(directory);
  const getQuotedSentence = (n: number) => JSON.stringify(corpus.getNote(n).note.slice(0, 300));
  for (let n = 0; n < SKILLS; n++) {
    const steps = [1, 2, 3]
      .map((step) => `- ${getQuotedSentence(step * SKILLS + n).replaceAll("![", "")}\n`)
      .join("");
    writeFileSync(
      join(directory, `skill-${n}.skill.md`),
      `---\ntrigger: ${getQuotedSentence(n)}\n---\n## Steps\n\n${steps}`,
    );
  }
  home.runCommand(["skill", "import", directory], Rows);
  const WithSkills = z.object({ meta: z.object({ skills: z.array(z.unknown()).min(1) }) });
  return withMcpServer(home, async (server) => [
    await measureWarmCall(`Skill search, ${formatCount(SKILLS)} skills`, (sample) =>
      server.callTool("skill_search", { query: corpus.getQuery(sample) }, Rows),
    ),
    await measureWarmCall(`Skill list, ${formatCount(SKILLS)} skills`, () =>
      server.callTool("skill_list", { limit: 30 }, NonEmptyRows),
    ),
    await measureWarmCall(`The brief with the directory, ${formatCount(SKILLS)} skills`, () =>
      server.callTool("harbor_context", {}, WithSkills),
    ),
  ]);
}

export const featuresSection: Section = {
  name: "features",
  async run(context) {
    logProgress("importing farm events");
    const metrics = [await measureFarm(context)];
    logProgress("importing skills");
    return {
      figures: [...metrics, ...(await measureSkills(context))],
      remarks: [`Medians of ${SAMPLE_COUNT} warm calls over MCP stdio.`],
    };
  },
};
