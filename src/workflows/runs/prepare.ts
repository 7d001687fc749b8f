/** Operations that prepare a run. Only `run doctor` calls a model. */
import fs from "node:fs";
import path from "node:path";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import { runConfig } from "../../../schemas/run-config.ts";
import { defineOperation, paginateRows, type Reply, toProblem } from "../../core/operation/index.ts";
import { createRandomId } from "../../platform/filesystem/index.ts";
import { redactCredentials } from "../../platform/redaction/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { EvidenceStore } from "../../storage/results/index.ts";
import { callAgent, extractJson } from "../agent-cli/index.ts";
import { type CheckResult, Checks } from "./checks.ts";
import {
  backlogField,
  filePathField,
  repositoryInput,
  requireTask,
  resolveRepository,
  taskPaging,
} from "./fields.ts";
import {
  agreementMapSchema,
  CONFIG_FILE,
  createAgreementSchema,
  getAgreementsPath,
  parseFile,
  readBacklog,
  readConfig,
  readOptionalText,
  readRequiredText,
  resolveAgent,
} from "./files.ts";
import { buildPushGuardEnv } from "./git.ts";
import { DOCTOR_PROMPT } from "./prompts.ts";
import { collectReadinessFindings, createReadinessError, type Finding, readProject } from "./readiness.ts";
import { assertOutsideRun, uncheckedField } from "./start.ts";
import { Worktrees } from "./worktrees.ts";

const SAMPLE = `# Backlog

Text outside tasks is ignored. Replace this task with your own.

## DOC-1 - Say how to run the tests

- **Priority:** core
- **Dependencies:** none
- **Acceptance criteria:**
  - README.md gives the command that runs the tests
`;

const DEFAULT_CHECKS = {
  "pyproject.toml": "python -m pytest",
  "Cargo.toml": "cargo test",
  "go.mod": "go test ./...",
};

async function suggestCommands(root: string) {
  const hasFile = (relativePath: string) => fs.existsSync(path.join(root, relativePath));
  const manifest = z.object({ scripts: z.record(z.string(), z.unknown()) });
  const scripts =
    extractJson((await readOptionalText(path.join(root, "package.json"))) ?? "", manifest)?.scripts ?? {};
  return {
    setup_commands: hasFile("package-lock.json") ? ["npm ci"] : [],
    verification_commands: [
      ...["test", "lint", "build"].flatMap((script) => (scripts[script] ? `npm run ${script}` : [])),
      ...Object.entries(DEFAULT_CHECKS).flatMap(([marker, command]) => (hasFile(marker) ? command : [])),
    ],
  };
}

const formatJson = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

export const initializeRunFiles = defineOperation({
  description: "Write a configuration and a sample backlog. Existing files are not overwritten.",
  input: repositoryInput,
  library: "runInit",
  cli: { path: "run init", section: "Worklog", example: "harbor run init" },
  async run(input, context) {
    const { root } = await resolveRepository(input, context);
    const { provider, max_agent_calls } = runConfig.parse({});
    const contents = {
      [CONFIG_FILE]: formatJson({ provider, max_agent_calls, ...(await suggestCommands(root)) }),
      [(await readConfig(root, context)).backlog_file]: SAMPLE,
    };
    const data = Object.entries(contents).map(([relativePath, text]) => {
      const target = path.join(root, relativePath);
      const created = !fs.existsSync(target);
      fs.mkdirSync(path.dirname(target), { recursive: true });
      if (created) fs.writeFileSync(target, text, { flag: "wx" });
      return { file: relativePath, created };
    });
    return { data, meta: { hint: 'Edit both files, then run "harbor run check".' } };
  },
});

export const validateBacklog = defineOperation({
  description: "Read the backlog, and list its tasks as a run would see them.",
  input: repositoryInput.extend({ backlog: backlogField, ...taskPaging }),
  library: "runValidate",
  cli: { path: "run validate", section: "Worklog", example: "harbor run validate" },
  async run(input, context) {
    const { tasks } = await readProject(input, context);
    const incompleteIds = new Set(tasks.filter(({ is_complete }) => !is_complete).map(({ id }) => id));
    const pageTasks = tasks.slice(input.offset, input.offset + input.limit + 1);
    const data = pageTasks.map(({ id, title, line, priority, dependencies, criteria }) => ({
      id,
      title: redactCredentials(title).text,
      line,
      priority,
      status: incompleteIds.has(id) ? "UNPLANNED" : "COMPLETE",
      dependencies,
      waiting_on: dependencies.filter((dependency) => incompleteIds.has(dependency)),
      criteria: criteria.map((text) => redactCredentials(text).text),
    }));
    return paginateRows(data, input);
  },
});

export const checkRunReadiness = defineOperation({
  description: "Check whether a run can start. It runs none of the project's commands and no model.",
  input: repositoryInput.extend({ backlog: backlogField, unchecked: uncheckedField }),
  library: "runCheck",
  cli: { path: "run check", section: "Worklog", example: "harbor run check --json" },
  async run(input, context) {
    const project = await readProject(input, context).catch((error) => {
      if (error instanceof HarborError) return toProblem(error, context.log.home);
      throw error;
    });
    const isLoaded = "config" in project;
    const checks: Finding[] = isLoaded
      ? await collectReadinessFindings(project, input)
      : [{ name: "files", status: "error", detail: project.message }];
    const readinessError = createReadinessError(checks);
    const agent = isLoaded
      ? {
          provider: project.config.provider,
          model: project.config.model,
          call_limit: project.config.max_agent_calls,
        }
      : null;
    return {
      data: [{ ready: !readinessError, checks, agent, model_calls: 0 }],
      errors: readinessError ? [isLoaded ? toProblem(readinessError, context.log.home) : project] : [],
    };
  },
});

export const checkRunAgent = defineOperation({
  description: "Read the backlog, then make one call to check that the agent responds.",
  input: repositoryInput,
  library: "runDoctor",
  cli: { path: "run doctor", section: "Worklog", example: "harbor run doctor" },
  async run(input, context) {
    assertOutsideRun();
    const { root, config } = await readProject(input, context);
    const result = await callAgent(resolveAgent(config, root), {
      prompt: DOCTOR_PROMPT,
      cwd: root,
      access: "none",
      maxTurns: 1,
      timeoutMs: Math.min(config.agent_timeout_seconds, 120) * 1000,
      maxCostUsd: config.max_call_cost_usd ?? undefined,
      signal: context.caller.signal,
    });
    if (!result.ok)
      throw new HarborError(
        result.failure.kind === "auth" ? "auth_required" : "upstream_error",
        result.failure.message,
      );
    if (!/^\W*OK\W*$/i.test(result.text))
      throw new HarborError(
        "upstream_error",
        `Expected the agent to reply OK, got ${quoteValue(result.text)}`,
      );
    return {
      data: [
        { provider: config.provider, model: config.model, cost_usd: result.costUsd, usage: result.usage },
      ],
    };
  },
});

type Preflight = Record<"configured" | "suggested", Awaited<ReturnType<typeof suggestCommands>>> & {
  result?: CheckResult;
};

export const runPreflight = defineOperation({
  description: "Suggest checks for this repository, or try the configured ones on its last commit.",
  input: repositoryInput.extend({
    run_checks: z.boolean().optional().describe("Run the configured commands in a temporary worktree"),
  }),
  library: "runPreflight",
  cli: { path: "run preflight", section: "Worklog", example: "harbor run preflight --run-checks" },
  async run(input, context): Promise<Reply<Preflight, object>> {
    const { root, commit } = await resolveRepository(input, context);
    const config = await readConfig(root, context);
    const redactCommands = (commands: string[]) => commands.map((command) => redactCredentials(command).text);
    const configured = {
      setup_commands: redactCommands(config.setup_commands),
      verification_commands: redactCommands(config.verification_commands),
    };
    const row = { configured, suggested: await suggestCommands(root) };
    if (!input.run_checks) return { data: [row] };
    if (!commit) throw new HarborError("refused", "the repository has no commit");
    const checks = new Checks(
      config,
      new EvidenceStore(context.log.home),
      await buildPushGuardEnv(root),
      context.caller.signal,
    );
    const result = await new Worktrees(root, `preflight-${createRandomId()}`).withTemporary(
      "checks",
      commit,
      (cwd) => checks.runAll(cwd),
    );
    const message = `${result.status}: ${result.problem ?? "no verification_commands are configured"}`;
    return {
      data: [{ ...row, result }],
      errors: result.status === "PASS" ? [] : [{ code: "refused", message }],
    };
  },
});

export const saveTaskAgreement = defineOperation({
  description: "Save a task's agreement, for runs that start from now on.",
  input: repositoryInput.extend({
    task: name.describe("The task"),
    file: filePathField.describe("The agreement, as JSON"),
    backlog: backlogField,
  }),
  library: "runContract",
  cli: {
    path: "run contract",
    section: "Worklog",
    example: "harbor run contract --task API-7 --file agreement.json",
  },
  async run(input, context) {
    assertOutsideRun();
    const { root } = await resolveRepository(input, context);
    const config = await readConfig(root, context);
    const task = requireTask(await readBacklog(root, input.backlog ?? config.backlog_file), input.task);
    const text = await readRequiredText(path.resolve(context.caller.workingDirectory, input.file));
    const taskAgreement = await parseFile(text, input.file, createAgreementSchema(task));
    const agreementsPath = getAgreementsPath(config);
    const target = path.join(root, agreementsPath);
    const agreements = await parseFile(
      (await readOptionalText(target)) ?? "",
      agreementsPath,
      agreementMapSchema,
    );
    fs.mkdirSync(path.dirname(target), { recursive: true });
    await writeFileAtomic(target, formatJson(Object.fromEntries(agreements.set(task.id, taskAgreement))));
    return { data: [{ task: task.id, file: agreementsPath }] };
  },
});
