/** Parses and validates the commands that an evaluation's files declare. */
import fs from "node:fs";
import path from "node:path";
import { split } from "shlex";
import which from "which";
import { HarborError } from "../../../schemas/envelope.ts";
import type { CandidateFile } from "../../../schemas/eval-files.ts";
import type { ProcessResult } from "../../platform/process/index.ts";
import { quoteValue } from "../../platform/text/index.ts";
import type { Agent } from "../agent-cli/index.ts";
import type { DirectorySnapshot } from "./directory-snapshot.ts";

export type Program = Pick<CandidateFile, "agent" | "command" | "model" | "effort" | "env">;

/** On Windows a backslash is a path separator, not an escape character. */
const escapeWindowsSeparators = (command: string) =>
  path.sep === "\\" ? command.replaceAll("\\", "\\\\") : command;

/** Splits `command` into arguments. An argument that names a file in `programFiles` becomes its path under `stagedDirectory`. */
export function buildArgv(
  { command = [] }: Program,
  programFiles?: DirectorySnapshot,
  stagedDirectory = programFiles?.directory,
): string[] {
  try {
    return (typeof command === "string" ? split(escapeWindowsSeparators(command)) : command).map(
      (argument) => {
        const name = path.normalize(argument).replaceAll(path.sep, "/");
        return programFiles?.files.has(name) ? `${stagedDirectory}/${name}` : argument;
      },
    );
  } catch {
    throw new HarborError(
      "invalid_input",
      `The command ${quoteValue(String(command))} has an unclosed quote`,
    );
  }
}

/** Splits `command` and resolves arguments that name files in `directory` to absolute paths, so it can run elsewhere. */
export const resolveCommandPaths = (command: string, directory: string): string[] =>
  buildArgv({ command, env: [] }).map((argument) => {
    const file = path.resolve(directory, argument);
    return /[./\\]/.test(argument) && fs.existsSync(file) && fs.statSync(file).isFile() ? file : argument;
  });

export function buildAgent(
  program: Program,
  programFiles?: DirectorySnapshot,
  stagedDirectory?: string,
): Agent {
  const { agent = "command", model, effort, env } = program;
  const command = program.command ? buildArgv(program, programFiles, stagedDirectory) : undefined;
  return { provider: agent, command, model, effort, passEnv: env };
}

/** Describes the command or agent and its model, so that the user can see who receives the text. */
export const describeProgram = (program: Program): string =>
  [program.command ? JSON.stringify(buildArgv(program)) : program.agent, program.model]
    .filter(Boolean)
    .join(" with ");

/** Returns the non-empty environment variables that the program lists in `env`. */
export const getProgramVariables = ({ env }: Program): Record<string, string> =>
  Object.fromEntries(env.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));

/** Checks that the executable exists without running it, since starting an agent can cost money. */
export function requireInstalled(program: Program, label: string, programFiles?: DirectorySnapshot): void {
  const [name = program.agent ?? ""] = buildArgv(program, programFiles);
  // The program runs in another directory, where a relative path would not resolve.
  const isRelative = !path.isAbsolute(name) && name !== path.basename(name);
  if (isRelative || !which.sync(name, { nothrow: true }))
    throw new HarborError(
      "not_found",
      `The ${label} needs ${quoteValue(name)}, which is not installed, or not executable`,
      "Install it, or specify its absolute path.",
    );
}

/** Returns a phrase that completes "The program …", or undefined if it exited with code 0. */
export function describeProcessFailure({
  terminationReason,
  code,
  description,
}: ProcessResult): string | undefined {
  if (terminationReason)
    return { timeout: "timed out", too_large: "exceeded the output limit", stopped: "was stopped" }[
      terminationReason
    ];
  return code === 0 ? undefined : description;
}
