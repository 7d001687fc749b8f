import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { listFilesRecursively } from "../../support/directories.ts";
import { execCli, expectRows, openLibraryWithNotes, openTestLibrary } from "../../support/harbor.ts";

/** A home with a pack, loose chunks and snapshots. */
async function createPopulatedHome() {
  const harbor = await openTestLibrary();
  await expectRows(harbor.remember({ topic: "t", note: "first" }));
  await harbor.close();
  const lines = Array.from({ length: 1000 }, (_, n) => `${JSON.stringify({ topic: "t", note: `n${n}` })}\n`);
  fs.writeFileSync(`${harbor.home}.jsonl`, lines.join(""));
  await expectRows(harbor.import({ path: `${harbor.home}.jsonl` }));
  await expectRows(harbor.remember({ topic: "t", note: "last" }));
  await expectRows(harbor.rebuild());
  return harbor;
}

const findFile = (home, kind) => listFilesRecursively(home).find((file) => file.endsWith(kind));

function flipByte(file) {
  const bytes = fs.readFileSync(file);
  bytes[bytes.length >> 1] ^= 1;
  fs.writeFileSync(file, bytes);
}

test.each([
  ["a flipped byte in a chunk", ".chunk", flipByte],
  ["a flipped byte in a pack", ".pack", flipByte],
  ["a flipped byte in a key", ".key", flipByte],
  ["a deleted chunk", ".chunk", fs.rmSync],
  ["a deleted pack", ".pack", fs.rmSync],
  ["a deleted key", ".key", fs.rmSync],
  ["a deleted segment", ".pack", (file) => fs.rmSync(path.dirname(file), { recursive: true })],
])("reports %s, in a running process and in a new one", async (_, kind, corruptFile) => {
  const harbor = await createPopulatedHome();
  const file = findFile(harbor.home, kind);
  corruptFile(file);
  const { errors } = await harbor.verify();
  expect(errors.map(({ message }) => message).join()).toContain(path.dirname(file));
  const { code, stderr } = await execCli(harbor.home, ["audit", "verify"]);
  expect(code).toBe(1);
  expect(stderr).toContain(path.dirname(file));
});

test("an intact home passes, with a hash that a rebuild preserves and a write changes", async () => {
  const harbor = await openLibraryWithNotes([{ topic: "t", note: "one" }]);
  const before = await expectRows(harbor.verify());
  expect(before).toEqual([{ stream: "memory", events: 1, hash: expect.stringMatching(/^[0-9a-f]{64}$/) }]);
  await expectRows(harbor.rebuild());
  expect(await execCli(harbor.home, ["audit", "verify"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(before[0].hash),
  });
  await expectRows(harbor.remember({ topic: "t", note: "two" }));
  expect((await expectRows(harbor.verify()))[0].hash).not.toBe(before[0].hash);
});

test("reports views that contain events missing from the log, until a rebuild", async () => {
  const harbor = await openLibraryWithNotes([{ topic: "t", note: "one" }]);
  const [{ id }] = await expectRows(harbor.remember({ topic: "t", note: "two" }));
  const [lost] = await expectRows(harbor.log({ entity: id }));
  fs.rmSync(listFilesRecursively(harbor.home).find((file) => file.includes(lost.id)));
  expect((await harbor.verify()).errors[0].message).toContain("differ from a replay");
  await expectRows(harbor.rebuild());
  expect(await expectRows(harbor.recall())).toMatchObject([{ note: "one" }]);
});
