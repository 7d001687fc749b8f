import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, listFilesRecursively, writeFile } from "../../support/directories.ts";
import { execCli, expectRows, openTestLibrary } from "../../support/harbor.ts";
import {
  createHistoryEvent,
  createRememberedEvent,
  DAY_MS,
  MAY_FIRST,
  openLibraryWithHistory,
} from "../../support/histories.ts";

const listProblems = async (harbor) =>
  (await harbor.doctor()).data.filter(({ status, check }) => status !== "ok" && check !== "space");

test("reports an empty home as healthy, without creating it", async () => {
  const harbor = await openTestLibrary();
  expect(await listProblems(harbor)).toEqual([]);
  expect(await expectRows(harbor.status())).toMatchObject([
    { healthy: true, notes: 0, events: 0, device: null },
  ]);
  for (const method of ["verify", "rebuild", "log", "diff", "context"]) await expectRows(harbor[method]());
  expect(fs.existsSync(harbor.home)).toBe(false);
});

test("counts anomalies in status, and reports a warning with a fix for each", async () => {
  const harbor = await openLibraryWithHistory(
    [
      ...["a", "b", "c", "d"].map((id) => createRememberedEvent(id, 0, id)),
      ...["b", "c"].map((by) =>
        createHistoryEvent(`evt_s${by}`, 1, "note.superseded", { id: "mem_a", by: `mem_${by}` }),
      ),
      createHistoryEvent("evt_f", 1, "note.forgotten", { ids: ["mem_d"] }),
      createHistoryEvent("evt_u", 9, "note.rated", {}),
    ],
    { now: () => MAY_FIRST + 2 * DAY_MS },
  );
  fs.chmodSync(path.join(harbor.home, "account.json"), 0o644);
  expect(await expectRows(harbor.status())).toMatchObject([
    { notes: 2, superseded: 1, forgotten: 1, events: 8, unknown_events: 1, future_events: 1, healthy: true },
  ]);
  await expectRows(harbor.doctor());
  expect((await listProblems(harbor)).map(({ fix }) => fix)).toEqual(
    ["chmod", "Upgrade", "clock", "--supersedes mem_b,mem_c"].map((text) => expect.stringContaining(text)),
  );
});

test.each(["copying the file back", "accepting the loss"])(
  "reports a corrupt file as a fault until it is resolved by %s",
  async (resolution) => {
    const harbor = await openLibraryWithHistory([createRememberedEvent("a", 0, "one")]);
    await expectRows(harbor.rebuild());
    const chunk = listFilesRecursively(harbor.home).find((file) => file.endsWith(".chunk"));
    const backup = fs.readFileSync(chunk);
    fs.writeFileSync(chunk, backup.subarray(1));
    expect(await execCli(harbor.home, ["doctor"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(chunk),
    });
    expect(await expectRows(harbor.status())).toMatchObject([{ healthy: false, damaged_files: 1 }]);
    if (resolution === "copying the file back") fs.writeFileSync(chunk, backup);
    else {
      for (const file of [`${chunk}.damaged`, path.join(harbor.home, "journal")]) fs.rmSync(file);
      await expectRows(harbor.rebuild());
    }
    expect(await listProblems(harbor)).toEqual([]);
    await expectRows(harbor.verify());
  },
);

test("reports a lost account key as a single finding", async () => {
  const { home } = await openLibraryWithHistory([createRememberedEvent("a", 0, "one")]);
  for (const name of ["account.json", "account.backup.json"]) fs.rmSync(path.join(home, name));
  expect(await listProblems(await openTestLibrary({ home }))).toMatchObject([
    {
      status: "fault",
      message: expect.stringContaining("account.json is missing"),
      fix: expect.stringContaining("backup"),
    },
  ]);
});

test("reports a modified connector executable and invalid settings files as faults", async () => {
  const harbor = await openTestLibrary();
  const tool = { name: "crm.people", description: "People", parameters: { type: "object", properties: {} } };
  const described = JSON.stringify([{ type: "function", function: tool }]);
  const from = writeFile(createTempDirectory(), "crm", `#!/bin/sh\necho '${described}'\n`);
  await expectRows(harbor.install({ name: "crm", from }));
  await expectRows(harbor.install({ name: "github" }));
  expect(await listProblems(harbor)).toEqual([]);

  const directory = path.join(harbor.home, "installed");
  const program = listFilesRecursively(directory).find((file) => !file.endsWith(".json"));
  fs.rmSync(program);
  fs.writeFileSync(program, "another program", { mode: 0o700 });
  writeFile(directory, "github.json", "{");
  writeFile(harbor.home, "policy.yaml", "rolls: {}");
  expect((await listProblems(harbor)).map(({ status, message }) => `${status} ${message}`)).toEqual(
    [/^fault .*policy.yaml line 1/, /^fault .*github.json is damaged/, /^fault The program of crm/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
});
