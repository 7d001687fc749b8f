import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { syncFiles } from "../../../src/core/sync-scope/index.ts";
import { createGitRepository, createTempDirectory, execGit, writeFile } from "../../support/directories.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import {
  enableSync,
  getMemoryHash,
  joinAccount,
  listNoteTexts,
  rememberTestNote,
  startTestRelay,
  syncDevices,
} from "../../support/relay.ts";

const REMOTE = "git@forge.test:lab/classified.git";
const IDENTITY = { tenant: "lab", user: "me", session: "one" };

/** The laptop works in the project. The desktop is outside any repository unless `desktopCwd` is given. */
async function createDevices(desktopCwd?) {
  const cwd = createGitRepository(REMOTE);
  const laptop = await openTestLibrary({ cwd, ...IDENTITY });
  await enableSync(laptop, await startTestRelay());
  const desktop = await joinAccount(
    laptop,
    {},
    await openTestLibrary({ ...IDENTITY, ...(desktopCwd && { cwd: desktopCwd }) }),
  );
  for (const device of [laptop, desktop]) await expectRows(device.cloudInclude({ stream: "worklog" }));
  return { cwd, laptop, desktop };
}

async function writeSkillAndFeature(harbor) {
  const directory = path.join(createTempDirectory(), "deploy");
  writeFile(directory, "SKILL.md", "---\nname: deploy\ndescription: Deploy\n---\nRun it.");
  writeFile(directory, "hosts.txt", "classified host");
  await expectRows(harbor.skillImport({ path: directory }));
  await expectRows(harbor.skillPin({ name: "deploy" }));
  const [{ id }] = await expectRows(harbor.featureStart({ title: "classified feature" }));
  await expectRows(harbor.featureCancel({ id, note: "classified reason" }));
}

const listEventTypes = async (harbor) =>
  (await expectRows(harbor.query({ sql: "SELECT type FROM events WHERE stream != 'projects'" }))).map(
    (event) => event.type,
  );

test("an excluded project stays excluded after a rename, and neither name is sent", async () => {
  const { cwd, laptop, desktop } = await createDevices();
  await expectRows(laptop.cloudExclude({ project: "." }));
  execGit(cwd, "remote", "set-url", "origin", "git@forge.test:lab/classified-two.git");
  await rememberTestNote(laptop, "classified note");
  await syncDevices(laptop, desktop);
  expect(readRecoverableText(desktop.home)).not.toContain("classified");
  await expectRows(laptop.cloudInclude({ project: "." }));
  await rememberTestNote(laptop, "public");
  await syncDevices(laptop, desktop);
  expect(await listNoteTexts(desktop)).toEqual(["public"]);
});

test("an exclusion that exists only in the settings file survives an untracked rename, and is published", async () => {
  const { cwd, laptop, desktop } = await createDevices();
  const project = "forge.test/lab/earlier";
  syncFiles.scope(laptop.home).write({
    streams: ["memory"],
    excluded_projects: [project],
    former_names: { [project]: [`path:${fs.realpathSync(cwd)}`] },
  });
  await rememberTestNote(laptop, "from the laptop");
  await syncDevices(laptop, desktop);
  await rememberTestNote(desktop, "from the desktop", { project });
  await syncDevices(desktop, laptop);
  expect([await listNoteTexts(laptop), await listNoteTexts(desktop)]).toEqual([
    ["from the laptop"],
    ["from the desktop"],
  ]);
});

test.each([
  ["is missing", () => vi.stubEnv("PATH", createTempDirectory())],
  ["refuses the repository", (cwd) => fs.appendFileSync(path.join(cwd, ".git/config"), "[invalid")],
])("data stays local when Git %s", async (_, breakGit) => {
  const { cwd, laptop, desktop } = await createDevices();
  await expectRows(laptop.cloudExclude({ project: "." }));
  onTestFinished(() => vi.unstubAllEnvs());
  breakGit(cwd);
  const restarted = await openTestLibrary({ home: laptop.home, cwd });
  await rememberTestNote(restarted, "classified note");
  await rememberTestNote(restarted, "global", { global: true });
  await syncDevices(restarted, desktop);
  expect(await listNoteTexts(desktop)).toEqual(["global"]);
});

test("an excluded project's skills, attachments and features stay local", async () => {
  const { laptop, desktop } = await createDevices();
  await expectRows(laptop.cloudExclude({ project: "." }));
  await writeSkillAndFeature(laptop);
  await syncDevices(laptop, desktop);
  expect(await listEventTypes(desktop)).toEqual([]);
  expect(await expectRows(laptop.skillList())).toMatchObject([{ name: "deploy" }]);
  expect(await expectRows(laptop.featureList({}))).toMatchObject([{ status: "cancelled" }]);
  await expectRows(laptop.verify());
});

test("no event discloses a local note's id, and a mixed forget still reaches other devices", async () => {
  const { laptop, desktop } = await createDevices();
  await expectRows(laptop.cloudExclude({ project: "." }));
  const localId = await rememberTestNote(laptop, "classified note");
  const sharedId = await rememberTestNote(laptop, "shared", { global: true });
  await rememberTestNote(laptop, "refers", { global: true, refs: [localId] });
  await expectRows(laptop.pin({ ids: [localId, sharedId] }));
  await expectRows(laptop.link({ from: sharedId, to: localId }));
  await expectRows(laptop.unlink({ from: sharedId, to: localId }));
  await expectRows(laptop.forget({ ids: [localId, sharedId] }));
  await expectRows(laptop.purge({ ids: [localId] }));
  await syncDevices(laptop, desktop);
  expect(readRecoverableText(desktop.home)).not.toContain(localId);
  expect(await listNoteTexts(desktop)).toEqual(["refers"]);
  expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));
});

test("a device that joined earlier withholds what it wrote before and after it learned of the exclusion", async () => {
  const { laptop, desktop } = await createDevices(createGitRepository(REMOTE));
  const sentId = await rememberTestNote(desktop, "sent earlier");
  await syncDevices(desktop, laptop);
  await expectRows(laptop.cloudExclude({ project: "." }));
  await syncDevices(laptop);
  const unsentId = await rememberTestNote(desktop, "unsent");
  await expectRows(desktop.pin({ ids: [unsentId] }));
  await writeSkillAndFeature(desktop);
  await rememberTestNote(desktop, "global", { global: true });
  await syncDevices(desktop);
  expect(await expectRows(desktop.cloudStatus())).toMatchObject([
    { excluded_projects: ["forge.test/lab/classified"] },
  ]);
  await rememberTestNote(desktop, "later");
  await syncDevices(desktop, laptop);
  expect(await listEventTypes(laptop)).toEqual(["note.remembered", "note.remembered"]);
  expect(await listNoteTexts(laptop)).toEqual(["global", "sent earlier"]);
  expect(await listNoteTexts(desktop)).toEqual(["global", "later", "sent earlier", "unsent"]);
  expect(await getMemoryHash(desktop)).toBe(await getMemoryHash(laptop));

  await expectRows(desktop.purge({ ids: [sentId] }));
  await syncDevices(desktop, laptop);
  expect(await listNoteTexts(laptop)).toEqual(["global"]);
});

test("merging a project into an excluded one excludes it", async () => {
  const { laptop, desktop } = await createDevices();
  await expectRows(laptop.cloudExclude({ project: "." }));
  await rememberTestNote(laptop, "before the merge", { project: "drafts" });
  await expectRows(laptop.projectsMerge({ from: "drafts", into: "." }));
  await rememberTestNote(laptop, "after the merge", { project: "drafts" });
  await syncDevices(laptop, desktop);
  expect(await listNoteTexts(desktop)).toEqual([]);
});
