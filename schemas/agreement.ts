import * as z from "zod";

export const text = z.string().trim().min(1, "must not be empty");
export const texts = z.array(text).default([]);

/** The contract between the user and the agents for one task. */
export const agreement = z
  .strictObject({
    risk: z.enum(["low", "normal", "high"]).default("normal"),
    out_of_scope: texts,
    constraints: texts,
    allowed_paths: texts,
    questions: z.record(text, text).default({}),
    answers: z.record(text, text).default({}),
    acceptance_checks: z.record(text, z.array(text).min(1, "must list at least one command")).default({}),
    reproduction_commands: texts,
  })
  .superRefine(({ questions, answers }, context) => {
    for (const id of Object.keys(answers))
      if (!Object.hasOwn(questions, id))
        context.addIssue({
          code: "custom",
          path: ["answers", id],
          message: "has no matching entry in questions",
        });
  });

export type Agreement = z.output<typeof agreement>;
