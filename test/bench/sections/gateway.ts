import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Pool } from "undici";
import { z } from "zod";
import { createFirstRowSchema, HarborHome, Rows } from "../harbor-home.ts";
import { formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const SIZE = 100_000;
const CONNECTIONS = 8;
const SECONDS = 5;
const TARGET_CALLS_PER_SECOND = 500;
const SAMPLE_COUNT = 15;

const NonEmptyRows = Rows.refine((rows) => rows.length > 0);

async function timeStartup(home: HarborHome): Promise<number> {
  const startTime = performance.now();
  const server = await home.startMcpServer();
  await server.callTool("harbor_recall", {}, Rows);
  const ms = performance.now() - startTime;
  await server.close();
  return ms;
}

async function measureConnectors(context: BenchmarkContext): Promise<Metric[]> {
  const service = createServer((_request, response) => response.end('{"bitcoin":{"usd":1}}'));
  await once(service.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(service.address() as AddressInfo).port}`;
  const [emptyHome, home] = [new HarborHome(context), new HarborHome(context)];
  for (const name of ["coingecko", "github", "postgresql", "yahoo"])
    home.runCommand(["install", name, "--base-url", url], Rows);
  const durations: Record<"direct" | "live" | "cached" | "bare" | "start", number[]> = {
    direct: [],
    live: [],
    cached: [],
    bare: [],
    start: [],
  };
  const server = await home.startMcpServer();
  try {
    for (let sample = 0; sample < SAMPLE_COUNT; sample++) {
      const startTime = performance.now();
      await (await fetch(url)).json();
      durations.direct.push(performance.now() - startTime);
      const input = { ids: `coin${sample}`, vs_currencies: "usd" };
      for (const kind of ["live", "cached"] as const)
        durations[kind].push((await server.callTool("coingecko_prices", input, NonEmptyRows)).ms);
      durations.bare.push(await timeStartup(emptyHome));
      durations.start.push(await timeStartup(home));
    }
  } finally {
    await server.close();
    service.close().closeAllConnections();
  }
  const Direct = getMedian(durations.direct);
  return [
    { name: "Connector call", unit: "ms", harbor: getMedian(durations.live), beside: { Direct } },
    { name: "Connector call, cached", unit: "ms", harbor: getMedian(durations.cached), beside: { Direct } },
    {
      name: "Start to first answer, four connectors",
      unit: "ms",
      harbor: getMedian(durations.start),
      beside: { "No connector": getMedian(durations.bare) },
    },
  ];
}

async function measureThroughput(context: BenchmarkContext, size: number): Promise<Metric> {
  const home = new HarborHome(context);
  const notes = context.tempDirectory.resolvePath("notes.jsonl");
  context.corpus.writeNotes(notes, size);
  home.runCommand(["import", notes], Rows);
  const { key } = home.runCommand(
    ["keys", "create", "--name", "bench"],
    createFirstRowSchema(z.object({ key: z.string() })),
  ).value;
  using gateway = await home.startService(["gateway", "--addr", "127.0.0.1:0", "--rate", "10000000"]);
  const pool = new Pool(createFirstRowSchema(z.object({ url: z.string() })).parse(gateway.readyMessage).url, {
    connections: CONNECTIONS,
  });
  let requestCount = 0;
  async function sendRequests(deadline: number): Promise<void> {
    while (performance.now() < deadline) {
      const body = JSON.stringify({ query: context.corpus.getQuery(requestCount++) });
      const reply = await pool.request({
        method: "POST",
        path: "/recall",
        headers: { "x-api-key": key, "content-type": "application/json" },
        body,
      });
      Rows.parse(await reply.body.json());
    }
  }
  const generateLoad = (seconds: number) =>
    Promise.all(Array.from({ length: CONNECTIONS }, () => sendRequests(performance.now() + seconds * 1000)));
  await generateLoad(SECONDS);
  const [warmUpRequestCount, startTime] = [requestCount, performance.now()];
  await generateLoad(SECONDS);
  const harbor = ((requestCount - warmUpRequestCount) * 1000) / (performance.now() - startTime);
  await pool.close();
  return {
    name: `Gateway recalls, ${formatCount(size)} notes`,
    unit: "calls/s",
    harbor,
    check: { target: `aim: ${TARGET_CALLS_PER_SECOND}`, met: harbor >= TARGET_CALLS_PER_SECOND },
  };
}

export const gatewaySection: Section = {
  name: "gateway",
  async run(context) {
    logProgress("calling connectors");
    const metrics = await measureConnectors(context);
    logProgress("load-testing the gateway");
    for (const size of context.sizes ?? [SIZE]) metrics.push(await measureThroughput(context, size));
    const remarks = [
      `Medians of ${SAMPLE_COUNT} calls over MCP stdio, to a loopback service. Direct is a plain HTTP request to it.`,
      `The gateway receives full-sentence queries on ${CONNECTIONS} connections for ${SECONDS} s, after a ${SECONDS} s warm-up.`,
    ];
    return { figures: metrics, remarks };
  },
};
