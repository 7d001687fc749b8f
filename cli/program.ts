import { Command as Commander } from "commander";
import { listParameters } from "../src/core/operation/index.ts";
import { VERSION } from "../src/platform/version.ts";
import { insertArgumentSeparator } from "./argument-separator.ts";
import { type DeclaredCommand, loadCommands } from "./catalog.ts";
import type { Command, Input } from "./command.ts";
import { collectFlagNames, type FlagNames } from "./flag-names.ts";
import { createArgument, createFormatOption, createOptions } from "./flags.ts";
import { formatOverview } from "./overview.ts";
import { findVerb } from "./verb.ts";

export interface Invocation {
  command: Command;
  input: Input;
  format: string;
  role: string | undefined;
  terms: FlagNames;
}

type InvocationHandler = (invocation: Omit<Invocation, "terms">, parsed: Commander) => void;

/** Prefix for text that only resembles a flag, such as "- a list". No argument can contain NUL. */
const TEXT_MARK = "\0";
const LOOKS_LIKE_A_FLAG = /^(?:--?|--?[a-z][\w-]*(?:=.*)?)$/is;

function removeTextMark(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(removeTextMark);
  return typeof value === "string" ? value.replace(TEXT_MARK, "") : value;
}

const COMMANDS_WITH_EXAMPLE = new WeakSet<Commander>();

function registerCommand(parent: Commander, command: DeclaredCommand, onInvoke: InvocationHandler): void {
  const [verb = "", ...subverbs] = command.path.split(" ");
  const { description, input } = command.operation;
  let verbCommand =
    parent.commands.find((candidate) => candidate.name() === verb) ??
    parent
      .command(verb)
      .description(command.verbDescription ?? description)
      .helpGroup(`${command.section}:`)
      .helpCommand(false);
  const lineage = [verbCommand];
  for (const subverb of subverbs) {
    verbCommand =
      verbCommand.commands.find((candidate) => candidate.name() === subverb) ??
      verbCommand.command(subverb).description(description).helpCommand(false);
    lineage.push(verbCommand);
  }
  // A verb that only groups subcommands shows the example of its first subcommand.
  for (const ancestor of lineage.filter((ancestor) => !COMMANDS_WITH_EXAMPLE.has(ancestor)))
    COMMANDS_WITH_EXAMPLE.add(ancestor.addHelpText("after", `\nExample:\n  ${command.example}`));
  const parameters = listParameters(input);
  for (const usage of command.arguments?.split(" ") ?? [])
    verbCommand.addArgument(createArgument(usage, parameters));
  const positions = verbCommand.registeredArguments.map((argument) => argument.name());
  for (const parameter of parameters) {
    if (!positions.includes(parameter.name) && !command.omittedInputs?.includes(parameter.name))
      for (const option of createOptions(parameter, command)) verbCommand.addOption(option);
  }
  for (const [flags, help] of Object.entries(command.flags ?? {})) verbCommand.option(flags, help);
  const customFormats = Object.keys(command.formats ?? {});
  const formats = ["text", "json", ...customFormats];
  if (customFormats.length > 0) verbCommand.addOption(createFormatOption(formats));
  verbCommand.action(() => {
    // Commander assigns a flag that a verb shares with its subcommand to the verb.
    const { output, json, role, format, ...flags } = verbCommand.optsWithGlobals();
    const flagFormat = customFormats.find((name) => flags[name] === true);
    const flagEntries = Object.entries({
      ...flags,
      ...(customFormats.length === 0 && format && { format }),
    }).filter(([name]) => !customFormats.includes(name));
    const fields = [
      ...positions.map((name, index) => [name, verbCommand.processedArgs[index]]),
      ...flagEntries,
    ];
    const outputFormat = String(
      json ? "json" : (flagFormat ?? (customFormats.length > 0 ? format : undefined) ?? output ?? "text"),
    ).replace("pretty", "text");
    if (!formats.includes(outputFormat))
      verbCommand.error(
        `error: ${outputFormat === format ? "--format" : "--output"} must be one of ${formats.join(", ")}`,
      );
    const [mode, secondMode] = Object.entries(command.modes ?? {}).filter(([flag]) => flag in flags);
    if (mode && secondMode)
      verbCommand.error(`error: --${mode[0]} and --${secondMode[0]} are mutually exclusive`);
    onInvoke(
      {
        command: mode?.[1] ?? command,
        input: Object.fromEntries(fields.map(([name, value]) => [name, removeTextMark(value)])),
        format: outputFormat,
        role,
      },
      verbCommand,
    );
  });
}

/** Builds the Commander program for `verb`, or for all verbs if there is no such verb. */
export async function buildProgram(
  verb: string | undefined,
  onInvoke: InvocationHandler = () => {},
): Promise<{ program: Commander; wraps: boolean }> {
  const program = new Commander("harbor")
    .description("Shared memory and context for AI agents.")
    .version(VERSION, "-V, --version", "Print the version")
    .helpOption("-h, --help", "Show help")
    .option("--json", "Print the result as one JSON envelope")
    .option("-o, --output <form>", "text or json")
    .option("--role <name>", "Act under this role of the policy; also $HARBOR_ROLE")
    .helpCommand(false)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (verb) => verb.name() })
    .configureOutput({ outputError: () => {} });
  const commands = await loadCommands(verb);
  for (const command of commands) registerCommand(program, command, onInvoke);
  const wraps = commands.some((command) => command.wrapsCommand && command.path === verb);
  // Configured last, because subcommands created later would inherit it.
  program.configureHelp({ formatHelp: formatOverview });
  return { program, wraps };
}

/** Rewrites `harbor`, `harbor help` and `harbor version` as the equivalent flags. */
function expandShorthand(args: string[], verb: string | undefined): string[] {
  if (verb === "help") return [...args.filter((arg) => arg !== "help"), "--help"];
  if (verb === "version") return ["--version"];
  return args.length === 0 ? ["--help"] : args;
}

/** Returns undefined if `args` only request help or the version. Throws `CommanderError` on bad usage. */
export async function parseArguments(args: string[]): Promise<Invocation | undefined> {
  const verb = findVerb(args);
  let invocation: Invocation | undefined;
  const { program, wraps } = await buildProgram(verb, (onInvoke, parsed) => {
    invocation = { ...onInvoke, terms: collectFlagNames(parsed, args) };
  });
  const separatedArgs = wraps && verb ? insertArgumentSeparator(args, verb, program) : args;
  const words = expandShorthand(separatedArgs, verb);
  program.parse(
    words.map((arg) => (arg.startsWith("-") && !LOOKS_LIKE_A_FLAG.test(arg) ? TEXT_MARK + arg : arg)),
    { from: "user" },
  );
  return invocation;
}
