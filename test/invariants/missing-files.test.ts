import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { expectRows, openTestLibrary } from "../support/harbor.ts";
import { rememberTestNote } from "../support/relay.ts";
import { listFilesWithSuffix } from "../support/storage.ts";

const DAMAGE_WARNING = [expect.stringContaining("notes may be missing")];
const getWarnings = async (harbor) => (await harbor.recall({})).meta.warnings;

async function createHome(hasSnapshot) {
  const harbor = await openTestLibrary();
  await rememberTestNote(harbor, "first");
  await expectRows(harbor.rebuild());
  const earlierChunks = listFilesWithSuffix(harbor.home, ".chunk");
  await rememberTestNote(harbor, "second");
  if (hasSnapshot) await expectRows(harbor.rebuild());
  await harbor.close();
  const chunk = listFilesWithSuffix(harbor.home, ".chunk").find((file) => !earlierChunks.includes(file));
  return { home: harbor.home, chunk };
}

test.each([
  ["chunk", true],
  ["chunk", false],
  ["segment", true],
])("warns of a deleted %s until it is restored (in a snapshot: %s)", async (kind, hasSnapshot) => {
  const { home, chunk } = await createHome(hasSnapshot);
  const target = kind === "chunk" ? chunk : path.dirname(chunk);
  const backup = path.join(home, "backup");
  fs.renameSync(target, backup);
  const harbor = await openTestLibrary({ home });
  expect(await getWarnings(harbor)).toEqual(DAMAGE_WARNING);
  expect((await harbor.status()).data[0].healthy).toBe(false);
  await harbor.rebuild();
  expect(await getWarnings(await openTestLibrary({ home }))).toEqual(DAMAGE_WARNING);
  fs.renameSync(backup, target);
  const { data, meta } = await harbor.recall({});
  expect([data.length, meta.warnings]).toEqual([2, undefined]);
  expect(fs.existsSync(path.join(home, "log.suspect"))).toBe(false);
});

test("stops warning once the loss is accepted", async () => {
  const { home, chunk } = await createHome(true);
  fs.rmSync(chunk);
  const harbor = await openTestLibrary({ home });
  expect(await getWarnings(harbor)).toEqual(DAMAGE_WARNING);
  fs.rmSync(path.join(home, "journal"));
  await expectRows(harbor.rebuild());
  expect(await getWarnings(harbor)).toBeUndefined();
});

test("does not warn after a purge when the views are rebuilt", async () => {
  const { home } = await createHome(true);
  const harbor = await openTestLibrary({ home });
  const [{ id }] = await expectRows(harbor.recall({}));
  await expectRows(harbor.purge({ id }));
  fs.rmSync(path.join(home, "views"), { recursive: true });
  expect(await getWarnings(await openTestLibrary({ home }))).toBeUndefined();
});
