import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory } from "../../support/directories.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import {
  enableSync,
  joinAccount,
  listNoteTexts,
  rememberTestNote,
  startTestRelay,
} from "../../support/relay.ts";

test("a home restored from a history keeps its excluded projects out of sync", async () => {
  const [original, restored] = [await openTestLibrary(), await openTestLibrary()];
  await expectRows(original.cloudExclude({ project: "shop" }));
  await rememberTestNote(original, "private, before the backup", { project: "shop" });
  const file = path.join(createTempDirectory(), "backup.jsonl");
  await expectRows(original.export({ path: file, format: "history" }));

  await expectRows(restored.import({ path: file, dry_run: true }));
  expect(await expectRows(restored.cloudStatus())).toMatchObject([{ excluded_projects: [] }]);
  await expectRows(restored.import({ path: file }));
  await rememberTestNote(restored, "private, after the restore", { project: "shop" });
  await rememberTestNote(restored, "public", { project: "blog" });
  await enableSync(restored, await startTestRelay());
  expect(await listNoteTexts(await joinAccount(restored))).toEqual(["public"]);
});
