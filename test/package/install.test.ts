import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { createTempDirectory, createTempHome, execGit, writeFile } from "../support/directories.ts";

const CHECKOUT = path.resolve(import.meta.dirname, "../..");
const manifest = JSON.parse(fs.readFileSync(path.join(CHECKOUT, "package.json"), "utf8"));

/** Variables set by `npm test` that would point the nested npm at the checkout. */
const INHERITED_NPM_VARIABLES = /^npm_(package_|lifecycle_|config_(local_|global_)?prefix$)/i;

async function runProgram(cwd, program, args, extraEnv = {}) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !INHERITED_NPM_VARIABLES.test(name)),
  );
  return (await promisify(execFile)(program, args, { cwd, env: { ...env, ...extraEnv } })).stdout;
}

const installPackage = (cwd, ...args) =>
  runProgram(cwd, "npm", ["install", ...args], {
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
  });

function copyCheckout(excludedPath) {
  const copy = createTempDirectory();
  const excludedPaths = [".git", "node_modules", "test", excludedPath].map(path.normalize);
  const isIncluded = (file) => !excludedPaths.includes(path.relative(CHECKOUT, file));
  fs.cpSync(CHECKOUT, copy, { recursive: true, filter: isIncluded });
  return copy;
}

function createGitUrl() {
  const copy = copyCheckout("dist");
  execGit(copy, "init");
  execGit(copy, "add", ".");
  execGit(copy, "commit", "--message", "all");
  return `git+${pathToFileURL(copy)}`;
}

const createProject = () =>
  path.dirname(writeFile(createTempDirectory(), "package.json", '{"type":"module"}'));

async function expectWorkingCommand(command) {
  const env = { HARBOR_HOME: createTempHome() };
  const runHarbor = async (...args) =>
    JSON.parse(await runProgram(createTempDirectory(), command, ["--json", ...args], env)).data;
  const [{ id }] = await runHarbor("remember", "install", "It works from here");
  expect(await runHarbor("recall", "working")).toMatchObject([{ id }]);
  expect(await runHarbor("query", "SELECT id FROM notes")).toEqual([{ id }]);
}

const PROGRAM = `import { openHarbor } from "${manifest.name}";
await using harbor = await openHarbor({ upkeep: false });
await harbor.remember({ topic: "t", note: "from the library" });
const { data } = await harbor.recall({ query: "library" });
console.log(data[0]?.note?.toUpperCase());
await harbor.keysList();
// @ts-expect-error A note is required.
await harbor.remember({ topic: "t" });
`;

const TYPED_INPUT = `import type { HarborInput } from "${manifest.name}";
import "${manifest.name}/sdk";
export const input: HarborInput<"remember"> = { topic: "t", note: "n" };
// @ts-expect-error An id list is required.
export const invalid: HarborInput<"pin"> = {};
`;

test("from npm pack, the command works, and the library and a new connector run and type-check", async () => {
  // Packs the suite's existing build. The Git install test checks that installation builds.
  const copy = copyCheckout("dist/cache");
  writeFile(copy, "package.json", JSON.stringify({ ...manifest, scripts: {} }));
  fs.symlinkSync(path.join(CHECKOUT, "node_modules"), path.join(copy, "node_modules"), "junction");
  const tarball = (await runProgram(copy, "npm", ["pack", "--silent"])).trim();
  const directory = createProject();
  await installPackage(directory, path.join(copy, tarball));
  const { packages } = JSON.parse(
    fs.readFileSync(path.join(directory, "node_modules/.package-lock.json"), "utf8"),
  );
  expect(Object.keys(packages).length).toBeLessThanOrEqual(50);
  await expectWorkingCommand(path.join(directory, "node_modules/.bin/harbor"));

  const [emptyDirectory, env] = [createTempDirectory(), { HARBOR_HOME: createTempHome() }];
  const runHarbor = (line) =>
    runProgram(emptyDirectory, path.join(directory, "node_modules/.bin/harbor"), line.split(" "), env);
  await runHarbor("scaffold demo");
  await runHarbor("build demo --install");
  expect(JSON.parse(await runHarbor("get demo.items")).data).toHaveLength(3);

  for (const name of ["main.js", "main.ts"]) writeFile(directory, name, PROGRAM);
  expect(await runProgram(directory, process.execPath, ["main.js"], { HARBOR_HOME: createTempHome() })).toBe(
    "FROM THE LIBRARY\n",
  );
  writeFile(directory, "input.ts", TYPED_INPUT);
  fs.mkdirSync(path.join(directory, "node_modules/@types"), { recursive: true });
  fs.symlinkSync(
    path.join(CHECKOUT, "node_modules/@types/node"),
    path.join(directory, "node_modules/@types/node"),
    "junction",
  );
  const tsc = path.join(CHECKOUT, "node_modules/typescript/bin/tsc");
  await runProgram(directory, process.execPath, [
    tsc,
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "main.ts",
    "input.ts",
  ]).catch(({ stdout }) => expect.fail(stdout));
  await runProgram(emptyDirectory, process.execPath, [tsc, "-p", "connectors/demo"]).catch(({ stdout }) =>
    expect.fail(stdout),
  );
});

// npm installs every development dependency for this test, which takes a minute, so .ci/run runs it separately.
test.runIf(process.env.TEST_GIT_INSTALL)(
  "from a Git URL, with -g --install-links, the command works",
  async () => {
    const prefix = createTempDirectory();
    await installPackage(prefix, "-g", "--install-links", "--prefix", prefix, createGitUrl());
    await expectWorkingCommand(path.join(prefix, "bin/harbor"));
  },
);
