import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { AliasGraph } from "../../../projections/projects/index.ts";
import { normalizeRemote, WorkspaceResolver } from "../../../src/platform/git/index.ts";
import { createGitRepository, createTempDirectory, execGit, writeFile } from "../../support/directories.ts";
import { execCli, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import {
  enableSync,
  joinAccount,
  rememberTestNote,
  startTestRelay,
  syncDevices,
} from "../../support/relay.ts";

const OLD_URL = "git@forge.test:lab/atlas.git";
const NEW_URL = "git@forge.test:lab/globe.git";

const setRemote = (directory, url) => execGit(directory, "remote", "set-url", "origin", url);
const getProject = async (directory) => (await new WorkspaceResolver().resolveWorkspace(directory)).project;
const listNotes = async (call) => (await expectRows(call)).map((row) => row.note).sort();
const listProjects = async (harbor) =>
  (await expectRows(harbor.projects())).map((row) => [row.project, row.notes]);

function writeSshConfig(content) {
  const home = createTempDirectory();
  writeFile(home, ".ssh/config", content);
  vi.stubEnv("HOME", home);
  onTestFinished(() => vi.unstubAllEnvs());
}

test("after a remote is renamed, every read and forget covers the earlier data", async () => {
  const cwd = createGitRepository(OLD_URL);
  const harbor = await openTestLibrary({ cwd, tenant: "lab", user: "me", session: "one" });
  await rememberTestNote(harbor, "Tiles are cached for a day");
  await expectRows(harbor.featureStart({ title: "Vector tiles" }));
  const skillFile = writeFile(
    createTempDirectory(),
    "SKILL.md",
    "---\nname: render\ndescription: Render\n---\nRun it.",
  );
  await expectRows(harbor.skillImport({ path: skillFile }));
  setRemote(cwd, NEW_URL);

  expect(await listNotes(harbor.context())).toContain("Tiles are cached for a day");
  await rememberTestNote(harbor, "Labels use the local language");
  expect(await listProjects(harbor)).toEqual([["forge.test/lab/globe", 2]]);
  expect(await expectRows(harbor.skillList())).toMatchObject([{ name: "render" }]);
  expect(await expectRows(harbor.featureList({ project: "." }))).toHaveLength(1);
  const outside = await openTestLibrary({ home: harbor.home });
  for (const project of ["globe", "atlas", OLD_URL, "forge.test/lab/globe"]) {
    expect(await expectRows(outside.recall({ project })), project).toHaveLength(2);
    expect(await expectRows(outside.featureList({ project })), project).toHaveLength(1);
  }
  expect(await expectRows(harbor.forget({ topic: "test" }))).toHaveLength(2);
});

test("a rename reaches a device that has the old remote, and a new clone", async () => {
  const cwd = createGitRepository(OLD_URL);
  const laptop = await openTestLibrary({ cwd });
  await enableSync(laptop, await startTestRelay());
  const desktop = await joinAccount(laptop, {}, await openTestLibrary({ cwd: createGitRepository(OLD_URL) }));
  await rememberTestNote(laptop, "first");
  setRemote(cwd, NEW_URL);
  await rememberTestNote(laptop, "second");
  await syncDevices(laptop, desktop);
  const clone = await openTestLibrary({ home: desktop.home, cwd: createGitRepository(NEW_URL) });
  for (const harbor of [desktop, clone])
    expect(await listNotes(harbor.context())).toEqual(["first", "second"]);
});

test("repositories that start as clones of one template stay separate", async () => {
  const template = createGitRepository("https://forge.test/lab/template");
  const { home } = await openTestLibrary();
  const clones = [];
  for (const name of ["one", "two"]) {
    const cwd = path.join(createTempDirectory(), name);
    execGit(template, "clone", template, cwd);
    const harbor = await openTestLibrary({ home, cwd });
    expect(await listNotes(harbor.context())).toEqual([]);
    setRemote(cwd, `https://forge.test/lab/${name}`);
    await rememberTestNote(harbor, name);
    clones.push(harbor);
  }
  expect(await listNotes(clones[0].context())).toEqual(["one"]);
  expect(await listNotes(clones[1].context())).toEqual(["two"]);
});

test("a clone that only read a template's notes joins it only if the template's remote changes too", async () => {
  const [template, clone] = [createGitRepository(OLD_URL), createGitRepository(OLD_URL)];
  const inTemplate = await openTestLibrary({ cwd: template });
  const inClone = await openTestLibrary({ home: inTemplate.home, cwd: clone });
  await rememberTestNote(inTemplate, "template");
  expect(await listNotes(inClone.recall({}))).toEqual(["template"]);
  setRemote(clone, NEW_URL);
  await rememberTestNote(inClone, "clone");
  expect(await listNotes(inClone.recall({}))).toEqual(["clone"]);
  expect(await listNotes(inTemplate.recall({}))).toEqual(["template"]);

  setRemote(template, NEW_URL);
  expect(await listNotes(inTemplate.recall({}))).toEqual(["clone", "template"]);
  expect(await listNotes(inClone.recall({}))).toEqual(["clone", "template"]);
});

test("a name with two successors joins neither, and a rename can be reverted", () => {
  const createGraph = (...pairs) => new AliasGraph(pairs.map(([from, into]) => ({ from, into })));
  expect(createGraph("ta", "tb").listNames("a")).toEqual(["a", "t"]);
  expect(createGraph("ta", "tb").listNames("t")).toEqual(["t"]);
  expect(createGraph("ab", "ba").listNames("b")).toEqual(["a", "b"]);
  expect(createGraph("ab", "ba", "ac").resolveName("b")).toBe("c");
});

test.each([
  ["git@github.com-work:lab/atlas.git", "github.com/lab/atlas"],
  ["git@ssh.dev.azure.com:v3/lab/maps/atlas", "dev.azure.com/lab/maps/_git/atlas"],
  ["https://lab@dev.azure.com/lab/maps/_git/atlas", "dev.azure.com/lab/maps/_git/atlas"],
  ["lab@vs-ssh.visualstudio.com:v3/lab/maps/atlas", "dev.azure.com/lab/maps/_git/atlas"],
  ["https://lab.visualstudio.com/DefaultCollection/maps/_git/atlas", "dev.azure.com/lab/maps/_git/atlas"],
  ["https://dev.azure.com/lab/_git/atlas", "dev.azure.com/lab/atlas/_git/atlas"],
  ["https://code.test/scm/MAPS/atlas.git", "code.test/maps/atlas"],
  ["https://code.test/bitbucket/scm/maps/atlas.git", "code.test/maps/atlas"],
  ["ssh://git@code.test:7999/maps/atlas.git", "code.test/maps/atlas"],
  ["https://gitlab.com/scm/maps/atlas", "gitlab.com/scm/maps/atlas"],
  ["https://code.test/scm/atlas", "code.test/scm/atlas"],
])("%s is the project %s", (url, expected) => expect(normalizeRemote(url)).toBe(expected));

test("SSH aliases are resolved, but a tunnel does not rename a host", async () => {
  writeSshConfig("Host office\n  HostName forge.test\nHost forge.test\n  HostName 127.0.0.1\n");
  for (const url of ["office:lab/atlas", OLD_URL])
    expect(await getProject(createGitRepository(url))).toBe("forge.test/lab/atlas");
});

test("insteadOf shorthands are expanded, but a mirror does not rename a host", async () => {
  for (const [url, base, prefix] of [
    ["lab:atlas", "https://forge.test/lab/", "lab:"],
    ["https://forge.test/lab/atlas", "https://mirror.test/", "https://forge.test/"],
  ]) {
    const directory = createGitRepository(url);
    execGit(directory, "config", `url.${base}.insteadOf`, prefix);
    expect(await getProject(directory)).toBe("forge.test/lab/atlas");
  }
});

test("notes stored under a name that was not canonical are found from every form of the remote", async () => {
  const outside = await openTestLibrary();
  await rememberTestNote(outside, "stored earlier", { project: "dev.azure.com/v3/lab/maps/atlas" });
  for (const url of [
    "git@ssh.dev.azure.com:v3/lab/maps/atlas",
    "https://dev.azure.com/lab/maps/_git/atlas",
  ]) {
    const harbor = await openTestLibrary({ home: outside.home, cwd: createGitRepository(url) });
    expect(await listNotes(harbor.context())).toEqual(["stored earlier"]);
  }
});

test("a short name means the current project, and is an error where it is ambiguous", async () => {
  const harbor = await openTestLibrary({ cwd: createGitRepository(OLD_URL) });
  await rememberTestNote(harbor, "theirs", { project: "forge.test/other/atlas" });
  await rememberTestNote(harbor, "ours", { project: "atlas" });
  expect(await listNotes(harbor.context())).toEqual(["ours"]);
  const outside = await openTestLibrary({ home: harbor.home });
  expect((await expectError(outside.recall({ project: "atlas" }))).message).toMatch(/several projects/);
  expect(await listNotes(outside.recall({ project: "lab/atlas" }))).toEqual(["ours"]);
});

test("a submodule reads its superproject's notes, and forgets only its own", async () => {
  const cwd = createGitRepository(OLD_URL);
  const dependency = createGitRepository("https://forge.test/lab/fonts");
  execGit(cwd, "-c", "protocol.file.allow=always", "submodule", "add", dependency, "fonts");
  const parent = await openTestLibrary({ cwd });
  const submodule = await openTestLibrary({ home: parent.home, cwd: path.join(cwd, "fonts") });
  await rememberTestNote(parent, "parent");
  await rememberTestNote(submodule, "submodule");
  expect(await listNotes(submodule.context())).toEqual(["parent", "submodule"]);
  expect(await listNotes(submodule.recall())).toEqual(["parent", "submodule"]);
  await expectRows(submodule.forget({ topic: "test" }));
  expect(await listNotes(parent.context())).toEqual(["parent"]);
});

test("projects merge joins two projects once, and rejects names that are not projects", async () => {
  const harbor = await openTestLibrary();
  await rememberTestNote(harbor, "one", { project: "atlas" });
  const inside = await openTestLibrary({ home: harbor.home, cwd: createGitRepository(OLD_URL) });
  await rememberTestNote(inside, "two");
  expect((await execCli(harbor.home, ["projects", "merge", "atlas", OLD_URL])).stdout).toMatch(
    /is now part of/,
  );
  expect(await listNotes(inside.context())).toEqual(["one", "two"]);
  expect(await listProjects(harbor)).toEqual([["forge.test/lab/atlas", 2]]);
  expect(await expectRows(inside.projectsMerge({ from: "atlas", into: "." }))).toMatchObject([
    { merged: false },
  ]);
  for (const [from, into, code] of [
    ["typo", ".", "not_found"],
    [".", "typo", "not_found"],
    ["global", ".", "invalid_input"],
    [".", "none", "invalid_input"],
  ])
    expect((await expectError(inside.projectsMerge({ from, into }))).code).toBe(code);
});
