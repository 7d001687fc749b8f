import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { projections } from "../../../projections/index.ts";
import { eventTypes } from "../../../schemas/index.ts";
import { createRandomId } from "../../../src/platform/filesystem/index.ts";
import { EvidenceStore, ResultStore } from "../../../src/storage/results/index.ts";
import { createTempDirectory, createTempHome } from "../../support/directories.ts";
import { createSystemError, withFsInterceptor } from "../../support/disk-faults.ts";
import { execCli, expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { createHistoryEvent, writeHistoryFile } from "../../support/histories.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import {
  createDevicePair,
  joinAccount,
  listNoteTexts,
  startTestRelay,
  syncDevices,
} from "../../support/relay.ts";
import { exchangeEvents } from "../../support/replicas.ts";
import { openTestStorage } from "../../support/storage.ts";

const SECRET = "zqsecretzq";
const CALLER = { tenant: "acme", user: "ada", session: "first" };

const hasSecret = ({ home }) => readRecoverableText(home).includes(SECRET);
const getLastEventId = async (harbor, type) => (await expectIds(harbor.log({ type, limit: 1 })))[0];
const saveNote = async (harbor, note, options) =>
  (await expectIds(harbor.remember({ topic: "t", note, ...options })))[0];

async function importEvent(harbor, type, data) {
  const id = `evt_${createRandomId()}`;
  const { stream } = eventTypes[type];
  await expectRows(
    harbor.import({ path: writeHistoryFile([{ ...createHistoryEvent(id, 0, type, data), stream }]) }),
  );
}

async function importSkill(harbor, name, text, attachment = text) {
  const directory = path.join(createTempDirectory(), name);
  fs.mkdirSync(directory);
  fs.writeFileSync(
    `${directory}/SKILL.md`,
    `---\nname: ${name}\ndescription: About ${text}\n---\nUse ${text}\n`,
  );
  fs.writeFileSync(`${directory}/notes.txt`, attachment);
  await expectRows(harbor.skillImport({ path: directory, scope: "global", overwrite: true }));
}

/** Each stores `text` in an entity called `name`, and returns an identifier for the purge. */
const CREATORS = {
  async feature(harbor, name, text) {
    const [id] = await expectIds(harbor.featureStart({ title: `${name} ${text}`, project: name }));
    await expectRows(harbor.featureCheckpoint({ id, note: text }));
    return id;
  },
  async skill(harbor, name, text) {
    await importSkill(harbor, name, `${text} one`);
    await importSkill(harbor, name, `${text} two`);
    return getLastEventId(harbor, "skill.imported");
  },
  async schema(harbor, name, text) {
    for (const field of ["id", "title"])
      await expectRows(
        harbor.schemaLearn({ source: "tracker", tool_name: name, summary_fields: [field, text] }),
      );
    return `tracker/${name}`;
  },
  async turn(harbor, name, text) {
    await expectRows(harbor.addTurn({ user_message: name, assistant_response: text }));
    return getLastEventId(harbor, "turn.added");
  },
  async key(harbor, name, text) {
    await expectRows(harbor.keysCreate({ name: `${name}-${text}` }));
    return getLastEventId(harbor, "key.created");
  },
  async evaluation(harbor, name, text) {
    const id = `job_${name}`;
    await importEvent(harbor, "eval.started", { id, kind: "quick", name: text, tasks: ["a"], repeats: 1 });
    return id;
  },
  async run(harbor, name, text) {
    const run = `run_${name}`;
    const evidence = new EvidenceStore(harbor.home);
    const plan = evidence.put(JSON.stringify({ output: evidence.put(text) }));
    await importEvent(harbor, "run.paused", { run, kind: "blocked", reason: text });
    await importEvent(harbor, "run.task_planned", { run, task: "a", plan });
    fs.mkdirSync(path.join(harbor.home, "runs", run), { recursive: true });
    fs.writeFileSync(path.join(harbor.home, "runs", run, "driver.log"), text);
    return run;
  },
};

test.each(Object.keys(CREATORS))("purging a %s erases its text and keeps the others", async (kind) => {
  const harbor = await openTestLibrary(CALLER);
  await CREATORS[kind](harbor, "kept", "zqkeptzq");
  const id = await CREATORS[kind](harbor, "purged", SECRET);
  await expectRows(harbor.rebuild());
  expect(hasSecret(harbor)).toBe(true);

  expect(await expectRows(harbor.purge({ id }))).toContainEqual({ id: expect.any(String), kind });
  expect(hasSecret(harbor)).toBe(false);
  await expectRows(harbor.verify());
  const exportPath = `${harbor.home}.jsonl`;
  await expectRows(harbor.export({ path: exportPath, format: "history" }));
  expect(fs.readFileSync(exportPath, "utf8")).toContain("zqkeptzq");
  expect(fs.readFileSync(exportPath, "utf8")).not.toContain(SECRET);
});

test.each([
  ["relay", () => startTestRelay()],
  ["directory", () => ({ dir: createTempDirectory() })],
])("a purge reaches every replica through a %s, and erases late events", async (_, createRemote) => {
  const { laptop, desktop } = await createDevicePair(await createRemote());
  for (const device of [laptop, desktop]) await expectRows(device.cloudInclude({ stream: "worklog" }));
  const targetIds = [];
  for (const kind of ["feature", "skill", "schema"])
    targetIds.push(await CREATORS[kind](laptop.as(CALLER), "a", SECRET));
  await syncDevices(laptop, desktop);
  await expectRows(laptop.purge({ ids: targetIds }));
  await expectRows(desktop.featureCheckpoint({ id: targetIds[0], note: `late ${SECRET}` }));
  await syncDevices(desktop, laptop, desktop);

  const newDevice = await joinAccount(laptop);
  // Only the remote's current documents were downloaded, so it had nothing to erase.
  const logEntries = fs.readdirSync(path.join(newDevice.home, "log"), { recursive: true });
  expect(logEntries.filter((name) => name.endsWith(".retired"))).toEqual([]);
  for (const device of [laptop, desktop, newDevice]) {
    expect(hasSecret(device)).toBe(false);
    expect(await expectRows(device.query({ sql: "SELECT id FROM features" }))).toEqual([]);
    await expectRows(device.verify());
  }
});

test("a purge on a device that only receives the worklog reaches the device that sent it", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  await expectRows(laptop.cloudInclude({ stream: "worklog" }));
  const id = await CREATORS.feature(laptop, "a", SECRET);
  await syncDevices(laptop, desktop);
  await expectRows(laptop.rebuild());
  await expectRows(desktop.purge({ id }));
  await syncDevices(desktop, laptop);
  for (const device of [laptop, desktop, await joinAccount(laptop)]) expect(hasSecret(device)).toBe(false);
  expect(await expectRows(laptop.query({ sql: "SELECT id FROM features" }))).toEqual([]);
  await expectRows(laptop.verify());
});

test("a purged entity is absent from a view of the past that was already open", async () => {
  const harbor = await openTestLibrary();
  const id = await CREATORS.feature(harbor, "a", SECRET);
  await saveNote(harbor, "later");
  const input = { sql: "SELECT id FROM features", as_of: await getLastEventId(harbor, "note") };
  expect(await expectIds(harbor.query(input))).toEqual([id]);
  await expectRows(harbor.purge({ id }));
  expect(await expectIds(harbor.query(input))).toEqual([]);
});

test("a purged name can be reused, and a file that another skill references is kept", async () => {
  const harbor = await openTestLibrary(CALLER);
  await importSkill(harbor, "kept", "other", "shared file");
  await importSkill(harbor, "purged", SECRET, "shared file");
  const skillEventId = await getLastEventId(harbor, "skill.imported");
  await expectRows(harbor.purge({ ids: [skillEventId, await CREATORS.schema(harbor, "list", SECRET)] }));
  expect(JSON.stringify(await expectRows(harbor.skillGet({ names: ["kept"], file: "notes.txt" })))).toContain(
    "shared file",
  );

  await importSkill(harbor, "purged", "replacement");
  await CREATORS.schema(harbor, "list", "replacement");
  expect(await expectRows(harbor.query({ sql: "SELECT id FROM skills" }))).toHaveLength(2);
  expect(await expectRows(harbor.query({ sql: "SELECT name FROM schemas" }))).toHaveLength(2);
});

test("a skill keeps a file that is identical to one in a concurrently purged skill", async () => {
  const [laptop, desktop] = [await openTestLibrary(CALLER), await openTestLibrary(CALLER)];
  await importSkill(laptop, "purged", SECRET, "shared file");
  await exchangeEvents(laptop, desktop);
  await expectRows(laptop.purge({ id: await getLastEventId(laptop, "skill.imported") }));
  await importSkill(desktop, "kept", "other", "shared file");
  await exchangeEvents(laptop, desktop);
  for (const device of [laptop, desktop])
    expect(
      JSON.stringify(await expectRows(device.skillGet({ names: ["kept"], file: "notes.txt" }))),
    ).toContain("shared file");
});

test("evidence that two runs reference is erased with the last of them", async () => {
  const harbor = await openTestLibrary();
  const [first, second] = [await CREATORS.run(harbor, "a", SECRET), await CREATORS.run(harbor, "b", SECRET)];
  const evidence = new EvidenceStore(harbor.home);
  const digest = evidence.put(SECRET);
  await expectRows(harbor.purge({ id: first }));
  expect(String(evidence.get(digest))).toBe(SECRET);
  await expectRows(harbor.purge({ id: second }));
  expect(hasSecret(harbor)).toBe(false);
});

test("the CLI lists each purged item with its kind", async () => {
  const harbor = await openTestLibrary();
  const noteId = await saveNote(harbor, SECRET);
  const featureId = await CREATORS.feature(harbor, "a", SECRET);
  const { stdout } = await execCli(harbor.home, ["forget", noteId, featureId, "--purge"]);
  expect(stdout.trim().split(/\s+/)).toEqual(["Purged", "2", "items:", noteId, "note", featureId, "feature"]);
});

test("purging a turn erases the summaries of its conversation", async () => {
  const harbor = await openTestLibrary(CALLER);
  await importEvent(harbor, "turn.added", { conversation: "c", user: SECRET, assistant: "ok" });
  const id = await getLastEventId(harbor, "turn.added");
  await importEvent(harbor, "turn.summarized", { conversation: "c", summary: SECRET, through: 1 });
  expect(await expectRows(harbor.purge({ id }))).toHaveLength(2);
  expect(hasSecret(harbor)).toBe(false);
});

test("a stored result is purged by its id", async () => {
  const harbor = await openTestLibrary();
  await saveNote(harbor, "kept");
  const id = new ResultStore(harbor.home).put({ source: "s", tool: "t", request: "" }, SECRET);
  expect(await expectRows(harbor.purge({ id }))).toEqual([{ id, kind: "result" }]);
  expect(hasSecret(harbor)).toBe(false);
});

test("purging a note erases its version chain and identical copies, and lists them", async () => {
  const harbor = await openTestLibrary();
  const first = await saveNote(harbor, `${SECRET} one`);
  const second = await saveNote(harbor, `${SECRET} two`, { supersedes: [first] });
  const third = await saveNote(harbor, `${SECRET} three`, { supersedes: [second] });
  const forgottenCopy = await saveNote(harbor, `${SECRET} two`, { topic: "forgotten" });
  const supersededCopy = await saveNote(harbor, `${SECRET} one`, { topic: "superseded" });
  const keptId = await saveNote(harbor, "kept", { supersedes: [supersededCopy] });
  await expectRows(harbor.forget({ ids: [second, forgottenCopy] }));

  const { data, meta } = await harbor.purge({ id: third });
  expect(data.map(({ id }) => id).sort()).toEqual(
    [first, second, third, forgottenCopy, supersededCopy].sort(),
  );
  expect(meta.warnings.join()).toContain(keptId);
  expect(hasSecret(harbor)).toBe(false);
  expect(await listNoteTexts(harbor)).toEqual(["kept"]);
});

test("on a full disk, the error says whether the purge is recorded, and repeating it succeeds", async () => {
  const original = await openTestLibrary();
  await saveNote(original, "kept");
  const id = await saveNote(original, SECRET);
  await expectRows(original.rebuild());
  const outcomes = new Set();
  for (let writeLimit = 0; writeLimit < 8; writeLimit++) {
    const home = createTempHome();
    fs.cpSync(original.home, home, { recursive: true });
    const harbor = await openTestLibrary({ home });
    let writeCount = 0;
    const failWrites = (name, args, call) => {
      if (/^(write|append)/.test(name) && ++writeCount > writeLimit) throw createSystemError("ENOSPC");
      return call(...args);
    };
    const error = await expectError(withFsInterceptor(failWrites, () => harbor.purge({ id })));
    const reopened = await openTestLibrary({ home });
    const isRecorded = !(await listNoteTexts(reopened)).includes(SECRET);
    outcomes.add(isRecorded);
    expect(error.code).toBe("disk_full");
    expect(error.message, `writeLimit ${writeLimit}`).toContain(isRecorded ? "is recorded" : "not saved");
    await expectRows(reopened.purge({ id }));
    expect(hasSecret(reopened)).toBe(false);
    expect(await listNoteTexts(reopened)).toEqual(["kept"]);
  }
  expect(outcomes.size).toBe(2);
});

test("every projection of a purgeable event type implements erase", async () => {
  const { views } = openTestStorage(createTempHome());
  for (const projection of projections.filter(({ streams }) => streams !== "all")) {
    const isPurgeable = Object.values(projection.events).some(({ purge }) => purge && !purge.tombstoneType);
    if (isPurgeable) expect((await views.open(projection)).fold.erase, projection.name).toBeDefined();
  }
});
