import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import type { Run } from "../../../projections/runs/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { RunConfig } from "../../../schemas/run-config.ts";
import type { TaskSpec } from "../../../schemas/runs.ts";
import {
  type Context,
  defineOperation,
  paginateRows,
  type Reply,
  toProblem,
} from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import type { Redactor } from "../../platform/redaction/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";
import { EvidenceStore } from "../../storage/results/index.ts";
import { detachRun } from "./detach.ts";
import { executeRun } from "./execute.ts";
import { backlogField, repositoryInput, resolveRun, runInput, taskPaging } from "./fields.ts";
import { CONFIG_FILE, readConfig, readOptionalText } from "./files.ts";
import {
  collectReadinessFindings,
  createReadinessError,
  getVerificationError,
  type Project,
  readProject,
} from "./readiness.ts";
import { recordRunEvent, requireRun } from "./record.ts";
import { buildRunStatus, type RunStatus } from "./rows.ts";

const detachField = z.boolean().optional().describe("Execute the run in a background process");

export const uncheckedField = z
  .boolean()
  .optional()
  .describe("Allow a run that has no verification commands");

/** Throws inside a run, whose agent could otherwise bypass the limits by starting another run. */
export function assertOutsideRun(): void {
  if (process.env.HARBOR_RUN)
    throw new HarborError("forbidden", "An agent in a run may not start or steer runs");
}

/** Reads the plan file `name`, only if it resolves to a file inside `root`. */
async function readPlanFile(root: string, name: string | undefined): Promise<string | undefined> {
  const file = name && path.resolve(root, name);
  return file && fs.existsSync(file) && fs.realpathSync.native(file).startsWith(root + path.sep)
    ? readOptionalText(file)
    : undefined;
}

export async function createRun(
  project: Project,
  kind: { is_unchecked: boolean; is_trial: boolean },
  context: Context,
): Promise<Run> {
  const { root, config, commit: base = "" } = project;
  const timestamp = formatIsoTime(context.now()).slice(0, 19).replace(/[-:]/g, "").replace("T", "_");
  const run = `${timestamp}_${randomBytes(4).toString("hex")}`;
  const redactor = await createRedactor(context);
  for (const task of project.tasks) rejectSecretCommands(task, redactor);
  const tasks = await Promise.all(
    project.tasks.map(async ({ line: _, plan_file, ...task }) => {
      const plan = await readPlanFile(root, plan_file);
      return { ...task, plan: plan ? new EvidenceStore(context.log.home, redactor).put(plan) : undefined };
    }),
  );
  const { provider, task_branch_prefix, integration_branch_prefix } = config;
  const location = {
    repo: root,
    project: project.project,
    base,
    branch: `${integration_branch_prefix}/${run}`,
  };
  return recordRunEvent(
    "run.started",
    { run, ...location, task_branch_prefix, backlog_file: project.file, provider, ...kind, tasks },
    context,
  );
}

/** The log would store the command redacted, so the run would execute a different command. */
function rejectSecretCommands(
  { id, agreement }: Pick<TaskSpec, "id" | "agreement">,
  redactor: Redactor,
): void {
  const commands = [...Object.values(agreement.acceptance_checks).flat(), ...agreement.reproduction_commands];
  if (commands.some((command) => redactor.redactText(command) !== command))
    throw new HarborError(
      "invalid_input",
      `A command of task ${id} contains a value from the vault`,
      "Move it to an environment variable listed in required_env.",
    );
}

function formatStatusHint({ id, status, branch }: RunStatus): string {
  if (status === "complete")
    return `"harbor run review --run ${id}" shows the evidence, and "git merge ${branch}" merges the changes.`;
  return status === "running"
    ? `"harbor run status --run ${id}" shows its progress.`
    : `"harbor run resume --run ${id}" resumes it.`;
}

/** Returns the status of `run` with the first page of its tasks. */
function buildPagedStatus(run: Run, { log, warnings }: Context): RunStatus {
  const fullStatus = buildRunStatus(run, log.home);
  const { data: tasks } = paginateRows(fullStatus.tasks, z.object(taskPaging).parse({}));
  if (tasks.length < fullStatus.total)
    warnings.add(
      `Not every task is shown. "harbor run status --offset ${tasks.length}" shows the next page.`,
    );
  return { ...fullStatus, tasks };
}

/** Returns errors in the reply instead of throwing: the caller needs the run id, and `run start` must never be retried. */
async function continueRun(
  run: Run,
  config: RunConfig,
  isDetached: boolean | undefined,
  context: Context,
): Promise<Reply<RunStatus, { hint?: string }>> {
  try {
    const status = buildPagedStatus(
      await (isDetached ? detachRun(run, context) : executeRun(run, config, context)),
      context,
    );
    return { data: [status], meta: { hint: formatStatusHint(status) } };
  } catch (error) {
    const latest = await requireRun(run.id, context).catch(() => run);
    return { data: [buildPagedStatus(latest, context)], errors: [toProblem(error, context.log.home)] };
  }
}

export const startRun = defineOperation({
  description: "Have agents implement the backlog, merging verified changes into an integration branch.",
  input: repositoryInput.extend({ backlog: backlogField, unchecked: uncheckedField, detach: detachField }),
  library: "runStart",
  cli: { path: "run start", section: "Worklog", example: "harbor run start --detach" },
  async run(input, context) {
    assertOutsideRun();
    const project = await readProject(input, context);
    const findings = await collectReadinessFindings(project, input);
    const readinessError = createReadinessError(findings);
    if (readinessError) throw readinessError;
    for (const { status, detail } of findings) if (status === "warning") context.warnings.add(detail);
    const run = await createRun(
      project,
      { is_unchecked: input.unchecked ?? false, is_trial: false },
      context,
    );
    return continueRun(run, project.config, input.detach, context);
  },
});

export const resumeRun = defineOperation({
  description: "Resume a paused or interrupted run, with the currently configured limits.",
  input: runInput.extend({ detach: detachField }),
  library: "runResume",
  cli: { path: "run resume", section: "Worklog", example: "harbor run resume" },
  async run(input, context) {
    assertOutsideRun();
    const run = await resolveRun(input, context);
    if (run.status === "complete") return { data: [buildPagedStatus(run, context)] };
    if (!fs.existsSync(run.repo)) throw new HarborError("not_found", `Repository ${run.repo} not found`);
    const config = await readConfig(run.repo, context);
    const denialReason =
      config.provider === run.provider
        ? getVerificationError(config, run.is_unchecked)
        : `it was started with ${run.provider}, but ${CONFIG_FILE} now has ${config.provider}`;
    if (denialReason) throw new HarborError("refused", `Cannot resume run ${run.id}: ${denialReason}`);
    return continueRun(run, config, input.detach, context);
  },
});
