import type { Command as Commander } from "commander";

/**
 * Inserts "--" before the command line that `verb` wraps. `--credential` is Harbor's flag at any
 * position, unless `args` already has the "--".
 */
export function insertArgumentSeparator(args: string[], verb: string, program: Commander): string[] {
  const options = [program, ...program.commands].flatMap((command) => command.options);
  const takesValue = (flag = "") =>
    options.some(({ long, short, required }) => required && (flag === long || flag === short));
  let start = args.indexOf(verb) + 1;
  for (; args[start]?.startsWith("-"); start += takesValue(args[start]) ? 2 : 1)
    if (args[start] === "--") return args;
  const rest = args.slice(start);
  const isHarborFlag = (arg: string, index: number) =>
    /^--credential(=|$)/.test(arg) || rest[index - 1] === "--credential";
  return [
    ...args.slice(0, start),
    ...rest.filter(isHarborFlag),
    "--",
    ...rest.filter((arg, index) => !isHarborFlag(arg, index)),
  ];
}
