import type { DataSet, Query } from "../data-sets.ts";
import { createFts5Index, type Tokenizer } from "../fts5-baseline.ts";
import { HarborHome, Ids, Rows } from "../harbor-home.ts";
import { formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMean } from "../statistics.ts";

const TOP_K = 10;

/** Recall@10 targets by data set. The target of any other set is the FTS5 result. */
const TARGETS: Record<string, number> = {
  "locomo (pooled)": 0.78,
  "bugs-hadoop": 0.73,
  "cosqa-dev": 0.6,
  "cmrc-zh": 0.99,
};

type Search = (query: string, limit: number) => string[] | Promise<string[]>;

interface QueryResult {
  relevant: string[];
  retrieved: string[];
}

interface Comparison {
  name: string;
  harborResults: QueryResult[];
  fts5: QueryResult[];
}

async function runQueries(queries: Query[], search: Search): Promise<QueryResult[]> {
  const results: QueryResult[] = [];
  for (const { query, relevant, ignore } of queries) {
    const ids = await search(query, ignore ? TOP_K + 1 : TOP_K);
    results.push({ relevant, retrieved: ids.filter((id) => id !== ignore) });
  }
  return results;
}

function computeRecall(k: number, results: QueryResult[]): number {
  const recalls = results.map(({ relevant, retrieved }) => {
    const top = retrieved.slice(0, k);
    return relevant.filter((id) => top.includes(id)).length / relevant.length;
  });
  return getMean(recalls);
}

async function queryHarbor(context: BenchmarkContext, dataSet: DataSet): Promise<QueryResult[]> {
  const home = new HarborHome(context);
  home.runCommand(["import", dataSet.notesFile], Rows);
  const server = await home.startMcpServer();
  const search: Search = async (query, limit) =>
    (await server.callTool("harbor_recall", { query, limit }, Ids)).value;
  return runQueries(dataSet.queries, search).finally(server.close);
}

async function queryFts5(dataSet: DataSet, tokenizer: Tokenizer) {
  const index = createFts5Index(dataSet.notes, tokenizer);
  return { tokenizer, results: await runQueries(dataSet.queries, index.search).finally(index.close) };
}

/** Merges the results of data sets whose names differ only in a numeric suffix. */
function poolComparisons(comparisons: Comparison[]): Comparison[] {
  const getCollectionName = ({ name }: Comparison) => name.replace(/-\d+$/, "");
  return [...new Set(comparisons.map(getCollectionName))].flatMap((name) => {
    const parts = comparisons.filter((comparison) => getCollectionName(comparison) === name);
    if (parts.length < 2) return [];
    const harborResults = parts.flatMap((part) => part.harborResults);
    return { name: `${name} (pooled)`, harborResults, fts5: parts.flatMap((part) => part.fts5) };
  });
}

function buildMetric(k: number, { name, harborResults, fts5 }: Comparison): Metric {
  const [harbor, baseline] = [computeRecall(k, harborResults), computeRecall(k, fts5)];
  const minRecall = Math.max(TARGETS[name] ?? 0, baseline);
  const check = { target: `at least ${minRecall.toFixed(3)}`, met: harbor >= minRecall };
  return {
    name: `Recall@${k}, ${name}, ${formatCount(harborResults.length)} queries`,
    unit: "share",
    harbor,
    beside: { FTS5: baseline },
    check: k === TOP_K ? check : undefined,
  };
}

export const retrievalSection: Section = {
  name: "retrieval",
  async run(context) {
    const comparisons: Comparison[] = [];
    const tokenizerChoices: string[] = [];
    for (const dataSet of context.dataSets) {
      logProgress(`querying ${dataSet.name}`);
      const [porter, trigram] = [await queryFts5(dataSet, "porter"), await queryFts5(dataSet, "trigram")];
      const best =
        computeRecall(TOP_K, trigram.results) > computeRecall(TOP_K, porter.results) ? trigram : porter;
      tokenizerChoices.push(`${dataSet.name} ${best.tokenizer}`);
      comparisons.push({
        name: dataSet.name,
        harborResults: await queryHarbor(context, dataSet),
        fts5: best.results,
      });
    }
    const allComparisons = [...comparisons, ...poolComparisons(comparisons)];
    return {
      figures: [TOP_K, 1].flatMap((k) => allComparisons.map((comparison) => buildMetric(k, comparison))),
      remarks: [
        "Recall@k is the fraction of a query's relevant notes in the top k results, averaged over queries.",
        "Harbor is queried through harbor_recall, with only the limit set.",
        `FTS5 uses its better tokenizer for each set: ${tokenizerChoices.join(", ")}.`,
      ],
    };
  },
};
