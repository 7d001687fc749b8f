/** The execution environment of a trial. Its files are in a host directory, which programs may see under another path. */
import path from "node:path";
import { type ProcessResult, runProcess } from "../../../platform/process/index.ts";
import { getInheritedEnvironment, HOOKS_OFF_ENV } from "../../agent-cli/index.ts";
import type { JobContext } from "../job.ts";
import type { Task } from "./dataset.ts";

export const MAX_OUTPUT_BYTES = 8 << 20;

export interface Invocation {
  env: Record<string, string>;
  input?: string;
  timeoutMs: number;
}

export interface TrialEnvironment {
  /** The trial directory's path as its programs see it. */
  root: string;
  /** Runs a command with the variables from `buildDirectoryVariables` set. */
  run(argv: string[], invocation: Invocation): Promise<ProcessResult>;
  close(): Promise<void>;
}

export interface ExecutionEnvironment {
  /** Jobs are comparable only if their fingerprints are equal. */
  fingerprint: string;
  open(task: Task, directory: string, jobContext: JobContext): Promise<TrialEnvironment>;
}

export const buildDirectoryVariables = (root: string) => ({
  HARBOR_CANDIDATE_DIR: `${root}/candidate`,
  HARBOR_TESTS_DIR: `${root}/tests`,
  HARBOR_AGENT_LOG_DIR: `${root}/logs/agent`,
  HARBOR_VERIFIER_LOG_DIR: `${root}/logs/verifier`,
  HARBOR_ARTIFACTS_DIR: `${root}/logs/artifacts`,
});

/** Provides no isolation. A per-trial HOME only prevents accidental use of the user's settings and memory. */
export const hostEnvironment: ExecutionEnvironment = {
  fingerprint: `host ${process.platform} ${process.arch} node ${Number.parseInt(process.versions.node, 10)}`,
  async open(task, root, { signal }) {
    const [cwd, home] = [path.join(root, "workspace"), path.join(root, "home")];
    task.files.getSubdirectory("environment").writeFiles(cwd);
    const inherited = Object.entries(getInheritedEnvironment()).filter(([name]) => !name.startsWith("XDG_"));
    const baseEnv = {
      ...Object.fromEntries(inherited),
      ...HOOKS_OFF_ENV,
      HOME: home,
      USERPROFILE: home,
      HARBOR_WORKSPACE_DIR: cwd,
    };
    return {
      root,
      run: ([program = "", ...args], { env, ...rest }) =>
        runProcess(program, args, {
          ...rest,
          cwd,
          signal,
          maxBytes: MAX_OUTPUT_BYTES,
          env: { ...baseEnv, ...buildDirectoryVariables(root), ...env },
        }),
      close: async () => {},
    };
  },
};
