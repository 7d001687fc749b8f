import { z } from "zod";
import { createRowsSchema, HarborHome, Ids, Rows } from "../harbor-home.ts";
import { checkLimit, checkMaxRatio, formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const SIZES = [100_000];
const QUERY_WARM_UPS = 10;
const QUERY_SAMPLES = 100;
const QUERY_LIMIT_MS = 5;
const PROCESS_SAMPLES = 3;

const NonEmptyRows = Rows.refine((rows) => rows.length > 0);
const NonEmptyCounts = createRowsSchema(z.object({ notes: z.number().positive() })).refine(
  (r) => r.length > 0,
);

async function timeQueries(home: HarborHome, { corpus }: BenchmarkContext, size: number): Promise<Metric[]> {
  const total = QUERY_WARM_UPS + QUERY_SAMPLES;
  const sampledNotes = Array.from({ length: total }, (_, n) =>
    corpus.getNote(Math.floor((n * size) / total)),
  );
  const queries = [
    {
      name: "a note by id",
      statements: sampledNotes.map(({ id }) => `select * from notes where id = '${id}'`),
      schema: NonEmptyRows,
    },
    {
      name: "a count by topic",
      statements: sampledNotes.map((n) => `select count(*) as notes from notes where topic = '${n.topic}'`),
      schema: NonEmptyCounts,
    },
  ];

  const metrics: Metric[] = [];
  const server = await home.startMcpServer();
  try {
    for (const { name, statements, schema } of queries) {
      const durations: number[] = [];
      for (const sql of statements)
        durations.push((await server.callTool("harbor_query", { sql }, schema)).ms);
      const harbor = getMedian(durations.slice(QUERY_WARM_UPS));
      const check = checkLimit(QUERY_LIMIT_MS, "ms", harbor);
      metrics.push({ name: `Query ${name}, ${formatCount(size)} notes`, unit: "ms", harbor, check });
    }
  } finally {
    await server.close();
  }
  return metrics;
}

function timeProcesses(home: HarborHome, { corpus }: BenchmarkContext, size: number): Metric[] {
  const middle = Math.floor(size / 2);
  const middleEventSql = `select id from events order by stamp limit 1 offset ${middle}`;
  const [middleEventId = ""] = home.runCommand(["query", middleEventSql], Ids).value;
  const timeHistoricalRecall = (asOf: string, sample: number) =>
    home.runCommand(["recall", corpus.getQuery(sample), "--as-of", asOf], NonEmptyRows).ms;

  const timePurge = (sample: number) => {
    const { id } = corpus.getNote(middle + 1 + sample);
    const { ms } = home.runCommand(["forget", "--purge", id], Rows);
    const NoRows = Rows.refine((rows) => rows.length === 0);
    home.runCommand(["query", `select id from notes where id = '${id}'`], NoRows);
    return ms;
  };

  // A purge deletes the snapshots, so it runs last in a round, and the next round starts with a rebuild.
  const commands: Record<string, (sample: number) => number> = {
    "`log`": () => home.runCommand(["log"], NonEmptyRows).ms,
    "`recall --as-of` now": (sample) => timeHistoricalRecall(new Date().toISOString(), sample),
    "`recall --as-of` midway": (sample) => timeHistoricalRecall(middleEventId, sample),
    "`forget --purge`": timePurge,
  };
  const measurements = Object.entries(commands).map(([name, run]) => ({
    name,
    run,
    durations: [] as number[],
  }));
  const rebuilds: number[] = [];
  for (let sample = 0; sample < PROCESS_SAMPLES; sample++) {
    rebuilds.push(home.runCommand(["rebuild"], Rows).ms);
    for (const { run, durations } of measurements) durations.push(run(sample));
  }

  const rebuild = getMedian(rebuilds);
  return measurements.map(({ name, durations }) => ({
    name: `${name}, ${formatCount(size)} notes`,
    unit: "ms",
    harbor: getMedian(durations),
    beside: { "`rebuild`": rebuild },
    check: checkMaxRatio(1, getMedian(durations), rebuild),
  }));
}

export const historySection: Section = {
  name: "history",
  async run(context) {
    const metrics: Metric[] = [];
    for (const size of context.sizes ?? SIZES) {
      const home = new HarborHome(context);
      logProgress(`measuring history commands with ${formatCount(size)} notes`);
      const file = context.tempDirectory.resolvePath("notes.jsonl");
      context.corpus.writeNotes(file, size);
      home.runCommand(["import", file], Rows);
      metrics.push(...(await timeQueries(home, context, size)), ...timeProcesses(home, context, size));
    }
    const methodology = `Medians of ${QUERY_SAMPLES} warm queries over MCP and of ${PROCESS_SAMPLES} whole processes.`;
    return { figures: metrics, remarks: [methodology] };
  },
};
