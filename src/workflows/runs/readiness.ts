/** Readiness checks. `run check` and `run start` share them, so the first reports what the second rejects. */
import fs from "node:fs";
import path from "node:path";
import { listOpenQuestions } from "../../../projections/runs/index.ts";
import { agreement } from "../../../schemas/agreement.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { RunConfig } from "../../../schemas/run-config.ts";
import type { Context } from "../../core/operation/index.ts";
import { formatCount, truncateText } from "../../platform/text/index.ts";
import { getAgentProgram } from "../agent-cli/index.ts";
import { isInstalled, listMissingRequirements } from "./checks.ts";
import { resolveRepository } from "./fields.ts";
import { CONFIG_FILE, readAgreements, readBacklog, readConfig, resolveAgent } from "./files.ts";
import { listDirtyPaths, queryGit } from "./git.ts";

export interface Finding {
  name: string;
  status: "pass" | "warning" | "error";
  detail: string;
}

interface ProjectInput {
  repo?: string | undefined;
  backlog?: string | undefined;
  unchecked?: boolean | undefined;
}

/** Returns the reason why the verification settings in `config` forbid a run, if any. */
export function getVerificationError(config: RunConfig, isUnchecked: boolean): string | undefined {
  if (config.verification_commands.length > 0) return undefined;
  if (config.require_verification)
    return `${CONFIG_FILE} has require_verification but no verification_commands`;
  if (isUnchecked) return undefined;
  return `${CONFIG_FILE} has no verification_commands; "harbor run preflight" suggests some, and "start --unchecked" runs without them`;
}

export async function readProject(input: ProjectInput, context: Context) {
  const repository = await resolveRepository(input, context);
  const { root } = repository;
  const config = await readConfig(root, context);
  const file = path
    .relative(root, path.resolve(root, input.backlog ?? config.backlog_file))
    .replaceAll(path.sep, "/");
  const backlog = await readBacklog(root, file);
  const agreements = await readAgreements(root, config, backlog);
  const tasks = backlog.map((task) => ({
    ...task,
    agreement: agreements.get(task.id) ?? agreement.parse({}),
  }));
  return { ...repository, config, file, tasks };
}

export type Project = Awaited<ReturnType<typeof readProject>>;

function createFinding(
  name: string,
  passDetail: string,
  error?: string | false,
  warning?: string | false,
): Finding {
  if (error) return { name, status: "error", detail: error };
  if (warning) return { name, status: "warning", detail: warning };
  return { name, status: "pass", detail: passDetail };
}

export async function collectReadinessFindings(
  { root, commit, config, file, tasks }: Project,
  { unchecked = false }: ProjectInput,
): Promise<Finding[]> {
  const managedPaths = [path.posix.dirname(CONFIG_FILE), config.manager_dir, file, config.backlog_file];
  const [author, changed, branches] = await Promise.all([
    queryGit(root, ["var", "GIT_COMMITTER_IDENT"]),
    listDirtyPaths(root),
    queryGit(root, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]),
  ]);
  const prefixes = [config.integration_branch_prefix, config.task_branch_prefix];
  const conflictingBranch = branches
    ?.split("\n")
    .find((name) => prefixes.some((prefix) => `${prefix}/`.startsWith(`${name}/`)));
  const dirty = changed.filter(
    (name) => !managedPaths.some((prefix) => `${name}/`.startsWith(path.posix.join(prefix, "/"))),
  );
  const uncommitted =
    dirty.length > 0 &&
    `a run starts from the last commit, without the changes in ${truncateText(dirty.join(", "), 200)}`;
  const program = getAgentProgram(resolveAgent(config, root)) ?? "";
  const incompleteTasks = tasks.filter(({ is_complete }) => !is_complete);
  const tasksWithoutCriteria = incompleteTasks
    .filter(({ criteria }) => criteria.length === 0)
    .map(({ id, line }) => `${id} (line ${line})`);
  const tasksWithQuestions = incompleteTasks.filter((task) => listOpenQuestions(task).length > 0);
  const { verification_commands: checks, final_code_review } = config;
  return [
    createFinding(
      "config",
      CONFIG_FILE,
      false,
      !fs.existsSync(path.join(root, CONFIG_FILE)) && `${CONFIG_FILE} not found`,
    ),
    createFinding(
      "git",
      `at ${commit?.slice(0, 12)}`,
      (!commit && "the repository has no commit") ||
        (!author && "Git has no user.name and user.email") ||
        (conflictingBranch &&
          `Git cannot create branches under the branch ${conflictingBranch}; rename it, or set integration_branch_prefix and task_branch_prefix`),
    ),
    createFinding(
      "tree",
      "clean",
      !config.allow_dirty_repo && uncommitted && `${uncommitted}; commit them or set allow_dirty_repo`,
      uncommitted,
    ),
    createFinding(
      "agent",
      program,
      !isInstalled(program) && `${program} is not installed, or not executable`,
    ),
    createFinding("environment", "nothing is missing", listMissingRequirements(config).join("; ")),
    createFinding(
      "backlog",
      `${formatCount(incompleteTasks.length, "task")} to do in ${file}`,
      incompleteTasks.length > 0 &&
        tasksWithoutCriteria.length === incompleteTasks.length &&
        `no task in ${file} has acceptance criteria: ${tasksWithoutCriteria.join(", ")}`,
      tasksWithoutCriteria.length > 0 &&
        `blocked by missing acceptance criteria: ${tasksWithoutCriteria.join(", ")}`,
    ),
    createFinding(
      "questions",
      "none is open",
      false,
      tasksWithQuestions.length > 0 &&
        `blocked by open questions: ${tasksWithQuestions.map(({ id }) => id).join(", ")}`,
    ),
    createFinding(
      "checks",
      formatCount(checks.length, "command"),
      getVerificationError(config, unchecked),
      checks.length === 0 && "only a model will judge the work",
    ),
    createFinding(
      "review",
      "all merged code is reviewed",
      false,
      !final_code_review && "final_code_review is off, so the last tasks may get no review",
    ),
    createFinding("limits", `at most ${formatCount(config.max_agent_calls, "call")}`),
  ];
}

export function createReadinessError(findings: Finding[]): HarborError | undefined {
  const errors = findings.filter(({ status }) => status === "error").map(({ detail }) => detail);
  return errors.length > 0
    ? new HarborError("refused", `A run cannot start: ${errors.join(". Also, ")}`)
    : undefined;
}
