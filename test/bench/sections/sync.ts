import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { HarborHome, Ids, Invite, Relay, Rows } from "../harbor-home.ts";
import { connectLoadClients } from "../load-clients.ts";
import { getResidentMegabytes, runNode, startNode } from "../node-process.ts";
import { copyToPeersDirectory } from "../peers.ts";
import { checkLimit, checkMaxRatio, formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { getMedian } from "../statistics.ts";

const SIZES = [1000, 10_000, 100_000];
/** Stock automerge-repo runs out of WebAssembly memory well before 100,000 notes. */
const COMPARED_SIZE = 10_000;
const PROCESS_SAMPLES = 3;
const LIVE_SAMPLES = 30;
const DEVICE_COUNT = 500;

const StockServer = z.object({ url: z.string(), document: z.string() });

async function timeStockJoin(
  { tempDirectory }: BenchmarkContext,
  notesFile: string,
  text: string,
): Promise<number> {
  const script = copyToPeersDirectory(join(import.meta.dirname, "../servers/stock-repo.mjs"));
  const processOptions = tempDirectory.createUserHome();
  using server = await startNode([script, "serve", processOptions.home, notesFile], processOptions);
  const { url, document } = StockServer.parse(server.readyMessage);
  return runNode([script, "join", tempDirectory.createUserHome().home, url, document, text], processOptions)
    .ms;
}

/** Times a new device from the start of `cloud join` to the end of a `recall` that returns the last note. */
function timeNewDevice(
  context: BenchmarkContext,
  inviter: HarborHome,
  size: number,
): { home: HarborHome; ms: number } {
  const { id, note } = context.corpus.getNote(size - 1);
  const home = new HarborHome(context);
  const joined = home.runCommand(
    ["cloud", "join", inviter.runCommand(["cloud", "invite"], Invite).value.code],
    Rows,
  );
  const recalled = home.runCommand(
    ["recall", note],
    Ids.refine((ids) => ids.includes(id)),
  );
  return { home, ms: joined.ms + recalled.ms };
}

/** Returns the median time from the start of a `remember` on `writer` until a `recall` on `reader` returns it. */
async function measureSyncLatency(writer: HarborHome, reader: HarborHome): Promise<number> {
  const [writerServer, readerServer] = [await writer.startMcpServer(), await reader.startMcpServer()];
  const durations: number[] = [];
  try {
    for (let sample = -1; sample < LIVE_SAMPLES; sample++) {
      const startTime = performance.now();
      const { value: saved } = await writerServer.callTool(
        "harbor_remember",
        { topic: "live", note: `ping ${sample}` },
        Ids,
      );
      while (
        (await readerServer.callTool("harbor_recall", { topic: "live", limit: 1 }, Ids)).value[0] !== saved[0]
      ) {
        if (performance.now() - startTime > 30_000)
          throw new Error(`Note ${saved[0]} did not sync within 30 s`);
        await sleep(2);
      }
      if (sample >= 0) durations.push(performance.now() - startTime);
      await sleep(100);
    }
  } finally {
    await Promise.all([writerServer.close(), readerServer.close()]);
  }
  return getMedian(durations);
}

export const syncSection: Section = {
  name: "sync",
  async run(context) {
    using relay = await new HarborHome(context).startService(["relay", "--addr", "127.0.0.1:0"]);
    const { url, signup_token: token } = Relay.parse(relay.readyMessage);
    const metrics: Metric[] = [];
    let smallest: Record<string, number> | undefined;
    for (const size of context.sizes ?? SIZES) {
      logProgress(`syncing ${formatCount(size)} notes`);
      const notes = `${formatCount(size)} notes`;
      const file = context.tempDirectory.resolvePath("notes.jsonl");
      context.corpus.writeNotes(file, size);
      const home = new HarborHome(context);
      home.runCommand(["import", file], Rows);
      const push = home.runCommand(["cloud", "enable", "--relay", url, "--token", token], Rows).ms;
      const devices = Array.from({ length: PROCESS_SAMPLES }, () => timeNewDevice(context, home, size));
      const ready = getMedian(devices.map(({ ms }) => ms)) / 1000;
      const stock =
        size === COMPARED_SIZE &&
        (await timeStockJoin(context, file, context.corpus.getNote(size - 1).note)) / 1000;
      const idle = getMedian(
        Array.from({ length: 3 * PROCESS_SAMPLES }, () => home.runCommand(["sync"], Rows).ms),
      );
      const live = await measureSyncLatency(home, devices[0]?.home ?? home);
      const [baseline] = Object.values(smallest ?? {});
      metrics.push(
        { name: `First push, ${notes}`, unit: "s", harbor: push / 1000 },
        {
          name: `New device searchable, ${notes}`,
          unit: "s",
          harbor: ready,
          ...(size === 100_000 && { check: checkLimit(15, "s", ready, "aim:") }),
          ...(stock && { beside: { "automerge-repo": stock }, check: checkMaxRatio(1 / 5, ready, stock) }),
        },
        {
          name: `Remember to visible, ${notes}`,
          unit: "ms",
          harbor: live,
          check: checkLimit(50, "ms", live, "aim:"),
        },
        {
          name: `Idle \`sync\` process, ${notes}`,
          unit: "ms",
          harbor: idle,
          ...(smallest && baseline && { beside: smallest, check: checkMaxRatio(1.5, idle, baseline) }),
        },
      );
      smallest ??= { [`Harbor at ${formatCount(size)}`]: idle };
    }

    logProgress(`connecting ${DEVICE_COUNT} devices`);
    const devices = await connectLoadClients(url, token, DEVICE_COUNT);
    const harbor = getResidentMegabytes(relay.pid);
    for (const device of devices) device.close();
    metrics.push({
      name: `Relay memory, ${DEVICE_COUNT} devices`,
      unit: "MB",
      harbor,
      check: checkLimit(500, "MB", harbor),
    });
    const remarks = [
      `On loopback. Medians of ${PROCESS_SAMPLES} new devices and ${LIVE_SAMPLES} live notes; automerge-repo joins once.`,
      "The relay's memory is read with the devices connected, after it has served all the rows above.",
    ];
    return { figures: metrics, remarks };
  },
};
