import { runGit } from "./git.ts";

/** The list is only a ranking signal, so a slow repository yields none instead of delaying the caller. */
const TIMEOUT_MS = 1000;
const BASE_REFS = ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"];

/** Lists the paths that differ from the default branch's merge base, or are untracked. Empty if Git fails. */
export async function listChangedFiles(root: string): Promise<string[]> {
  const listItems = async (...args: string[]): Promise<string[]> => {
    // A repository's configuration may name a program as its file system monitor.
    const options = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
    const { stdout, errorMessage } = await runGit(root, [...options, ...args], { timeoutMs: TIMEOUT_MS });
    return errorMessage === undefined ? stdout.split(/[\0\n]/).filter(Boolean) : [];
  };
  const listModified = async (): Promise<string[]> => {
    const refs = await listItems("for-each-ref", "--format=%(refname)", ...BASE_REFS);
    const base = BASE_REFS.find((ref) => refs.includes(ref)) ?? "HEAD";
    return listItems("diff", "--name-only", "--no-renames", "-z", "--merge-base", base, "--");
  };
  const lists = await Promise.all([
    listModified(),
    listItems("ls-files", "-z", "--others", "--exclude-standard"),
  ]);
  return lists.flat();
}
