/** Generates an importable history that simulates three years of use of every feature. */
import { appendFileSync, writeFileSync } from "node:fs";
import { agreement } from "../../schemas/agreement.ts";
import { eventTypes } from "../../schemas/index.ts";
import { computeOwnerKey } from "../../src/core/identity.ts";
import { getPseudorandomInteger } from "./corpus.ts";
import type { BenchmarkContext } from "./section.ts";

/** The event count of one round, which contains every category of event. */
export const EVENTS_PER_ROUND = 1000;
export const NOTES_PER_ROUND = 480;
export const FEATURES_PER_ROUND = 15;
export const PROJECT = "example.com/acme/shop";
const REPOSITORY = "/srv/shop";
export const SESSION = "session-0";
export const SPAN_DAYS = 1080;

export const formatJobId = (round: number) => `job_${String(round).padStart(12, "0")}`;

const DAY_MS = 86_400_000;
const TRANSITIONS = ["started", "checkpointed", "blocked", "resumed", "verified", "shipped"];

type EventTuple = [type: string, data: object, by?: { author?: string; session?: string }];

const buildArray = <T>(count: number, buildItem: (index: number) => T) =>
  Array.from({ length: count }, (_, n) => buildItem(n));
const getProject = (n: number) => (n % 3 === 0 ? PROJECT : `example.com/acme/service-${n % 23}`);
const getPseudorandomHex = (seed: number, n: number) => getPseudorandomInteger(seed, n).toString(16);

/** Half of the notes mention a file and a commit. One in 20 is a complete document from a data set. */
function buildNoteText(n: number, { corpus, dataSets }: BenchmarkContext): string {
  const documents = dataSets[getPseudorandomInteger(20, n) % dataSets.length]?.notes ?? [];
  const documentText =
    n % 20 === 0 && documents[getPseudorandomInteger(21, n) % documents.length]?.note.slice(0, 3000);
  const code =
    n % 2
      ? ` See src/mod${n % 977}/handle${getPseudorandomHex(22, n % 50_000)}.ts:${n % 400}, ${getPseudorandomHex(23, n)}.`
      : "";
  return `${documentText || corpus.getNote(n).note}${code}`;
}

function* generateNoteEvents(round: number, context: BenchmarkContext): Generator<EventTuple> {
  const first = round * NOTES_PER_ROUND;
  const getNoteId = (n: number) => `mem_mixed${first + n}`;
  for (let n = 0; n < NOTES_PER_ROUND; n++) {
    const { topic, author, session_id: session } = context.corpus.getNote(first + n);
    const data = {
      id: getNoteId(n),
      topic: n % 4 ? topic : `${topic}-${round % 200}`,
      note: buildNoteText(first + n, context),
      project: getProject(Math.floor((first + n) / 12)),
      branch: n % 5 ? "main" : `work-${round}`,
      ...(n % 10 === 9 && { refs: [getNoteId(n - 7)] }),
    };
    yield ["note.remembered", data, { author, session }];
  }
  for (let n = 100; n < 110; n++) {
    yield ["note.superseded", { id: getNoteId(n), by: getNoteId(n + 100) }];
    yield ["note.forgotten", { ids: [getNoteId(n + 200)] }];
  }
  for (let n = 0; n < 8; n++) yield ["note.linked", { from: getNoteId(n), to: getNoteId(400 + n) }];
  yield ["note.pinned", { ids: [getNoteId(50)] }];
  yield [round % 25 ? "note.unpinned" : "note.pinned", { ids: [getNoteId(50)] }];
}

function* generateFeatureEvents(round: number): Generator<EventTuple> {
  for (let n = round * FEATURES_PER_ROUND; n < (round + 1) * FEATURES_PER_ROUND; n++) {
    const attributes = { project: getProject(n), title: `Feature ${n}`, type: "feature", size: "M" };
    for (const [step, transition] of TRANSITIONS.entries()) {
      const type = n % 100 === 1 && step > 3 ? "checkpointed" : transition;
      const data = { id: `feat_mixed${n}`, model: `model-${n % 4}`, ...(step === 0 && attributes) };
      yield [`feature.${type}`, data, { session: `work-${n}-${step % 2}` }];
    }
  }
}

function* generateFarmEvents(round: number): Generator<EventTuple> {
  const crops = buildArray(6, (plot) => ({ id: `plant_${round}_${plot}`, plot }));
  for (const crop of crops) yield ["crop.planted", { ...crop, crop: "wheat" }];
  for (let n = 0; n < 38; n++) {
    const id = `crop_${(round * 100 + (n >> 1)).toString(16).padStart(24, "0")}`;
    const counts = { minutes: 1, input_tokens: 2, output_tokens: 1, tools: 2 };
    yield [n % 2 ? "session.revealed" : "session.grew", { id, source: "codex", ...counts }];
  }
  for (const crop of crops) yield ["crop.harvested", crop];
}

function* generateSkillAndTurnEvents(round: number, { corpus }: BenchmarkContext): Generator<EventTuple> {
  const owner = computeOwnerKey("global");
  const getSkillSlot = (n: number) => `skill_${computeOwnerKey(owner, `skill-${n}`)}`;
  for (const n of [2 * round, 2 * round + 1]) {
    const steps = buildArray(3, (step) => corpus.getNote(7 * n + step).note);
    const skill = { name: `skill-${n}`, trigger: corpus.getQuery(n), steps };
    yield [
      "skill.imported",
      {
        slot: getSkillSlot(n),
        id: `version_${n}`,
        scope: "global",
        owner,
        hash: getPseudorandomHex(24, n),
        skill,
      },
    ];
  }
  for (let n = 0; n < 48; n++)
    yield [
      "skill.used",
      { slots: [getSkillSlot(getPseudorandomInteger(25, round * 48 + n) % (2 * round + 2))] },
    ];
  for (let n = 0; n < 100; n++) {
    const conversation = computeOwnerKey(
      "session",
      "local",
      "local",
      n % 10 ? `talk-${round}-${n % 5}` : SESSION,
    );
    const turnIndex = round * 100 + n;
    yield [
      "turn.added",
      { conversation, user: corpus.getQuery(turnIndex), assistant: corpus.getNote(turnIndex).note },
    ];
  }
}

function* generateToolEvents(round: number): Generator<EventTuple> {
  for (const n of [2 * round, 2 * round + 1])
    yield [
      "schema.learned",
      { name: `server-${n % 8}/tool_${n % 400}`, fields: ["id", "title", `field_${n}`] },
    ];
  for (let n = 0; n < 110; n++)
    yield [
      "gateway.called",
      { key: "key_bench", operation: "harbor_recall", outcome: "ok", count: 1 + (n % 3) },
    ];
}

function* generateRunEvents(round: number): Generator<EventTuple> {
  const run = `run_mixed${round}`;
  const ids = buildArray(7, (n) => `T-${n}`);
  const spec = {
    priority: "core",
    dependencies: [],
    criteria: ["It works"],
    description: "",
    is_complete: false,
  };
  const tasks = ids.map((id) => ({ id, title: `Task ${id}`, ...spec, agreement: agreement.parse({}) }));
  const [base, evidence] = [getPseudorandomHex(26, round), "0".repeat(64)];
  const branches = { base, branch: `harbor/${run}`, task_branch_prefix: `harbor/${run}-` };
  const settings = { backlog_file: "BACKLOG.md", provider: "codex", is_unchecked: false, is_trial: false };
  yield ["run.started", { run, repo: REPOSITORY, project: PROJECT, ...branches, ...settings, tasks }];
  yield ["run.claimed", { run, model: null, call_limit: 100 }];
  yield ["run.baseline_checked", { run, status: "PASS", settings: "", evidence }];
  for (const [n, task] of ids.entries()) {
    const [call, commit] = [n + 1, getPseudorandomHex(27, round + n)];
    yield ["run.task_begun", { run, task, base }];
    yield ["run.call_reserved", { run, call, role: "implementer", task, reserved_usd: 1, prompt: evidence }];
    yield ["run.call_ended", { run, call, session: commit, cost_usd: 0.2, usage: null }];
    yield ["run.task_checkpointed", { run, task, commit, base, undone: [], had_conflict: false }];
    yield ["run.task_judged", { run, task, verdict: "PASS", evidence, signature: "", is_reviewed: true }];
    yield ["run.task_merged", { run, task, commit }];
  }
  yield ["run.completed", { run }];
}

function* generateEvalEvents(round: number): Generator<EventTuple> {
  const id = formatJobId(round);
  const tasks = buildArray(20, (n) => `task-${n}`);
  yield ["eval.started", { id, kind: "tasks", project: PROJECT, tasks, repeats: 2 }];
  for (let n = 0; n < 40; n++) {
    const result = {
      outcome: "scored",
      metrics: { reward: getPseudorandomInteger(28, round + n) % 2 },
      seconds: 30,
      evidence: "",
    };
    yield ["eval.trial_ended", { id, trial: n + 1, task: tasks[n >> 1], repeat: 1 + (n % 2), ...result }];
  }
  yield ["eval.ended", { id, status: "completed" }];
}

/** Writes rounds `first` to `end` (exclusive) of a history of `roundCount` rounds that ends a day before `now`. */
export function writeMixedHistory(
  file: string,
  context: BenchmarkContext,
  { first, end, rounds: roundCount, now }: Record<"first" | "end" | "rounds" | "now", number>,
): void {
  const stepMs = (SPAN_DAYS * DAY_MS) / (roundCount * EVENTS_PER_ROUND);
  writeFileSync(file, `${JSON.stringify({ harbor_history: 1 })}\n`);
  for (let round = first; round < end; round++) {
    const generators = [
      generateNoteEvents,
      generateFeatureEvents,
      generateFarmEvents,
      generateSkillAndTurnEvents,
      generateToolEvents,
      generateRunEvents,
      generateEvalEvents,
    ];
    const lines = generators
      .flatMap((generateEvents) => [...generateEvents(round, context)])
      .map(([type, data, attribution], index) => {
        const n = round * EVENTS_PER_ROUND + index;
        const stamp = Math.floor(now - (SPAN_DAYS + 1) * DAY_MS + n * stepMs) * 1000;
        const { stream, v } = eventTypes[type];
        const event = {
          id: `evt_${getPseudorandomHex(29, n)}x${n.toString(36)}`,
          type,
          v,
          stamp,
          device: "bench",
          ...attribution,
          data,
        };
        return `${JSON.stringify({ stream, event })}\n`;
      });
    appendFileSync(file, lines.join(""));
  }
  appendFileSync(file, `${JSON.stringify({ events: (end - first) * EVENTS_PER_ROUND })}\n`);
}
