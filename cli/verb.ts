const GLOBAL_FLAGS_WITH_VALUE = ["-o", "--output", "--role"];

/** Returns the first argument that is neither a flag nor the value of a global flag. */
export const findVerb = (args: string[]): string | undefined =>
  args.find((arg, index) => !arg.startsWith("-") && !GLOBAL_FLAGS_WITH_VALUE.includes(args[index - 1] ?? ""));
