/** Measures the unit costs used in the relay scaling documentation. Requires Linux, because it reads `/proc`. */
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ignoreMissingFile } from "../../../src/platform/filesystem/index.ts";
import { encodeChange } from "../../../src/storage/log/automerge.ts";
import { derivePublicKey } from "../../../src/sync/protocol/index.ts";
import { AccountKey, connectRemote, generateSecret, type Remote } from "../../../src/sync/remote/index.ts";
import { findFreePort, postgresDirectory, runSql } from "../../support/postgres.ts";
import { HarborHome, Ids, Invite, Relay, Rows } from "../harbor-home.ts";
import { getResidentMegabytes } from "../node-process.ts";
import { formatCount, logProgress, type Metric } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";

const CALLS = 1000;
const CONNECTIONS = 4000;
const SEGMENTS = 20;
const NOTES = { imported: 2000, live: 200, characters: 300 };
const COMMITS = { existing: 250, added: 10, bytes: 600 };
const TICK_MS = 10;

/** Maps a metric name to its unit and value. */
type Costs = Map<string, [Metric["unit"], number]>;

interface Storage {
  flags: string[];
  getStoredBytes(): Promise<number>;
  /** The process ID of the database server. */
  pid?: number | undefined;
}

/** Returns the CPU time of process `pid`, including its threads and its running and exited children. */
function getCpuMs(pid: number | string | undefined): number {
  const readProcFile = (name: string) =>
    ignoreMissingFile(() => readFileSync(`/proc/${pid}/${name}`, "utf8")) ?? "";
  const ticks = readProcFile("stat").split(") ").at(-1)?.split(" ").slice(11, 15) ?? [];
  const children = readProcFile(`task/${pid}/children`).split(" ").filter(Boolean);
  return [...ticks.map((value) => Number(value) * TICK_MS), ...children.map(getCpuMs)].reduce(
    (a, b) => a + b,
    0,
  );
}

function createFileStorage({ tempDirectory }: BenchmarkContext): Storage {
  const directory = tempDirectory.resolvePath("relay");
  const listChunkFiles = () =>
    readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".chunks"));
  return {
    flags: ["--data", directory],
    getStoredBytes: async () =>
      listChunkFiles().reduce((sum, name) => sum + statSync(join(directory, name)).size, 0),
  };
}

/** Starts PostgreSQL with its default settings. The test suite's server is unsuitable: it disables fsync. */
async function startPostgresStorage(binDirectory: string): Promise<Storage & AsyncDisposable> {
  const directory = mkdtempSync(join(tmpdir(), "harbor-bench-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (user) chownSync(directory, user.uid, user.gid);
  const options = { ...user, cwd: directory, stdio: "ignore" } as const;
  execFileSync(
    join(binDirectory, "initdb"),
    ["-D", directory, "-U", "harbor", "-A", "trust", "--no-sync"],
    options,
  );
  const port = await findFreePort();
  const server = spawn(
    join(binDirectory, "postgres"),
    ["-D", directory, "-h", "127.0.0.1", "-p", `${port}`, "-k", ""],
    options,
  );
  const exited = once(server, "exit");
  const url = `postgres://harbor@127.0.0.1:${port}/postgres`;
  while (server.exitCode === null && !(await runSql(url, "SELECT 1").catch(() => false))) await sleep(100);
  return {
    flags: ["--database-url", url],
    pid: server.pid,
    getStoredBytes: async () =>
      Number((await runSql(url, "SELECT pg_total_relation_size('harbor_chunks') AS size")).rows[0].size),
    async [Symbol.asyncDispose]() {
      server.kill("SIGQUIT");
      await exited;
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

async function createAccount(url: string, token: string): Promise<() => Promise<Remote>> {
  const authClient = await connectRemote({ relay: url });
  const credentials = {
    account: new AccountKey(generateSecret()).id,
    seed: generateSecret(),
    name: randomBytes(40),
  };
  await authClient.signUp(credentials, derivePublicKey(generateSecret()), token);
  return () => authClient.logIn(credentials.account, credentials.seed);
}

/** Returns the name, repetition count and function of each relay call to measure. */
async function prepareCalls(remote: Remote, logIn: () => Promise<Remote>) {
  const generateName = () => randomBytes(16).toString("hex");
  const storeChunks = (doc: string, chunks: Uint8Array[] = [randomBytes(650)]) =>
    remote.store({ doc, header: randomBytes(100), chunks, purging: false });
  const [alias, longDocument] = [generateName(), generateName()];
  const otherDocuments = Array.from({ length: SEGMENTS - 1 }, generateName);
  for (const doc of otherDocuments) await storeChunks(doc);
  const { after } = await storeChunks(
    longDocument,
    Array.from({ length: 499 }, () => randomBytes(650)),
  );
  await storeChunks(longDocument);
  const commits = Array.from({ length: COMMITS.existing + COMMITS.added }, (_, index) =>
    encodeChange([[`evt_${index}`, randomBytes(COMMITS.bytes)]]),
  );
  async function reconcileDocument() {
    const doc = generateName();
    await storeChunks(doc, commits.slice(0, COMMITS.existing));
    await remote.reconcile?.(doc, commits);
  }
  return [
    ["Connect, `login` and close", CALLS, async () => (await logIn()).close()],
    ["`list`, with no change", CALLS, () => remote.list()],
    ["`signpost`", CALLS, () => remote.registerAlias?.(alias)],
    [
      "`store`, one chunk",
      CALLS,
      (index: number) => storeChunks(otherDocuments[index % otherDocuments.length] ?? longDocument),
    ],
    ["`fetch`, the last of 500 chunks", CALLS, () => remote.fetch(longDocument, after)],
    ["Reconciling, the first time", 1, reconcileDocument],
    ["Reconciling, after that", 5, reconcileDocument],
  ] as const;
}

async function getRequestCount(url: string): Promise<number> {
  const metrics = await (await fetch(`${url.replace("ws", "http")}/metrics`)).text();
  const counts = metrics.matchAll(/^harbor_relay_request_seconds_count\{.*\} (\d+)$/gm);
  return [...counts].reduce((sum, [, value]) => sum + Number(value), 0);
}

/** Measures the cost of imported notes, then of notes written individually while a second device syncs. */
async function measureNotes(
  context: BenchmarkContext,
  storage: Storage,
  url: string,
  token: string,
  costs: Costs,
) {
  const generateText = () => randomBytes(NOTES.characters / 2).toString("hex");
  const file = context.tempDirectory.resolvePath("notes.jsonl");
  const lines = Array.from({ length: NOTES.imported }, () =>
    JSON.stringify({ topic: "cost", note: generateText() }),
  );
  writeFileSync(file, lines.join("\n"));
  const [writer, watcher] = [new HarborHome(context), new HarborHome(context)];
  writer.runCommand(["import", file], Rows);
  const initialBytes = await storage.getStoredBytes();
  writer.runCommand(["cloud", "enable", "--relay", url, "--token", token], Rows);
  const bytesAfterImport = await storage.getStoredBytes();
  costs.set("Bytes for a note, imported", ["", (bytesAfterImport - initialBytes) / NOTES.imported]);

  watcher.runCommand(["cloud", "join", writer.runCommand(["cloud", "invite"], Invite).value.code], Rows);
  const [writerServer, watcherServer] = [await writer.startMcpServer(), await watcher.startMcpServer()];
  try {
    await sleep(3000);
    const before = await getRequestCount(url);
    for (let index = 0; index < NOTES.live; index++) {
      await writerServer.callTool("harbor_remember", { topic: "cost", note: generateText() }, Ids);
      await sleep(100);
    }
    costs.set("Requests for 100 live notes", [
      "",
      (100 * ((await getRequestCount(url)) - before)) / NOTES.live,
    ]);
  } finally {
    await Promise.all([writerServer.close(), watcherServer.close()]);
  }
  costs.set("Bytes for a note, saved by itself", [
    "",
    ((await storage.getStoredBytes()) - bytesAfterImport) / NOTES.live,
  ]);
}

async function measureCosts(
  context: BenchmarkContext,
  storage: Storage,
): Promise<{ relay: Costs; database: Costs }> {
  const [relay, database]: [Costs, Costs] = [new Map(), new Map()];
  using service = await new HarborHome(context).startService([
    "relay",
    "--addr",
    "127.0.0.1:0",
    "--rate",
    "100000",
    ...storage.flags,
  ]);
  const { url, signup_token: token } = Relay.parse(service.readyMessage);
  const logIn = await createAccount(url, token);

  const baselineMegabytes = getResidentMegabytes(service.pid);
  const idleConnections: Remote[] = [];
  while (idleConnections.length < CONNECTIONS) idleConnections.push(await logIn());
  relay.set("Memory with no connection", ["MB", baselineMegabytes]);
  relay.set("KiB for an idle connection", [
    "",
    (1024 * (getResidentMegabytes(service.pid) - baselineMegabytes)) / CONNECTIONS,
  ]);
  for (const remote of idleConnections) remote.close();

  await measureNotes(context, storage, url, token, relay);

  const remote = await logIn();
  try {
    for (const [name, callCount, call] of await prepareCalls(remote, logIn)) {
      for (let index = 0; index < Math.floor(callCount / 5); index++) await call(index);
      const before = [getCpuMs(service.pid), getCpuMs(storage.pid)] as const;
      for (let index = 0; index < callCount; index++) await call(index);
      relay.set(name, ["ms", (getCpuMs(service.pid) - before[0]) / callCount]);
      database.set(name, ["ms", (getCpuMs(storage.pid) - before[1]) / callCount]);
    }
  } finally {
    remote.close();
  }
  return { relay, database };
}

export const relaySection: Section = {
  name: "relay",
  async run(context) {
    logProgress("measuring a relay with file storage");
    const { relay: fileCosts } = await measureCosts(context, createFileStorage(context));
    logProgress("measuring a relay with PostgreSQL storage");
    await using postgres = postgresDirectory ? await startPostgresStorage(postgresDirectory) : undefined;
    const postgresCosts = postgres && (await measureCosts(context, postgres));
    const columns = Object.entries({
      "On PostgreSQL": postgresCosts?.relay,
      "The database": postgresCosts?.database,
    });
    const metrics = [...fileCosts].map(([name, [unit, harbor]]) => ({
      name,
      unit,
      harbor,
      beside: Object.fromEntries(
        columns.flatMap(([title, costs]) => (costs?.has(name) ? [[title, costs.get(name)?.[1]]] : [])),
      ),
    }));
    const remarks = [
      `The first column is the relay with file storage. Times are CPU time per call, over ${formatCount(CALLS)} sequential calls on an account of ${SEGMENTS} segments.`,
      `Reconciling stores ${COMMITS.existing} commits, and then offers those and ${COMMITS.added} more. Notes have ${NOTES.characters} characters.`,
      ...(postgres ? [] : ["PostgreSQL is not installed, so it was skipped."]),
    ];
    return { figures: metrics, remarks };
  },
};
