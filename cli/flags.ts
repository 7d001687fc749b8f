/** Converts an operation's inputs to Commander options and arguments. */
import { Argument, Option } from "commander";
import { type Parameter, parseList } from "../src/core/operation/index.ts";
import type { Command } from "./command.ts";

/** Default value names for the help, by naming convention. The first match counts; `cli.placeholders` overrides it. */
const PLACEHOLDER_PATTERNS = {
  time: /^(since|until|as_of)$/,
  duration: /ttl$|^(budget|interval|timeout)$/,
  url: /^relay$|_url$/,
  directory: /^(dir|data|repo|repo_path|home)$/,
  file: /^(from|file|backlog|html|manifest)$/,
  "host:port": /^addr$/,
  token: /^token$/,
  revision: /_sha$|^commit$/,
  id: /^(id|run_id|entity|task|device)$/,
  ids: /^(refs|supersedes|ids)$/,
  "a,b": /fields$|^(tools|cache)$/,
  host: /host$/,
  hex: /^sha256$/,
  command: /_command$/,
  "ENV=name": /^credential$/,
  text: /^(body|headers|auth_header|note|outcome|decisions|verification|remaining|text|title|description|trigger|steps|preconditions|failure_modes)$|_template$/,
};

function formatPlaceholder({ name, type, choices }: Parameter, declared?: string): string {
  if (declared) return ` <${declared}>`;
  if (type === "boolean") return "";
  if (type === "object") return " <name=value>";
  if (type === "integer" && name !== "timeout") return " <n>";
  return ` <${(!choices && Object.entries(PLACEHOLDER_PATTERNS).find(([, names]) => names.test(name))?.[0]) || "name"}>`;
}

/** Completion values. Commander's `choices` is not used, because the operation validates its input. */
const COMPLETION_VALUES = new WeakMap<Argument | Option, string[]>();

export const getCompletionValues = (target: Argument | Option): string[] =>
  COMPLETION_VALUES.get(target) ?? [];

function setCompletionValues<Target extends Argument | Option>(
  target: Target,
  choices: string[] = [],
): Target {
  COMPLETION_VALUES.set(target, choices);
  return target;
}

export function createArgument(usage: string, parameters: Parameter[]): Argument {
  const { description, choices } = parameters.find(({ name }) => name === usage.replace(/\W/g, "")) ?? {};
  return setCompletionValues(
    new Argument(usage, choices ? `${description} (${choices.join(", ")})` : description),
    choices,
  );
}

export const createFormatOption = (formats: string[]): Option =>
  setCompletionValues(new Option("--format <name>", `Output format (${formats.join(", ")})`), formats);

/** Returns the default flag name: `session_id` gives `session`, `summary_fields` gives `fields`. */
function getDefaultSpelling(name: string): string {
  if (name === "headers") return "header";
  return name.replace(/_id$/, "").replace(/^summary_/, "");
}

/** Returns the documented flag, then a hidden flag with the input's name if that differs. */
export function createOptions(
  parameter: Parameter,
  { shortFlags, flagNames: declaredSpellings, placeholders }: Command,
): Option[] {
  const { name, type, description, choices, defaultValue, separator } = parameter;
  const letter = shortFlags?.[name];
  const notes = [choices?.join(", "), defaultValue !== undefined && `default: ${defaultValue}`]
    .filter(Boolean)
    .join("; ");
  const spellings = [
    ...new Set(
      [declaredSpellings?.[name] ?? getDefaultSpelling(name), name].map((spelling) =>
        spelling.replaceAll("_", "-"),
      ),
    ),
  ];
  return spellings.map((spelling, index) => {
    const option = new Option(
      `${letter && index === 0 ? `-${letter}, ` : ""}--${spelling}${formatPlaceholder(parameter, placeholders?.[name])}`,
      notes ? `${description} (${notes})` : description,
    ).hideHelp(index > 0);
    option.attributeName = () => name;
    // Commander would treat "--no-memory" as the negation of a flag that defaults to true.
    option.negate = false;
    if (type === "array" || type === "object")
      option.argParser((value: string, previous: unknown[] = []) =>
        [previous, parseList(value, separator)].flat(),
      );
    return setCompletionValues(option, choices);
  });
}
