import type { Corpus } from "./corpus.ts";
import type { Note } from "./data-sets.ts";
import type { McpServer } from "./mcp-server.ts";
import type { Timed } from "./node-process.ts";
import { type MemoryServer, requireHits } from "./servers/memory-server.ts";
import { getMedian, getPercentile } from "./statistics.ts";

/** One server under test at one note count, and its samples. */
export class Subject {
  readonly #memoryServer: MemoryServer;
  readonly #corpus: Corpus;
  readonly #startupSamples: Timed<number>[] = [];
  readonly #recallSamples: Timed<number>[] = [];
  readonly #rememberDurations: number[] = [];
  #noteCount: number;
  #megabytes = Number.NaN;
  #server: McpServer | undefined;

  constructor(memoryServer: MemoryServer, corpus: Corpus, size: number) {
    this.#memoryServer = memoryServer;
    this.#corpus = corpus;
    this.#noteCount = size;
  }

  getNextNote(): Note {
    return this.#corpus.getNote(this.#noteCount++);
  }

  /** Writes `count` notes and stops the server, to simulate an earlier session. */
  async addNotes(count: number): Promise<void> {
    const server = await this.#ensureServer();
    for (let n = 0; n < count; n++) await this.#memoryServer.remember(server, this.getNextNote());
    await this.stop();
  }

  async timeStartup(): Promise<void> {
    const query = this.#corpus.getQuery(this.#startupSamples.length);
    const startTime = performance.now();
    const { value } = await this.#memoryServer.recall(await this.#ensureServer(), query);
    this.#startupSamples.push({ ms: performance.now() - startTime, value });
    await this.stop();
  }

  /** A read follows each write, so that work deferred by the write is also measured. */
  async timeWriteReadPairs(count: number): Promise<void> {
    const server = await this.#ensureServer();
    for (let n = 0; n < count; n++) {
      this.#rememberDurations.push((await this.#memoryServer.remember(server, this.getNextNote())).ms);
      const query = this.#corpus.getQuery(this.#recallSamples.length);
      this.#recallSamples.push(await this.#memoryServer.recall(server, query));
    }
    this.#megabytes = server.getResidentMegabytes();
  }

  async stop(): Promise<void> {
    await this.#server?.close();
    this.#server = undefined;
  }

  getResults() {
    const { name } = this.#memoryServer;
    const recalls = requireHits(name, this.#recallSamples);
    return {
      name,
      recall: getMedian(recalls),
      recallP95: getPercentile(recalls, 0.95),
      remember: getMedian(this.#rememberDurations),
      rememberP95: getPercentile(this.#rememberDurations, 0.95),
      start: getMedian(requireHits(name, this.#startupSamples)),
      megabytes: this.#megabytes,
    };
  }

  async #ensureServer(): Promise<McpServer> {
    this.#server ??= await this.#memoryServer.startServer();
    return this.#server;
  }
}

export type Results = ReturnType<Subject["getResults"]>;

/** Runs all `tasks` in every round, reversing their order in odd rounds so that noise affects them equally. */
export async function runInterleaved(roundCount: number, tasks: (() => unknown)[]): Promise<void> {
  for (let round = 0; round < roundCount; round++) {
    for (const task of round % 2 === 0 ? tasks : [...tasks].reverse()) await task();
  }
}
