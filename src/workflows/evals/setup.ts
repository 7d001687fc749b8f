/** Creates an evaluation's files, and validates them before a job incurs costs. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { COMPLETION, type GatePolicy, manifestFile, REWARD, slug } from "../../../schemas/eval-files.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { listDirectory, writeFileAtomically } from "../../platform/filesystem/index.ts";
import { formatCount } from "../../platform/text/index.ts";
import { loadPolicy, policyFields } from "./compare.ts";
import { EXAMPLE_FILES } from "./example.ts";
import { buildTasksRequest, dataset, dir, resolveEvalPath, taskFields } from "./fields.ts";
import { computePairedInterval } from "./gate/index.ts";
import { readJobs } from "./jobs/index.ts";
import {
  type Candidate,
  computeFingerprint,
  DirectorySnapshot,
  type Evaluator,
  loadCandidate,
  loadDataset,
  loadEvaluator,
  loadTasks,
  MANIFEST_FILE,
  prepareExperiment,
  type Task,
} from "./tasks/index.ts";

const LOCK_FILE = /^([\w-]+\.lockb?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml)$/;

async function takeSnapshot(directory: string) {
  const datasetSnapshot = DirectorySnapshot.read(directory);
  const { source_digest, tasks } = computeFingerprint(await loadTasks(datasetSnapshot));
  // An invalid manifest, or one written by another runner, is replaced.
  const previousManifest = await datasetSnapshot.readYaml(MANIFEST_FILE, manifestFile).catch(() => undefined);
  const dataset_id =
    previousManifest?.dataset_id ?? slug.safeParse(path.basename(directory)).data ?? "dataset";
  const isUnchanged = previousManifest?.source_digest === source_digest;
  const version = isUnchanged
    ? previousManifest.version
    : String((Number.parseInt(previousManifest?.version ?? "", 10) || 0) + 1);
  const manifest = { dataset_id, version, source_digest, tasks };
  if (!isUnchanged)
    writeFileAtomically(directory, MANIFEST_FILE, Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`));
  return { path: directory, dataset_id, version, digest: source_digest, tasks: tasks.length };
}

export const snapshotEvalDataset = defineOperation({
  description: "Record a dataset's current digest. Jobs reject a dataset that has changed since.",
  input: z.strictObject({ dir, dataset }),
  library: "evalSnapshot",
  cli: { path: "eval snapshot", section: "Worklog", example: "harbor eval snapshot" },
  run: async (input, context) => ({
    data: [await takeSnapshot(resolveEvalPath(context, input.dir, "dataset", input.dataset))],
  }),
});

export const initEval = defineOperation({
  description: "Write an example evaluation that needs no model.",
  input: z.strictObject({ dir }),
  library: "evalInit",
  cli: { path: "eval init", section: "Worklog", arguments: "[dir]", example: "harbor eval init" },
  async run({ dir }, context) {
    const directory = resolveEvalPath(context, dir, ".");
    if (listDirectory(directory).length > 0)
      throw new HarborError("conflict", `${directory} is not empty`, "Choose an empty or new directory.");
    for (const [name, text] of Object.entries(EXAMPLE_FILES)) {
      fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
      fs.writeFileSync(path.join(directory, name), text, { flag: "wx" });
    }
    return { data: [{ ...(await takeSnapshot(path.join(directory, "dataset"))), path: directory }] };
  },
});

export interface Finding {
  level: "error" | "warning";
  code: string;
  message: string;
}

const createWarning = (code: string, message: string): Finding => ({ level: "warning", code, message });

function* checkPolicyMetrics(policy: GatePolicy, evaluator: Evaluator): Generator<Finding> {
  if (evaluator.usesTests) return;
  const reportedMetrics = new Set([REWARD, COMPLETION, ...evaluator.criteria.map(({ id }) => id)]);
  const policyMetrics = new Set([
    policy.primary_metric,
    ...policy.non_regression,
    ...Object.keys({ ...policy.minimums, ...policy.maximums }),
  ]);
  for (const metric of policyMetrics.difference(reportedMetrics))
    yield {
      level: "error",
      code: "POLICY_METRIC_UNKNOWN",
      message: `The evaluator does not report the metric ${metric}`,
    };
}

function* checkTaskCount(policy: GatePolicy, tasks: Task[]): Generator<Finding> {
  const bestCaseGains = tasks.map(() => 1);
  if (tasks.length < policy.min_tasks || !computePairedInterval(bestCaseGains, policy.confidence))
    yield createWarning(
      "TOO_FEW_TASKS",
      `With ${formatCount(tasks.length, "task")}, no change can pass the gate`,
    );
}

function* checkLockFile(candidate: Candidate): Generator<Finding> {
  const fileNames = [...candidate.files.files.keys()];
  const declaresDependencies = fileNames.some((name) => /^(package\.json|pyproject\.toml)$/.test(name));
  if (declaresDependencies && !fileNames.some((name) => LOCK_FILE.test(name)))
    yield createWarning(
      "LOCK_FILE_MISSING",
      "Without a lock file, the candidate's digest does not cover its dependencies",
    );
}

function* checkModels(
  candidate: Candidate | undefined,
  evaluator: Evaluator | undefined,
): Generator<Finding> {
  if (candidate?.agent && !candidate.model)
    yield createWarning("MODEL_NOT_PINNED", "The candidate's agent may change its default model");
  if (evaluator?.agent && !evaluator.model)
    yield createWarning("MODEL_NOT_PINNED", "The judge's agent may change its default model");
  if (evaluator?.model && evaluator.model === candidate?.model)
    yield createWarning("JUDGE_NOT_INDEPENDENT", "The candidate and the judge use the same model");
}

const readTestScript = ({ files }: Task): string => files.files.get("tests/test.sh")?.bytes.toString() ?? "";

function* checkContainerPaths(tasks: Task[]): Generator<Finding> {
  for (const task of tasks)
    if (/(^|[\s>"'=])\/(logs|tests|app)\b/.test(readTestScript(task)))
      yield createWarning(
        "CONTAINER_PATHS",
        `${task.id} uses container paths; use --docker, or variables such as $HARBOR_VERIFIER_LOG_DIR`,
      );
}

function* checkLineEndings(tasks: Task[]): Generator<Finding> {
  for (const task of tasks)
    if (readTestScript(task).includes("\r\n"))
      yield createWarning(
        "CRLF_SCRIPT",
        `${task.id}/tests/test.sh has CRLF line endings, which a shell misreads; save it with LF`,
      );
}

export const diagnoseEval = defineOperation({
  description: "Check an evaluation without running it, and find its baselines.",
  input: z.strictObject({ ...taskFields.omit({ name: true, parallel: true }).shape, ...policyFields.shape }),
  library: "evalDoctor",
  cli: { path: "eval doctor", section: "Worklog", example: "harbor eval doctor --repeats 3" },
  async run(input, context) {
    const request = buildTasksRequest({ ...input, parallel: 1 }, context);
    const findings: Finding[] = [];
    const captureError = <T>(code: string, loading: Promise<T>) =>
      loading.catch((error) => {
        if (!(error instanceof HarborError)) throw error;
        findings.push({ level: "error", code, message: `${error.message}. ${error.hint ?? ""}`.trim() });
        return undefined;
      });
    const tasks = (await captureError("DATASET_INVALID", loadDataset(request.dataset)))?.tasks;
    const candidate = await captureError(
      "CANDIDATE_INVALID",
      loadCandidate(request.candidate, request.model),
    );
    const evaluator = await captureError("EVALUATOR_INVALID", loadEvaluator(request.evaluator));
    const policy = (await captureError("POLICY_INVALID", loadPolicy(input, context)))?.rules;
    const preparedJob =
      tasks &&
      candidate &&
      evaluator &&
      (await captureError("ENVIRONMENT_NOT_READY", prepareExperiment(request, context.log)));

    if (policy && evaluator) findings.push(...checkPolicyMetrics(policy, evaluator));
    if (policy && tasks) findings.push(...checkTaskCount(policy, tasks));
    if (candidate) findings.push(...checkLockFile(candidate));
    findings.push(...checkModels(candidate, evaluator));
    if (tasks && !request.docker) findings.push(...checkContainerPaths(tasks));
    if (tasks && evaluator?.usesTests) findings.push(...checkLineEndings(tasks));

    const baselines = [...(await readJobs(context)).iterateJobs()]
      .filter(
        (job) =>
          preparedJob &&
          job.status === "completed" &&
          job.repeats === request.repeats &&
          job.environment === preparedJob.job.environment &&
          job.candidate?.id === candidate?.id &&
          job.candidate?.digest !== candidate?.identity.digest &&
          (["dataset", "evaluator"] as const).every(
            (part) => job[part]?.digest === preparedJob.job[part]?.digest,
          ),
      )
      .slice(0, 10)
      .map(({ id }) => id);
    const errors = findings.filter(({ level }) => level === "error");
    return {
      data: [
        {
          ready: errors.length === 0,
          findings,
          baselines,
          cost_bound: preparedJob?.terms.cost_bound ?? null,
        },
      ],
      errors: errors
        .slice(0, 1)
        .map(({ code }) => ({ code: "invalid_file", message: `The evaluation is not ready: ${code}` })),
    };
  },
});
