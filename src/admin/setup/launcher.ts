/**
 * The launcher script that clients execute. Its path is stable, so upgrading Harbor or Node requires
 * no change to client settings, and it does not depend on PATH.
 */
import { createRequire } from "node:module";
import path from "node:path";
import { join, quote, split } from "shlex";
import { getDefaultHome } from "../../platform/home.ts";
import { PACKAGE } from "../../platform/version.ts";
import { getDataDirectory } from "./clients.ts";

const IS_WINDOWS = process.platform === "win32";

const getScriptPath = () => createRequire(import.meta.url).resolve("#harbor");

/** Resolves a path relative to the root of the installed Harbor package. */
export const resolvePackagePath = (...parts: string[]): string =>
  path.join(getScriptPath(), "..", "..", ...parts);

export const getLauncherPath = (): string => path.join(getDataDirectory(), "harbor");

export const isDefaultHome = (home: string): boolean => path.relative(home, getDefaultHome()) === "";

/** On Windows, clients have no common shell to run a script, so the command is Node itself. */
export const getHarborCommand = (): string[] =>
  IS_WINDOWS ? [process.execPath, getScriptPath()] : [getLauncherPath()];

export function formatCommandLine(words: string[]): string {
  if (!IS_WINDOWS) return join(words);
  // PowerShell parses a quoted first word as a string, and Git Bash parses a backslash as an escape.
  const [first = "", ...rest] = words.map((word) => word.replaceAll("\\", "/"));
  const quoted = rest.map((word) => (/[^\w./:-]/.test(word) ? `"${word}"` : word));
  return [first.includes(" ") ? "node" : first, ...quoted].join(" ");
}

/** Returns the arguments that `words` passes to Harbor, however installed. Undefined for another program. */
export function extractHarborArguments(words: string[]): string[] | undefined {
  const [first = "", second = ""] = words.map((word) => path.win32.basename(word));
  if (/^harbor(?:\.cjs|\.cmd|\.exe)?$/.test(first)) return words.slice(1);
  if (/^node(?:js|\.exe)?$/.test(first) && /^harbor(?:\.cjs)?$/.test(second)) return words.slice(2);
  const packageIndex = words.findIndex((word) => word === PACKAGE || word.startsWith(`${PACKAGE}@`));
  return /^npx(?:\.cmd)?$/.test(first) && packageIndex > 0 ? words.slice(packageIndex + 1) : undefined;
}

/** False for a compound command, which belongs to the user even if it runs `harbor hook`. */
export function isHookCommand(line: unknown): boolean {
  try {
    const words = split(String(line));
    const isCompound = /[;&|<>\n]/.test(String(line).replace(/'[^']*'|"[^"]*"/g, ""));
    return !isCompound && extractHarborArguments(words)?.[0] === "hook";
  } catch {
    return false;
  }
}

export function buildLauncherScript(home: string): string {
  const homeLine = `[ -n "$HARBOR_HOME" ] || export HARBOR_HOME=${quote(home)}\n`;
  return `#!/bin/sh
# Written by "harbor setup". It starts Harbor for your agents, also after Harbor or Node has moved.
node=${quote(process.execPath)}
script=${quote(getScriptPath())}
${isDefaultHome(home) ? "" : homeLine}export PATH="\${PATH:+$PATH:}/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin"

look_in() {
  if [ ! -f "$script" ]; then
    case $(readlink "$1/harbor") in */dist/harbor.cjs) script=$1/harbor ;; esac
  fi
  if [ ! -x "$node" ] && "$1/node" -e 'process.exit(parseInt(process.versions.node) >= 26 ? 0 : 1)' </dev/null >/dev/null 2>&1; then
    node=$1/node
  fi
}

if [ ! -x "$node" ] || [ ! -f "$script" ]; then
  data=\${XDG_DATA_HOME:-$HOME/.local/share}
  IFS=:
  for directory in "\${node%/*}" $PATH \\
    "\${NVM_DIR:-$HOME/.nvm}"/versions/node/*/bin \\
    "$data"/fnm/node-versions/*/installation/bin \\
    "$HOME/Library/Application Support"/fnm/node-versions/*/installation/bin \\
    "$data"/mise/installs/node/*/bin "$HOME"/.asdf/installs/nodejs/*/bin \\
    "$HOME"/.volta/tools/image/node/*/bin "$HOME"/.volta/tools/image/packages/${PACKAGE}/bin \\
    "$HOME/.npm-global/bin" "$HOME/.local/bin"; do
    look_in "$directory"
  done
  for copy in "$data"/pnpm/global/*/node_modules "$HOME"/Library/pnpm/global/*/node_modules; do
    [ -f "$script" ] || script=$copy/${PACKAGE}/dist/harbor.cjs
  done
fi

[ -x "$node" ] && [ -f "$script" ] && exec "$node" "$script" "$@"
[ "$1" = hook ] && exit 0
echo 'harbor: Harbor or Node is no longer installed. Install it and run "harbor setup".' >&2
exit 127
`;
}
