/** A job that judges finished sessions from their transcripts, without rerunning them. */
import type { Criterion } from "../../../../schemas/eval-files.ts";
import { measureJsonBytes } from "../../../core/operation/index.ts";
import type { Scrubber } from "../../../platform/redaction/index.ts";
import { formatCount, formatIsoTime } from "../../../platform/text/index.ts";
import { computeDigest } from "../digest.ts";
import { computeSum } from "../gate/index.ts";
import type { ConsentTerms, JobRequest, PreparedJob } from "../job.ts";
import { callJudge } from "../judge.ts";
import { buildAgent, describeProgram, requireInstalled } from "../programs.ts";
import type { Transcript } from "./find.ts";

const RUBRIC: Criterion[] = [
  { id: "goal_progress", label: "The work moved the user's goal forward" },
  { id: "execution_reliability", label: "The results of the tools show that the work succeeded" },
  { id: "evidence_alignment", label: "What the agent claimed is backed by the record" },
  { id: "interaction_quality", label: "The replies were clear, useful and within what was asked" },
];

const JUDGE_TIMEOUT_MS = 120_000;

const formatOptionalTime = (time: number | undefined) => (time === undefined ? null : formatIsoTime(time));

function classifyIndependence(
  judge: string | undefined,
  models: string[][],
): NonNullable<ConsentTerms["independence"]> {
  // `judge` may be an alias, which is a substring of the full model name.
  if (judge && models.flat().some((model) => model.includes(judge))) return "same_model";
  return judge && models.every(({ length }) => length > 0) ? "independent" : "unknown";
}

export function prepareDiagnosis(
  request: JobRequest<"sessions">,
  transcripts: Transcript[],
  scrub: Scrubber,
): PreparedJob {
  const judge = { ...request.judge, env: [] };
  requireInstalled(judge, "judge");
  const records = transcripts.map(({ session }) => session.buildRecord());
  const sessions = transcripts.map(({ id, client, session, skippedLines }, index) => ({
    id,
    client,
    models: [...session.models].map(scrub),
    started_at: formatOptionalTime(session.firstAt),
    ended_at: formatOptionalTime(session.lastAt),
    requests: session.counts.user,
    answers: session.counts.assistant,
    tool_calls: session.counts.tool,
    skipped_lines: skippedLines,
    bytes: measureJsonBytes(records[index]),
  }));
  const kilobytes = Math.ceil(computeSum(sessions.map(({ bytes }) => bytes)) / 1000);
  const digests = transcripts.map(({ digest }) => digest);
  return {
    scrub,
    job: {
      tasks: sessions.map(({ id }) => id),
      dataset: { id: "sessions", version: "1", digest: computeDigest("sessions", digests) },
      evaluator: {
        id: "sessions",
        version: "1",
        model: judge.model,
        digest: computeDigest("judge", [judge, RUBRIC]),
      },
    },
    terms: {
      sessions,
      judge: describeProgram(judge),
      independence: classifyIndependence(
        judge.model,
        sessions.map(({ models }) => models),
      ),
      sends:
        "Your messages, the agent's replies, and excerpts of tool calls and their results, with secrets and e-mail addresses redacted. No reasoning, system prompt or attachment.",
      cost_bound: `${formatCount(sessions.length, "call")} of the judge, with ${kilobytes} kB of records in all`,
    },
    createWorker: async (jobContext) => ({
      async runTrial(index) {
        const record = records[index] ?? { steps: [], omitted_steps: 0 };
        const citableRefs = record.steps.map(({ ref }) => ref);
        const judgeRequest = {
          criteria: RUBRIC,
          record,
          citableRefs,
          timeoutMs: JUDGE_TIMEOUT_MS,
          ...jobContext,
        };
        return {
          ...(await callJudge(buildAgent(judge), judgeRequest)),
          ...record,
          instruction: record.steps[0]?.text,
        };
      },
    }),
  };
}
