import { HarborHome } from "../harbor-home.ts";
import type { Timed } from "../node-process.ts";
import { PEER_VERSIONS } from "../peers.ts";
import { formatCount, logProgress } from "../report.ts";
import type { BenchmarkContext, Section } from "../section.ts";
import { seedAiDevkit } from "../servers/ai-devkit.ts";
import { HitCount, SingleId, seedHarbor } from "../servers/harbor.ts";
import { RESULT_LIMIT, requireHits } from "../servers/memory-server.ts";
import { seedServerMemory } from "../servers/server-memory.ts";
import { getMedian } from "../statistics.ts";
import { runInterleaved, Subject } from "../subject.ts";
import { buildLatencyMetrics, type LatencyMeasurement } from "./latency-metrics.ts";

const SIZES = [1000, 10_000, 100_000];
/** With one more note per startup round, the total stays below the snapshot threshold. */
const NOTES_AFTER_IMPORT = 40;
const START_ROUNDS = 15;
const PAIR_ROUNDS = 20;
const PAIRS_PER_ROUND = 25;
const SLOW_PEER_SAMPLES = 5;

/** Compares Harbor with its fastest peer on the same notes. */
class LatencyComparison {
  readonly #context: BenchmarkContext;
  readonly #size: number;
  readonly #notesFile: string;
  readonly #home: HarborHome;
  readonly #importedSnapshot: string;
  readonly #harborSubject: Subject;
  readonly #peerSubject: Subject;
  readonly #recallSamples: Timed<number>[] = [];
  readonly #rememberDurations: number[] = [];

  constructor(context: BenchmarkContext, size: number) {
    logProgress(`seeding ${formatCount(size)} notes`);
    this.#context = context;
    this.#size = size;
    this.#notesFile = context.tempDirectory.resolvePath(`${size}.jsonl`);
    context.corpus.writeNotes(this.#notesFile, size);
    this.#home = new HarborHome(context);
    this.#harborSubject = new Subject(seedHarbor(this.#home, this.#notesFile), context.corpus, size);
    this.#peerSubject = new Subject(
      seedAiDevkit(context.tempDirectory, this.#notesFile),
      context.corpus,
      size,
    );
    this.#importedSnapshot = this.#home.getSnapshotFingerprint();
  }

  get subjects(): Subject[] {
    return [this.#harborSubject, this.#peerSubject];
  }

  /** Returns a warning if a snapshot was written after the import, which makes startup faster than intended. */
  async timeStartups(): Promise<string[]> {
    logProgress(`starting up with ${formatCount(this.#size)} notes`);
    for (const subject of this.subjects) await subject.addNotes(NOTES_AFTER_IMPORT);
    const starts = this.subjects.map((subject) => () => subject.timeStartup());
    await runInterleaved(START_ROUNDS, [...starts, () => this.#timeProcesses()]);
    if (this.#home.getSnapshotFingerprint() === this.#importedSnapshot) return [];
    return [`WARNING: at ${formatCount(this.#size)} notes a snapshot was written after the import.`];
  }

  /** Measures server-memory separately: it rewrites its whole file, which would delay the other servers' writes. */
  async collectMeasurement(): Promise<LatencyMeasurement> {
    logProgress(`server-memory with ${formatCount(this.#size)} notes`);
    const { tempDirectory, corpus } = this.#context;
    const slowPeer = new Subject(seedServerMemory(tempDirectory, this.#notesFile), corpus, this.#size);
    try {
      await runInterleaved(SLOW_PEER_SAMPLES, [() => slowPeer.timeStartup()]);
      await slowPeer.timeWriteReadPairs(SLOW_PEER_SAMPLES);
    } finally {
      await slowPeer.stop();
    }
    return {
      size: this.#size,
      harborResults: this.#harborSubject.getResults(),
      peer: this.#peerSubject.getResults(),
      slowPeer: slowPeer.getResults(),
      recallProcess: getMedian(requireHits("harbor recall", this.#recallSamples)),
      rememberProcess: getMedian(this.#rememberDurations),
    };
  }

  #timeProcesses(): void {
    const query = this.#context.corpus.getQuery(this.#recallSamples.length);
    this.#recallSamples.push(
      this.#home.runCommand(["recall", query, "--limit", `${RESULT_LIMIT}`], HitCount),
    );
    const { topic, note } = this.#harborSubject.getNextNote();
    this.#rememberDurations.push(this.#home.runCommand(["remember", topic, note], SingleId).ms);
  }
}

export const latencySection: Section = {
  name: "latency",
  async run(context) {
    const versions = Object.entries(PEER_VERSIONS).map((peer) => peer.join(" "));
    const remarks = [
      `Peers: ${versions.join(", ")}. Ratios are to ai-devkit, which does not fsync a write.`,
      `Medians of ${PAIR_ROUNDS * PAIRS_PER_ROUND} alternating writes and reads (limit ${RESULT_LIMIT}), after which memory is read, and of ${START_ROUNDS} starts with at least ${NOTES_AFTER_IMPORT} notes newer than the import.`,
      `server-memory: ${SLOW_PEER_SAMPLES} samples, searching for one note's name, as it cannot match a question.`,
    ];
    if (context.tempDirectory.isTmpfs) remarks.push("WARNING: fsync is free on tmpfs; set TMPDIR to a disk.");

    const comparisons = (context.sizes ?? SIZES).map((size) => new LatencyComparison(context, size));
    const subjects = comparisons.flatMap((comparison) => comparison.subjects);
    try {
      for (const comparison of comparisons) remarks.push(...(await comparison.timeStartups()));
      logProgress("alternating writes and reads");
      // All sizes are interleaved in the same rounds, so that they are also comparable with each other.
      const tasks = subjects.map((subject) => () => subject.timeWriteReadPairs(PAIRS_PER_ROUND));
      await runInterleaved(PAIR_ROUNDS, tasks);
    } finally {
      await Promise.all(subjects.map((subject) => subject.stop()));
    }

    const measurements: LatencyMeasurement[] = [];
    for (const comparison of comparisons) measurements.push(await comparison.collectMeasurement());
    return { figures: buildLatencyMetrics(measurements), remarks };
  },
};
