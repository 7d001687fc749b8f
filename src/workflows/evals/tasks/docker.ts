/** Runs each trial in its own container. Without Docker the job does not start; there is no fallback to the host. */
import os from "node:os";
import path from "node:path";
import { HarborError } from "../../../../schemas/envelope.ts";
import { createRandomId } from "../../../platform/filesystem/index.ts";
import { runProcess } from "../../../platform/process/index.ts";
import { truncateText } from "../../../platform/text/index.ts";
import { getInheritedEnvironment, HOOKS_OFF_ENV } from "../../agent-cli/index.ts";
import type { JobContext } from "../job.ts";
import { describeProcessFailure } from "../programs.ts";
import type { Task } from "./dataset.ts";
import {
  buildDirectoryVariables,
  type ExecutionEnvironment,
  type Invocation,
  MAX_OUTPUT_BYTES,
} from "./execution-environment.ts";

const ROOT = "/harbor";
const SHORT_INVOCATION = { env: {}, timeoutMs: 60_000 };
/** Added to the agent and verifier timeouts. After the total, a container exits even if Harbor was killed. */
const GRACE_SECONDS = 3600;

const runDocker = (args: string[], { env, ...rest }: Invocation, signal?: AbortSignal) =>
  runProcess("docker", args, {
    ...rest,
    signal,
    cwd: os.tmpdir(),
    maxBytes: MAX_OUTPUT_BYTES,
    env: { ...getInheritedEnvironment([], /^DOCKER_/), ...env },
  });

async function readDockerOutput(
  args: string[],
  invocation: Invocation,
  signal?: AbortSignal,
): Promise<string> {
  const processResult = await runDocker(args, invocation, signal);
  const problem = describeProcessFailure(processResult);
  if (!problem) return processResult.stdout.trim();
  throw new HarborError(
    "unreachable",
    `docker ${args[0]} ${problem} ${truncateText(processResult.stderr.slice(-600), 600)}`.trim(),
    "Nothing was run on the host instead. Start Docker, or omit --docker.",
  );
}

/** With `needsLoopback`, containers share the host's network, where the job's model proxy listens. */
export async function createDockerEnvironment(needsLoopback: boolean): Promise<ExecutionEnvironment> {
  const server = await readDockerOutput(
    ["version", "--format", "{{.Server.Os}} {{.Server.Arch}} {{.Server.Version}}"],
    SHORT_INVOCATION,
  );
  const images = new Map<Task, Promise<string>>();
  const buildImage = ({ files, settings }: Task, { signal, tempDirectory }: JobContext) =>
    tempDirectory.withSubdirectory((directory) => {
      files.getSubdirectory("environment").writeFiles(directory);
      const timeoutMs = settings.environment.build_timeout_sec * 1000;
      return readDockerOutput(["build", "--quiet", directory], { env: {}, timeoutMs }, signal);
    });
  return {
    fingerprint: `docker ${server}`,
    async open(task, directory, jobContext) {
      const image = images.get(task) ?? buildImage(task, jobContext);
      images.set(task, image);
      const { environment, agent, verifier } = task.settings;
      const isOffline = /^(none|no-network)$/.test(environment.network_mode ?? "");
      const name = `harbor-${createRandomId()}`;
      const options = Object.entries({
        network: isOffline ? "none" : needsLoopback && "host",
        cpus: environment.cpus,
        memory: environment.memory_mb && `${environment.memory_mb}m`,
      }).flatMap(([option, value]) => (value ? `--${option}=${value}` : []));
      // Tasks written for other runners expect /tests and /logs.
      const mounts = [ROOT, "/tests", "/logs"].map(
        (mountPoint) =>
          `--volume=${mountPoint === ROOT ? directory : path.join(directory, mountPoint)}:${mountPoint}`,
      );
      const lifetimeSeconds = String(Math.ceil(agent.timeout_sec + verifier.timeout_sec) + GRACE_SECONDS);
      await readDockerOutput(
        [
          "run",
          "--detach",
          "--rm",
          `--name=${name}`,
          ...options,
          ...mounts,
          "--entrypoint=sleep",
          await image,
          lifetimeSeconds,
        ],
        SHORT_INVOCATION,
      );
      return {
        root: ROOT,
        run(argv, invocation) {
          const env = {
            ...buildDirectoryVariables(ROOT),
            ...HOOKS_OFF_ENV,
            HARBOR_WORKSPACE_DIR: ".",
            ...invocation.env,
          };
          // Pass only variable names, because any user can read a command line.
          const envArgs = Object.keys(env).map((variable) => `--env=${variable}`);
          return runDocker(
            ["exec", "--interactive", ...envArgs, name, ...argv],
            { ...invocation, env },
            jobContext.signal,
          );
        },
        close: async () => void (await runDocker(["rm", "--force", name], SHORT_INVOCATION)),
      };
    },
  };
}
