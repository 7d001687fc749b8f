/** A job that runs a candidate on a dataset, or on one instruction as a smoke test. */
import path from "node:path";
import { HarborError } from "../../../../schemas/envelope.ts";
import { formatCount } from "../../../platform/text/index.ts";
import type { Log } from "../../../storage/log/index.ts";
import { createInvalidFileError } from "../directory-snapshot.ts";
import type { JobRequest, PreparedJob } from "../job.ts";
import { createEvalScrubber } from "../privacy.ts";
import { describeProgram, getProgramVariables, requireInstalled } from "../programs.ts";
import { type Candidate, loadCandidate, runCandidate } from "./candidate.ts";
import { createBareTask, loadDataset, type Task } from "./dataset.ts";
import { createDockerEnvironment } from "./docker.ts";
import { buildJudgeTerms, type Evaluator, loadEvaluator } from "./evaluator.ts";
import { hostEnvironment } from "./execution-environment.ts";
import { runTrial, stageProgram } from "./trial.ts";
import { VERIFIER_SCRIPT } from "./verifier.ts";

function requireRunnable(
  tasks: Task[],
  candidate: Candidate,
  evaluator: Evaluator | undefined,
  docker: boolean,
): void {
  if (docker && candidate.agent)
    throw new HarborError(
      "refused",
      `The agent ${candidate.agent} runs only on the host`,
      "Give the candidate a command.",
    );
  if (!docker) requireInstalled(candidate, "candidate", candidate.files);
  if (evaluator && !evaluator.usesTests && (!docker || evaluator.kind === "judge"))
    requireInstalled(evaluator, "evaluator", evaluator.files);
  for (const { files } of tasks) {
    const requiredFiles = [
      evaluator?.usesTests ? VERIFIER_SCRIPT : [],
      docker ? "environment/Dockerfile" : [],
    ].flat();
    const missingFile = requiredFiles.find((name) => !files.files.has(name));
    if (missingFile) throw createInvalidFileError(files.directory, `${missingFile} is missing`);
  }
}

async function prepareCandidateProxy({ provider, model }: Candidate, log: Log) {
  return provider && model
    ? (await import("./model-proxy.ts")).prepareModelProxy(provider, model, log)
    : undefined;
}

export async function prepareExperiment(
  request: JobRequest<"tasks" | "quick">,
  log: Log,
): Promise<PreparedJob> {
  const { docker, repeats } = request;
  const candidate = await loadCandidate(request.candidate, request.model);
  const { identity: dataset, tasks } =
    request.kind === "tasks"
      ? await loadDataset(request.dataset)
      : { identity: undefined, tasks: [createBareTask("wiring-check", request.instruction)] };
  const evaluator = request.kind === "tasks" ? await loadEvaluator(request.evaluator) : undefined;
  requireRunnable(tasks, candidate, evaluator, docker);
  const { provider, env } = candidate;
  const startModelProxy = await prepareCandidateProxy(candidate, log);
  const executionEnvironment = docker
    ? await createDockerEnvironment(provider !== undefined)
    : hostEnvironment;
  const scrub = await createEvalScrubber(log, {
    ...getProgramVariables(candidate),
    ...(evaluator && getProgramVariables(evaluator)),
  });
  const trialCount = tasks.length * repeats;
  const judgeTerms = evaluator
    ? buildJudgeTerms(evaluator, trialCount)
    : { judge: "none", sends: "", cost_bound: "" };
  const joinClauses = (...parts: unknown[]) => parts.filter(Boolean).join("; ");
  return {
    scrub,
    job: {
      tasks: tasks.map(({ id }) => id),
      dataset,
      candidate: candidate.identity,
      evaluator: evaluator?.identity,
      criteria: evaluator?.usesTests ? undefined : evaluator?.criteria.map(({ id }) => id),
      environment: executionEnvironment.fingerprint,
    },
    terms: {
      ...judgeTerms,
      runs: joinClauses(
        `${describeProgram(candidate)} from ${request.candidate}`,
        request.kind === "tasks" && `the tasks in ${request.dataset}`,
        docker ? "in Docker" : "on this machine, as you, without isolation",
        [...env, ...(evaluator?.env ?? [])].map((name) => `with $${name}`).join(", "),
      ),
      cost_bound: joinClauses(
        `${formatCount(trialCount, "run")} of the candidate`,
        provider &&
          `at most ${provider.max_requests} requests to ${provider.url} with the key ${provider.credential ?? "(none)"}`,
        judgeTerms.cost_bound,
      ),
    },
    async createWorker(jobContext, requestCounter) {
      const modelProxy = await startModelProxy?.(requestCounter);
      return {
        runTrial(index) {
          const task = tasks[index] as Task;
          const access = modelProxy?.createTrialAccess();
          const token = access?.env.HARBOR_MODEL_TOKEN;
          const redactToken = (text: string) =>
            token ? text.replaceAll(token, "[REDACTED:capability]") : text;
          return runTrial(
            task,
            { executionEnvironment, evaluator, scrub, jobContext },
            async (trialEnvironment, directory) => {
              stageProgram(candidate.files, path.join(directory, "candidate"));
              const {
                output = "",
                log = "",
                ...rest
              } = await runCandidate(candidate, task, trialEnvironment, access?.env ?? {}, jobContext.signal);
              const redactedOutput = { output: redactToken(output), log: redactToken(log) };
              // Output produced during a model outage does not measure the candidate.
              return access?.outage
                ? { outcome: "infrastructure_error", problem: access.outage, ...redactedOutput }
                : { ...rest, ...redactedOutput };
            },
          );
        },
        close: async () => modelProxy?.close(),
      };
    },
  };
}
