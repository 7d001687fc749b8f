/** The configuration files of backlog runs. */
import * as z from "zod";
import { agreement, text, texts } from "./agreement.ts";

const DEFAULT_CALL_LIMIT = 100;
const SECRET_FILES = [".env", ".env.*", "*.pem", "*.key", "secrets.*"];

const defineIntegerField = (minimum: number, defaultValue: number) =>
  z.int().min(minimum).default(defaultValue);
const defineSecondsField = (defaultValue: number) =>
  z.number().positive().max(1_000_000).default(defaultValue);
const dollars = z.number().min(0.01).nullable().default(null);
const repositoryPath = text.refine(
  (path) => !/^([/\\]|\w:)|(^|[/\\])\.\.([/\\]|$)/.test(path),
  "must be a path inside the repository",
);
const branchPrefix = text.regex(/^\w[\w-]*(\/\w[\w-]*)*$/, "must be a branch name such as manager/task");
const variables = z
  .array(
    text.regex(/^(?!HARBOR_)\w+$/i, "must be an environment variable name that does not start with HARBOR_"),
  )
  .default([]);

const settings = z.looseObject({
  provider: z.enum(["claude", "codex", "command"]).default("claude"),
  model: text.nullable().default(null),
  effort: z.enum(["low", "medium", "high", "xhigh", "max", "ultra"]).nullable().default(null),
  claude_bin: text.default("claude"),
  codex_bin: text.default("codex"),
  agent_command: texts,
  max_active_planners: z.int().min(1).max(4).default(4),
  max_plan_reworks: defineIntegerField(0, 2),
  max_fix_attempts_before_restart: defineIntegerField(0, 2),
  max_code_review_fix_attempts: defineIntegerField(0, 2),
  max_fresh_implementer_generations: defineIntegerField(1, 3),
  qa_passes_per_code_review: defineIntegerField(1, 3),
  final_code_review: z.boolean().default(true),
  repeated_failure_limit: defineIntegerField(2, 4),
  max_manager_cycles: defineIntegerField(1, 1000),
  max_turns_manager: defineIntegerField(1, 12),
  max_turns_planner: defineIntegerField(1, 30),
  max_turns_implementer: defineIntegerField(1, 80),
  max_turns_qa: defineIntegerField(1, 40),
  max_turns_reviewer: defineIntegerField(1, 50),
  max_turns_diagnosis: defineIntegerField(1, 50),
  agent_timeout_seconds: defineSecondsField(3600),
  verification_timeout_seconds: defineSecondsField(300),
  /** Task Harbor writes null for "no limit". Runs always have a limit, so null selects `DEFAULT_CALL_LIMIT`. */
  max_agent_calls: z
    .int()
    .min(1)
    .nullable()
    .default(null)
    .transform((limit) => limit ?? DEFAULT_CALL_LIMIT),
  max_task_agent_calls: z.int().min(1).nullable().default(null),
  max_run_cost_usd: dollars,
  max_call_cost_usd: dollars,
  setup_commands: texts,
  verification_commands: texts,
  required_executables: texts,
  required_env: variables,
  pass_env: variables,
  verification_artifacts: z.array(repositoryPath).default([]),
  require_verification: z.boolean().default(false),
  allow_failing_baseline: z.boolean().default(false),
  evidence_max_chars: z.int().min(200).max(200_000).default(12_000),
  review_max_chars: defineIntegerField(1000, 200_000),
  scheduler: z.enum(["deterministic", "model"]).default("deterministic"),
  workflow: z.enum(["standard", "adaptive"]).default("standard"),
  protected_paths: z.array(text).default(SECRET_FILES.map((name) => `**/${name}`)),
  allow_dirty_repo: z.boolean().default(false),
  keep_task_worktrees: z.boolean().default(false),
  manager_dir: repositoryPath.default(".manager"),
  backlog_file: repositoryPath.default("BACKLOG.md"),
  integration_branch_prefix: branchPrefix.default("manager/integration"),
  task_branch_prefix: branchPrefix.default("manager/task"),
});

export const RUN_SETTINGS = Object.keys(settings.shape);

export const runConfig = settings.superRefine((config, context) => {
  const addIssue = (key: string, message: string) =>
    context.addIssue({ code: "custom", path: [key], message });
  const { provider } = config;
  if (provider === "command" && config.agent_command.length === 0)
    addIssue("provider", 'requires agent_command, such as ["my-agent", "--print"]');
  if (provider === "codex" && /^(opus|sonnet|haiku|claude)/.test(config.model ?? ""))
    addIssue("model", "is not a Codex model");
  if (provider === "claude" && config.effort === "ultra") addIssue("effort", "ultra is only for Codex");
  for (const key of ["max_run_cost_usd", "max_call_cost_usd"] as const)
    if (provider !== "claude" && config[key] !== null)
      addIssue(key, "must be null, because only Claude Code reports costs");
  if (config.task_branch_prefix === config.integration_branch_prefix)
    addIssue("task_branch_prefix", "must differ from integration_branch_prefix");
});

export type RunConfig = z.output<typeof runConfig>;

export const comparison = z.strictObject({
  repo: text,
  commit: text.default("HEAD"),
  config: runConfig.prefault({}),
  tasks: z
    .array(
      z.strictObject({
        id: text.regex(/^\w[\w.-]*$/, "must be a task id such as API-7"),
        title: text,
        acceptance_criteria: z.array(text).min(1),
        grader_commands: z.array(text).min(1),
        contract: agreement.prefault({}),
      }),
    )
    .min(1)
    .refine(
      (tasks) => new Set(tasks.map(({ id }) => id.toLowerCase())).size === tasks.length,
      "must not repeat an id",
    ),
});
