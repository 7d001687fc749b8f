import type { Command as Commander, Help } from "commander";

/** Formats the top-level help. It lists only command names, so that it fits one screen. */
export function formatOverview(program: Commander, help: Help): string {
  const groups = help.groupItems([...program.commands], help.visibleCommands(program), (verb) =>
    verb.helpGroup(),
  );
  const options = help.visibleOptions(program);
  const formatRows = (pairs: [string, string][]) => {
    const width = Math.max(...pairs.map(([term]) => term.length));
    return pairs.map(([term, text]) => help.formatItem(term, width, text, help));
  };
  return [
    `Usage: harbor <command> [options]    ${program.description()}`,
    "",
    ...formatRows([...groups].map(([title, verbs]) => [title, verbs.map((verb) => verb.name()).join(", ")])),
    "",
    ...formatRows(options.map((option) => [option.flags, option.description])),
    "",
    '"harbor <command> --help" explains a command, with an example. To begin:',
    '  harbor remember flaky-tests "checkout.spec fails when TZ is not UTC"',
    "  harbor recall why does checkout fail",
    "",
  ].join("\n");
}
