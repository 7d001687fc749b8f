import { join } from "node:path";
import { z } from "zod";
import { readJsonLines } from "../data-sets.ts";
import { createRowsSchema, HarborHome, Ids, Rows } from "../harbor-home.ts";
import type { McpServer } from "../mcp-server.ts";
import { checkLimit, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMean } from "../statistics.ts";

const Query = z.object({
  query: z.string(),
  relevant: z.array(z.string()),
  alternatives: z.array(z.string()).optional(),
  files: z.array(z.string()).optional(),
  until: z.string().optional(),
});
type Query = z.infer<typeof Query>;

const BriefRows = createRowsSchema(z.object({ note: z.string(), kind: z.string().optional() }));
const LASTING_KINDS = ["rule", "gotcha", "decision"];

interface Answer {
  relevant: string[];
  ids: string[];
  bytes: number;
}

const buildShareMetric = (name: string, values: (number | boolean)[], minimum: number): Metric => {
  const harbor = getMean(values.map(Number));
  return { name, unit: "share", harbor, check: { target: `at least ${minimum}`, met: harbor >= minimum } };
};

const hasRelevantRow = ({ relevant, ids }: Answer): boolean => ids.some((id) => relevant.includes(id));
const isAnswerable = ({ relevant }: { relevant: string[] }): boolean => relevant.length > 0;
const computeRecall = ({ relevant, ids }: Answer, k: number): number =>
  relevant.filter((id) => ids.slice(0, k).includes(id)).length / relevant.length;

async function askQueries(
  server: McpServer,
  queries: Query[],
  buildInput: (query: Query) => object,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const query of queries) {
    const { value: ids, bytes } = await server.callTool("harbor_recall", { ...buildInput(query) }, Ids);
    answers.push({ relevant: query.relevant, ids, bytes });
  }
  return answers;
}

async function measureDataSet(
  context: BenchmarkContext,
  { name, notesDirectory = join("agent-retrieval", name) }: { name: string; notesDirectory?: string },
  measure: (server: McpServer, queries: Query[], home: HarborHome) => Promise<Metric[]>,
): Promise<Metric[]> {
  logProgress(`querying ${name}`);
  const home = new HarborHome(context);
  home.runCommand(
    ["import", join(context.dataDirectory, notesDirectory, "notes.jsonl"), "--project", "."],
    Rows,
  );
  const queries = readJsonLines(join(context.dataDirectory, "agent-retrieval", name, "queries.jsonl"), Query);
  const server = await home.startMcpServer();
  const metrics = await measure(server, queries, home).finally(server.close);
  return metrics.map((metric) => ({ ...metric, name: `${name}: ${metric.name}` }));
}

function measureBrief(home: HarborHome): Metric[] {
  const rows = home.runCommand(["context"], BriefRows).value;
  const lastingCount = rows.filter(({ kind = "" }) => LASTING_KINDS.includes(kind)).length;
  const noteBytes = Buffer.byteLength(rows.map(({ note }) => note).join(""));
  return [
    {
      name: "lasting notes in the brief",
      unit: "",
      harbor: lastingCount,
      check: { target: "at least 12", met: lastingCount >= 12 },
    },
    buildShareMetric(
      "note text in the brief's bytes",
      [noteBytes / Buffer.byteLength(home.readOutput(["context"]))],
      0.7,
    ),
  ];
}

async function measureCodingNotes(server: McpServer, queries: Query[], home: HarborHome): Promise<Metric[]> {
  const limited = await askQueries(server, queries.filter(isAnswerable), ({ query }) => ({
    query,
    limit: 3,
  }));
  const answers = await askQueries(server, queries, ({ query, alternatives }) => ({ query, alternatives }));
  const unanswerable = answers.filter((answer) => !isAnswerable(answer));
  const tokens = getMean(answers.map(({ bytes }) => bytes / 4));
  return [
    buildShareMetric("relevant note returned, query alone, limit 3", limited.map(hasRelevantRow), 0.8),
    buildShareMetric(
      "relevant note returned, with alternatives",
      answers.filter(isAnswerable).map(hasRelevantRow),
      0.95,
    ),
    buildShareMetric(
      "unanswerable queries with no row",
      unanswerable.map(({ ids }) => ids.length === 0),
      0.9,
    ),
    buildShareMetric(
      "relevant rows",
      answers.flatMap(({ ids, relevant }) => ids.map((id) => relevant.includes(id))),
      0.8,
    ),
    { name: "mean reply", unit: "tokens", harbor: tokens, check: checkLimit(250, "tokens", tokens) },
    ...measureBrief(home),
  ];
}

/** `targets` has the minimum Recall@k by k. */
const createRecallMeasure =
  (targets: Record<number, number>) =>
  async (server: McpServer, queries: Query[]): Promise<Metric[]> => {
    const answers = await askQueries(server, queries, ({ relevant, ...input }) => ({ ...input, limit: 10 }));
    return Object.entries(targets).map(([k, minimum]) =>
      buildShareMetric(
        `Recall@${k}`,
        answers.map((answer) => computeRecall(answer, Number(k))),
        minimum,
      ),
    );
  };

export const recallSection: Section = {
  name: "recall",
  async run(context) {
    const cosqa = { name: "cosqa-alternatives", notesDirectory: join("retrieval", "cosqa-dev") };
    return {
      figures: [
        ...(await measureDataSet(context, { name: "coding-notes" }, measureCodingNotes)),
        ...(await measureDataSet(
          context,
          { name: "commits-curl" },
          createRecallMeasure({ 3: 0.57, 10: 0.72 }),
        )),
        ...(await measureDataSet(context, cosqa, createRecallMeasure({ 10: 0.66 }))),
      ],
      remarks: [
        "Queries go through harbor_recall. A token is 4 bytes of its reply. The brief is the text of harbor context.",
      ],
    };
  },
};
