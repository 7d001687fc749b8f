import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { EvidenceStore } from "../../../src/storage/results/index.ts";
import { createTempHome, writeJsonLinesFile } from "../../support/directories.ts";
import {
  execCli,
  expectError,
  expectIds,
  expectRows,
  openLibraryWithNotes,
  openTestLibrary,
} from "../../support/harbor.ts";
import { createHistoryEvent, writeHistoryFile } from "../../support/histories.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { connectToolClient } from "../../support/tool-client.ts";

const NOTES = [
  { id: "mem_secret", topic: "zqtopiczq", note: "zqsecretzq and the zqelephants" },
  { id: "mem_kept", topic: "t", note: "zqkeptzq", refs: ["mem_secret"] },
];
const TRACES = /zqsecret|zqeleph|zqtopic/;
const findTrace = (home) => TRACES.exec(readRecoverableText(home))?.[0];
const secret = { ids: ["mem_secret"] };

test.each([
  ["current", []],
  ["forgotten", [["forget", secret]]],
  [
    "restored",
    [
      ["forget", secret],
      ["restore", secret],
    ],
  ],
  ["superseded", [["remember", { topic: "t", note: "new", supersedes: secret.ids }]]],
  ["pinned", [["pin", secret]]],
])("a %s note leaves neither text nor index terms in any file", async (_, steps) => {
  const harbor = await openLibraryWithNotes(NOTES);
  await expectRows(harbor.rebuild());
  for (const [name, input] of steps) await expectRows(harbor[name](input));
  expect(findTrace(harbor.home)).toBeDefined();
  await expectRows(harbor.purge({ topic: "zqtopiczq" }));
  expect(findTrace(harbor.home)).toBeUndefined();
  expect(await expectIds(harbor.recall({ query: "zqkeptzq" }))).toEqual(["mem_kept"]);
  const correctionIds = steps.some(([name]) => name === "remember") ? [expect.any(String)] : [];
  expect(await expectRows(harbor.log({ limit: 1 }))).toMatchObject([
    { type: "note.purged", entities: [...secret.ids, ...correctionIds] },
  ]);
  expect((await expectError(harbor.restore(secret))).message).toContain("was purged");
  await expectRows(harbor.verify());
});

test("the search for traces reads inside the encrypted log", async () => {
  const { home } = await openLibraryWithNotes(NOTES);
  expect(fs.existsSync(`${home}/views`)).toBe(false);
  expect(findTrace(home)).toBeDefined();
});

test("a purge preserves unknown events, and no import restores the text", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  await expectRows(
    harbor.import({ path: writeHistoryFile([createHistoryEvent("evt_new", 0, "note.rated", { stars: 5 })]) }),
  );
  const backup = `${harbor.home}.jsonl`;
  await expectRows(harbor.export({ path: backup, format: "history" }));
  await expectRows(harbor.purge(secret));
  for (const path of [backup, writeJsonLinesFile(NOTES)])
    expect(await expectRows(harbor.import({ path }))).toMatchObject([{ imported: 0, forgotten: 1 }]);
  await expectRows(harbor.rebuild());
  expect(await expectIds(harbor.log({ type: "note.rated" }))).toEqual(["evt_new"]);
  expect(findTrace(harbor.home)).toBeUndefined();
});

test("an unknown id or a preview erases nothing", async () => {
  const harbor = await openLibraryWithNotes([{ ...NOTES[0], connector: "jira" }]);
  expect((await expectError(harbor.purge({ ids: ["mem_secret", "mem_typo"] }))).message).toContain(
    "mem_typo",
  );
  expect((await harbor.purge({ connector: "jira" })).meta.preview).toBe(true);
  expect(await expectIds(harbor.recall())).toEqual(secret.ids);
});

const WRITE_FUNCTIONS = ["writeFileSync", "appendFileSync", "renameSync", "rmSync", "mkdirSync"];

/** Fails disk write number `writeNumber`. If `isKill` is true, all later writes also fail, including cleanup. */
async function runWithWriteFailure(writeNumber, isKill, action) {
  let count = 0;
  for (const name of WRITE_FUNCTIONS) {
    const original = fs[name];
    vi.spyOn(fs, name).mockImplementation((...args) => {
      if (++count === writeNumber || (isKill && count > writeNumber))
        throw Object.assign(new Error("EIO"), { code: "EIO" });
      return original(...args);
    });
  }
  try {
    return { envelope: await action(), wasHit: count >= writeNumber };
  } finally {
    vi.restoreAllMocks();
  }
}

test.each([
  ["failure", false],
  ["kill", true],
])("a %s at any step loses no other note, is reported by the audit and is recoverable", async (_, isKill) => {
  const original = await openLibraryWithNotes(NOTES);
  await expectRows(original.rebuild());
  let writeNumber = 0;
  for (let wasHit = true; wasHit;) {
    const home = createTempHome();
    fs.cpSync(original.home, home, { recursive: true });
    const first = await openTestLibrary({ home });
    const outcome = await runWithWriteFailure(++writeNumber, isKill, () =>
      first.purge({ topic: "zqtopiczq" }),
    );
    wasHit = outcome.wasHit;
    await first.close();
    if (outcome.envelope.errors.length === 0) expect(findTrace(home), `step ${writeNumber}`).toBeUndefined();

    const next = await openTestLibrary({ home });
    const remainingIds = await expectIds(next.recall());
    expect(remainingIds, `step ${writeNumber}`).toContain("mem_kept");
    const hasStarted = !remainingIds.includes("mem_secret");
    if (hasStarted && findTrace(home))
      expect((await next.verify()).errors[0]?.message, `step ${writeNumber}`).toContain("purge");
    await (hasStarted && writeNumber % 2 ? next.rebuild() : next.purge({ topic: "zqtopiczq" }));
    expect(findTrace(home), `step ${writeNumber}`).toBeUndefined();
    expect(await expectRows(next.verify()), `step ${writeNumber}`).toMatchObject([{ events: 2 }]);
    await next.close();
  }
  expect(writeNumber).toBeGreaterThan(15);
});

test("concurrent writers lose no notes during a purge, and MCP cannot purge", async () => {
  const harbor = await openLibraryWithNotes(NOTES);
  const servers = await Promise.all([connectToolClient(harbor.home), connectToolClient(harbor.home)]);
  const [{ client, call }] = servers;
  expect(JSON.stringify(await client.listTools())).not.toMatch(/purge|permanent/);
  for (const flag of ["purge", "permanent"])
    expect((await expectError(call("harbor_forget", { ...secret, [flag]: true }))).code).toBe(
      "invalid_input",
    );
  expect(await expectIds(call("harbor_recall", { id: "mem_secret" }))).toEqual(secret.ids);

  let isPurging = true;
  const acknowledged = ["mem_kept"];
  const writing = servers.map(async (server, writer) => {
    for (let n = 0; isPurging; n++)
      acknowledged.push(
        ...(await expectIds(server.call("harbor_remember", { topic: "t", note: `w${writer} n${n}` }))),
      );
  });
  const { code, stdout } = await execCli(harbor.home, ["forget", "mem_secret", "--permanent"]);
  isPurging = false;
  await Promise.all(writing);
  expect({ code, stdout }).toEqual({ code: 0, stdout: "Purged mem_secret.\n" });
  expect((await expectError(call("harbor_recall", { id: "mem_secret" }))).message).toContain("purged");
  await Promise.all(servers.map((server) => server.client.close()));
  // The servers' maintenance may still be moving files.
  expect(await vi.waitFor(() => findTrace(harbor.home), 20_000)).toBeUndefined();
  await expectRows(harbor.rebuild());
  expect((await expectIds(harbor.recall({ limit: 1e5, budget: 1e7 }))).sort()).toEqual(acknowledged.sort());
});

test("erases evidence that quotes a purged note, and keeps other evidence", async () => {
  const harbor = await openTestLibrary();
  const note = 'the "zqmarked" finding';
  const [{ id }] = await expectRows(harbor.remember({ topic: "t", note }));
  const evidence = new EvidenceStore(harbor.home);
  const digests = [`Prompt: ${note}`, JSON.stringify({ note }), "Test output"].map((text) =>
    evidence.put(text),
  );
  await expectRows(harbor.purge({ ids: [id] }));
  expect(digests.map((digest) => evidence.get(digest)?.toString())).toEqual([
    undefined,
    undefined,
    "Test output",
  ]);
});
