import { existsSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { Corpus } from "./corpus.ts";
import { readDataSets } from "./data-sets.ts";
import { formatReport, formatSummary, type Report } from "./report.ts";
import type { BenchmarkContext, Section } from "./section.ts";
import { bulkSection } from "./sections/bulk.ts";
import { curationSection } from "./sections/curation.ts";
import { evalsSection } from "./sections/evals.ts";
import { featuresSection } from "./sections/features.ts";
import { gatewaySection } from "./sections/gateway.ts";
import { historySection } from "./sections/history.ts";
import { hooksSection } from "./sections/hooks.ts";
import { latencySection } from "./sections/latency.ts";
import { mixedSection } from "./sections/mixed.ts";
import { recallSection } from "./sections/recall.ts";
import { redactionSection } from "./sections/redaction.ts";
import { relaySection } from "./sections/relay.ts";
import { retrievalSection } from "./sections/retrieval.ts";
import { runsSection } from "./sections/runs.ts";
import { soakSection } from "./sections/soak.ts";
import { syncSection } from "./sections/sync.ts";
import { worklogSection } from "./sections/worklog.ts";
import { createTempDirectory } from "./temp-directory.ts";

const SECTIONS: Section[] = [
  latencySection,
  bulkSection,
  retrievalSection,
  recallSection,
  redactionSection,
  historySection,
  syncSection,
  curationSection,
  worklogSection,
  hooksSection,
  gatewaySection,
  featuresSection,
  runsSection,
  evalsSection,
];
/** The additional sections run only when listed in `--only`. */
const ALL_SECTIONS = [...SECTIONS, mixedSection, relaySection, soakSection];
const SECTION_NAMES = ALL_SECTIONS.map((section) => section.name).join(",");
const ROOT = resolve(import.meta.dirname, "../..");

interface Options {
  data?: string;
  only?: Section[];
  sizes?: number[];
  harbor?: string;
  json?: string;
}

function parseSections(list: string): Section[] {
  return list.split(",").map((name) => {
    const section = ALL_SECTIONS.find((candidate) => candidate.name === name);
    if (!section)
      throw new InvalidArgumentError(`Unknown section "${name}": expected one of ${SECTION_NAMES}.`);
    return section;
  });
}

function parseSizes(list: string): number[] {
  const sizes = list.split(",").map(Number);
  if (!sizes.every((size) => Number.isInteger(size) && size >= 1000)) {
    throw new InvalidArgumentError("Expected integers of at least 1000, such as 1000,10000.");
  }
  return [...new Set(sizes)].sort((a, b) => a - b);
}

function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

async function runSection(
  section: Section,
  sharedContext: Omit<BenchmarkContext, "tempDirectory">,
): Promise<Report> {
  const tempDirectory = createTempDirectory();
  try {
    return { section: section.name, ...(await section.run({ ...sharedContext, tempDirectory })) };
  } catch (error) {
    process.exitCode = 1;
    return { section: section.name, figures: [], remarks: [], failure: getErrorMessage(error) };
  } finally {
    await tempDirectory.remove();
  }
}

async function main(options: Options): Promise<void> {
  const dataDirectory = resolve(options.data ?? resolve(ROOT, "../shared/data"));
  const dataSets = readDataSets(resolve(dataDirectory, "retrieval"));
  const harborScript = resolve(options.harbor ?? resolve(ROOT, "dist/harbor.cjs"));
  if (!existsSync(harborScript)) throw new Error(`${harborScript} is missing; run "npm run build"`);
  const sharedContext = {
    dataDirectory,
    dataSets,
    corpus: new Corpus(dataSets),
    responsesDirectory: resolve(dataDirectory, "responses"),
    harborScript,
    sizes: options.sizes,
  };

  const machine = [
    `Node ${process.versions.node}`,
    `${process.platform} ${process.arch}`,
    `${cpus().length} x ${cpus()[0]?.model}`,
    `${Math.round(totalmem() / 2 ** 30)} GiB`,
  ].join(", ");
  console.log(machine);

  const reports: Report[] = [];
  for (const section of options.only ?? SECTIONS) {
    const report = await runSection(section, sharedContext);
    reports.push(report);
    console.log(`\n${formatReport(report)}`);
    if (options.json) writeFileSync(options.json, JSON.stringify({ machine, reports }, null, 2));
  }
  console.log(`\n${formatSummary(reports)}`);
}

const program = new Command("npm run bench --")
  .description("Benchmark Harbor against its peers. Exits 1 if a section fails, but not for a missed target.")
  .option(
    "--data <directory>",
    "directory with retrieval/, agent-retrieval/ and responses/ (default: ../shared/data)",
  )
  .option("--only <sections>", `comma-separated subset of ${SECTION_NAMES}`, parseSections)
  .option("--sizes <counts>", "comma-separated note counts (default: set by each section)", parseSizes)
  .option("--harbor <script>", "build to measure (default: dist/harbor.cjs)")
  .option("--json <file>", "also write the results to a JSON file")
  .parse();

await main(program.opts<Options>()).catch((error) => program.error(getErrorMessage(error)));
