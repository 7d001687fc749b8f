import { PassThrough } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { render } from "ink";
import { createElement } from "react";
import { expect, onTestFinished, test } from "vitest";
import { createActions } from "../../../cli/dashboard/actions.ts";
import { App } from "../../../cli/dashboard/app.tsx";
import { Runtime } from "../../../src/app/runtime.ts";
import { formatBacklogTask } from "../../support/backlog.ts";
import { createProject } from "./project.ts";

const [DOWN, RIGHT, ESCAPE, F1] = ["\x1b[B", "\x1b[C", "\x1b", "\x1bOP"];

/** Renders the dashboard on a 100 by 30 terminal. `pressKey` waits until the screen matches `expected`. */
function renderDashboard(home, directory) {
  let screen = "";
  const noop = () => {};
  const stdin = Object.assign(new PassThrough(), {
    isTTY: true,
    setRawMode: noop,
    ref: noop,
    unref: noop,
  });
  const stdout = Object.assign(new PassThrough(), { columns: 100, rows: 30 }).on("data", (frame) => {
    screen = stripVTControlCharacters(String(frame)) || screen;
  });
  const runtime = new Runtime({ home, upkeep: false });
  const actions = createActions(runtime, { workingDirectory: directory }, undefined);
  const app = render(createElement(App, { actions }), { stdin, stdout, debug: true, patchConsole: false });
  onTestFinished(() => {
    app.unmount();
    return runtime.close();
  });
  async function pressKey(key, expected) {
    // React attaches a new screen's key handlers a few event loop iterations after rendering it.
    for (let iteration = 0; iteration < 5; iteration++) await setImmediate();
    stdin.write(key);
    await expect.poll(() => screen, { timeout: 30_000, interval: 10 }).toMatch(expected);
  }
  return { pressKey, quit: () => stdin.write("q") && app.waitUntilExit() };
}

test("the dashboard shows a run and its evidence, and calls a model only after confirmation", async () => {
  const { harbor, repo, start, configure, calls } = await createProject({
    backlog: formatBacklogTask("A-1", "", "Greet \x1b[2J") + formatBacklogTask("A-2", "- Dependencies: A-1"),
    config: { max_agent_calls: 1 },
  });
  await start();
  const { pressKey, quit } = renderDashboard(harbor.home, repo);
  await pressKey(
    "",
    /paused · 0 of 2 tasks.*1 of 1 calls.*> A-1 +PLAN_REVIEW +Greet \ufffd\[2J.*A-2 +blocked/s,
  );
  await pressKey(DOWN, /> A-2.*it waits for A-1/s);
  await pressKey("e", /Evidence.*A-2: Do A-2.*AC-1 UNVERIFIED/s);
  await pressKey(ESCAPE, "[Set up]");
  await pressKey(F1, "Esc close a dialog");
  await pressKey(ESCAPE, "[Set up]");

  configure({ max_agent_calls: 2 });
  for (const button of ["[Validate]", "[New run]", "[Resume]"]) await pressKey(RIGHT, button);
  await pressKey("\r", /Resume \w+\?.*Call limit +2/s);
  await pressKey("n", "[Resume]");
  await pressKey("\r", "y confirm");
  expect(calls()).toHaveLength(1);
  await pressKey("y", /paused · 0 of 2 tasks.*2 of 2 calls/s);
  await quit();
});
