import path from "node:path";
import { type CandidateFile, candidateFile } from "../../../../schemas/eval-files.ts";
import type { Identity } from "../../../../schemas/evals.ts";
import { callAgent } from "../../agent-cli/index.ts";
import { computeDigest } from "../digest.ts";
import { createInvalidFileError, DirectorySnapshot } from "../directory-snapshot.ts";
import { buildAgent, buildArgv, describeProcessFailure, getProgramVariables } from "../programs.ts";
import type { TrialResult } from "../verdict.ts";
import type { Task } from "./dataset.ts";
import { buildDirectoryVariables, type TrialEnvironment } from "./execution-environment.ts";

const CANDIDATE_FILE = "candidate.yaml";
const CREDENTIAL_FILE_PATTERN =
  /(^|\/)(\.env(?!\.(example|sample)$)[^/]*|credentials\.json|service-account\.json|secrets\.(json|ya?ml)|id_(rsa|ecdsa|ed25519))$/;

export interface Candidate extends CandidateFile {
  identity: Identity;
  files: DirectorySnapshot;
}

/** The model is part of the candidate's identity, not the job's, so that two models can be compared. */
export async function loadCandidate(directory: string, modelOverride?: string): Promise<Candidate> {
  const files = DirectorySnapshot.read(directory);
  const secret = [...files.files.keys()].find((name) => CREDENTIAL_FILE_PATTERN.test(name));
  if (secret)
    throw createInvalidFileError(
      path.join(directory, secret),
      "a candidate must not contain credentials",
      'Store a key with "harbor auth", and name it under provider.',
    );
  const declared = await files.readYaml(CANDIDATE_FILE, candidateFile);
  const { id, version, provider } = declared;
  const model = modelOverride ?? declared.model;
  if (provider && !model)
    throw createInvalidFileError(path.join(directory, CANDIDATE_FILE), "provider needs a model");
  const digest = computeDigest("candidate", [files.digest, model]);
  return { ...declared, model, files, identity: { id, version, digest, model } };
}

/** Runs `candidate` on a task. The outcome is "unscored" if it produced an answer. */
export async function runCandidate(
  candidate: Candidate,
  { instruction, settings }: Task,
  trialEnvironment: TrialEnvironment,
  proxyEnv: Record<string, string>,
  signal: AbortSignal,
): Promise<TrialResult> {
  const timeoutMs = settings.agent.timeout_sec * 1000;
  const { HARBOR_CANDIDATE_DIR: stagedDirectory, HARBOR_ARTIFACTS_DIR } = buildDirectoryVariables(
    trialEnvironment.root,
  );
  if (candidate.agent) {
    const result = await callAgent(buildAgent(candidate, candidate.files, stagedDirectory), {
      prompt: [await candidate.files.readText("prompt.md"), instruction].filter(Boolean).join("\n\n"),
      env: {
        HARBOR_CANDIDATE_DIR: stagedDirectory,
        HARBOR_ARTIFACTS_DIR,
        HARBOR_HOME: path.join(trialEnvironment.root, "home", ".harbor"),
      },
      cwd: path.join(trialEnvironment.root, "workspace"),
      access: "write",
      timeoutMs,
      signal,
    });
    if (result.ok) return { outcome: "unscored", output: result.text };
    const { kind, message: problem } = result.failure;
    if (kind === "missing" || kind === "auth") return { outcome: "infrastructure_error", problem };
    return { outcome: kind === "timeout" ? "timeout" : "agent_failed", problem };
  }
  const { model, effort } = candidate;
  const processResult = await trialEnvironment.run(buildArgv(candidate, candidate.files, stagedDirectory), {
    env: {
      ...getProgramVariables(candidate),
      ...proxyEnv,
      ...(model && { HARBOR_MODEL: model }),
      ...(effort && { HARBOR_EFFORT: effort }),
    },
    input: instruction,
    timeoutMs,
  });
  const capturedOutput = { output: processResult.stdout, log: processResult.stderr };
  const failure = describeProcessFailure(processResult);
  if (!failure) return { outcome: "unscored", ...capturedOutput };
  const problem = `The candidate ${failure}`;
  if (failure.startsWith("could not start")) return { outcome: "infrastructure_error", problem };
  return {
    outcome: processResult.terminationReason === "timeout" ? "timeout" : "agent_failed",
    problem,
    ...capturedOutput,
  };
}
