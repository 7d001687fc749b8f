import { execFile } from "node:child_process";

export interface GitResult {
  stdout: string;
  /** Git's stderr or the spawn error. Undefined on success. */
  errorMessage?: string;
}

const QUERY_TIMEOUT_MS = 20_000;
const MAX_OUTPUT_BYTES = 256 << 20;

/** Runs Git in `cwd` and never rejects. There is no timeout by default, as a checkout may take minutes. */
export function runGit(
  cwd: string,
  args: string[],
  { input, timeoutMs }: { input?: string; timeoutMs?: number } = {},
): Promise<GitResult> {
  // Inside a Git hook, these variables select the hook's repository regardless of `cwd`.
  const { GIT_DIR, GIT_WORK_TREE, GIT_COMMON_DIR, GIT_INDEX_FILE, ...env } = process.env;
  const options = { cwd, env, timeout: timeoutMs, maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
  return new Promise((resolve) => {
    const child = execFile("git", args, options, (error, stdout, stderr) =>
      resolve(error ? { stdout, errorMessage: stderr || error.message } : { stdout }),
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Returns the non-empty lines of Git's stdout, or undefined if Git failed or is not installed. */
export async function queryGit(cwd: string, ...args: string[]): Promise<string[] | undefined> {
  const { stdout, errorMessage } = await runGit(cwd, args, { timeoutMs: QUERY_TIMEOUT_MS });
  return errorMessage === undefined ? stdout.split(/\r?\n/).filter(Boolean) : undefined;
}
