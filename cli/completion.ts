/** Shell completion candidates, derived from the same declarations as the help. */
import type { Command as Commander, Option } from "commander";
import { getCompletionValues } from "./flags.ts";
import { buildProgram } from "./program.ts";
import { findVerb } from "./verb.ts";

type Candidate = [word: string, description?: string];

const listOptions = (command: Commander): Option[] => {
  const help = command.createHelp();
  help.showGlobalOptions = true;
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
};

function listCandidates(program: Commander, precedingWords: string[], word: string): Candidate[] {
  let command = program;
  let pendingOption: Option | undefined;
  let position = 0;
  for (const precedingWord of precedingWords) {
    const subcommand =
      position === 0 && command.commands.find((candidate) => candidate.name() === precedingWord);
    if (pendingOption) pendingOption = undefined;
    else if (precedingWord.startsWith("-"))
      pendingOption = listOptions(command).find(
        ({ long, short, required }) => required && [long, short].includes(precedingWord),
      );
    else if (subcommand) command = subcommand;
    else position++;
  }
  if (pendingOption) return getCompletionValues(pendingOption).map((value) => [value]);
  if (word.startsWith("-"))
    return listOptions(command).map(({ long = "", description }) => [long, description]);
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  return [
    ...(position === 0 ? command.commands : []).map(
      (subcommand): Candidate => [subcommand.name(), subcommand.description()],
    ),
    ...(argument ? getCompletionValues(argument) : []).map((value): Candidate => [value]),
  ];
}

/** Returns one candidate per line, with its description after a tab. The last of `words` is being typed. */
export async function formatCompletions(words: string[]): Promise<string> {
  const [precedingWords, word = ""] = [words.slice(0, -1), words.at(-1)];
  const { program } = await buildProgram(findVerb(precedingWords));
  return listCandidates(program, precedingWords, word)
    .filter(([candidate]) => candidate.startsWith(word))
    .map((candidate) => `${candidate.join("\t")}\n`)
    .join("");
}
