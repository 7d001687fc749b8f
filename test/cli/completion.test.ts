import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { formatCompletions } from "../../cli/completion.ts";
import { createTempDirectory, createTempHome } from "../support/directories.ts";
import { HARBOR } from "../support/harbor.ts";

test.for([
  ["rec", ["recall"]],
  ["--role admin feature s", ["start", "show", "ship", "scope"]],
  ["setup codex cl", ["claude-code", "claude-desktop"]],
  ["setup --d", ["--dry-run"]],
  ["recall --js", ["--json"]],
  ["feature list --status b", ["blocked"]],
  ["import ", []],
])("%j completes to %j", async ([line, expected]) => {
  const words = (await formatCompletions(line.split(" "))).match(/^[^\t\n]+/gm) ?? [];
  expect(words.sort()).toEqual(expected.sort());
});

test("bash completes with the script that the command prints", () => {
  const bin = createTempDirectory();
  fs.symlinkSync(HARBOR, path.join(bin, "harbor"));
  const script = `eval "$(harbor completion bash)"; COMP_WORDS=(harbor agent ""); COMP_CWORD=2; _harbor; echo "\${COMPREPLY[@]}"`;
  const env = { ...process.env, HARBOR_HOME: createTempHome(), PATH: `${bin}:${process.env.PATH}` };
  expect(spawnSync("bash", ["-c", script], { env, encoding: "utf8" }).stdout).toBe(
    "bootstrap capabilities\n",
  );
});
