import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempHome, writeFile } from "../support/directories.ts";
import { execCli, openTestLibrary } from "../support/harbor.ts";

const DEBUG = { env: { NODE_DEBUG: "harbor" } };
const STACK_FRAME = /^ +at /m;

test("prints the stack of an unexpected error only with NODE_DEBUG=harbor", async () => {
  const home = path.join(writeFile(createTempHome(), "regular-file", ""), "home");
  const args = ["remember", "topic", "text"];
  expect((await execCli(home, args, DEBUG)).stderr).toMatch(STACK_FRAME);
  const { code, stderr } = await execCli(home, args);
  expect(code).toBe(1);
  expect(stderr).not.toMatch(STACK_FRAME);
});

test("a background process logs to a private debug.log in the home", async () => {
  const harbor = await openTestLibrary();
  const { home } = harbor;
  // A snapshot is due after 100 events.
  await Promise.all(
    Array.from({ length: 120 }, (_, index) => harbor.remember({ topic: "topic", note: `note ${index}` })),
  );
  const { stderr } = await execCli(home, ["recall"], DEBUG);
  expect(stderr).toContain("Started #upkeep");
  const logFile = path.join(home, "debug.log");
  await expect
    .poll(() => fs.readFileSync(logFile, "utf8"), { timeout: 30_000 })
    .toContain("Maintenance finished");
  if (process.platform !== "win32") expect(fs.statSync(logFile).mode & 0o777).toBe(0o600);
});
