/** Builds a run's review: the evidence with which the user decides whether to merge the integration branch. */

import type { Run, Task } from "../../../projections/runs/index.ts";
import { measureJsonBytes } from "../../core/operation/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import type { EvidenceStore } from "../../storage/results/index.ts";
import type { CheckResult, CommandRecord } from "./checks.ts";
import type { Judgement } from "./judging.ts";
import { listCriteria } from "./prompts.ts";
import { loadEvidenceJson, loadEvidenceText } from "./record.ts";
import type { CodeReview } from "./replies.ts";
import { toRunRow, toTaskRow } from "./rows.ts";

function getVerificationLevel(task: Task, judgement: Judgement | undefined) {
  if (!judgement) return task.judged ? "evidence_unavailable" : "not_verified";
  const wasRun = judgement.commands.some(({ purpose }) => purpose !== "setup");
  if (judgement.acceptance) return wasRun ? "executed_checks_and_model" : "model_only";
  return wasRun ? "deterministic_checks_only" : "not_verified";
}

function buildTaskReview(run: Run, task: Task, evidence: EvidenceStore) {
  const judgement = loadEvidenceJson<Judgement>(evidence, task.judged?.evidence);
  const reproductionRecords = loadEvidenceJson<CommandRecord[]>(evidence, task.reproduction) ?? [];
  return {
    ...toTaskRow(run, task),
    verdict: task.judged?.verdict ?? null,
    judged_checkpoint: task.judged?.checkpoint ?? null,
    level: getVerificationLevel(task, judgement),
    summary: judgement?.acceptance?.summary ?? null,
    problems: judgement?.problems ?? [],
    label: judgement?.label ?? null,
    agreement: task.agreement,
    plan: loadEvidenceText(evidence, task.plan) ?? null,
    criteria: listCriteria(task).map((criterion) => {
      const judged = judgement?.acceptance?.acceptance.find(
        ({ criterion_id }) => criterion_id === criterion.id,
      );
      return { ...criterion, status: judged?.status ?? "UNVERIFIED", evidence: judged?.evidence ?? "" };
    }),
    commands: [
      ...reproductionRecords.map((record) => ({ purpose: "reproduction before the change", ...record })),
      ...(judgement?.commands ?? []),
    ],
    artifacts: judgement?.artifacts ?? [],
    risks: judgement?.acceptance?.risks ?? [],
    findings: judgement?.code_review?.findings ?? [],
    feedback: task.ratings.map((rating) => ({ ...rating, at: formatIsoTime(rating.at) })),
    changes: judgement?.changes ?? [],
  };
}

export const buildRunReview = (
  run: Run,
  tasks: Task[],
  home: string | undefined,
  evidence: EvidenceStore,
) => ({
  ...toRunRow(run, home),
  baseline: loadEvidenceJson<CheckResult>(evidence, run.baseline?.evidence) ?? null,
  code_reviews: run.reviews.map(({ commit, verdict, evidence: digest }) => {
    const { summary = "", findings = [] } = loadEvidenceJson<CodeReview>(evidence, digest) ?? {};
    return { commit, verdict, summary, findings };
  }),
  tasks: tasks.map((task) => buildTaskReview(run, task, evidence)),
});

export type Review = ReturnType<typeof buildRunReview>;
export type TaskReview = Review["tasks"][number];

const MIN_TEXT_LENGTH = 200;

/** Truncates the longest diffs, plans and outputs until the review fits `maxBytes` or the length limit falls below `MIN_TEXT_LENGTH`. */
export function truncateReview(
  fullReview: Review,
  maxBytes: number,
): { review: Review; truncatedCount: number } {
  let result = { review: fullReview, truncatedCount: 0 };
  for (
    let maxLength = maxBytes;
    measureJsonBytes(result.review) > maxBytes && maxLength >= MIN_TEXT_LENGTH;
    maxLength >>= 1
  ) {
    let truncatedCount = 0;
    const text = JSON.stringify(fullReview, (key, value) => {
      if (!/^(diff|plan|output)$/.test(key) || typeof value !== "string" || value.length <= maxLength)
        return value;
      truncatedCount++;
      const note = `[${value.length - maxLength} characters left out]`;
      return (
        key === "output" ? `${note}\n${value.slice(-maxLength)}` : `${value.slice(0, maxLength)}\n${note}`
      ).toWellFormed();
    });
    result = { review: JSON.parse(text), truncatedCount };
  }
  return result;
}
