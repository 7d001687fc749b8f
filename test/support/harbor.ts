import { spawn } from "node:child_process";
import os from "node:os";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { openHarbor } from "../../src/index.ts";
import { createTempHome, writeJsonLinesFile } from "./directories.ts";

export const HARBOR = path.resolve(import.meta.dirname, "../../dist/harbor.cjs");

/** Opens the library. Defaults: a new home, a `cwd` outside any repository, no background maintenance. */
export async function openTestLibrary(options = {}) {
  const harbor = await openHarbor({ home: createTempHome(), cwd: os.tmpdir(), upkeep: false, ...options });
  onTestFinished(() => harbor.close());
  return harbor;
}

/** Asserts that `call` succeeds and returns its rows. */
export async function expectRows(call) {
  const { data, errors } = await call;
  expect(errors).toEqual([]);
  return data;
}

export const expectIds = async (call) => (await expectRows(call)).map(({ id }) => id);

/** Asserts that `call` fails and returns its first error. */
export async function expectError(call) {
  const { errors } = await call;
  expect(errors).not.toEqual([]);
  return errors[0];
}

/** Opens the library on a new home and imports `notes` as JSON Lines. */
export async function openLibraryWithNotes(notes, options = {}) {
  const harbor = await openTestLibrary(options);
  await expectRows(harbor.import({ path: writeJsonLinesFile(notes) }));
  return harbor;
}

/** Spawns the built CLI. `done` resolves with its exit status and output. */
export function spawnCli(home, args, { cwd = os.tmpdir(), env = {}, script = HARBOR } = {}) {
  const child = spawn(process.execPath, [script, ...args], {
    cwd,
    env: { ...process.env, HARBOR_HOME: home, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {});
  onTestFinished(() => void child.kill("SIGKILL"));
  const done = new Promise((resolve) =>
    child.on("close", (code, signal) => resolve({ code, signal, ...output })),
  );
  return { child, output, done };
}

export function execCli(home, args, { input = "", ...options } = {}) {
  const { child, done } = spawnCli(home, args, options);
  child.stdin.end(input);
  return done;
}

/** Runs the built CLI with `--json` and returns the envelope and the exit code. */
export async function execCliJson(home, args, options = {}) {
  const { code, stdout } = await execCli(home, ["--json", ...args], options);
  return { code, ...JSON.parse(stdout) };
}
