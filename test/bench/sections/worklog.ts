import type { Page } from "playwright-core";
import { z } from "zod";
import { chromiumPath, launchChromium, waitUntilRendered } from "../../support/chromium.ts";
import { writeFeatureHistory } from "../feature-history.ts";
import { createRowsSchema, HarborHome, Rows } from "../harbor-home.ts";
import { checkLimit, formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const FEATURE_COUNT = 5000;
const SIZES = [100_000];
const REPORT_LIMIT_MS = 100;
const REPORT_SAMPLES = 30;
/** The longest page load that does not interrupt the user. */
const PAGE_LIMIT_MS = 1000;
const PAGE_SAMPLES = 5;

const ReadyMessage = createRowsSchema(z.object({ url: z.url() }));
const CompleteReport = z.object({ meta: z.object({ total: z.literal(FEATURE_COUNT) }) });

async function measureMedian(samples: number, work: (sample: number) => Promise<unknown>): Promise<number> {
  const durations: number[] = [];
  for (let sample = 0; sample < samples; sample++) {
    const startTime = performance.now();
    await work(sample);
    durations.push(performance.now() - startTime);
  }
  return getMedian(durations);
}

async function timeReport(home: HarborHome, url: URL): Promise<Metric[]> {
  const target = new URL(`/api/report${url.search}&since=400d`, url);
  const fetchReport = async () => CompleteReport.parse(await (await fetch(target)).json());
  await fetchReport();
  const warm = await measureMedian(REPORT_SAMPLES, fetchReport);
  const cold = await measureMedian(PAGE_SAMPLES, async () =>
    home.runCommand(["worklog", "report", "--since", "400d"], CompleteReport),
  );
  const name = `Report over ${formatCount(FEATURE_COUNT)} features`;
  return [
    { name: `${name}, warm`, unit: "ms", harbor: warm, check: checkLimit(REPORT_LIMIT_MS, "ms", warm) },
    { name: `${name}, whole process`, unit: "ms", harbor: cold },
  ];
}

/** Reloads the app at `hash`, and waits until `readySelector` matches and loading has finished. */
async function loadPage(page: Page, url: URL, hash: string, readySelector: string): Promise<void> {
  await page.goto("about:blank");
  await page.goto(new URL(`#/${hash}`, url).href);
  await page.waitForFunction((selector) => document.querySelector(selector), readySelector, {
    timeout: 120_000,
  });
  await waitUntilRendered(page);
}

async function timePages(url: URL, { corpus }: BenchmarkContext, size: number): Promise<Metric[]> {
  const getSampleNote = (sample: number) => corpus.getNote(Math.floor((sample * size) / PAGE_SAMPLES));
  const pages: [name: string, hash: (sample: number) => string, proof: string][] = [
    ["Memory", () => "memory", ".topic"],
    ["Search", (n) => `memory?q=${encodeURIComponent(corpus.getQuery(n))}`, ".topic"],
    ["A note's history", (n) => `memory?note=${getSampleNote(n).id}`, ".steps"],
    ["Graph", (n) => `graph?root=${getSampleNote(n).topic}`, ".network canvas"],
    ["Features", () => "features", ".chart canvas[width]"],
    ["Timeline", () => "timeline", ".events"],
    ["Timeline as of a moment", (n) => `timeline?as_of=${10 + n}d`, ".events"],
  ];
  await using browser = await launchChromium();
  const page = await browser.newPage();
  const metrics: Metric[] = [];
  for (const [name, buildHash, readySelector] of pages) {
    const harbor = await measureMedian(PAGE_SAMPLES, (sample) =>
      loadPage(page, url, buildHash(sample), readySelector),
    );
    const check = checkLimit(PAGE_LIMIT_MS, "ms", harbor);
    metrics.push({ name: `${name}, ${formatCount(size)} notes`, unit: "ms", harbor, check });
  }
  const replay = await measureMedian(1, () =>
    loadPage(page, url, `memory?as_of=${new Date().toISOString()}`, ".topic"),
  );
  return [
    ...metrics,
    { name: `Memory as of a new moment, ${formatCount(size)} notes`, unit: "ms", harbor: replay },
  ];
}

export const worklogSection: Section = {
  name: "worklog",
  async run(context) {
    const metrics: Metric[] = [];
    const [features, notes] = [
      context.tempDirectory.resolvePath("features.jsonl"),
      context.tempDirectory.resolvePath("notes.jsonl"),
    ];
    writeFeatureHistory(features, FEATURE_COUNT);
    for (const size of context.sizes ?? SIZES) {
      logProgress(`the web app with ${formatCount(FEATURE_COUNT)} features and ${formatCount(size)} notes`);
      const home = new HarborHome(context);
      context.corpus.writeNotes(notes, size);
      for (const file of [features, notes]) home.runCommand(["import", file], Rows);
      home.runCommand(["rebuild"], Rows);
      using server = await home.startService(["ui", "--addr", "0"]);
      const url = new URL(ReadyMessage.parse(server.readyMessage)[0]?.url ?? "");
      if (metrics.length === 0) metrics.push(...(await timeReport(home, url)));
      if (chromiumPath) metrics.push(...(await timePages(url, context, size)));
    }
    const remarks = [
      `The warm report is the median of ${REPORT_SAMPLES} requests to \`harbor ui\`.`,
      chromiumPath
        ? `A page is the median of ${PAGE_SAMPLES} whole loads in Chromium, until nothing is left loading. Memory as of a new moment is one load.`
        : "Chromium is not installed, so no page was measured.",
    ];
    return { figures: metrics, remarks };
  },
};
