/**
 * Archives this version's stored data and query answers: `node test/compatibility/make.ts <release>`, after a build.
 * Run it for a release that extends the storage format. A committed archive never changes.
 */
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Runtime } from "../../src/app/runtime.ts";
import { createEventDraft } from "../../src/core/operation/index.ts";
import { openHarbor } from "../../src/index.ts";
import { runMaintenance } from "../../src/storage/maintenance/index.ts";
import { EvidenceStore } from "../../src/storage/results/index.ts";
import { openStore, startRelay } from "../../sync-server/index.ts";
import { serializeDirectory } from "./archive.ts";
import { createScriptedEvents } from "./scripted-events.ts";

process.env.HARBOR_KEYCHAIN = "off";
const HOUR = 3_600_000;
const [root, cwd] = ["kept", "work"].map((name) => fs.mkdtempSync(path.join(os.tmpdir(), `harbor-${name}-`)));
const home = path.join(root, "home");
const caller = { author: "codex", tenant: "acme", user: "support", session: "first" };
let now = Date.now() - 1000 * HOUR;
const harbor = await openHarbor({ home, cwd, upkeep: false, now: () => now, ...caller });

async function callMethod(method, input, client = harbor) {
  now += HOUR;
  const { data, errors } = await client[method](input);
  if (errors.length > 0) throw new Error(`${method}: ${errors[0].message}`);
  return data;
}
const getFirstRow = async (...args) => (await callMethod(...args))[0];
const rememberNote = async (note, overrides) =>
  (await getFirstRow("remember", { topic: "payments", project: "shop", note, ...overrides })).id;
const writeFixtureFile = (file, text) => {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
};

async function seedNotes() {
  const limitNoteId = await rememberNote("The gateway allows three retries", { connector: "stripe" });
  const supersededId = await rememberNote("Refunds round per order", { refs: [limitNoteId] });
  const correctionId = await rememberNote("Refunds round per line — 税込み 🧾", {
    supersedes: [supersededId],
  });
  const [forgottenId, restoredId, purgedId] = [
    await rememberNote("Forgotten"),
    await rememberNote("Restored"),
    await rememberNote("Purged"),
  ];
  await rememberNote("Use UTC", { topic: "time", project: undefined, global: true });
  await callMethod("pin", { ids: [limitNoteId, correctionId] });
  await callMethod("unpin", { ids: [correctionId] });
  await callMethod("link", { from: correctionId, to: limitNoteId });
  await callMethod("unlink", { from: supersededId, to: limitNoteId });
  await callMethod("forget", { ids: [forgottenId, restoredId] });
  await callMethod("restore", { ids: [restoredId] });
  await callMethod("purge", { ids: [purgedId] });
  await callMethod("cloudExclude", { project: "private" });
  await rememberNote("This stays on the device", { project: "private" });
  await callMethod("schemaLearn", { tool_name: "list", source: "tracker", summary_fields: ["id", "title"] });
  return forgottenId;
}

async function seedWorklog(commitEvent) {
  const { id } = await getFirstRow("featureStart", {
    title: "Retry",
    project: "shop",
    type: "feature",
    budget: "2d",
  });
  await callMethod("featureBind", { id, session_id: "second", model: "model-b" });
  await callMethod("featureScope", { id, text: "Alerts", decision: "defer" });
  for (const transition of ["Checkpoint", "Block", "Resume", "Verify", "Ship", "Reopen", "Cancel"])
    await callMethod(`feature${transition}`, { id, note: transition });
  const summary = { repo: "/srv/shop", base: "c0", head: "c5", outcome: "It retries" };
  await commitEvent("feature.summarized", {
    id,
    ...summary,
    decisions: ["Three"],
    verification: [],
    remaining: [],
  });
  return id;
}

async function seedSkillsAndTurns() {
  writeFixtureFile(
    path.join(cwd, "rotate/SKILL.md"),
    "---\nname: rotate\ndescription: Rotate the logs\n---\nRun it.\n",
  );
  writeFixtureFile(path.join(cwd, "rotate/notes.txt"), "Keep seven days.\n");
  await callMethod("skillImport", { path: "rotate", scope: "global" });
  for (const name of ["triage", "unwanted"]) {
    await callMethod("skillPropose", {
      name,
      trigger: "A bug comes in",
      steps: ["Reproduce it"],
      scope: "user",
      persist: true,
    });
    await callMethod("skillApprove", { name });
  }
  await callMethod("skillRemove", { name: "unwanted" });
  await callMethod("skillPin", { name: "triage" });
  await callMethod("skillGet", { names: ["rotate"] });
  await harbor.as({}).skillList();
  await callMethod("addTurn", { user_message: "Hello", assistant_response: "Hello" });
  await callMethod("clearTurns");
  for (let index = 0; index < 12; index++)
    await callMethod("addTurn", { user_message: `Question ${index}`, assistant_response: "Yes" });
  await callMethod("summarizeTurns", {
    summary: "Questions were asked",
    through: (await getFirstRow("pendingTurns")).through,
  });
}

const store = await openStore({ directory: path.join(root, "relay") });
const relay = await startRelay({ store, host: "127.0.0.1", port: 0 });
const runtime = new Runtime({ home, upkeep: false, now: () => now });
const commitEvent = (type, data) => {
  now += HOUR;
  return runtime.withContext({ ...caller, workingDirectory: cwd }, (context) =>
    context.commit([createEventDraft(type, data)]),
  );
};

writeFixtureFile(path.join(home, "config.yaml"), "memory:\n  strategy: rolling_summary\n");
writeFixtureFile(path.join(home, "policy.yaml"), 'roles:\n  reader:\n    notes: { topics: ["time"] }\n');
const { recovery_code } = await getFirstRow("cloudEnable", {
  relay: relay.url,
  token: relay.signupToken,
  name: "laptop",
});
for (const stream of ["worklog", "credentials"]) await callMethod("cloudInclude", { stream });
const forgotten = await seedNotes();
const feature = await seedWorklog(commitEvent);
await seedSkillsAndTurns();
const secret = "a made-up secret";
for (const name of ["kept", "dropped"]) await callMethod("auth", { name, secret, host: ["api.example.com"] });
await callMethod("authDelete", { name: "dropped" });
for (const name of ["kept", "dropped"]) await callMethod("keysCreate", { name });
await callMethod("keysRevoke", { id: "dropped" });
await callMethod("install", { name: "github" });
await callMethod("farmPlant", { plot_index: 0, crop_type: "wheat", idempotency_key: "once" });
await callMethod("farmHarvest", { plot_index: 0 });
const evidence = new EvidenceStore(home).put("All 12 checks passed.");
for (const [type, data] of createScriptedEvents(evidence)) await commitEvent(type, data);
// Closed segments are stored as packs and open segments as chunks, so the archive covers both.
const { log, views } = runtime.resources;
(await log.loadComponents()).writer.closeSegment("worklog");
await runMaintenance(log, views);
await callMethod("sync");
await callMethod("export", { path: path.join(root, "history.jsonl"), format: "history" });

const directorySyncDevice = await openHarbor({ home: path.join(cwd, "other"), cwd, upkeep: false });
await callMethod("remember", { topic: "folder", note: "Synced through a folder" }, directorySyncDevice);
const directoryRecoveryCode = (
  await getFirstRow("cloudEnable", { dir: path.join(root, "shared") }, directorySyncDevice)
).recovery_code;
await callMethod("sync", {}, directorySyncDevice);

const tables = (await callMethod("query", { schema: true })).map(({ table }) => table);
const queries = [
  ...tables.map((table) => ["query", { sql: `SELECT * FROM ${table} ORDER BY 1, 2`, budget: 100_000 }]),
  ["featureShow", { id: feature }],
  ["runReport", { run_id: "run_frozen" }],
  ["skillInspect", { name: "rotate" }],
  ...["getContext", "authList", "keysList", "list"].map((method) => [method, {}]),
];
const answers = [];
for (const [method, input] of queries)
  answers.push({ method, input, data: (await harbor[method](input)).data });
const { profile, plots } = (await harbor.farmStatus()).data[0];

for (const resource of [harbor, directorySyncDevice, runtime, relay, store]) await resource.close();
fs.rmSync(path.join(home, "views"), { recursive: true });
const metadata = {
  now,
  caller,
  forgotten,
  secret,
  evidence,
  farm: { profile, plots },
  recovery_code,
  folderCode: directoryRecoveryCode,
};
const archive = path.join(import.meta.dirname, `release-${process.argv[2]}.json`);
fs.writeFileSync(archive, JSON.stringify({ ...metadata, answers, files: serializeDirectory(root) }), {
  flag: "wx",
});
execFileSync("npx", ["biome", "format", "--write", archive]);
for (const directory of [root, cwd]) fs.rmSync(directory, { recursive: true });
