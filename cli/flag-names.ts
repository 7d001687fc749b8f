/** Rewrites the input names in errors and hints as the corresponding flags and arguments. */
import type { Command as Commander, CommanderError } from "commander";
import type { Problem } from "../schemas/envelope.ts";
import { redactCredentials } from "../src/platform/redaction/index.ts";

/** Keyed by input name. */
export type FlagNames = ReadonlyMap<string, { spelling: string; isSet: boolean }>;

const SEE_HELP = "Add --help for the usage.";

/** For a flag with several spellings, records the one in `args`. */
export function collectFlagNames(command: Commander, args: string[]): FlagNames {
  const flagNames = new Map<string, { spelling: string; isSet: boolean }>();
  const typed = new Set(args.map((arg) => /^--[\w-]+|^-\w/.exec(arg)?.[0]));
  for (const option of command.options) {
    const spelling = [option.long, option.short].find((flag) => flag && typed.has(flag));
    if (spelling || !flagNames.has(option.attributeName()))
      flagNames.set(option.attributeName(), {
        spelling: spelling ?? `${option.long}`,
        isSet: Boolean(spelling),
      });
  }
  for (const argument of command.registeredArguments)
    flagNames.set(argument.name(), { spelling: `<${argument.name()}>`, isSet: true });
  return flagNames;
}

export const rewriteHint = (flagNames: FlagNames, hint: string): string =>
  hint.replace(
    /\b(?:(with|add|as)|(raise|[Ii]ncrease|Specify|Pass)(?: the)?) ([a-z_]+)\b(?!=)/g,
    (match, plain, other, name) => {
      const flag = flagNames.get(name)?.spelling;
      return flag?.startsWith("-") ? `${plain ?? other} ${flag}` : match;
    },
  );

/** Rewrites the input name that starts `message`, or every name in a rule about several, which quotes no value. */
function rewriteMessage(flagNames: FlagNames, message: string): string {
  if (/^specify |^\w+ and \w+ are /.test(message))
    return message.replace(/\b(?:an? )?(\w+)/g, (match, name) => flagNames.get(name)?.spelling ?? match);
  const [, name = ""] = /^(\w+)(?::| (?:is|must|needs|requires|applies|cannot|exceeds) )/.exec(message) ?? [];
  const flagName = flagNames.get(name);
  const rest = message.slice(name.length);
  // An input that no flag set was derived from another, such as the query words.
  return flagName && (flagName.isSet || rest.startsWith(" is required")) ? flagName.spelling + rest : message;
}

export function rewriteProblem(flagNames: FlagNames, { code, message, hint }: Problem): Problem {
  const unknownField = flagNames.get(/^unknown field "(\w+)"$/.exec(message)?.[1] ?? "");
  if (unknownField?.isSet)
    return {
      code,
      message: `${unknownField.spelling} cannot be combined with the other flags`,
      hint: SEE_HELP,
    };
  return {
    code,
    message: rewriteMessage(flagNames, message),
    ...(hint && { hint: rewriteHint(flagNames, hint) }),
  };
}

/** Converts a Commander error to the `Problem` that an operation would return. */
export function createUsageProblem({ code, message }: CommanderError): Problem {
  const plain = message
    .replace(/^error: /, "")
    .replaceAll("\n", " ")
    .replace("(outputHelp)", "a command is required")
    .replace(/^missing required argument '(\w+)'/, "<$1> is required")
    .replace(/^option '(?:-\w, )?(\S+) .*' argument missing/, "$1 needs a value");
  const dashes = code === "commander.unknownOption" ? ' Put "--" before text that starts with a dash.' : "";
  return { code: "invalid_input", message: redactCredentials(plain).text, hint: SEE_HELP + dashes };
}
