import os from "node:os";
import { HarborError } from "../../../schemas/envelope.ts";
import { runGit } from "../../platform/git/index.ts";
import { truncateText } from "../../platform/text/index.ts";

/** Harbor's Git commands must not run the repository's hooks or start background processes. */
const SETTINGS = [
  `core.hooksPath=${os.devNull}`,
  "core.fsmonitor=false",
  "core.quotePath=false",
  "gc.auto=0",
];

async function spawnGit(
  cwd: string,
  args: string[],
  input?: string,
): Promise<{ output: string; problem?: string }> {
  const fullArgs = [
    "--literal-pathspecs",
    "--no-optional-locks",
    ...SETTINGS.flatMap((setting) => ["-c", setting]),
    ...args,
  ];
  const { stdout, errorMessage } = await runGit(cwd, fullArgs, { input });
  return { output: stdout.replace(/\n$/, ""), problem: errorMessage };
}

/** Returns Git's stdout. On failure, throws `io_error` with Git's error message. */
export async function execGit(cwd: string, args: string[], input?: string): Promise<string> {
  const { output, problem } = await spawnGit(cwd, args, input);
  if (problem === undefined) return output;
  throw new HarborError("io_error", `git ${args[0]} failed in ${cwd}: ${truncateText(problem, 500)}`);
}

/** Returns Git's stdout, or undefined on failure. For queries that report their result by exit code. */
export async function queryGit(cwd: string, args: string[]): Promise<string | undefined> {
  const { output, problem } = await spawnGit(cwd, args);
  return problem === undefined ? output : undefined;
}

/** Splits the NUL-separated `output` of a command run with `-z`. */
export const splitNulSeparated = (output: string): string[] => output.split("\0").filter(Boolean);

export const resolveCommit = (cwd: string, revision: string) =>
  queryGit(cwd, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`]);

export const isAncestor = async (cwd: string, ancestor: string, descendant: string) =>
  (await queryGit(cwd, ["merge-base", "--is-ancestor", ancestor, descendant])) !== undefined;

/** Lists the modified and untracked paths, excluding ignored ones. */
export const listDirtyPaths = async (cwd: string): Promise<string[]> =>
  splitNulSeparated(
    await execGit(cwd, ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]),
  ).map((entry) => entry.slice(3));

/** Returns environment variables that make a push to any remote of `repo` fail, even with `--no-verify`. */
export async function buildPushGuardEnv(repo: string): Promise<Record<string, string>> {
  const remotes = [
    ...(await execGit(repo, ["remote", "--verbose"])).matchAll(/^\S+\t(.*) \((fetch|push)\)/gm),
  ];
  const listUrls = (kind: string) =>
    remotes.filter((remote) => remote[2] === kind).map(([, url = ""]) => url);
  const rewrites = [
    ...["https://", "ssh://", "git@", ...listUrls("fetch")].map((url) => ["pushInsteadOf", url] as const),
    // Git does not apply `pushInsteadOf` to a remote's explicit push URL.
    ...listUrls("push").flatMap((url) =>
      listUrls("fetch").includes(url) ? [] : [["insteadOf", url] as const],
    ),
  ];
  return Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(rewrites.length)],
    ...rewrites.flatMap(([key, url], index) => [
      [`GIT_CONFIG_KEY_${index}`, `url.harbor-runs-never-push://.${key}`],
      [`GIT_CONFIG_VALUE_${index}`, url],
    ]),
  ]);
}
