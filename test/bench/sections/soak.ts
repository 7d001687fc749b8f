/** Runs agents, a proxy, the CLI and sync on one home, and kills their processes at random. */
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HarborHome, Ids, Invite, Relay, Rows } from "../harbor-home.ts";
import type { McpServer } from "../mcp-server.ts";
import { logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";

const MINUTES = Number(process.env.SOAK_MINUTES ?? 10);
const AGENTS = 8;
const HEAP_MB = 128;
const IDLE_WAIT_MS = 15_000;
const MAINTENANCE_EVENT_THRESHOLD = 100;
const MAX_GROWTH_RATIO = 1.25;

const getRandomDelay = (maxMs: number) => Math.random() * maxMs;

class SoakTest {
  readonly #context: BenchmarkContext;
  readonly #home: HarborHome;
  readonly acknowledged = new Set<string>();
  killCount = 0;
  readonly #deadline = Date.now() + MINUTES * 60_000;
  #writeCount = 0;

  constructor(context: BenchmarkContext, home: HarborHome) {
    this.#context = context;
    this.#home = home;
  }

  get isFinished(): boolean {
    return Date.now() > this.#deadline;
  }

  #killProcess(pid: number): void {
    process.kill(pid, "SIGKILL");
    this.killCount++;
  }

  /** Repeats `work` on a server that is killed at random and restarted. Any other failure ends the test. */
  async runWithRandomKills(args: string[], work: (server: McpServer) => Promise<unknown>): Promise<void> {
    while (!this.isFinished) {
      const server = await this.#home.startMcpServer(args);
      let isKilled = false;
      const killTimer = setTimeout(() => {
        isKilled = true;
        this.#killProcess(server.pid);
      }, getRandomDelay(30_000));
      try {
        while (!this.isFinished) await work(server);
      } catch (error) {
        if (!isKilled) throw error;
      } finally {
        clearTimeout(killTimer);
        await server.close();
      }
    }
  }

  async runAgentTurn(server: McpServer): Promise<void> {
    const { topic, note } = this.#context.corpus.getNote(this.#writeCount++);
    const [id = ""] = (await server.callTool("harbor_remember", { topic, note }, Ids)).value;
    this.acknowledged.add(id);
    await server.callTool(
      "harbor_recall",
      { id },
      Ids.refine(([recalledId]) => recalledId === id),
    );
    await server.callTool("harbor_recall", { query: this.#context.corpus.getQuery(this.#writeCount) }, Rows);
    if (this.#writeCount % 10 === 0) await server.callTool("harbor_context", {}, Rows);
    await sleep(getRandomDelay(800));
  }

  async runCommands(): Promise<void> {
    while (!this.isFinished) {
      const { topic, note } = this.#context.corpus.getNote(this.#writeCount++);
      const saved = await this.#home.runWithTimeout(["remember", topic, note], getRandomDelay(1500));
      for (const id of saved ? Ids.parse(saved) : []) this.acknowledged.add(id);
      const synced = await this.#home.runWithTimeout(["sync"], getRandomDelay(3000));
      this.killCount += Number(!saved) + Number(!synced);
      await sleep(getRandomDelay(2000));
    }
  }

  /** Kills the maintenance and sync processes that Harbor spawns. */
  async killBackgroundProcesses(): Promise<void> {
    while (!this.isFinished) {
      await sleep(getRandomDelay(8000));
      for (const pid of listBackgroundPids(this.#home).filter(() => Math.random() < 0.5)) {
        try {
          this.#killProcess(pid);
        } catch {
          // The process has already exited.
        }
      }
    }
  }
}

const listBackgroundPids = ({ directory }: HarborHome) =>
  execFileSync("ps", ["-A", "-o", "pid=,args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(directory))
    .map((line) => Number.parseInt(line, 10));

const countOpenFiles = (pid: number) =>
  existsSync("/proc") ? readdirSync(`/proc/${pid}/fd`).length : Number.NaN;

/** Runs the agent that is never killed, and compares its peak memory and open files in quarters 2 and 4. */
async function measureResourceGrowth(soak: SoakTest, home: HarborHome): Promise<Metric[]> {
  const server = await home.startMcpServer();
  const samples: { MB: number; files: number }[] = [];
  try {
    while (!soak.isFinished) {
      await soak.runAgentTurn(server);
      samples.push({ MB: server.getResidentMegabytes(), files: countOpenFiles(server.pid) });
    }
  } finally {
    await server.close();
  }
  const quarter = Math.floor(samples.length / 4);
  return (["MB", "files"] as const).map((key) => {
    const getPeak = (startIndex: number) =>
      Math.max(...samples.slice(startIndex, startIndex + quarter).map((sample) => sample[key]));
    const [early, harbor] = [getPeak(quarter), getPeak(3 * quarter)];
    return {
      name: `A server's peak ${key === "MB" ? "memory" : "open files"}, last quarter`,
      unit: key === "MB" ? key : "",
      harbor,
      beside: { "Second quarter": early },
      check: { target: `at most ${MAX_GROWTH_RATIO}x`, met: harbor <= early * MAX_GROWTH_RATIO },
    };
  });
}

function exportNoteIds(home: HarborHome, { tempDirectory }: BenchmarkContext): Set<string> {
  const file = tempDirectory.resolvePath("export.jsonl");
  home.runCommand(["audit", "verify"], Rows);
  home.runCommand(["export", file, "--overwrite"], Rows);
  const lines = readFileSync(file, "utf8").trim().split("\n");
  return new Set(lines.map((line) => JSON.parse(line).id));
}

const buildZeroTargetMetric = (name: string, harbor: number): Metric => ({
  name,
  unit: "",
  harbor,
  check: { target: "none", met: harbor === 0 },
});

export const soakSection: Section = {
  name: "soak",
  async run(context) {
    const env = { NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}`, HARBOR_KEYCHAIN: "off" };
    const [home, otherHome] = [new HarborHome(context, env), new HarborHome(context, env)];
    using relay = await new HarborHome(context).startService(["relay", "--addr", "127.0.0.1:0"]);
    const { url, signup_token } = Relay.parse(relay.readyMessage);
    home.runCommand(["cloud", "enable", "--relay", url, "--token", signup_token], Rows);
    const { code } = home.runCommand(["cloud", "invite"], Invite).value;
    otherHome.runCommand(["cloud", "join", code], Rows);

    logProgress(`soaking for ${MINUTES} minutes`);
    const soakTest = new SoakTest(context, home);
    const upstream = [
      process.execPath,
      join(import.meta.dirname, "../servers/file-server.mjs"),
      context.responsesDirectory,
    ];
    const [growth] = await Promise.all([
      measureResourceGrowth(soakTest, home),
      ...Array.from({ length: AGENTS - 1 }, () =>
        soakTest.runWithRandomKills(["mcp"], (server) => soakTest.runAgentTurn(server)),
      ),
      soakTest.runWithRandomKills(["proxy", ...upstream], (proxy) =>
        proxy.callTool("search-issues", {}, Rows).then(() => sleep(getRandomDelay(2000))),
      ),
      soakTest.runCommands(),
      soakTest.killBackgroundProcesses(),
    ]);

    home.runCommand(["remember", "soak", "It is over"], Rows);
    for (const device of [home, otherHome]) device.runCommand(["sync"], Rows);
    const countMissing = (storedIds: Set<string>) =>
      [...soakTest.acknowledged].filter((id) => !storedIds.has(id)).length;
    const [localMissingCount, remoteMissingCount] = [
      countMissing(exportNoteIds(home, context)),
      countMissing(exportNoteIds(otherHome, context)),
    ];
    // The next maintenance run removes files left by killed processes, so write enough events to trigger it.
    await sleep(IDLE_WAIT_MS);
    const server = await home.startMcpServer();
    for (let n = 0; n < MAINTENANCE_EVENT_THRESHOLD; n++)
      await server.callTool("harbor_remember", { topic: "soak", note: `Note ${n}` }, Ids);
    await server.close();
    await sleep(IDLE_WAIT_MS);
    const files = readdirSync(home.directory, { recursive: true, encoding: "utf8" });
    return {
      figures: [
        { name: "Notes acknowledged", unit: "", harbor: soakTest.acknowledged.size },
        { name: "Processes killed", unit: "", harbor: soakTest.killCount },
        buildZeroTargetMetric("Notes lost", localMissingCount),
        buildZeroTargetMetric("Notes missing on a second device", remoteMissingCount),
        ...growth,
        buildZeroTargetMetric("Processes left", listBackgroundPids(home).length),
        buildZeroTargetMetric("Temporary files left", files.filter((file) => file.endsWith(".tmp")).length),
      ],
      remarks: [
        `${MINUTES} minutes, ${AGENTS} agents, heaps of ${HEAP_MB} MB. \`audit verify\` passed on both devices.`,
      ],
    };
  },
};
