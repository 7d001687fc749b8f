/** Schemas of the agents' JSON replies. Verdicts are validated strictly; free-text fields are coerced. */
import * as z from "zod";

const defineKeywordEnum = <const Words extends [string, ...string[]]>(...words: Words) =>
  z.string().trim().toUpperCase().pipe(z.enum(words));

function coerceText(value: unknown): string {
  if (typeof value === "string") return value.trim();
  if (Array.isArray(value)) return value.map(coerceText).join("\n").trim();
  return value ? JSON.stringify(value) : "";
}

const textField = z.unknown().optional().transform(coerceText);
const textListField = z
  .unknown()
  .optional()
  .transform((value) => [value].flat().map(coerceText).filter(Boolean));
const verdict = defineKeywordEnum("PASS", "FAIL", "UNVERIFIED");

export const batchReply = z.object({ task_ids: z.array(z.string()).min(1) });

export const planReviewReply = z
  .object({
    verdict: defineKeywordEnum("APPROVED", "REWORK", "NEEDS_CLARIFICATION"),
    feedback: textField,
    material_risks: textListField,
    questions: textListField,
  })
  .refine(
    ({ verdict, questions, feedback }) =>
      verdict !== "NEEDS_CLARIFICATION" || questions.length > 0 || feedback,
  );

export const lessonsReply = z.object({ learned: z.array(z.string()) });

export const acceptanceReply = z.object({
  verdict,
  summary: textField,
  acceptance: z
    .array(
      z.object({
        criterion_id: z.string().trim().toUpperCase(),
        status: verdict.catch("UNVERIFIED"),
        evidence: textField,
      }),
    )
    .default([]),
  commands_run: textListField,
  failures: textListField,
  risks: textListField,
});

export const triageReply = z.object({
  role: defineKeywordEnum("INVESTIGATOR", "AUDITOR"),
  question: textField,
});

export const diagnosisReply = z
  .object({
    findings: textListField,
    scope: textField,
    neutral_failure_note: textField,
    uncertainties: textListField,
  })
  .refine(({ findings }) => findings.length > 0);

export const codeReviewReply = z.object({
  verdict: defineKeywordEnum("PASS", "CHANGES_REQUIRED"),
  summary: textField,
  findings: z
    .array(
      z.object({
        severity: z.string().trim().toUpperCase(),
        title: textField,
        evidence: textField,
        affected_task_ids: textListField,
      }),
    )
    .default([]),
});

export type Acceptance = z.output<typeof acceptanceReply>;
export type CodeReview = z.output<typeof codeReviewReply>;
