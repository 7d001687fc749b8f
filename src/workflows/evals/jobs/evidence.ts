import type { Trial } from "../../../../schemas/evals.ts";
import type { Scrubber } from "../../../platform/redaction/index.ts";
import { EvidenceStore } from "../../../storage/results/index.ts";
import { truncateMiddle } from "../privacy.ts";
import type { TrialResult } from "../verdict.ts";

const MAX_TEXT_LENGTH = 16_000;

export type TrialEvidence = Omit<TrialResult, "outcome" | "metrics">;

/** Stores `evidence` and returns its digest. Redacts each string before JSON escaping can hide a secret. */
export function storeTrialEvidence(
  home: string,
  job: string,
  evidence: TrialEvidence,
  scrub: Scrubber,
): string {
  const redactValue = (key: string, value: unknown) =>
    typeof value === "string" && key !== "job" ? truncateMiddle(scrub(value), MAX_TEXT_LENGTH) : value;
  return new EvidenceStore(home).put(Buffer.from(JSON.stringify({ job, ...evidence }, redactValue)));
}

/** Returns undefined if the stored evidence was modified or deleted. */
export function readTrialEvidence(home: string, trial: Trial): TrialEvidence | undefined {
  const bytes = new EvidenceStore(home).get(trial.evidence);
  if (!bytes) return undefined;
  const { job: _, ...evidence } = JSON.parse(bytes.toString());
  return evidence;
}

export const deleteJobEvidence = (home: string, job: string): void =>
  new EvidenceStore(home).eraseQuotations([JSON.stringify({ job }).slice(0, -1)]);
