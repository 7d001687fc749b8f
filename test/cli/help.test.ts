import { expect, test } from "vitest";
import { buildProgram } from "../../cli/program.ts";

function getHelp(command) {
  let text = "";
  const write = (more) => {
    text += more;
  };
  command.configureOutput({ writeOut: write, getOutHelpWidth: () => 80, getOutHasColors: () => false });
  command.outputHelp();
  return text;
}

const listSubcommands = (command, path) =>
  command.commands.flatMap((each) => [
    [path[0] ?? each.name(), each],
    ...listSubcommands(each, [path[0] ?? each.name()]),
  ]);

test("the top-level help names every command on one screen", async () => {
  const { program } = await buildProgram(undefined);
  const lines = getHelp(program).trimEnd().split("\n");
  expect(lines.length).toBeLessThanOrEqual(24);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  expect(lines.join(" ").split(/[\s,]+/)).toEqual(
    expect.arrayContaining(program.commands.map((verb) => verb.name())),
  );
});

test("every command's help has one example of its use", async () => {
  for (const [verb, command] of listSubcommands((await buildProgram(undefined)).program, [])) {
    const [, ...examples] = getHelp(command).split("\nExample:\n");
    expect(examples, command.name()).toEqual([expect.stringMatching(`harbor .*${verb}`)]);
  }
});
