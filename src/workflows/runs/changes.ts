/** Per-file diffs of a commit range, with flags for changes that need review. */
import picomatch from "picomatch";
import { execGit, splitNulSeparated } from "./git.ts";

export interface Change {
  path: string;
  diff: string;
  flags: string[];
}

const MANIFEST =
  /(^|\/)(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|pyproject\.toml|requirements\.txt|Cargo\.toml|go\.mod)$/;

const FLAG_PATTERNS = {
  conflict_markers: /\n\+<{7} /,
  removed_assertion_review_required: /\n-(?!-- a\/)[^\n]*(assert|expect\()/,
  skipped_test_review_required:
    /\n\+[^\n]*(\.(skip|only)\(|\bt\.Skip|@(pytest\.mark|unittest)\.skip|#\[ignore)/,
};

/** Each of `patterns` is a directory, or a glob in which `*` also matches path separators. */
export function createPathMatcher(patterns: string[]): (path: string) => boolean {
  const globs = patterns.map((pattern) => pattern.replace(/^\.\/|\/+$/g, "")).filter(Boolean);
  const matches = picomatch(
    globs.flatMap((glob) => [glob, glob.replace(/^\*\*\//, "")]),
    { dot: true, bash: true, nonegate: true },
  );
  return (path) => matches(path) || globs.some((glob) => path === glob || path.startsWith(`${glob}/`));
}

const DIFF_ARGS = ["diff-tree", "-r", "--no-renames"];

export const listChangedPaths = async (cwd: string, from: string, to: string): Promise<string[]> =>
  splitNulSeparated(await execGit(cwd, [...DIFF_ARGS, "--name-only", "-z", from, to]));

export async function listChanges(
  repo: string,
  from: string,
  to: string,
  allowedPaths: string[] = [],
): Promise<Change[]> {
  const [paths, patch] = await Promise.all([
    listChangedPaths(repo, from, to),
    execGit(repo, [...DIFF_ARGS, "--patch", from, to]),
  ]);
  // A file that was replaced by a symbolic link has two patches with the same header.
  const diffs = new Map<string, string>();
  for (const part of patch.split(/(?<=\n)(?=diff --git )/)) {
    const header = part.slice(0, part.indexOf("\n"));
    diffs.set(header, (diffs.get(header) ?? "") + part);
  }
  const orderedDiffs = [...diffs.values()];
  const isAllowed = allowedPaths.length > 0 ? createPathMatcher(allowedPaths) : () => true;
  return paths.map((path, index) => {
    const diff = orderedDiffs[index] ?? "";
    const flags = [
      ...(isAllowed(path) ? [] : ["outside_declared_scope"]),
      ...Object.entries(FLAG_PATTERNS).flatMap(([flag, pattern]) => (pattern.test(diff) ? flag : [])),
      ...(MANIFEST.test(path) ? ["dependency_or_build_change"] : []),
    ];
    return { path, diff, flags };
  });
}
