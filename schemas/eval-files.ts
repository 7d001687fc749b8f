/** The files that describe an evaluation. */
import * as z from "zod";

export const AGENTS = ["claude", "codex"] as const;
export const REWARD = "reward";
/** The fraction of trials in which the agent finished. Every job reports this metric. */
export const COMPLETION = "completion";

export const slug = z
  .string()
  .regex(/^\w[\w.-]{0,79}$/, "must be letters, digits, dots, dashes and underscores");
export const metricName = z.string().regex(/^[A-Za-z][\w.-]{0,63}$/, "must be a name such as accuracy");
export const score = z.literal([0, 0.5, 1], "must be 0, 0.5 or 1");

const text = z.string().trim().min(1, "must not be empty");
const version = z.union([slug, z.number().transform(String)]).default("1");
const command = z.union([text, z.array(z.string()).min(1)]);
const fraction = z.number().min(0).max(1);
const seconds = z.number().positive().max(86_400);
const variables = z
  .array(z.string().regex(/^[A-Za-z_]\w*$/, "must be an environment variable name"))
  .default([]);
const direction = z.enum(["maximize", "minimize"]);
const hasUniqueIds = (items: { id: string }[]) => new Set(items.map(({ id }) => id)).size === items.length;

const programFields = {
  command: command.optional(),
  agent: z.enum(AGENTS).optional(),
  effort: slug.optional(),
  model: text.max(200).optional(),
  env: variables,
};

const providerFile = z.strictObject({
  url: z.url({ protocol: /^https?$/ }),
  credential: text.optional(),
  headers: z.record(z.string(), z.string()).default({}),
  parameters: z.record(z.string(), z.json()).default({}),
  max_requests: z.int().min(1).default(1000),
});

export const candidateFile = z
  .strictObject({ id: slug, version, ...programFields, provider: providerFile.optional() })
  .refine((file) => file.command ?? file.agent, "command or agent is required")
  .refine(
    (file) => !(file.agent && file.provider),
    "provider requires command; an agent uses its own authentication",
  );

const criterion = z.strictObject({
  id: metricName.refine((id) => id !== REWARD && id !== COMPLETION, "is the name of a built-in metric"),
  label: text,
});

export const evaluatorFile = z
  .strictObject({
    id: slug,
    version,
    kind: z.enum(["script", "judge"]),
    ...programFields,
    criteria: z.array(criterion).max(50).refine(hasUniqueIds, "has a duplicate id").default([]),
    timeout_sec: seconds.default(120),
  })
  .refine((file) => file.kind === "script" || (file.command ?? file.agent), "command or agent is required")
  .refine((file) => file.kind === "judge" || !file.agent, "agent requires kind: judge")
  .refine(({ criteria, command, agent }) => {
    const hasCriteria = criteria.length > 0;
    const hasProgram = Boolean(command ?? agent);
    return hasCriteria === hasProgram;
  }, "criteria must be set together with command or agent");

/** Unknown keys are ignored, because other runners define their own. */
export const taskFile = z.object({
  metadata: z.record(z.string(), z.unknown()).default({}),
  agent: z.object({ timeout_sec: seconds.default(600) }).prefault({}),
  verifier: z.object({ timeout_sec: seconds.default(120) }).prefault({}),
  environment: z
    .object({
      build_timeout_sec: seconds.default(600),
      cpus: z.number().positive().optional(),
      memory_mb: z.int().positive().optional(),
      network_mode: z.string().optional(),
    })
    .prefault({}),
});

export const manifestFile = z.object({
  dataset_id: slug,
  version,
  source_digest: z.string(),
  tasks: z.array(z.object({ id: z.string(), digest: z.string().optional() })),
});

const bounds = z.record(metricName, z.number()).default({});

export const policyFile = z
  .strictObject({
    primary_metric: metricName.default(REWARD),
    primary_direction: direction.optional(),
    min_improvement: z.number().min(0).default(0),
    confidence: z.number().min(0.9).max(0.99).default(0.95),
    min_tasks: z.int().min(1).default(6),
    min_coverage: fraction.default(0.8),
    max_new_failures: z.int().min(0).default(0),
    minimums: bounds,
    maximums: bounds,
    non_regression: z.array(metricName).default([]),
    non_regression_tolerance: z.number().min(0).default(0),
    metric_directions: z.record(metricName, direction).default({}),
  })
  .refine(
    ({ primary_metric, primary_direction, metric_directions }) =>
      !primary_direction ||
      !Object.hasOwn(metric_directions, primary_metric) ||
      metric_directions[primary_metric] === primary_direction,
    { path: ["primary_direction"], error: "contradicts metric_directions" },
  );

export const truthFile = z.strictObject({
  id: slug,
  version,
  source: z.strictObject({
    kind: z.enum(["human", "programmatic", "consensus", "model", "external"]),
    description: text,
    model: text.optional(),
    independent: z.literal(true, "must be true: the evaluator may not have written the labels"),
  }),
  thresholds: z
    .strictObject({
      min_esf: fraction.default(0.8),
      max_sce: fraction.default(0.15),
      min_rcr: fraction.default(0.8),
    })
    .prefault({}),
  cases: z
    .array(
      z.strictObject({
        id: slug,
        instruction: text,
        metadata: z.record(z.string(), z.unknown()).default({}),
        output: z.string(),
        labels: z.record(metricName, score),
        weights: z.record(metricName, z.number().positive()).default({}),
      }),
    )
    .min(1)
    .refine(hasUniqueIds, "has a duplicate id"),
});

export type Provider = z.infer<typeof providerFile>;
export type CandidateFile = z.infer<typeof candidateFile>;
export type EvaluatorFile = z.infer<typeof evaluatorFile>;
export type Criterion = z.infer<typeof criterion>;
export type TaskFile = z.infer<typeof taskFile>;
export type GatePolicy = z.infer<typeof policyFile>;
export type Truth = z.infer<typeof truthFile>;
