import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { createRowsSchema, HarborHome, Rows } from "../harbor-home.ts";
import { type McpServer, startMcpServer } from "../mcp-server.ts";
import { checkLimit, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const SERVER = join(import.meta.dirname, "../servers/file-server.mjs");
const MAX_FIRST_CALL_TOKENS = 4000;
const MIN_SAVING_RATIO = 0.95;
const LARGE_RESPONSE_TOOL = "org-repos";

/** The summary fields for each recorded response. The first field identifies an item. */
const SUMMARY_FIELDS: Record<string, string[]> = {
  events: ["id", "type", "actor.login", "repo.name", "created_at"],
  "issue-comments": ["id", "user.login", "user.type", "created_at", "author_association"],
  "org-repos": ["name", "id", "language", "stargazers_count", "pushed_at"],
  "search-issues": ["number", "title", "state", "user.login", "comments"],
};

async function measureResponseSizes(
  proxy: McpServer,
  { responsesDirectory }: BenchmarkContext,
): Promise<Metric[]> {
  const metrics: Metric[] = [];
  const totals = { curatedBytes: 0, originalBytes: 0 };
  const buildSavingMetric = (name: string, harbor: number): Metric => ({
    name: `Saved with five fields, ${name}`,
    unit: "share",
    harbor,
    check: { target: `at least ${MIN_SAVING_RATIO}`, met: harbor >= MIN_SAVING_RATIO },
  });
  for (const [tool, fields] of Object.entries(SUMMARY_FIELDS)) {
    const body = JSON.parse(readFileSync(join(responsesDirectory, `${tool}.json`), "utf8"));
    const originalBytes = Buffer.byteLength(JSON.stringify(body));
    const Items = createRowsSchema(
      z.record(z.string(), z.unknown()).refine((item) => (fields[0] ?? "") in item),
    );
    const tokens = (await proxy.callTool(tool, {}, Items)).bytes / 4;
    await proxy.callTool("harbor_learn_schema", { tool_name: tool, summary_fields: fields }, Rows);
    const AllItems = Items.refine(({ length }) => length === (body.items ?? body).length);
    const { bytes } = await proxy.callTool(tool, {}, AllItems);
    totals.curatedBytes += bytes;
    totals.originalBytes += originalBytes;
    metrics.push(
      {
        name: `First call, ${tool}`,
        unit: "tokens",
        harbor: tokens,
        beside: { Direct: originalBytes / 4 },
        check: checkLimit(MAX_FIRST_CALL_TOKENS, "tokens", tokens),
      },
      buildSavingMetric(tool, 1 - bytes / originalBytes),
    );
  }
  return [...metrics, buildSavingMetric("all", 1 - totals.curatedBytes / totals.originalBytes)];
}

/** Alternates direct and proxied calls, so both run under equal load. Unique arguments make each get stored. */
async function measureProxyOverhead(
  name: string,
  [direct, proxy]: [McpServer, McpServer],
  { tool, samples, limit }: { tool: string; samples: number; limit: number },
): Promise<Metric> {
  const durations: [number[], number[]] = [[], []];
  for (let n = 0; n < 2 * samples; n++) {
    durations[0].push((await direct.callTool(tool, { n }, z.unknown())).ms);
    durations[1].push((await proxy.callTool(tool, { n }, z.unknown())).ms);
  }
  const [directMs, harbor] = [getMedian(durations[0].slice(samples)), getMedian(durations[1].slice(samples))];
  return {
    name,
    unit: "ms",
    harbor,
    beside: { Direct: directMs },
    check: checkLimit(limit, "ms more", harbor - directMs),
  };
}

export const curationSection: Section = {
  name: "curation",
  async run(context) {
    logProgress("calling through the proxy");
    const home = new HarborHome(context);
    const notes = context.tempDirectory.resolvePath("notes.jsonl");
    context.corpus.writeNotes(notes, 10_000);
    home.runCommand(["import", notes], Rows);
    home.runCommand(["remember", "paging", "Pages start at 1.", "--connector", "recorded"], Rows);
    const direct = await startMcpServer(
      [SERVER, context.responsesDirectory],
      context.tempDirectory.createUserHome(),
    );
    const proxy = await home.startMcpServer(["proxy", process.execPath, SERVER, context.responsesDirectory]);
    try {
      const large = { tool: LARGE_RESPONSE_TOOL, samples: 30, limit: 25 };
      const metrics = [
        await measureProxyOverhead("Small call", [direct, proxy], { tool: "small", samples: 400, limit: 1 }),
        await measureProxyOverhead(`Large call (${LARGE_RESPONSE_TOOL}), no schema`, [direct, proxy], large),
        ...(await measureResponseSizes(proxy, context)),
        await measureProxyOverhead(
          `Large call (${LARGE_RESPONSE_TOOL}), with a schema`,
          [direct, proxy],
          large,
        ),
      ];
      const remarks = [
        "Sizes count every text block of a reply against the minified body, at four bytes a token.",
        "Times are medians over MCP stdio, on a home of 10,000 notes with one about the source.",
      ];
      return { figures: metrics, remarks };
    } finally {
      await Promise.all([direct.close(), proxy.close()]);
    }
  },
};
