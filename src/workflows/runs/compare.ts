/** Compares one agent call with the full loop on the same tasks, graded by commands hidden from both arms. */
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { compareText } from "../../../schemas/event.ts";
import { comparison } from "../../../schemas/run-config.ts";
import { type Context, defineOperation, toProblem } from "../../core/operation/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import { EvidenceStore } from "../../storage/results/index.ts";
import { Checks, hasFailed } from "./checks.ts";
import type { Driver } from "./driver.ts";
import { executeRun } from "./execute.ts";
import { filePathField, repositoryInput, resolveRepository } from "./fields.ts";
import { parseFile, readRequiredText, resolveAgent } from "./files.ts";
import { buildPushGuardEnv, execGit, resolveCommit } from "./git.ts";
import { beginTask, implementTask } from "./implementing.ts";
import { Pause } from "./pause.ts";
import { summarizeUsage } from "./rows.ts";
import { assertOutsideRun, createRun } from "./start.ts";
import { Worktrees } from "./worktrees.ts";

const ARMS = ["direct", "loop"] as const;

type Manifest = z.output<typeof comparison>;
type Trial = {
  task: Manifest["tasks"][number];
  repetition: number;
  arm: (typeof ARMS)[number];
  name: string;
};

/** Shuffles the trials deterministically, so that neither arm always runs first. */
function buildSchedule({ tasks }: Manifest, repetitions: number): Trial[] {
  const getSortKey = ({ name }: Trial) => hash("sha256", name, "hex");
  return Array.from({ length: repetitions }, (_, index) => index + 1)
    .flatMap((repetition) =>
      tasks.flatMap((task) =>
        ARMS.map((arm) => ({ task, repetition, arm, name: `${task.id}-${repetition}-${arm}` })),
      ),
    )
    .sort((a, b) => compareText(getSortKey(a), getSortKey(b)));
}

/** Copies only `commit` and its ancestors, because a later commit may contain the solution. */
async function copyRepository({ repo, commit }: Manifest, directory: string): Promise<string> {
  fs.mkdirSync(directory);
  await execGit(directory, ["init", "--quiet"]);
  await execGit(directory, ["fetch", "--quiet", "--no-tags", "--update-shallow", repo, commit]);
  await execGit(directory, ["checkout", "--quiet", "--detach", commit]);
  await execGit(directory, ["config", "user.name", "Harbor"]);
  await execGit(directory, ["config", "user.email", "harbor@localhost"]);
  return fs.realpathSync.native(directory);
}

const createDirectArm = (id: string) => async (driver: Driver) => {
  await beginTask(driver, driver.getTask(id));
  await implementTask(driver, driver.getTask(id));
  throw new Pause("direct", "the direct arm of a comparison is one call");
};

async function runTrial(
  manifest: Manifest,
  { task, arm, name }: Trial,
  outputDirectory: string,
  context: Context,
) {
  const { config, commit } = manifest;
  const root = await copyRepository(manifest, path.join(outputDirectory, name));
  const { id, title, acceptance_criteria: criteria, contract: agreement } = task;
  const taskSpec = {
    id,
    title,
    criteria,
    agreement,
    line: 0,
    priority: "core" as const,
    dependencies: [],
    description: "",
    is_complete: false,
  };
  const project = {
    root,
    project: `path:${root}`,
    commit,
    config,
    file: config.backlog_file,
    tasks: [taskSpec],
  };
  const created = await createRun(project, { is_unchecked: true, is_trial: true }, context);
  const run = await executeRun(created, config, context, arm === "direct" ? createDirectArm(id) : undefined);
  const checks = new Checks(
    config,
    new EvidenceStore(context.log.home),
    await buildPushGuardEnv(root),
    context.caller.signal,
  );
  const result = (arm === "direct" && run.tasks[0]?.checkpoint) || run.branch;
  const graders = await new Worktrees(root, run.id).withTemporary("graders", result, (cwd) =>
    checks.runCommands([...config.setup_commands, ...task.grader_commands], cwd),
  );
  const error = run.pause && !["direct", "blocked"].includes(run.pause.kind) ? run.pause.reason : null;
  return {
    run_id: run.id,
    passed: !graders.some(hasFailed),
    error,
    usage: summarizeUsage(run.calls),
    graders,
  };
}

export const compareRunModes = defineOperation({
  description: "Compare one direct call of the agent with the whole loop, on tasks with hidden graders.",
  input: repositoryInput.extend({
    manifest: filePathField.describe("The tasks and their graders, as JSON"),
    dir: filePathField.describe("A new directory for the repository copies and results"),
    live: z.boolean().optional().describe("Call the agent; otherwise only write the schedule"),
    repetitions: z.int().min(1).max(100).default(1).describe("Trials of each task in each arm"),
  }),
  library: "runCompare",
  cli: {
    path: "run compare",
    section: "Worklog",
    arguments: "<dir>",
    example: "harbor run compare ../trial --manifest tasks.json --live",
    flagNames: { repetitions: "repeats" },
  },
  async run(input, context) {
    assertOutsideRun();
    const source = path.resolve(context.caller.workingDirectory, input.manifest);
    const parsedManifest = await parseFile(await readRequiredText(source), input.manifest, comparison);
    const { root: repo } = await resolveRepository(
      { repo: input.repo ?? path.resolve(path.dirname(source), parsedManifest.repo) },
      context,
    );
    const commit = await resolveCommit(repo, parsedManifest.commit);
    if (!commit)
      throw new HarborError("not_found", `${quoteValue(parsedManifest.commit)} is not a commit in ${repo}`);
    const [program = "", ...args] = resolveAgent(parsedManifest.config, repo).command ?? [];
    const config = {
      ...parsedManifest.config,
      claude_bin: program,
      codex_bin: program,
      agent_command: [program, ...args],
    };
    const manifest = { ...parsedManifest, repo, commit, config };
    const outputDirectory = path.resolve(context.caller.workingDirectory, input.dir);
    if (!fs.mkdirSync(outputDirectory, { recursive: true }))
      throw new HarborError("conflict", `${outputDirectory} already exists; specify a new directory`);
    const saveJson = (name: string, value: unknown) =>
      fs.writeFileSync(path.join(outputDirectory, name), `${JSON.stringify(value, null, 2)}\n`);
    const schedule = buildSchedule(manifest, input.repetitions);
    const identifyTrial = ({ task, repetition, arm }: Trial) => ({ task: task.id, repetition, arm });
    saveJson("schedule.json", schedule.map(identifyTrial));
    const results: (ReturnType<typeof identifyTrial> & { passed: boolean; error: string | null })[] = [];
    for (const trial of input.live ? schedule : []) {
      if (context.caller.signal?.aborted) break;
      const toFailedResult = (error: unknown) => ({
        passed: false,
        error: toProblem(error, context.log.home).message,
      });
      results.push({
        ...identifyTrial(trial),
        ...(await runTrial(manifest, trial, outputDirectory, context).catch(toFailedResult)),
      });
      saveJson("results.json", results);
    }
    const data = ARMS.map((arm) => {
      const armResults = results.filter((result) => result.arm === arm);
      return {
        arm,
        scheduled: schedule.length / ARMS.length,
        attempts: armResults.length,
        independently_passing: armResults.filter(({ passed }) => passed).length,
        errors: armResults.filter(({ error }) => error).length,
      };
    });
    const hint = input.live
      ? `Each trial is in ${path.join(outputDirectory, "results.json")}.`
      : "Only the schedule was written; --live calls the agent.";
    return { data, meta: { hint } };
  },
});
